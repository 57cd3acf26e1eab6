"""Kinds of JAX primitive, by name."""

from typing import cast

from jax.core import ShapedArray
from jax.extend.core import Literal, Var

_ARITHMETIC = """
    abs add add_any and ceil clamp convert_element_type div eq exp exp2 expm1 floor ge gt
    integer_pow is_finite le log log1p logistic lt max min mul ne neg not or pow rem round rsqrt select_n shift_left
    shift_right_arithmetic shift_right_logical sign sqrt square stop_gradient sub tanh xor
"""
_OTHER_LOOPS = """
    bitcast_convert_type
    argmax argmin broadcast_in_dim concatenate copy cos cumsum dynamic_slice dynamic_update_slice erf_inv gather iota
    optimization_barrier pad random_bits random_fold_in random_split random_unwrap random_wrap reduce_and reduce_max
    reduce_min reduce_or reduce_sum reshape rev scatter scatter-add scatter-max scatter-min scatter-mul scatter-sub sin
    slice split squeeze stack transpose unstack
"""
_CALLS = "closed_call cond custom_jvp_call custom_vjp_call custom_vmap_call jit scan while"

ELEMENTWISE = frozenset(_ARITHMETIC.split())
PLAIN_LOOPS = frozenset(f"{_ARITHMETIC} {_OTHER_LOOPS} {_CALLS}".split())
"""Those that XLA turns into loops of its own, with no call to a library or to Python."""


def type_of(variable: Var | Literal) -> ShapedArray:
    """The shape and dtype of an equation's operand or result, which must be an array."""
    return cast(ShapedArray, variable.aval)
