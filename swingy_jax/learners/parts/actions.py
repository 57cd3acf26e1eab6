"""Picking from action values, which are on the last axis."""

import jax.numpy as jnp
from jax import Array

# Up to here, comparing column by column beats a reduction over so short an axis.
_FEW_ACTIONS = 8


def best_action(values: Array) -> Array:
    """The best action. A tie goes to the lowest."""
    if values.shape[-1] > _FEW_ACTIONS:
        return jnp.argmax(values, axis=-1).astype(jnp.int32)
    best, *others = jnp.unstack(values, axis=-1)
    action = jnp.zeros(best.shape, jnp.int32)
    for index, value in enumerate(others, 1):
        action, best = jnp.where(value > best, index, action), jnp.maximum(value, best)
    return action


def value_of(values: Array, action: Array) -> Array:
    """Each row's value of its own action."""
    if values.shape[-1] > _FEW_ACTIONS:
        return jnp.take_along_axis(values, action[..., None], axis=-1)[..., 0]
    chosen, *others = jnp.unstack(values, axis=-1)
    for index, value in enumerate(others, 1):
        chosen = jnp.where(action == index, value, chosen)
    return chosen
