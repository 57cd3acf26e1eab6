"""What kind of work a traced function does, read from its jaxpr, for deciding how to spread it over a device."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
from jax.extend.core import jaxprs_in_params
from jax.interpreters.partial_eval import dce_jaxpr

_LARGE_MATRIX, _LONG_BATCH = 128, 32


class Work(NamedTuple):
    scratch_bytes: int  # a generous guess at what it needs beyond its arguments
    large_products: bool  # it multiplies matrices, which fill a core's vectors by themselves
    stands_alone: bool  # running many side by side on a core would gain nothing


def _equations(jaxpr: Any) -> Iterator[Any]:
    """Without those inside a function that has its own, better, way of running under `vmap`."""
    for equation in jaxpr.eqns:
        yield equation
        for inner in () if equation.primitive.name == "custom_vmap_call" else jaxprs_in_params(equation.params):
            yield from _equations(inner)


def _size(variable: Any) -> int:
    return math.prod(getattr(variable.aval, "shape", ()))


def work_of(jaxpr: Any, games: int) -> Work:
    """Of a round of `games` transitions."""
    equations, held = list(_equations(jaxpr)), set(map(_size, jaxpr.invars))
    kinds = [equation.primitive.name for equation in equations]
    products = [
        own for own, kind in zip(equations, kinds, strict=True) if kind in ("dot_general", "conv_general_dilated")
    ]
    large = any(
        min(map(_size, [*own.invars, *own.outvars])) >= 8 and _size(own.invars[1]) >= _LARGE_MATRIX for own in products
    )
    made = sorted(size for own in equations for size in map(_size, own.outvars) if size not in held)
    # Under vmap, a loop whose length depends on the run copies all of its state at each turn.
    batched = any(
        kind == "gather" and own.outvars[0].aval.shape[:1] > (_LONG_BATCH * games,)
        for own, kind in zip(equations, kinds, strict=True)
    )
    return Work(4 * sum(made[-8:]), large, large or batched or "while" in kinds)


def arguments_read(function: Callable[..., Any], *arguments: Any) -> list[bool]:
    """For each leaf of `arguments`, whether the results depend on it. Being passed to a `jit` is not being read."""
    jaxpr = jax.make_jaxpr(function)(*arguments).jaxpr
    return dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars))[1]
