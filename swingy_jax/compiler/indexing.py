"""Gathers and scatters on flat arrays that stay flat under `vmap`.

`vmap` would give each index a second coordinate, and XLA's CPU back end doesn't vectorise around that.
Indices must be in bounds, and a batch of arrays must hold under 2³¹ values.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.compiler.xla import compute_once

# Chosen rows are looked for among this many at a time, or the search would cost the square of their number.
_SEARCHED = 64


def _offset(arrays: Array, index: Array) -> Array:
    if arrays.size >= 2**31:
        raise ValueError(f"{len(arrays):,} arrays of {arrays.shape[1]:,} values are too many to index in one vmap")
    starts = jnp.arange(len(arrays), dtype=index.dtype) * arrays.shape[1]
    return index + starts.reshape((-1,) + (1,) * (index.ndim - 1))


def _batched(size: int, flags: list[bool], *arrays: Array) -> list[Array]:
    return [
        array if flag else jnp.broadcast_to(array, (size, *array.shape))
        for array, flag in zip(arrays, flags, strict=True)
    ]


@jax.custom_batching.custom_vmap
def read(array: Array, index: Array) -> Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


@read.def_vmap
def _read_each(size: int, flags: list[bool], array: Array, index: Array) -> tuple[Array, bool]:
    if not flags[0]:
        return read(array, index), True
    array, index = _batched(size, flags, array, index)
    return read(array.ravel(), _offset(array, index)), True


def read_slices(array: Array, starts: Array, length: int) -> Array:
    """`length` consecutive values from each of `starts`, on a new last axis."""

    @jax.custom_batching.custom_vmap
    def gather(array: Array, starts: Array) -> Array:
        axes = jax.lax.GatherDimensionNumbers((starts.ndim,), (), (0,))
        return jax.lax.gather(array, starts[..., None], axes, (length,), mode="promise_in_bounds")

    @gather.def_vmap
    def gather_each(size: int, flags: list[bool], array: Array, starts: Array) -> tuple[Array, bool]:
        if not flags[0]:
            return gather(array, starts), True
        array, starts = _batched(size, flags, array, starts)
        return gather(array.ravel(), compute_once(_offset(array, starts))), True

    return gather(array, starts)


@jax.custom_batching.custom_vmap
def add(array: Array, index: Array, amount: Array) -> Array:
    return array.at[index.ravel()].add(amount.ravel(), mode="promise_in_bounds", wrap_negative_indices=False)


@add.def_vmap
def _add_each(size: int, flags: list[bool], array: Array, index: Array, amount: Array) -> tuple[Array, bool]:
    array, index, amount = _batched(size, flags, array, index, amount)
    return add(array.ravel(), _offset(array, index), amount).reshape(array.shape), True


@jax.custom_batching.custom_vmap
def write(array: Array, index: Array, value: Array) -> Array:
    """The indices must all differ."""
    return array.at[index.ravel()].set(value.ravel(), mode="promise_in_bounds", wrap_negative_indices=False)


@write.def_vmap
def _write_each(size: int, flags: list[bool], array: Array, index: Array, value: Array) -> tuple[Array, bool]:
    array, index, value = _batched(size, flags, array, index, value)
    return write(array.ravel(), _offset(array, index), value).reshape(array.shape), True


def scatter(how: str, array: Array, index: Array, values: Array) -> Array:
    """`array.at[index].add(values)`, or another method of `at`, as `how` names it. An index of −1 is dropped."""

    @jax.custom_batching.custom_vmap
    def apply(array: Array, index: Array, values: Array) -> Array:
        return getattr(array.at[index.ravel()], how)(values.ravel(), mode="drop", wrap_negative_indices=False)

    @apply.def_vmap
    def apply_each(size: int, flags: list[bool], array: Array, index: Array, values: Array) -> tuple[Array, bool]:
        array, index, values = _batched(size, flags, array, index, values)
        index = jnp.where(index < 0, index, _offset(array, index))
        return apply(array.ravel(), index, values).reshape(array.shape), True

    return apply(array, index, values)


def for_each_chosen(
    step: Callable[..., tuple[Any, Any]], chosen: Array, flat: Any, totals: Any, rows: Any, shared: Any, joined: bool
) -> tuple[Any, Any]:
    """`flat, totals = step(flat, totals, rows, row, shared, run)` for each `chosen` row of `rows`, in order.

    Under `vmap`, every run would take a turn whenever any had a row left, and copy its arrays each time. If `joined`,
    the runs' `flat` arrays and `rows` are laid end to end instead, and `run` says whose part of `flat` to use.
    """

    def over_runs(chosen: Array, flat: Any, totals: Any, rows: Any, shared: Any) -> tuple[Any, Any]:
        runs, width = chosen.shape
        rows = jax.tree.map(lambda field: field.reshape(runs * width, *field.shape[2:]), rows)

        def take(carry: tuple[Any, Any], row: Array) -> tuple[Any, Any]:
            run = row // width if runs > 1 else 0
            own_totals, own_shared = jax.tree.map(lambda field: field[run], (carry[1], shared))
            flat, own_totals = step(carry[0], own_totals, rows, row, own_shared, run)
            return flat, jax.tree.map(lambda field, own: field.at[run].set(own), carry[1], own_totals)

        start = jax.tree.map(lambda field: field.ravel() if runs > 1 else field[0], flat), totals
        moved, totals = _at_each(take, chosen.ravel(), start)
        return jax.tree.map(lambda new, old: new.reshape(old.shape), moved, flat), totals

    joining = jax.custom_batching.custom_vmap(over_runs)

    @joining.def_vmap
    def join(size: int, flags: list[Any], *arguments: Any) -> tuple[Any, Any]:
        def merged(flag: bool, field: Array) -> Array:
            (field,) = _batched(size, [flag], field)
            return field.reshape(size * field.shape[1], *field.shape[2:])

        results = joining(*jax.tree.map(merged, tuple(flags), arguments))
        results = jax.tree.map(lambda field: field.reshape(size, -1, *field.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    one_run = jax.tree.map(lambda field: jnp.asarray(field)[None], (chosen, flat, totals, rows, shared))
    return jax.tree.map(lambda field: field[0], (joining if joined else over_runs)(*one_run))


def _at_each(take: Callable[[Any, Array], Any], chosen: Array, carry: Any) -> Any:
    def search(carry: Any, block: tuple[Any, Array]) -> tuple[Any, None]:
        first, waiting = block
        places = jnp.where(waiting, jnp.arange(len(waiting), dtype=jnp.int32), len(waiting))

        def take_next(both: tuple[Any, Array]) -> tuple[Any, Array]:
            carry, place = both
            return take(carry, first + place), jnp.where(places > place, places, len(waiting)).min()

        return jax.lax.while_loop(lambda both: both[1] < len(waiting), take_next, (carry, places.min()))[0], None

    if len(chosen) <= _SEARCHED:
        return search(carry, (0, chosen))[0]
    blocks = jnp.pad(chosen, (0, -len(chosen) % _SEARCHED)).reshape(-1, _SEARCHED)
    return jax.lax.scan(search, carry, (_SEARCHED * jnp.arange(len(blocks), dtype=jnp.int32), blocks))[0]
