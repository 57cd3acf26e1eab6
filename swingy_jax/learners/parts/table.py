"""Values as sums of cells in one flat array: a table has one active cell, and tile coding one for each tiling."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler.indexing import add, read, read_slices
from swingy_jax.compiler.xla import compute_once, in_own_loop, on_cpu, used_after
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rounding import unfused
from swingy_jax.core.struct import constant, static
from swingy_jax.features.encodings import Features
from swingy_jax.learners.parts.actions import value_of
from swingy_jax.learners.parts.model import Fit, Model, td_error_of
from swingy_jax.learners.parts.schedules import ByVisits, StepSize
from swingy_jax.learners.protocol import Spec

MAX_VALUES = 2**28
_MANY_VISITS = 2**30
_CACHED_CELLS = 4096


def _total(cells: Array) -> Array:
    """The sum over the last axis, in a fixed order."""
    first, *others = jnp.unstack(cells, axis=-1)
    return sum(others, first)


class NamedValues(NamedTuple):
    """A table's values, with what each axis stands for. The outermost bins also hold all that lies beyond them."""

    values: np.ndarray
    axes: tuple[str, ...]
    edges: dict[str, np.ndarray]  # for each feature, one more than it has bins
    gravities: tuple[int, ...]  # along the axis "gravity", if there is one


class Table(Model):
    """A table over the bins of some features or, with several `tilings`, tile coding (Sutton and Barto, 9.5.4).

    When n updates of one batch fall on a cell, each is made with a step of min(α, 1 / (n w)), where w is the
    batch's largest weight if that is above 1. So a few collisions add up as they would one after another, and
    many move the cell to the mean of their targets, never past it. The order of the rows doesn't matter.
    """

    tilings: int = static(1)
    initial_value: ArrayLike = constant(0.0)
    count_visits: bool = False
    """Needed for a step size `ByVisits`."""
    gravities: tuple[int | Array, ...] = constant(())
    visits: Array | None = None
    first_cell: Array | None = constant(None)
    """Set only within `learn_from_each`, where `weights` holds many runs' tables."""

    _can_be_joined = True

    def _within_pool(self, joined: Self, run: Array) -> Self:
        return joined.replace(first_cell=jnp.int32(self.weights.size) * run)

    def _placed(self, inputs: Array) -> Array:
        return inputs if self.first_cell is None else inputs + self.first_cell

    def init(self, key: Array, spec: Spec, outputs: int | None = None, batch_size: int | None = None) -> Self:
        features, outputs = self._features(spec), outputs or spec.num_actions
        if not isinstance(features, Features):
            raise SwingyError("a table can't hold images; use model = network, or features of your own")
        size = features.cell_count(len(spec.gravities), self.tilings) * outputs
        if size > MAX_VALUES:
            count = f"{size:,}" if size < 10**15 else f"about 10^{len(str(size)) - 1}"
            raise SwingyError(f"the table would hold {count} values, over {MAX_VALUES:,}; use fewer bins or a network")
        collides = (batch_size or spec.parallel_games) > 1
        return self.replace(
            features=features,
            outputs=outputs,
            gravities=spec.gravities,
            weights=jnp.full(size, self.initial_value / self.tilings, jnp.float32),
            visits=jnp.zeros(size, jnp.int32) if collides or self.count_visits else None,
        )

    def encode(self, obs: Array) -> Array:
        """[batch, tilings]: the index of each active cell's first output."""
        return compute_once(self.features.cells(obs, self.gravities, self.tilings) * self.outputs)

    def at(self, inputs: Array) -> Array:
        inputs = self._placed(inputs)
        if self.outputs > 2:
            return _total(jnp.swapaxes(compute_once(read_slices(self.weights, inputs, self.outputs)), -1, -2))
        # A loop for each output is the fastest on a CPU, while the cells stay cached. Elsewhere each would be a launch.
        if on_cpu() and inputs.size <= _CACHED_CELLS:
            columns = [compute_once(read(self.weights, inputs))]
            if self.outputs == 2:
                columns.append(compute_once(read(self.weights, used_after(columns[0], inputs + 1))))
            return jnp.stack([_total(cells) for cells in columns], axis=-1)
        index = inputs[None] + jnp.arange(self.outputs, dtype=inputs.dtype).reshape(-1, 1, 1)
        return jnp.stack(jnp.unstack(_total(compute_once(read(self.weights, index)))), axis=-1)

    def named(self, actions: int) -> NamedValues:
        """Several outputs for each action, as double Q has, lie along an axis "estimate"."""
        edges = dict(zip(self.features.axis_names, self.features.edges(), strict=True))
        gravities = tuple(map(int, self.gravities)) if self.features.with_gravity else ()
        sizes = {"gravity": len(gravities)} | {name: len(bounds) - 1 for name, bounds in edges.items()}
        if self.outputs % actions:
            sizes["output"] = self.outputs
        else:
            estimates = self.outputs // actions
            sizes |= {"estimate": estimates if estimates > 1 else 0, "action": actions}
        sizes = {name: size for name, size in sizes.items() if size}
        return NamedValues(np.asarray(self.weights).reshape(*sizes.values()), tuple(sizes), edges, gravities)

    def errors(self, index: Array, target: Array) -> Array:
        """How far the sum of the cells in each row of `index` is below its target."""
        return compute_once(target - _total(read(self.weights, index)))

    def _update(
        self, inputs: Array, output: Array, target: Array, alpha: StepSize, weight: Array, values: Array | None
    ) -> tuple[Self, Fit]:
        if self.visits is None and len(inputs) > 1:
            raise SwingyError(f"this table was made for one row at a time; give its init batch_size={len(inputs)}")
        index = in_own_loop(self._placed(inputs) + output[:, None].astype(inputs.dtype))
        errors = self.errors(index, target) if values is None else compute_once(target - value_of(values, output))
        heaviest = None if weight.dtype == bool else jnp.maximum(weight.max(), 1)
        moved = self.move(index, (weight * errors)[:, None], (weight > 0)[:, None], alpha, heaviest)
        return moved, Fit(errors, td_error_of(errors, weight))

    def move(self, index: Array, errors: Array, counted: Array, alpha: StepSize, heaviest: Array | None = None) -> Self:
        """Add a step of each error to the cell at `index`, [rows, tilings]. Those `counted` are visits."""
        visits = self.visits
        if visits is None:
            if isinstance(alpha, ByVisits):
                raise SwingyError("a step size by visits needs Table(count_visits=True)")
            step = alpha if heaviest is None else jnp.minimum(alpha, 1 / heaviest)
        else:
            before = compute_once(read(visits, used_after(errors, index)))
            # A full count steps down instead of up, so it never wraps and still shows the collisions.
            visits = add(visits, index, jnp.where(before < _MANY_VISITS, 1, -1).astype(jnp.int32) * counted)
            after = read(visits, index)
            crowd = jnp.abs(after - before) if heaviest is None else jnp.abs(after - before) * heaviest
            step = jnp.minimum(alpha.at(after) if isinstance(alpha, ByVisits) else alpha, 1 / crowd)
        change = jnp.broadcast_to(unfused(jnp.multiply(step, errors / self.tilings)), index.shape)
        return self.replace(weights=add(self.weights, index, change), visits=visits)


def tables_in(state: object) -> list[Table]:
    parts = jax.tree.leaves(state, lambda node: isinstance(node, Table))
    return [part for part in parts if isinstance(part, Table)]
