"""What a traced function does, read from its jaxpr."""

import hashlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, jaxprs_in_params
from jax.interpreters.partial_eval import dce_jaxpr

from swingy_jax.compiler.primitives import PLAIN_LOOPS, type_of

_LARGE_MATRIX, _LONG_BATCH = 128, 32
_PRODUCTS = ("dot_general", "conv_general_dilated")
# Their other parameters are rules for transformations, which are new functions on each trace.
_WITH_RULES = ("custom_jvp_call", "custom_vjp_call", "custom_vmap_call")


class Work(NamedTuple):
    """For deciding how to spread runs over a device."""

    scratch_bytes: int  # a generous guess at what it needs beyond its arguments
    large_products: bool  # it multiplies matrices, which fill a core's vectors by themselves
    stands_alone: bool  # running many side by side on a core would gain nothing


def _equations(jaxpr: Jaxpr, closed: tuple[str, ...] = ()) -> Iterator[JaxprEqn]:
    """At any depth, but not within the primitives that are `closed`."""
    for equation in jaxpr.eqns:
        yield equation
        if equation.primitive.name not in closed:
            for inner in jaxprs_in_params(equation.params):
                yield from _equations(inner, closed)


def _size(variable: Any) -> int:
    return math.prod(getattr(variable.aval, "shape", ()))


def _is_large_product(equation: JaxprEqn) -> bool:
    if equation.primitive.name not in _PRODUCTS:
        return False
    return min(map(_size, [*equation.invars, *equation.outvars])) >= 8 and _size(equation.invars[1]) >= _LARGE_MATRIX


def work_of(jaxpr: Jaxpr, games: int) -> Work:
    """Of a round of `games` transitions."""

    def draws_a_batch(equation: JaxprEqn) -> bool:
        return equation.primitive.name == "gather" and type_of(equation.outvars[0]).shape[:1] > (_LONG_BATCH * games,)

    # What is within a `custom_vmap` has a better way of running beside other runs.
    equations, held = list(_equations(jaxpr, closed=("custom_vmap_call",))), set(map(_size, jaxpr.invars))
    made = sorted(size for equation in equations for size in map(_size, equation.outvars) if size not in held)
    large = any(map(_is_large_product, equations))
    # Under vmap, a loop whose length depends on the run copies all of its state at each turn.
    loops = any(equation.primitive.name == "while" for equation in equations)
    return Work(4 * sum(made[-8:]), large, large or loops or any(map(draws_a_batch, equations)))


def calls_no_library(jaxpr: Jaxpr) -> bool:
    """Whether it is only arithmetic, indexing and control flow, which can all be part of one kernel."""
    return all(equation.primitive.name in PLAIN_LOOPS for equation in _equations(jaxpr))


def arguments_read(function: Callable[..., Any], *arguments: Any) -> list[bool]:
    """For each leaf of `arguments`, whether the results depend on it. Being passed to a `jit` is not being read."""
    jaxpr = jax.make_jaxpr(function)(*arguments).jaxpr
    return dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars))[1]


def digest_of(traced: ClosedJaxpr) -> bytes | None:
    """The same for two traces only if they compute the same. None if a call back to Python leaves that unknown."""
    if any("callback" in step.primitive.name or step.effects for step in _equations(traced.jaxpr)):
        return None
    return hashlib.sha256(repr(_spelled_out(traced)).encode()).digest()


def _spelled_out(part: Any) -> Any:
    """As nested lists whose `repr` leaves nothing out."""
    if isinstance(part, Jaxpr | ClosedJaxpr):
        return _spelled_out_jaxpr(getattr(part, "jaxpr", part), getattr(part, "consts", ()))
    if isinstance(part, tuple | list):
        return [_spelled_out(item) for item in part]
    if isinstance(part, jax.Array) and jax.dtypes.issubdtype(part.dtype, jax.dtypes.prng_key):
        return _spelled_out(jax.random.key_data(part))
    if hasattr(part, "__array__") and not isinstance(part, type):
        array = np.asarray(part)
        return array.dtype.name, array.shape, hashlib.sha256(array.tobytes()).digest()
    return part


def _spelled_out_jaxpr(jaxpr: Jaxpr, constants: Any) -> list[Any]:
    numbers: dict[Any, int] = {}

    def named(variables: Any) -> list[Any]:
        return [
            (_spelled_out(x.val) if isinstance(x, Literal) else numbers.setdefault(x, len(numbers)), x.aval)
            for x in variables
        ]

    lines = [_spelled_out(constants), named([*jaxpr.constvars, *jaxpr.invars])]
    for equation in jaxpr.eqns:
        name, parameters = equation.primitive.name, list(equation.params.values())
        if name in _WITH_RULES:
            parameters = [value for value in parameters if isinstance(value, Jaxpr | ClosedJaxpr)]
        lines.append([name, _spelled_out(parameters), named(equation.invars), named(equation.outvars)])
    return [*lines, named(jaxpr.outvars)]
