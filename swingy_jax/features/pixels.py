"""Small grey frames, drawn inside JAX from observations."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.xla import compute_once
from swingy_jax.envs.swingy.rules import (
    FIRST_DIST,
    MONKEY_LEFT,
    MONKEY_WIDTH,
    SCREEN_HEIGHT,
    SCREEN_WIDTH,
    TREE_START,
    TREE_WIDTH,
)

STACKED, ROWS, COLUMNS = 4, 32, 16
_MONKEY, _TRUNK = 1.0, -1.0


def _cover(start: Array | int, end: Array | int, extent: int, pixels: int) -> Array:
    """The share of each pixel that lies between `start` and `end`, on a new last axis."""
    size = extent / pixels
    edges = (np.arange(pixels) * size).astype(np.float32).reshape((1,) * jnp.ndim(start) + (pixels,))
    overlap = jnp.minimum(jnp.asarray(end)[..., None], edges + size) - jnp.maximum(jnp.asarray(start)[..., None], edges)
    return jnp.maximum(overlap, 0) / size


def draw(observations: Array) -> Array:
    """The whole screen as [..., ROWS, COLUMNS], floor first: the monkey light, the observed trunk dark.

    A pixel's shade is the share of it that is covered, so motion of less than a pixel still shows.
    """
    dist, tree_top, tree_bot, _, top, bot, _ = jnp.unstack(observations, axis=-1)
    left = dist + TREE_START - FIRST_DIST
    trunk_columns = _cover(left, left + TREE_WIDTH, SCREEN_WIDTH, COLUMNS)
    monkey_columns = _cover(MONKEY_LEFT + 0 * left, MONKEY_LEFT + MONKEY_WIDTH + 0 * left, SCREEN_WIDTH, COLUMNS)
    trunk_rows = 1 - _cover(tree_bot, tree_top, SCREEN_HEIGHT, ROWS)
    monkey_rows = _cover(bot, top, SCREEN_HEIGHT, ROWS)
    trunk_rows, trunk_columns, monkey_rows, monkey_columns = compute_once(
        (trunk_rows, trunk_columns, monkey_rows, monkey_columns)
    )
    trunk = trunk_rows[..., :, None] * trunk_columns[..., None, :]
    return _TRUNK * trunk + _MONKEY * monkey_rows[..., :, None] * monkey_columns[..., None, :]


def frames(histories: Array) -> Array:
    """[..., STACKED, 7] observations as a [..., ROWS, COLUMNS, STACKED] image."""
    return compute_once(jnp.moveaxis(draw(histories), -3, -1))
