"""What the parts of a learner hand to each other."""

from typing import Any, NamedTuple, Protocol

from jax import Array

from swingy_jax.core.rng import Rng


class Transition(NamedTuple):
    inputs: Array  # the observation, as the value function encodes it
    action: Array
    reward: Array
    discount: Array  # on the next observation's value: 0 after a death, but not after a game that is cut off
    next_inputs: Array  # of the same game, even if it ended
    ended: Array
    weight: Array  # 0 for a transition that must not be learned from
    values: Array | None = None  # as in the `Choice`


class Moment(NamedTuple):
    """Where a run stands."""

    progress: Array  # the share of the budget that is spent
    game: Array  # the number, from 1, of the game that each of the parallel games has reached on average
    active: Array  # False once the run is over, when its values must no longer change
    rng: Rng


class Choice(NamedTuple):
    inputs: Array
    action: Array
    weight: Array
    values: Array | None = None  # the value function's outputs for `inputs`, where the learner will want them again


class Lesson(NamedTuple):
    """A batch of values to move: for each row of inputs, one output toward a target."""

    inputs: Array
    output: Array
    target: Array
    weight: Array


class Weights(NamedTuple):
    parameters: Array  # flat; all that a policy needs
    statistics: Any  # visit counts, or the optimiser's state


class ValueFunction(Protocol):
    def init(self, rng: Rng) -> Weights: ...

    def encode(self, observations: Array) -> Array:
        """The inputs for a batch of observations. Two that the function can't tell apart get equal ones."""

    def values(self, parameters: Array, inputs: Array) -> Array:
        """[batch, outputs]"""

    def fit(self, weights: Weights, lesson: Lesson, moment: Moment) -> tuple[Weights, Array]:
        """Take one step. Also gives each error, target − value, from before the step."""


class Knowledge(NamedTuple):
    weights: Weights
    fixed: Array | None  # the fixed target's parameters
    ticks_since_fixed: Array | None
    healthy: Array  # False from the first error that shows divergence


class LearnerState(NamedTuple):
    knowledge: Knowledge
    experience: Any
