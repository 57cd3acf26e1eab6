"""Taking a column of a stacked array from where it came from, so that the stack need never be built.

An observation is seven numbers stacked. Code that scales or transposes it before it takes a column would make XLA
write it out in rows of seven, which fit no vector.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap
from jax.extend.core import JaxprEqn

from swingy_jax.compiler.arithmetic import FEW
from swingy_jax.compiler.indexing import with_runs_axis
from swingy_jax.compiler.primitives import ELEMENTWISE, type_of
from swingy_jax.compiler.xla import compute_once

_MOST_COLUMNS = 16

Column = Callable[[int], Array]
"""From a column's number to that column, which keeps its axis with a length of 1."""


@custom_vmap
def _joined_in_rows(*pieces: Array) -> Array:
    return jnp.concatenate(pieces)


@_joined_in_rows.def_vmap
def _each_joined_in_rows(size: int, flags: list[bool], *pieces: Array) -> tuple[Array, bool]:
    """A scan transposes this back. XLA would otherwise transpose it number by number, through memory."""
    rows = [piece.T for piece in with_runs_axis(size, flags, *pieces)]
    return compute_once(jnp.concatenate(rows)).T, True


class Columns:
    def __init__(self, apply: Callable[[JaxprEqn, Sequence[Any]], Sequence[Any]]) -> None:
        self.apply = apply
        self.stacks: dict[int, tuple[int, Column]] = {}  # by an array's id: the stacked axis, and its columns

    def note(self, equation: JaxprEqn, operands: Sequence[Any], results: Sequence[Any]) -> None:
        """Remember how to get the columns of an equation's result. The caller keeps all these arrays alive."""
        if len(results) == 1 and (stack := self._stack(equation, operands, results[0])):
            axis, column = stack
            if 1 < jnp.shape(results[0])[axis] <= _MOST_COLUMNS:
                self.stacks.setdefault(id(results[0]), (axis, functools.cache(column)))

    def taken(self, equation: JaxprEqn, operands: Sequence[Any]) -> list[Array] | None:
        """The results of an equation that takes columns of a known stack, or treats each of them alone."""
        # Not floats, whose products XLA would then fuse with other sums, and so round differently.
        if equation.primitive.name in ELEMENTWISE and jnp.issubdtype(type_of(equation.outvars[0]).dtype, np.integer):
            shape = type_of(equation.outvars[0]).shape
            if stack := self._stack(equation, operands, type_of(equation.outvars[0])):
                axis = stack[0]
                column: Column = functools.cache(stack[1])
                whole = lax.concatenate([column(number) for number in range(shape[axis])], axis)
                self.stacks[id(whole)] = axis, column
                return [whole]
        if not operands or id(operands[0]) not in self.stacks:
            return None
        axis, column = self.stacks[id(operands[0])]
        name, parameters = equation.primitive.name, equation.params
        if name == "unstack" and parameters["axis"] == axis:
            return [lax.squeeze(column(number), [axis]) for number in range(operands[0].shape[axis])]
        if (numbers := _chosen(equation, operands, axis)) is not None:
            return [lax.concatenate([column(number) for number in numbers], axis)]
        return None

    def laid_out_for_scan(self, array: Any) -> Any:
        """`array`. If it is a stack of whole numbers, then under `vmap` each is written as one row of all the runs."""
        if id(array) not in self.stacks or array.ndim != 1 or not jnp.issubdtype(array.dtype, np.integer):
            return array
        _, column = self.stacks[id(array)]
        return _joined_in_rows(*map(column, range(len(array))))

    def _stack(self, equation: JaxprEqn, operands: Sequence[Any], result: Any) -> tuple[int, Column] | None:
        name, parameters = equation.primitive.name, equation.params
        if name == "stack":
            return parameters["axis"], lambda number: lax.expand_dims(operands[number], [parameters["axis"]])
        if name == "gather" and 1 < math.prod(parameters["slice_sizes"]) <= FEW and result.shape[-1] <= FEW:
            return result.ndim - 1, lambda number: lax.index_in_dim(result, number, result.ndim - 1)
        known = next((operand for operand in operands if id(operand) in self.stacks), None)
        if known is None:
            return None
        axis, column = self.stacks[id(known)]
        if name == "transpose":
            order = parameters["permutation"]
            return order.index(axis), lambda number: lax.transpose(column(number), order)
        if name in ELEMENTWISE and known.shape == result.shape:
            return axis, lambda number: self.apply(equation, [self._column(x, axis, number) for x in operands])[0]
        if known is operands[0] and (numbers := _chosen(equation, operands, axis)) is not None:
            return axis, lambda number: column(numbers[number])
        return None

    def _column(self, array: Any, axis: int, number: int) -> Any:
        if jnp.ndim(array) == 0 or jnp.shape(array)[axis] == 1:  # it is broadcast
            return array
        stacked_axis, column = self.stacks.get(id(array), (None, None))
        if column and stacked_axis == axis:
            return column(number)
        if isinstance(array, np.ndarray):
            return array.take([number], axis)
        return lax.index_in_dim(array, number, axis)


def _chosen(equation: JaxprEqn, operands: Sequence[Any], axis: int) -> Sequence[int] | None:
    """The columns that a slice takes, if it takes them whole."""
    if equation.primitive.name != "slice":
        return None
    parameters, shape = equation.params, operands[0].shape
    steps = parameters["strides"] or [1] * len(shape)
    ranges = list(map(range, parameters["start_indices"], parameters["limit_indices"], steps, strict=True))
    whole = all(len(ranges[other]) == shape[other] for other in range(len(shape)) if other != axis)
    return ranges[axis] if whole and ranges[axis] else None
