"""Counting training games inside the loop. Each call starts from zero, and the host adds calls up in 64 bits."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core import indexing
from swingy_jax.envs.interface import Step

COLUMNS = ("ticks", "games", "deaths", "score")
"""The last axis of a curve. `score` is the sum over the `games` that ended, by death or by being cut off."""


class ByTick(NamedTuple):
    """Counts for one point of a curve, kept for each parallel game, which needs no scatter."""

    counts: list[list[Array]]  # [group][games, deaths, score]
    best: Array

    @classmethod
    def empty(cls, groups: int, score: Array) -> "ByTick":
        return cls([[jnp.zeros_like(score)] * 3] * groups, jnp.full_like(score, lowest(score)))

    def add(self, step: Step, counted: Array) -> "ByTick":
        # Worked out once here, or each count would work it out again.
        place, score = jax.lax.optimization_barrier((jnp.where(counted, step.group, -1), step.score))
        entries: tuple[Array | int, ...] = (1, step.terminated, score)
        counts = [
            [total + jnp.where(place == group, entry, 0) for total, entry in zip(totals, entries, strict=True)]
            for group, totals in enumerate(self.counts)
        ]
        return ByTick(counts, jnp.where(place >= 0, jnp.maximum(self.best, score), self.best))

    def point(self, ticks: Array) -> Array:
        """[groups, COLUMNS], with all the `ticks` in the first group."""
        rows = [[ticks * (group == 0), *(total.sum() for total in totals)] for group, totals in enumerate(self.counts)]
        return jnp.array(rows, self.best.dtype)


class ByGame(NamedTuple):
    """Counts for a whole curve, in which a game's number decides its point."""

    columns: list[Array]  # each [points × groups]; a scatter of whole rows is slower than one for each column
    best: Array

    @classmethod
    def empty(cls, rows: int, score: Array) -> "ByGame":
        return cls([jnp.zeros(rows, score.dtype)] * len(COLUMNS), jnp.full_like(score, lowest(score)))

    def add(self, step: Step, counted: Array, live: Array, row: Array) -> "ByGame":
        entries = (live, counted, counted & step.terminated, jnp.where(counted, step.score, 0))
        columns = [
            indexing.add(column, row, entry.astype(column.dtype))
            for column, entry in zip(self.columns, entries, strict=True)
        ]
        return ByGame(columns, jnp.where(counted, jnp.maximum(self.best, step.score), self.best))


def lowest(score: Array) -> float:
    return -1 if jnp.issubdtype(score.dtype, jnp.integer) else -jnp.inf
