"""Arithmetic that rounds the same in a batch of any shape."""

import jax
import jax.numpy as jnp
from jax import Array


def unfused(product: Array) -> Array:
    """A product, without its last bit, that no compiler can merge into a following sum.

    Whether one merges them depends on the batch's shape, and changes the rounding. A seed would then
    learn another table beside other seeds than alone.
    """
    bits = jax.lax.bitcast_convert_type(jnp.asarray(product, jnp.float32), jnp.int32)
    return jax.lax.bitcast_convert_type(bits & ~1, jnp.float32)
