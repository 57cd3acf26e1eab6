"""Rules for arithmetic that XLA doesn't vectorise: remainders of floats, and reductions over a few values."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from swingy_jax.compiler.xla import any_run, compute_once

FEW = 4
_STAGE = 2.0**11  # the quotient that one step of long division takes off
_SMALLEST_DIVISOR, _LARGEST_DIVISOR = 2.0**-90, 2.0**90


def _reduced(x: Array, y: Any, parts: Sequence[Any]) -> Array:
    """x mod y, with no rounding, if the `parts` add up to y and their products with the quotient are exact.

    The quotient is nudged up, so that it is right or one too high.
    """
    left, quotient = x, lax.floor(x * (np.float32(1 + 2.0**-21) / y))
    for part in parts:
        left -= quotient * part
    return jnp.where(x < y, x, jnp.where(left < 0, left + y, left))


def _halves(y: Array) -> tuple[Array, Array]:
    """Two floats of 12 bits each that add up to y (Dekker 1971)."""
    high = lax.bitcast_convert_type(lax.bitcast_convert_type(y, np.int32) & np.int32(-(2**12)), np.float32)
    return high, y - high


def _remainder(x: Array, y: Array) -> Array | None:
    """XLA calls the C library's `fmod` for each value. That is now left for huge quotients, infinities and NaN."""
    if jnp.result_type(x, y) != np.float32:
        return None
    x = jnp.broadcast_to(jnp.asarray(x, np.float32), jnp.broadcast_shapes(jnp.shape(x), jnp.shape(y)))
    size = abs(x)
    if digits := _short_constant(y):
        constant = abs(np.float32(y))
        left, ordinary = _reduced(size, constant, [constant]), size < 2.0 ** min(23 - digits, 19) * constant
    else:
        divisor = abs(jnp.broadcast_to(jnp.asarray(y, np.float32), x.shape))
        left = _reduced(size, _STAGE * divisor, _halves(_STAGE * divisor))
        left = _reduced(left, divisor, _halves(divisor))
        ordinary = (size < _STAGE**2 * divisor) & (divisor > _SMALLEST_DIVISOR) & (divisor < _LARGEST_DIVISOR)
    quick = jnp.copysign(left, x)
    return lax.cond(any_run(~ordinary.all()), lambda: lax.rem(x, y), lambda: quick)


def _short_constant(y: Any) -> int | None:
    """The number of significant bits of a divisor such as 30 or 0.25, which needs no splitting."""
    if isinstance(y, Array) or np.ndim(y) or not _SMALLEST_DIVISOR < abs(y) < _LARGEST_DIVISOR:
        return None
    numerator, _ = abs(float(np.float32(y))).as_integer_ratio()
    digits = len(f"{numerator:b}".rstrip("0"))
    return digits if digits <= 10 else None


def _converted(x: Any, *, new_dtype: Any, weak_type: bool, **_: Any) -> Any:
    """Keeps a constant such as the 30 of `x // 30` known."""
    if isinstance(x, Array) or np.ndim(x) or new_dtype != np.float32 or weak_type or np.iscomplexobj(x):
        return None
    return np.float32(x) if np.float32(x) == x and abs(x) > _SMALLEST_DIVISOR else None


def _product(x: Array, y: Array, **parameters: Any) -> Array | None:
    """XLA would work out a factor such as the TD error again for each cell of a table that it multiplies."""
    small, large = sorted((x, y), key=jnp.size)
    if not (isinstance(small, Array) and small.ndim and small.size <= FEW and jnp.size(large) >= FEW * small.size):
        return None
    return lax.mul_p.bind(*(compute_once(factor) if factor is small else factor for factor in (x, y)), **parameters)


def _slices(array: Array, axes: Sequence[int]) -> list[Array] | None:
    """What is to be reduced, as separate arrays in order, if there are few."""
    sizes = [jnp.shape(array)[axis] for axis in axes]
    if not 1 < math.prod(sizes) <= FEW:
        return None
    slices = [array]
    for taken, axis in enumerate(sorted(axes)):
        slices = [
            lax.index_in_dim(part, index, axis - taken, keepdims=False)
            for part in slices
            for index in range(array.shape[axis])
        ]
    return slices


def _is_ordinary(array: Array) -> bool:
    """XLA adds up narrower floats in 32 bits, and complex numbers have no order."""
    dtype = jnp.result_type(array)
    return dtype in (np.bool, np.float32, np.float64) or jnp.issubdtype(dtype, np.integer)


def _reduction(combine: Callable[[Array, Array], Array]) -> Callable[..., Array | None]:
    def rule(array: Array, *, axes: Sequence[int], **_: Any) -> Array | None:
        slices = _slices(array, axes) if _is_ordinary(array) else None
        return None if slices is None else functools.reduce(combine, slices)

    return rule


def _search(better: Callable[[Array, Array], Array]) -> Callable[..., Array | None]:
    """`argmax` or `argmin`: the first NaN wins, and else the first of the best."""

    def rule(array: Array, *, axes: Sequence[int], index_dtype: Any) -> Array | None:
        if not _is_ordinary(array) or (slices := _slices(array, axes)) is None:
            return None
        best, place = slices[0], jnp.zeros(slices[0].shape, index_dtype)
        for index, value in enumerate(slices[1:], 1):
            wins = better(value, best) | ((value != value) & (best == best))
            best, place = lax.select(wins, value, best), lax.select(wins, jnp.full_like(place, index), place)
        return place

    return rule


RULES: dict[str, Callable[..., Any]] = {
    "rem": _remainder,
    "convert_element_type": _converted,
    "mul": _product,
    # In this order, the same products are fused into the sum as in XLA's own reduction.
    "reduce_sum": _reduction(lambda total, value: lax.add(value, total)),
    "reduce_max": _reduction(lax.max),
    "reduce_min": _reduction(lax.min),
    "reduce_and": _reduction(lax.bitwise_and),
    "reduce_or": _reduction(lax.bitwise_or),
    "argmax": _search(lax.gt),
    "argmin": _search(lax.lt),
}
