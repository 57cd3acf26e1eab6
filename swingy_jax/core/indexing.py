"""Gathers and scatters on flat arrays that stay flat under `vmap`.

`vmap` would give each index a second coordinate, and XLA's CPU back end doesn't vectorise around that.
Indices must be in bounds, and a batch of arrays must hold under 2³¹ values.
"""

import jax
import jax.numpy as jnp
from jax import Array


def _offset(arrays: Array, index: Array) -> Array:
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


@jax.custom_batching.custom_vmap
def add(array: Array, index: Array, amount: Array) -> Array:
    return array.at[index.ravel()].add(amount.ravel(), mode="promise_in_bounds", wrap_negative_indices=False)


@add.def_vmap
def _add_each(size: int, flags: list[bool], array: Array, index: Array, amount: Array) -> tuple[Array, bool]:
    array, index, amount = _batched(size, flags, array, index, amount)
    return add(array.ravel(), _offset(array, index), amount).reshape(array.shape), True
