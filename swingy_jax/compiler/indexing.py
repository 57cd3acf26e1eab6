"""Gathers and scatters on flat arrays that stay flat under `vmap`.

`vmap` would give each index a second coordinate, and XLA's CPU back end doesn't vectorise around that.
Indices must be in bounds, and a batch of arrays must hold under 2³¹ values.
"""

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.compiler.xla import compute_once


def _unsigned(index: Array) -> Array:
    """XLA clamps each index whatever it is promised, one at a time. Without a sign, that is half the work."""
    return jnp.asarray(index).astype(jnp.uint32)


def _offset(arrays: Array, index: Array) -> Array:
    if arrays.size >= 2**31:
        raise ValueError(f"{len(arrays):,} arrays of {arrays.shape[1]:,} values are too many to index in one vmap")
    starts = jnp.arange(len(arrays), dtype=index.dtype) * arrays.shape[1]
    return index + starts.reshape((-1,) + (1,) * (index.ndim - 1))


def with_runs_axis(size: int, flags: list[bool], *arrays: Array) -> list[Array]:
    return [
        array if flag else jnp.broadcast_to(array, (size, *array.shape))
        for array, flag in zip(arrays, flags, strict=True)
    ]


@jax.custom_batching.custom_vmap
def read(array: Array, index: Array) -> Array:
    axes = jax.lax.GatherDimensionNumbers((), (0,), (0,))
    return jax.lax.gather(array, _unsigned(index)[..., None], axes, (1,), mode="promise_in_bounds")


@read.def_vmap
def _read_each(size: int, flags: list[bool], array: Array, index: Array) -> tuple[Array, bool]:
    if not flags[0]:
        return read(array, index), True
    array, index = with_runs_axis(size, flags, array, index)
    return read(array.ravel(), _offset(array, index)), True


def read_slices(array: Array, starts: Array, length: int) -> Array:
    """`length` consecutive values from each of `starts`, on a new last axis."""

    @jax.custom_batching.custom_vmap
    def gather(array: Array, starts: Array) -> Array:
        axes = jax.lax.GatherDimensionNumbers((starts.ndim,), (), (0,))
        return jax.lax.gather(array, _unsigned(starts)[..., None], axes, (length,), mode="promise_in_bounds")

    @gather.def_vmap
    def gather_each(size: int, flags: list[bool], array: Array, starts: Array) -> tuple[Array, bool]:
        if not flags[0]:
            return gather(array, starts), True
        array, starts = with_runs_axis(size, flags, array, starts)
        return gather(array.ravel(), compute_once(_offset(array, starts))), True

    return gather(array, starts)


@jax.custom_batching.custom_vmap
def add(array: Array, index: Array, amount: Array) -> Array:
    return array.at[index.ravel()].add(amount.ravel(), mode="promise_in_bounds", wrap_negative_indices=False)


@add.def_vmap
def _add_each(size: int, flags: list[bool], array: Array, index: Array, amount: Array) -> tuple[Array, bool]:
    array, index, amount = with_runs_axis(size, flags, array, index, amount)
    return add(array.ravel(), _offset(array, index), amount).reshape(array.shape), True


def scatter(how: str, array: Array, index: Array, values: Array) -> Array:
    """`array.at[index].add(values)`, or another method of `at`, as `how` names it. An index of −1 is dropped."""

    @jax.custom_batching.custom_vmap
    def apply(array: Array, index: Array, values: Array) -> Array:
        return getattr(array.at[index.ravel()], how)(values.ravel(), mode="drop", wrap_negative_indices=False)

    @apply.def_vmap
    def apply_each(size: int, flags: list[bool], array: Array, index: Array, values: Array) -> tuple[Array, bool]:
        array, index, values = with_runs_axis(size, flags, array, index, values)
        index = jnp.where(index < 0, index, _offset(array, index))
        return apply(array.ravel(), index, values).reshape(array.shape), True

    return apply(array, index, values)
