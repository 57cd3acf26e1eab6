"""Choosing actions from their values, which are on the last axis."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.rng import Rng

# Up to here, comparing column by column beats a reduction over so short an axis.
_FEW_ACTIONS = 8


def greedy(values: Array) -> Array:
    """The best action. A tie goes to the lowest."""
    if values.shape[-1] > _FEW_ACTIONS:
        return jnp.argmax(values, axis=-1).astype(jnp.int32)
    best, *others = jnp.unstack(values, axis=-1)
    action = jnp.zeros(best.shape, jnp.int32)
    for index, value in enumerate(others, 1):
        action, best = jnp.where(value > best, index, action), jnp.maximum(value, best)
    return action


def value_of(values: Array, action: Array) -> Array:
    if values.shape[-1] > _FEW_ACTIONS:
        return jnp.take_along_axis(values, action[..., None], axis=-1)[..., 0]
    chosen, *others = jnp.unstack(values, axis=-1)
    for index, value in enumerate(others, 1):
        chosen = jnp.where(action == index, value, chosen)
    return chosen


def explore(preferred: Array, actions: int, epsilon: Array, rng: Rng, purpose: int) -> Array:
    """ε-greedy: with chance `epsilon` any action, the preferred one included."""
    random = (rng.bits(purpose) % np.uint32(actions)).astype(jnp.int32)
    return jnp.where(rng.uniform(purpose) < epsilon, random, preferred)


def chances(preferred: Array, actions: int, epsilon: Array) -> Array:
    """The chance that `explore` takes each action."""
    return jnp.stack([epsilon / actions + jnp.where(preferred == a, 1 - epsilon, 0) for a in range(actions)], axis=-1)
