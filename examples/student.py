"""A student compares two feature sets of their own with the report's, and hands in a plot and a table."""

import jax.numpy as jnp

import swingy_jax as sj


def height_over_gap(observations):
    """Features go in a list, or on an array's last axis. One with few whole values gets a bin for each."""
    dist, tree_top, tree_bot, vel, top, bot, gravity = jnp.unstack(observations, axis=-1)
    return [(bot - tree_bot) // 40, gravity > 1]


def next_height_over_gap(observations):
    dist, tree_top, tree_bot, vel, top, bot, gravity = jnp.unstack(observations, axis=-1)
    return [(bot + vel - tree_bot) // 40, gravity > 1]


run = sj.sweep(
    games=100,
    max_trees=1000,
    grid={"features": ["engineered", height_over_gap, next_height_over_gap]},
    seeds=100,
    out=True,
    progress=True,
)
print((run.path / "report" / "table.md").read_text(encoding="utf-8"))
print(f"Hand in {run.path / 'report' / 'score-by-game.png'}, or all of {run.path / 'report' / 'report.html'}")
