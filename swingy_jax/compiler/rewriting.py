"""Making plain JAX fast on a CPU: trace a function, and evaluate it again with the slow primitives replaced.

Each rule in `RULES` gives exactly what its primitive would, or None to leave that use of it alone. Gradients within
the function were taken while it was traced, so they are rewritten like all else.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal

from swingy_jax.compiler import arithmetic, flattening, threefry
from swingy_jax.compiler.columns import Columns
from swingy_jax.compiler.primitives import ELEMENTWISE
from swingy_jax.compiler.queueing import Queue
from swingy_jax.compiler.xla import on_cpu

RULES: dict[str, Callable[..., Any]] = arithmetic.RULES | flattening.RULES
# Calls whose bodies take their place, with the parameter that holds the body.
_CALLS = {"jit": "jaxpr", "closed_call": "call_jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}
# Loops and branches, with the parameter that holds what they run.
_CONTROL_FLOW = {"scan": "jaxpr", "while": "body_jaxpr", "cond": "branches"}


def rewritten[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`function`, with the same results. Use it within `jit`, and take no gradient of it from outside.

    An accelerator has no trouble with these primitives, and there each extra step could be one more launch.
    """

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if not on_cpu():
            return function(*arguments, **keywords)
        traced, shapes = jax.make_jaxpr(lambda: function(*arguments, **keywords), return_shape=True)()
        return jax.tree.unflatten(jax.tree.structure(shapes), _evaluated(traced))

    return call


def _evaluated(traced: ClosedJaxpr, *arguments: Array) -> list[Array]:
    evaluation = _Evaluation()
    results = evaluation.run(traced.jaxpr, traced.consts, arguments)
    sweeps = {id(made[0]) for _, equation, made in evaluation.known.values() if equation.primitive.name in ELEMENTWISE}
    return [flattening.computed_flat(result) if id(result) in sweeps else result for result in results]


class _Evaluation:
    """One pass over a jaxpr and the calls within it. What is asked for twice is worked out once."""

    def __init__(self) -> None:
        # The operands and the equation are kept too, so that no other object can come to have their ids.
        self.known: dict[object, tuple[Sequence[Any], JaxprEqn, Sequence[Any]]] = {}
        self.columns, self.queue = Columns(_replaced), Queue(_replaced)

    def run(self, jaxpr: Jaxpr, constants: Sequence[Any], arguments: Sequence[Any]) -> list[Any]:
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))

        def value_of(variable: Any) -> Any:
            return variable.val if isinstance(variable, Literal) else values[variable]

        for equation in jaxpr.eqns:
            results = self._results(equation, [value_of(variable) for variable in equation.invars])
            values.update(zip(equation.outvars, results, strict=True))
        return [value_of(variable) for variable in jaxpr.outvars]

    def _results(self, equation: JaxprEqn, operands: list[Any]) -> Sequence[Any]:
        name, parameters = equation.primitive.name, equation.params
        if equation.effects or name == "rng_uniform":
            return _bound(equation, operands)
        if name in _CALLS:
            body = parameters[_CALLS[name]]
            return self.run(body.jaxpr, body.consts, operands)
        if name in threefry.EXPANSIONS and (expansion := threefry.expanded(name, operands, parameters)):
            return self.run(expansion.jaxpr, expansion.consts, operands)
        if name == "scan":
            operands = list(map(self.columns.laid_out_for_scan, operands))
        key = name, tuple(map(_identity, operands)), tuple(map(_identity, parameters.values()))
        if key not in self.known:
            results = self.columns.taken(equation, operands) or self.queue.applied(equation, operands)
            self.columns.note(equation, operands, results)
            self.known[key] = operands, equation, results
        return self.known[key][2]


def _identity(value: Any) -> object:
    """Equal only for operands or parameters that are surely the same. 0 and −0 are not."""
    if isinstance(value, int | float | np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return type(value), str(getattr(value, "dtype", "")), np.asarray(value).tobytes()
    if isinstance(value, Array):
        return id(value)
    try:
        hash(value)
    except TypeError:
        return id(value)
    return type(value), value


def _replaced(equation: JaxprEqn, operands: Sequence[Any]) -> Sequence[Any]:
    name = equation.primitive.name
    if name in _CONTROL_FLOW:
        bodies = equation.params[_CONTROL_FLOW[name]]
        bodies = tuple(map(_rewritten_body, bodies)) if name == "cond" else _rewritten_body(bodies)
        return _bound(equation, operands, **{_CONTROL_FLOW[name]: bodies})
    result = RULES[name](*operands, **equation.params) if name in RULES else None
    if result is None:
        return _bound(equation, operands)
    return result if equation.primitive.multiple_results else [result]


def _rewritten_body(body: ClosedJaxpr) -> ClosedJaxpr:
    return jax.make_jaxpr(functools.partial(_evaluated, body))(*body.in_avals)


def _bound(equation: JaxprEqn, operands: Sequence[Any], **changes: Any) -> Sequence[Any]:
    """The primitive itself, applied to `operands`."""
    primitive = equation.primitive
    with equation.ctx.manager:
        result = primitive.bind(*operands, **primitive.get_bind_params(equation.params | changes))
    return result if primitive.multiple_results else [result]
