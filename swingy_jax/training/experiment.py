"""An experiment: a learner, an environment and a budget, which is all that the compiled code is given.

It is a pytree. Its leaves are the hyperparameters, which are traced, and its structure is the static config. So
experiments that differ only in their numbers share one compiled program.
"""

import dataclasses
import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler import profile
from swingy_jax.compiler.rewriting import rewritten
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.struct import Struct, static
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.envs.wrappers import with_history
from swingy_jax.features.encodings import Features, Images
from swingy_jax.learners import contract
from swingy_jax.learners.protocol import Learner, Spec, Transition


@dataclasses.dataclass(frozen=True)
class Config:
    """An experiment without its numbers. Equal ones share compiled code."""

    structure: jax.tree_util.PyTreeDef
    types: tuple[tuple[tuple[int, ...], np.dtype[Any]], ...]

    @functools.cached_property
    def blank(self) -> Experiment:
        """With shapes in place of the numbers, for `jax.eval_shape`."""
        return self.structure.unflatten(jax.ShapeDtypeStruct(shape, dtype) for shape, dtype in self.types)


class Trace(NamedTuple):
    """What one trace of all of an experiment's functions shows."""

    digest: bytes | None  # of what users' code computes, globals and all; None if there is none, or it can't be told
    calls_no_library: bool


class Experiment(Struct):
    learner: Learner[Any]
    env: VecEnv
    budget: ArrayLike
    """In rounds, or in games if `games` is given, as a float. Schedules run on it."""
    games: int | Array | None = None
    parallel_games: int = static(1)
    features: Features | Images = static(None)
    history: int = static(1)
    curve_points: int = static(200)
    counts_games: bool = static(False)
    """Whether a `Context` has the game's number. Counting costs a little."""
    pauses: bool = static(False)
    """Whether a run with a budget in games may have to stop at an exact game."""
    swing_first: bool = static(False)
    bootstrap_from_death: bool = static(False)
    shaping: Callable[[Transition], Array] | None = static(None)
    rewrites: bool = static(True)
    """Whether the loop goes through `rewritten`. Without it, XLA may round a sum of products another way."""
    description: contract.Description = static(None)
    trace: Trace = static(Trace(None, calls_no_library=False))
    owner: object = static(None)
    """Set if it holds users' code. That may read globals which change, so each study looks at it anew."""

    @property
    def on_swingy(self) -> bool:
        return isinstance(self.env, SwingyEnv)

    @property
    def round_ticks(self) -> int:
        return self.learner.window * self.parallel_games

    @property
    def gravities(self) -> tuple[int | Array, ...]:
        """One for each of the environment's groups."""
        return self.env.rules.gravities if isinstance(self.env, SwingyEnv) else (1,)

    @property
    def training_env(self) -> VecEnv:
        env = self.env
        if self.swing_first and isinstance(env, SwingyEnv):
            env = dataclasses.replace(env, reveal_gravity=True)
        return with_history(env, self.history)

    def evaluation_env(self, gravity: Array, max_trees: Array) -> VecEnv:
        if not isinstance(self.env, SwingyEnv):
            return self.env
        rules = self.env.rules.replace(gravities=(gravity,), max_trees=max_trees)
        return with_history(dataclasses.replace(self.env, rules=rules), self.history)

    @property
    def spec(self) -> Spec:
        shape = self.training_env.observation_shape
        always_valid = self.games is None or self.round_ticks == 1
        return Spec(shape, self.env.num_actions, self.parallel_games, self.features, self.gravities, always_valid)

    def sped_up[Function: Callable[..., Any]](self, function: Function) -> Function:
        """The built-in networks and linear models would gain nothing, so they are left as they are."""
        gains = self.owner is not None or self.description.tilings > 0
        return cast(Function, rewritten(function)) if self.rewrites and gains else function

    def first_state(self, seed: ArrayLike) -> Any:
        return contract.first_state(self.learner, Rng.from_seed(seed).at(Purpose.WEIGHTS).key(), self.spec)

    @functools.cached_property
    def hyperparameters(self) -> list[np.ndarray]:
        """The leaves, in 32 bits."""
        kinds = {"f": np.float32, "i": np.int32}
        leaves = map(np.asarray, jax.tree.leaves(self))
        return [leaf.astype(kinds[leaf.dtype.kind]) if leaf.dtype.itemsize == 8 else leaf for leaf in leaves]

    @functools.cached_property
    def config(self) -> Config:
        """Users' code is known by its digest here, so a later study of the same code finds its programs compiled."""
        known = self.replace(owner=self.trace.digest) if self.trace.digest else self
        return Config(jax.tree.structure(known), tuple((leaf.shape, leaf.dtype) for leaf in self.hyperparameters))

    @property
    def reads_features(self) -> bool:
        """Whether the learner can't start without them."""
        try:
            jax.eval_shape(lambda experiment: experiment.replace(features=None).first_state(0), self.config.blank)
        except Exception:  # the learner's own code, which started with them
            return True
        return False

    def checked(self) -> Experiment:
        """With its `trace` and `description`. A learner that breaks the protocol is refused here."""
        contract.check_fields(self.learner)
        traced = self.replace(trace=_trace(self.config))
        return traced.replace(description=_describe(traced.config))


def by_config[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Cache a function of a `Config`. Only a few that hold users' code are kept, since most never come again."""
    built_in, with_users_code = (functools.lru_cache(maxsize=size)(function) for size in (128, 8))

    def cached(config: Config, *others: Hashable) -> Result:
        return (built_in if config.blank.owner is None else with_users_code)(config, *others)

    return cached


def _call_everything_once(experiment: Experiment) -> object:
    """Each function of the learner and the environment that a compiled program may hold."""
    learner, env, rng = experiment.learner, experiment.training_env, Rng.from_seed(0).spread(experiment.parallel_games)
    state, games, ctx = experiment.first_state(0), env.reset(rng), contract.first_context()
    obs = env.observe(games)
    action, extras = contract.action_and_extras(learner.act(state, obs, ctx))
    games, step = env.step(games, action, rng)
    valid = jnp.ones_like(step.terminated)
    seen = Transition(obs, action, step.reward, step.final_observation, step.terminated, step.truncated, valid, extras)
    shaped = experiment.shaping(seen) if experiment.shaping else None
    updated = learner.update(state, contract.in_window(seen, learner.window), ctx.for_update())
    return (
        games,
        step,
        shaped,
        updated,
        learner.greedy(state, obs),
        learner.values(state, obs),
        learner.warm_start(state),
    )


@by_config
def _trace(config: Config) -> Trace:
    try:
        traced, results = jax.make_jaxpr(_call_everything_once, return_shape=True)(config.blank)
    except Exception:  # `_describe` goes on to say which of the user's functions is at fault
        return Trace(None, calls_no_library=False)
    digest = None if config.blank.owner is None else profile.digest_of(traced)
    if digest:
        paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(results)]
        digest += repr((paths, config.blank.learner.uses_valid)).encode()
    return Trace(digest, profile.calls_no_library(traced.jaxpr))


@by_config
def _describe(config: Config) -> contract.Description:
    found = []

    def trace(experiment: Experiment) -> None:
        spec = experiment.spec
        found.append(contract.describe(experiment.learner, spec))
        if experiment.shaping:
            contract.check_shaping(experiment.shaping, spec)

    jax.eval_shape(trace, config.blank)
    return found[0]
