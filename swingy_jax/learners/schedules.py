"""How exploration and step sizes fall. Every schedule runs on the share of the budget that is spent."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.learners.types import Moment
from swingy_jax.studies.settings import Settings


def unfused(product: Array) -> Array:
    """A product, without its last bit, that the compiler can't merge into a following sum.

    Whether it merges them depends on the batch's shape, and changes the rounding. A seed would then
    learn another table beside other seeds than alone.
    """
    bits = jax.lax.bitcast_convert_type(product, jnp.int32)
    return jax.lax.bitcast_convert_type(bits & ~1, jnp.float32)


def decayed(kind: str, start: ArrayLike, final: ArrayLike, span: ArrayLike, progress: Array) -> Array:
    start = jnp.asarray(start, jnp.float32)
    if kind == "constant":
        return start
    share = jnp.minimum(progress / span, 1)
    if kind == "linear":
        return jnp.asarray(final) + unfused((start - final) * (1 - share))
    return start * jnp.where(start > 0, final / start, 1) ** share


def epsilon(settings: Settings, moment: Moment) -> Array:
    s = settings
    if s.epsilon_decay == "glie":
        return s.epsilon / moment.game
    return decayed(s.epsilon_decay, s.epsilon, s.epsilon_final, s.epsilon_span, moment.progress)


def step_size(settings: Settings, moment: Moment, visits: Array | None = None) -> Array:
    """By `visits`, the one being made included, it is α h / (h + visits − 1): Robbins and Monro's conditions hold."""
    s = settings
    if s.alpha_decay == "visits":
        assert visits is not None
        falling = s.alpha * s.alpha_visits / (s.alpha_visits + jnp.maximum(visits - 1, 0))
        step = jnp.maximum(falling, s.alpha_final)
    else:
        step = decayed(s.alpha_decay, s.alpha, s.alpha_final, s.alpha_span, moment.progress)
    return jnp.where(moment.active, step, 0)
