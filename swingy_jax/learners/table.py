"""Values as sums of cells in one flat array: a table has one active cell, and tile coding one for each tiling."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.game.noise import Noise
from swingy_jax.learners.exploration import value_of
from swingy_jax.learners.schedules import step_size, unfused
from swingy_jax.learners.types import Lesson, Moment, Weights
from swingy_jax.settings import Settings

_MANY_VISITS = 2**30


def _read(array: Array, index: Array) -> Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _add(array: Array, index: Array, amount: Array) -> Array:
    return array.at[index.ravel()].add(amount.ravel(), mode="promise_in_bounds", wrap_negative_indices=False)


@dataclasses.dataclass(frozen=True)
class Table:
    """When n updates of one batch fall on a cell, each is made with a step of min(α, 1 / n).

    So a few collisions add up as they would one after another, and many move the cell to the mean of
    their targets, never past it. The order of the games doesn't matter.
    """

    settings: Settings
    cells: Callable[[Array], Array]  # observations to [tilings, batch]
    cell_count: int
    tilings: int
    outputs: int

    def init(self, noise: Noise) -> Weights:
        size = self.cell_count * self.outputs
        s = self.settings
        alone = s.round_ticks == 1 and not s.replay and not s.monte_carlo
        visits = None if alone and s.alpha_decay != "visits" else jnp.zeros(size, jnp.int32)
        return Weights(jnp.full(size, s.initial_value / self.tilings, jnp.float32), visits)

    def _look_up(self, observations: Array) -> Array:
        """The index of each active cell's first output."""
        return jax.lax.optimization_barrier(self.cells(observations) * self.outputs)

    def _values(self, parameters: Array, first: Array) -> Array:
        columns = [_read(parameters, first + output) for output in range(self.outputs)]
        return jnp.stack([column.sum(axis=0) for column in columns], axis=-1)

    def values(self, parameters: Array, observations: Array) -> Array:
        return self._values(parameters, self._look_up(observations))

    def identify(self, observations: Array) -> Array:
        return self.cells(observations).T

    def fit(self, weights: Weights, lesson: Lesson, moment: Moment) -> tuple[Weights, Array]:
        parameters, visits = weights
        first = self._look_up(lesson.observation)
        index = first + lesson.output[None]
        errors = jax.lax.optimization_barrier(lesson.target - value_of(self._values(parameters, first), lesson.output))
        if visits is None:
            step = step_size(self.settings, moment)
        else:
            before = jax.lax.optimization_barrier(_read(visits, index))
            # A full count steps down instead of up, so it never wraps and still shows the collisions.
            visits = _add(visits, index, jnp.where(before < _MANY_VISITS, 1, -1) * (lesson.weight[None] > 0))
            after = _read(visits, index)
            step = jnp.minimum(step_size(self.settings, moment, after), 1 / jnp.abs(after - before))
        change = unfused(step * (lesson.weight * errors / self.tilings)[None])
        return Weights(_add(parameters, index, jnp.broadcast_to(change, index.shape)), visits), errors
