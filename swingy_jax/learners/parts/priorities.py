"""A sum tree: draws an index in proportion to its priority, in logarithmic time."""

import jax.numpy as jnp
from jax import Array

_BRANCHES = 8

Tree = list[Array]
"""Levels from the priorities up to the root's children. Each entry is the sum of `_BRANCHES` in the level below."""


def empty(size: int) -> Tree:
    levels: Tree = []
    while not levels or size > 1:
        size = -(-size // _BRANCHES)
        levels.append(jnp.zeros(size * _BRANCHES, jnp.float32))
    return levels


def assign(tree: Tree, index: Array, priority: Array) -> Tree:
    """Set priorities; an index that repeats gets its largest. Sums are recomputed, so rounding never builds up."""
    levels = [tree[0].at[index].set(0).at[index].max(priority)]
    for level in tree[1:]:
        index = index // _BRANCHES
        levels.append(level.at[index].set(levels[-1].reshape(-1, _BRANCHES)[index].sum(axis=-1)))
    return levels


def draw(tree: Tree, uniform: Array) -> Array:
    """An index for each number in [0, 1). One whose priority is 0 is never drawn, unless all are."""
    index, mass = jnp.zeros(uniform.shape, jnp.int32), uniform * tree[-1].sum()
    for level in reversed(tree):
        children = jnp.unstack(level.reshape(-1, _BRANCHES)[index], axis=-1)
        chosen, passed, start = jnp.zeros_like(index), jnp.zeros_like(mass), jnp.zeros_like(mass)
        for number, child in enumerate(children):
            reached = (child > 0) & (start <= mass)
            chosen, passed = jnp.where(reached, number, chosen), jnp.where(reached, start, passed)
            start = start + child
        index, mass = index * _BRANCHES + chosen, mass - passed
    return index
