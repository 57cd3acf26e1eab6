"""An experiment: a learner, an environment and a budget, which is all that the compiled code is given.

It is a pytree. Its leaves are the hyperparameters, which are traced, and its structure is the static config. So
experiments that differ only in their numbers share one compiled program.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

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

    structure: Any
    types: tuple[tuple[tuple[int, ...], np.dtype[Any]], ...]

    @functools.cached_property
    def blank(self) -> Experiment:
        """With shapes in place of the numbers, for `jax.eval_shape`."""
        return self.structure.unflatten(jax.ShapeDtypeStruct(*own) for own in self.types)


class Experiment(Struct):
    learner: Learner
    env: Any
    budget: Any
    """In rounds, or in games if `games` is given, as a float. Schedules run on it."""
    games: Any = None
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
    description: contract.Description = static(None)
    owner: object = static(None)
    """Set if it holds users' code. That may read globals which change, so each study traces it anew."""

    @property
    def on_swingy(self) -> bool:
        return isinstance(self.env, SwingyEnv)

    @property
    def round_ticks(self) -> int:
        return self.learner.window * self.parallel_games

    @property
    def gravities(self) -> tuple[Any, ...]:
        """One for each of the environment's groups."""
        return self.env.rules.gravities if self.on_swingy else (1,)

    @property
    def training_env(self) -> VecEnv:
        env = dataclasses.replace(self.env, reveal_gravity=True) if self.swing_first else self.env
        return with_history(env, self.history)

    def evaluation_env(self, gravity: Array, max_trees: Array) -> VecEnv:
        if not self.on_swingy:
            return self.env
        rules = self.env.rules.replace(gravities=(gravity,), max_trees=max_trees)
        return with_history(dataclasses.replace(self.env, rules=rules), self.history)

    @property
    def spec(self) -> Spec:
        shape = (self.history,) * (self.history > 1) + self.env.observation_shape
        always_valid = self.games is None or self.round_ticks == 1
        return Spec(shape, self.env.num_actions, self.parallel_games, self.features, self.gravities, always_valid)

    def first_state(self, seed: Any) -> Any:
        return contract.first_state(self.learner, Rng.from_seed(seed).at(Purpose.WEIGHTS).key(), self.spec)

    @functools.cached_property
    def hyperparameters(self) -> list[np.ndarray]:
        """The leaves, in 32 bits."""
        kinds = {"f": np.float32, "i": np.int32}
        leaves = map(np.asarray, jax.tree.leaves(self))
        return [leaf.astype(kinds[leaf.dtype.kind]) if leaf.dtype.itemsize == 8 else leaf for leaf in leaves]

    @functools.cached_property
    def config(self) -> Config:
        return Config(jax.tree.structure(self), tuple((leaf.shape, leaf.dtype) for leaf in self.hyperparameters))

    @property
    def reads_features(self) -> bool:
        """Whether the learner can't start without them."""
        try:
            jax.eval_shape(lambda own: own.replace(features=None).first_state(0), self.config.blank)
        except Exception:  # the learner's own code, which started with them
            return True
        return False

    def checked(self) -> Experiment:
        """With its `description`. A learner that breaks the protocol is refused here."""
        contract.check_fields(self.learner)
        return self.replace(description=_describe(self.config))


def by_config(function: Callable[..., Any]) -> Callable[..., Any]:
    """Cache a function of a `Config`. Only a few that hold users' code are kept, since most never come again."""
    built_in, own = functools.lru_cache(maxsize=128)(function), functools.lru_cache(maxsize=4)(function)

    def cached(config: Config, *others: Any) -> Any:
        return (built_in if config.blank.owner is None else own)(config, *others)

    return cached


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
