"""The settings and the state that all the built-in algorithms have."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.errors import SwingyError
from swingy_jax.learners.field_checks import check_ranges
from swingy_jax.learners.parts.exploration import EpsilonGreedy, Exploration
from swingy_jax.learners.parts.model import Model
from swingy_jax.learners.parts.schedules import ByVisits, Scheduled
from swingy_jax.learners.parts.table import Table
from swingy_jax.learners.protocol import Learner, Transition


class TrainState(NamedTuple):
    model: Model
    target_params: Array | None = None  # the fixed target's weights
    ticks_since_target: Array | None = None
    memory: Any = None  # what the algorithm keeps between updates


class Acted(NamedTuple):
    """What `act` worked out, so that `update` needn't."""

    inputs: Array
    values: Array | None = None

    @classmethod
    def of(cls, step: Transition, model: Model) -> Acted:
        return step.extras or cls(model.encode(step.obs))


class Bootstrap(NamedTuple):
    """What is known of a batch of next states."""

    value: Array
    action: Array  # the one that exploration picks
    greedy: Array
    twin: Array | int = 0  # in double Q: the first output of the twin that this value is to teach


class ValueLearner(Learner[TrainState]):
    model: Model = Table()
    alpha: Scheduled = 0.1
    gamma: ArrayLike = 0.99
    exploration: Exploration = EpsilonGreedy()

    uses_valid = True

    def __post_init__(self) -> None:
        name = type(self).__name__
        if not isinstance(self.model, Model):
            raise SwingyError(f"{name}.model must be a model, such as sj.parts.Table(), not {self.model!r:.40}")
        if not isinstance(self.exploration, Exploration):
            raise SwingyError(f"{name}.exploration must be such as sj.parts.EpsilonGreedy(0.1)")
        check_ranges(self, name)
        if isinstance(self.alpha, ByVisits) and not isinstance(self.model, Table):
            raise SwingyError(f"{name} needs a table for a step size by visits")

    def discount(self, step: Transition) -> Array:
        """γ, or 0 after a death. A game that was only cut off could have gone on, so its future counts."""
        return jnp.where(step.terminated, 0, self.gamma).astype(jnp.float32)
