"""Making each read or write of a large array wait for the last, so that a loop stays one kernel.

`used_after` says why that matters. No value changes.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.core import ShapedArray
from jax.extend.core import JaxprEqn

from swingy_jax.compiler.arithmetic import FEW
from swingy_jax.compiler.primitives import type_of
from swingy_jax.compiler.xla import compute_once, used_after

_LARGE_BYTES = 2048  # a pool of smaller arrays is too small for XLA to spread over threads
# Which operand is the index. The array is the first. The functions of indexing.py are `custom_vmap` calls.
_INDEX = {"gather": 1, "dynamic_slice": 1, "dynamic_update_slice": 2, "custom_vmap_call": 1}

Apply = Callable[[JaxprEqn, Sequence[Any]], Sequence[Any]]


def is_large(array: Array | ShapedArray) -> bool:
    is_plain = jnp.issubdtype(array.dtype, np.number) or array.dtype == np.bool
    return is_plain and array.size * array.dtype.itemsize >= _LARGE_BYTES


def _place_of_index(equation: JaxprEqn) -> int | None:
    """None unless the equation reads or writes some cells of a large array."""
    name, operands = equation.primitive.name, list(map(type_of, equation.invars))
    place = 1 if name.startswith("scatter") else _INDEX.get(name)
    if place is None or place >= len(operands) or len(equation.outvars) != 1:
        return None
    result = type_of(equation.outvars[0])
    is_plain = jnp.issubdtype(operands[place].dtype, np.integer) and result.dtype == operands[0].dtype and result.size
    return place if is_plain and is_large(operands[0]) else None


class Queue:
    """For one pass over a jaxpr."""

    def __init__(self, apply: Apply) -> None:
        self.apply = apply
        self.last: Array | None = None
        self.overwritten: dict[int, tuple[Array, Array | None]] = {}  # by id: an array, and what its write waited for

    def applied(self, equation: JaxprEqn, operands: Sequence[Any]) -> Sequence[Any]:
        if (place := _place_of_index(equation)) is None:
            return self.apply(equation, operands)
        array, waiting = operands[0], list(operands)
        # Old values must be read ahead of the write that replaces them, or XLA would keep a copy of the whole array.
        is_old = id(array) in self.overwritten
        earlier = self.overwritten[id(array)][1] if is_old else self.last
        if earlier is not None:
            waiting[place] = used_after(earlier, operands[place])
        (result,) = self.apply(equation, waiting)
        if math.prod(equation.params.get("slice_sizes", ())) > FEW:  # or each user of the slice would read the array
            result = compute_once(result)
        if is_old:
            self.overwritten[id(array)] = array, result
            return [result]
        if result.shape == array.shape:
            self.overwritten[id(array)] = array, earlier
        self.last = result
        return [result]
