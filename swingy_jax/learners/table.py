"""Values as sums of cells in one flat array: a table has one active cell, and tile coding one for each tiling.

XLA makes one CPU kernel of the whole training loop only if each use of a large array waits for the last, and is
up to six times slower otherwise. So all outputs are read in one gather, and visits only after the values.
"""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.indexing import add, read
from swingy_jax.core.rng import Rng
from swingy_jax.core.xla import in_own_loop
from swingy_jax.learners.schedules import step_size, unfused
from swingy_jax.learners.types import Lesson, Moment, Weights
from swingy_jax.studies.settings import Settings

_MANY_VISITS = 2**30


def _total(cells: Array) -> Array:
    """The sum over the last axis, in a fixed order."""
    first, *others = jnp.unstack(cells, axis=-1)
    return sum(others, first)


def _after(errors: Array, index: Array) -> Array:
    """`index`, made to depend on `errors` so that it is used after them."""
    return jnp.where(jnp.isnan(errors)[:, None], 0, index)


@dataclasses.dataclass(frozen=True)
class Table:
    """When n updates of one batch fall on a cell, each is made with a step of min(α, 1 / n).

    So a few collisions add up as they would one after another, and many move the cell to the mean of
    their targets, never past it. The order of the games doesn't matter.
    """

    settings: Settings
    cells: Callable[[Array], Array]  # observations to [batch, tilings]
    cell_count: int
    tilings: int
    outputs: int

    def init(self, rng: Rng) -> Weights:
        size = self.cell_count * self.outputs
        s = self.settings
        alone = s.round_ticks == 1 and not s.replay and not s.monte_carlo
        visits = None if alone and s.alpha_decay != "visits" else jnp.zeros(size, jnp.int32)
        return Weights(jnp.full(size, s.initial_value / self.tilings, jnp.float32), visits)

    def encode(self, observations: Array) -> Array:
        """The index of each active cell's first output."""
        return self.cells(observations) * self.outputs

    def values(self, parameters: Array, inputs: Array) -> Array:
        index = inputs[None] + jnp.arange(self.outputs).reshape(-1, 1, 1)
        return jnp.stack(jnp.unstack(_total(jax.lax.optimization_barrier(read(parameters, index)))), axis=-1)

    def fit(self, weights: Weights, lesson: Lesson, moment: Moment) -> tuple[Weights, Array]:
        parameters, visits = weights
        index = in_own_loop(lesson.inputs + lesson.output[:, None])
        errors = jax.lax.optimization_barrier(lesson.target - _total(read(parameters, index)))
        if visits is None:
            step = step_size(self.settings, moment)
        else:
            before = jax.lax.optimization_barrier(read(visits, _after(errors, index)))
            # A full count steps down instead of up, so it never wraps and still shows the collisions.
            visits = add(visits, index, jnp.where(before < _MANY_VISITS, 1, -1) * (lesson.weight[:, None] > 0))
            after = read(visits, index)
            step = jnp.minimum(step_size(self.settings, moment, after), 1 / jnp.abs(after - before))
        change = unfused(step * (lesson.weight * errors / self.tilings)[:, None])
        return Weights(add(parameters, index, jnp.broadcast_to(change, index.shape)), visits), errors
