"""The built-in features of Swingy Monkey. Each set also has gravity."""

import jax.numpy as jnp
from jax import Array

from swingy_jax.features.encoding import Features
from swingy_jax.game.rules import FIRST_DIST, TREE_SPEED


def _age(dist: Array) -> Array:
    return jnp.round((FIRST_DIST - dist) / TREE_SPEED)


def standard(observations: Array) -> list[Array]:
    dist, _, tree_bot, vel, _, bot, _ = jnp.unstack(observations, axis=-1)
    return [dist, tree_bot, vel, bot]


def engineered(observations: Array) -> list[Array]:
    dist, tree_top, tree_bot, vel, top, bot, _ = jnp.unstack(observations, axis=-1)
    return [dist, tree_top - top, vel, bot - tree_bot]


def state(observations: Array) -> list[Array]:
    dist, _, tree_bot, vel, _, bot, _ = jnp.unstack(observations, axis=-1)
    return [_age(dist), tree_bot, bot, vel]


def _set(function: object, *axes: tuple[float, float, int], truncate_to: int = 0) -> Features:
    low, high, bins = zip(*axes, strict=True)
    return Features(function, low, high, bins, with_gravity=True, truncate_to=truncate_to)  # type: ignore[arg-type]


SETS = {
    "standard": _set(standard, (-150, 500, 13), (0, 250, 5), (-50, 100, 3), (-50, 400, 9), truncate_to=50),
    "engineered": _set(engineered, (-150, 500, 13), (-250, 400, 13), (-50, 100, 3), (-250, 400, 13), truncate_to=50),
    "state": _set(state, (0, 25, 25), (0, 144, 9), (0, 344, 43), (-40, 32, 36)),
}
