"""From settings to a world and a learner.

Settings split in two. The `Recipe` is what shapes the compiled program. The `Numbers` are traced, so runs
that differ in them alone share that program.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Rng
from swingy_jax.envs.features import Features
from swingy_jax.envs.gymnax import GymnaxEnv
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.policies import Policy
from swingy_jax.envs.swingy import pixels
from swingy_jax.envs.swingy.draws import jump_table
from swingy_jax.envs.swingy.rules import LIMITS, MIN_SPACING, SWING, Rules
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.envs.wrappers import with_history
from swingy_jax.learners.agent import Agent, Learner, output_count
from swingy_jax.learners.monte_carlo import MonteCarlo
from swingy_jax.learners.online import Online
from swingy_jax.learners.replay import Replay
from swingy_jax.learners.table import Table
from swingy_jax.learners.types import ValueFunction
from swingy_jax.studies.features import choose_features
from swingy_jax.studies.settings import BUILT_IN, Settings

Numbers = dict[str, Any]
MAX_CELLS = 2**28

_TRACED = [
    *("gravities", "gap", "reward_tree", "reward_trunk", "reward_edge", "max_trees"),
    *("initial_value", "gamma", "td_lambda", "replay_start", "priority_exponent", "importance_exponent"),
    *("epsilon", "epsilon_final", "epsilon_span", "alpha", "alpha_final", "alpha_span", "alpha_visits"),
]
_TRACED_IF_ON = ["games", "target_period", "max_grad_norm"]
_HOST_ONLY = ["ticks", "jump_mean", "eval_games", "eval_max_trees", "evaluations"]


def round_count(settings: Settings) -> int:
    """A budget in ticks, rounded up to whole rounds."""
    return -(-(settings.ticks or 0) // settings.round_ticks)


def numbers_of(settings: Settings) -> Numbers:
    values = {name: getattr(settings, name) for name in _TRACED}
    values |= {name: getattr(settings, name) for name in _TRACED_IF_ON if getattr(settings, name)}
    if settings.epsilon_decay == "constant":
        values["epsilon_final"] = settings.epsilon
    values["budget"] = float(settings.games or round_count(settings))
    numbers = jax.tree.map(lambda value: np.int32(value) if isinstance(value, int) else np.float32(value), values)
    return numbers | {"jumps": jump_table(settings.jump_mean)}


def value_range(s: Settings) -> tuple[Array, Array]:
    """Bounds on a game's discounted rewards, which hold at most one death, and a tree every `MIN_SPACING` ticks."""
    trees = s.reward_tree / jnp.maximum(1 - s.gamma**MIN_SPACING, 1e-9)
    deaths = jnp.array([0, s.reward_trunk, s.reward_edge])
    return jnp.minimum(trees, 0) + deaths.min(), jnp.maximum(trees, 0) + deaths.max()


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Equal recipes share compiled code. `shape` is settings whose traced numbers are stand-ins."""

    shape: Settings = dataclasses.field(compare=False)
    features: Features
    identity: tuple[Any, ...]

    @classmethod
    def of(cls, settings: Settings, study: object = None) -> "Recipe":
        """A user's own part may read globals that change, so its code is shared within one `study` alone."""
        blanks: dict[str, Any] = {name: Settings.model_fields[name].default for name in _TRACED + _HOST_ONLY}
        blanks |= {name: 1 for name in _TRACED_IF_ON if getattr(settings, name)}
        blanks["gravities"] = tuple(range(1, len(settings.gravities) + 1))
        if settings.epsilon_decay == "constant":  # a level line, so that it can share a program with falling ones
            blanks["epsilon_decay"] = "linear"
        shape = settings.model_copy(update=blanks)
        own = [name for name in (*BUILT_IN, "follow") if not isinstance(getattr(shape, name), str | None)]
        identity = tuple(id(value) if name in own else value for name, value in shape)
        return cls(shape, choose_features(settings), (*identity, (study or object()) if own else None))

    @property
    def history(self) -> int:
        return pixels.STACKED if self.shape.features == "pixels" else 1

    def fill(self, numbers: Numbers) -> Settings:
        return self.shape.model_copy(update={name: numbers[name] for name in numbers.keys() - {"budget", "jumps"}})

    def world(self, numbers: Numbers, training: bool = True) -> VecEnv:
        if not self.shape.on_swingy:
            return GymnaxEnv(self.shape.env)
        rules = Rules(**{name: numbers[name] for name in LIMITS if name in numbers})
        return with_history(SwingyEnv(rules, numbers["jumps"], training and self.shape.swing_first), self.history)

    def agent(self, numbers: Numbers) -> Agent:
        settings, world = self.fill(numbers), self.world(numbers)
        outputs = output_count(settings, world.num_actions)
        function = self._table(settings, outputs) if settings.sparse else self._approximator(settings, world, outputs)
        return Agent(settings, function, world.num_actions, settings.follow)

    def learner(self, numbers: Numbers) -> Learner:
        source = MonteCarlo if self.shape.monte_carlo else Replay if self.shape.replay else Online
        return source(self.agent(numbers))

    def _table(self, settings: Settings, outputs: int) -> ValueFunction:
        tilings = 1 if settings.model == "table" else settings.tilings
        count = self.features.cell_count(len(settings.gravities), tilings)
        if count * outputs > MAX_CELLS:
            raise SwingyError(f"the table would hold {count * outputs:,} values, over {MAX_CELLS:,}; use fewer bins")
        cells = functools.partial(self.features.cells, gravities=settings.gravities, tilings=tilings)
        return Table(settings, cells, count, tilings, outputs)

    def _approximator(self, settings: Settings, world: VecEnv, outputs: int) -> ValueFunction:
        # Imported here because tables, the common case, start faster without Flax and Optax.
        from swingy_jax.learners import losses, networks
        from swingy_jax.learners.approximator import Approximator

        module = settings.network
        if settings.model == "linear":
            module = networks.linear(outputs)
        elif isinstance(module, str):
            module = networks.Network(outputs, settings.hidden, settings.layer_norm, settings.dueling)
        elif isinstance(module, type):
            module = module()
        encode, expand = (
            (jnp.asarray, pixels.frames)
            if self.history > 1
            else (getattr(self.features, settings.encoding), jnp.asarray)
        )
        seen = jax.eval_shape(lambda: world.observe(world.reset(Rng.from_seed(0).spread(1))))
        loss: losses.Loss = (
            losses.CrossEntropy(*value_range(settings))
            if settings.squashed
            else losses.Regression(losses.OF_ERROR[settings.loss], settings.initial_value)
        )
        return Approximator(settings, module, loss, encode, expand, seen.shape[1:], outputs)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class LearnedPolicy(Policy):
    """The greedy policy of what one seed learned."""

    parameters: Array
    numbers: Numbers
    recipe: Recipe = dataclasses.field(metadata={"static": True})
    rules: Rules = dataclasses.field(default=Rules(), metadata={"static": True})

    @property
    def history(self) -> int:
        return self.recipe.history

    @property
    def env(self) -> VecEnv | None:
        return None if self.recipe.shape.on_swingy else GymnaxEnv(self.recipe.shape.env)

    def __call__(self, observations: Array) -> Array:
        observations = jnp.asarray(observations, jnp.float32)
        actions = _apply(self, "preferred", observations)
        return jnp.where(observations[..., -1] == 0, SWING, actions) if self.recipe.shape.swing_first else actions

    def values(self, observations: Array) -> Array:
        return _apply(self, "values", jnp.asarray(observations, jnp.float32))


@functools.partial(jax.jit, static_argnames="method", inline=True)
def _apply(policy: LearnedPolicy, method: str, observations: Array) -> Array:
    leading = observations.shape[: -2 if policy.history > 1 else -1]
    batch = observations.reshape(-1, *observations.shape[len(leading) :])
    result = getattr(policy.recipe.agent(policy.numbers), method)(policy.parameters, batch)
    return result.reshape(leading + result.shape[1:])
