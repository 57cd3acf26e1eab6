"""Rules for indexing. XLA doesn't vectorise around indices of several coordinates, so each becomes one flat index."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.lax import GatherScatterMode

from swingy_jax.compiler import indexing
from swingy_jax.compiler.arithmetic import FEW
from swingy_jax.compiler.queueing import is_large
from swingy_jax.compiler.xla import compute_once, used_after


class _Windows(NamedTuple):
    """Where each window of a gather or a scatter lies in the flattened array."""

    start: Array  # moved to within the array
    inside: Array  # whether it was there already
    offsets: list[int]  # of a window's values from its start


def _suits(array: Array, indices: Array, window: Sequence[int], mode: GatherScatterMode) -> bool:
    dtype = jnp.result_type(array)
    return (
        (jnp.issubdtype(dtype, np.number) or dtype == np.bool)
        and jnp.result_type(indices) == np.int32
        and 0 < math.prod(window) <= FEW
        and 0 < jnp.size(array) < 2**31
        and jnp.size(indices) > 0
        and mode in (GatherScatterMode.CLIP, GatherScatterMode.FILL_OR_DROP, GatherScatterMode.PROMISE_IN_BOUNDS)
    )


def _windows(
    shape: Sequence[int],
    window: Sequence[int],
    indices: Array,
    indexed_axes: Sequence[int],
    batch_axes: Sequence[tuple[int, int]],
) -> _Windows:
    """`batch_axes` pairs an axis of the array with the axis of `indices` that runs along it."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    start, inside = jnp.zeros(indices.shape[:-1], np.int32), jnp.ones(indices.shape[:-1], bool)
    for place, axis in enumerate(indexed_axes):
        asked = lax.index_in_dim(indices, place, indices.ndim - 1, keepdims=False)
        within = lax.clamp(np.int32(0), asked, np.int32(shape[axis] - window[axis]))
        start, inside = start + within * np.int32(strides[axis]), inside & (within == asked)
    for axis, along in batch_axes:
        start += lax.broadcasted_iota(np.int32, start.shape, along) * np.int32(strides[axis])
    return _Windows(start, inside, [int(np.dot(place, strides)) for place in np.ndindex(*window)])


def _gather(
    array: Array,
    indices: Array,
    *,
    dimension_numbers: lax.GatherDimensionNumbers,
    slice_sizes: Sequence[int],
    mode: GatherScatterMode,
    fill_value: Any,
    **_: Any,
) -> Array | None:
    if not _suits(array, indices, slice_sizes, mode):
        return None
    array, axes = jnp.asarray(array), dimension_numbers
    batch_axes = list(zip(axes.operand_batching_dims, axes.start_indices_batching_dims, strict=True))
    start, inside, offsets = _windows(array.shape, slice_sizes, jnp.asarray(indices), axes.start_index_map, batch_axes)
    start = compute_once(start)
    values: list[Array] = []
    for offset in offsets:
        index = start + np.int32(offset)
        if values and is_large(array):
            index = used_after(values[-1], index)
        # Read once, before the array is next written, or XLA would copy all of it to read it again afterwards.
        values.append(compute_once(indexing.read(array.ravel(), index)))
    if mode == GatherScatterMode.FILL_OR_DROP:
        values = [lax.select(inside, value, lax.full_like(value, fill_value)) for value in values]
    dropped = (*axes.collapsed_slice_dims, *axes.operand_batching_dims)
    window = [size for axis, size in enumerate(slice_sizes) if axis not in dropped]
    result = jnp.stack(values, axis=-1).reshape(*start.shape, *window)
    return jnp.moveaxis(result, range(start.ndim, result.ndim), axes.offset_dims)


def _scatter(
    how: str,
    array: Array,
    indices: Array,
    updates: Array,
    *,
    dimension_numbers: lax.ScatterDimensionNumbers,
    mode: GatherScatterMode,
    update_jaxpr: Any,
    **_: Any,
) -> Array | None:
    axes, shape = dimension_numbers, jnp.shape(array)
    sizes = iter(jnp.shape(updates)[axis] for axis in axes.update_window_dims)
    dropped = (*axes.inserted_window_dims, *axes.operand_batching_dims)
    window = [1 if axis in dropped else next(sizes) for axis in range(len(shape))]
    applies_a_function = how == "set" and update_jaxpr is not None
    if applies_a_function or not _suits(array, indices, window, mode):
        return None
    batch_axes = list(zip(axes.operand_batching_dims, axes.scatter_indices_batching_dims, strict=True))
    start, inside, offsets = _windows(
        shape, window, jnp.asarray(indices), axes.scatter_dims_to_operand_dims, batch_axes
    )
    index = jnp.stack([start + np.int32(offset) for offset in offsets], axis=-1)
    if mode != GatherScatterMode.CLIP:
        index = jnp.where(inside[..., None], index, np.int32(-1))
    updates = jnp.moveaxis(updates, axes.update_window_dims, range(start.ndim, jnp.ndim(updates)))
    return indexing.scatter(how, jnp.ravel(array), index, updates.reshape(index.shape)).reshape(shape)


def _dynamic_slice(array: Array, *starts: Array, slice_sizes: Sequence[int]) -> Array | None:
    """Indexing by single numbers, which `vmap` would turn into a gather."""
    if (indices := _as_indices(starts)) is None:
        return None
    every_axis = tuple(range(len(starts)))
    axes = lax.GatherDimensionNumbers(every_axis, (), every_axis)
    return _gather(
        array, indices, dimension_numbers=axes, slice_sizes=slice_sizes, mode=GatherScatterMode.CLIP, fill_value=None
    )


def _dynamic_update_slice(array: Array, updates: Array, *starts: Array) -> Array | None:
    if (indices := _as_indices(starts)) is None:
        return None
    every_axis = tuple(range(len(starts)))
    axes = lax.ScatterDimensionNumbers(every_axis, (), every_axis)
    return _scatter(
        "set", array, indices, updates, dimension_numbers=axes, mode=GatherScatterMode.CLIP, update_jaxpr=None
    )


def _as_indices(starts: Sequence[Array]) -> Array | None:
    return jnp.stack(starts) if any(isinstance(start, Array) for start in starts) else None


def computed_flat(array: Array) -> Array:
    """`array`, worked out in one long row. XLA's innermost loop is over the last axis, even if that has two actions."""
    if jnp.ndim(array) < 2 or array.shape[-1] > FEW or array.size <= FEW * array.shape[-1]:
        return array
    return compute_once(array.ravel()).reshape(array.shape)


_SCATTERS = {
    "scatter": "set",
    "scatter-add": "add",
    "scatter-sub": "subtract",
    "scatter-mul": "multiply",
    "scatter-min": "min",
    "scatter-max": "max",
}
RULES: dict[str, Callable[..., Any]] = {
    "gather": _gather,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    **{name: functools.partial(_scatter, how) for name, how in _SCATTERS.items()},
}
