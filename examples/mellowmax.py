"""A researcher's new learning rule, outside the package.

swingy sweep mellowmax.toml --plugin mellowmax.py
"""

import jax
import jax.numpy as jnp

import swingy_jax as sj

SHARPNESS = 20


@sj.register
def mellowmax(after: sj.NextState) -> jax.Array:
    """What the next state is worth: a soft maximum of its values (Asadi and Littman 2017)."""
    return (jax.nn.logsumexp(SHARPNESS * after.values, axis=-1) - jnp.log(after.values.shape[-1])) / SHARPNESS
