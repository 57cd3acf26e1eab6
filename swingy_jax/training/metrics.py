"""Counting games and averaging a learner's metrics, inside the loop."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.compiler import indexing
from swingy_jax.compiler.xla import any_run, compute_once
from swingy_jax.envs.interface import Step
from swingy_jax.learners.protocol import Average, Metrics

COLUMNS = ("ticks", "games", "deaths", "score", "trees")
"""The last axis of a curve. `score` is the sum over the `games` that ended, by death or by being cut off, and
`trees` is what was scored during the point, whenever its game ends. Each call of the loop counts from zero, and the
host adds calls up in 64 bits."""
DIVERGED_ERROR, DIVERGED_NORM = 1e9, 1e12


class ByTick(NamedTuple):
    """Counts for one point of a curve, kept for each parallel game, which needs no scatter."""

    counts: list[list[Array]]  # [group][games, deaths, score]
    best: Array

    @classmethod
    def empty(cls, groups: int, score: Array) -> ByTick:
        return cls([[jnp.zeros_like(score)] * 3] * groups, jnp.full_like(score, lowest(score)))

    def add(self, step: Step, counted: Array) -> ByTick:
        # Worked out once here, or each count would work it out again.
        place, score = compute_once((jnp.where(counted, step.group, -1), step.score))
        entries: tuple[Array | int, ...] = (1, step.terminated, score)
        counts = [
            [total + jnp.where(place == group, entry, 0) for total, entry in zip(totals, entries, strict=True)]
            for group, totals in enumerate(self.counts)
        ]
        return ByTick(counts, jnp.where(place >= 0, jnp.maximum(self.best, score), self.best))

    def point(self, ticks: Array, gained_in_play: Array) -> Array:
        """[groups, COLUMNS], with all the `ticks` in the first group."""
        rows = [[ticks * (group == 0), *(total.sum() for total in totals)] for group, totals in enumerate(self.counts)]
        return jnp.array([[*row, row[-1] + gained_in_play[group]] for group, row in enumerate(rows)], self.best.dtype)


class ByGame(NamedTuple):
    """Counts for a whole curve, in which a game's number decides its point."""

    columns: list[Array]  # each [points × groups]; a scatter of whole rows is slower than one for each column
    best: Array

    @classmethod
    def empty(cls, rows: int, score: Array) -> ByGame:
        return cls([jnp.zeros(rows, score.dtype)] * (len(COLUMNS) - 1), jnp.full_like(score, lowest(score)))

    def add(self, step: Step, counted: Array, live: Array, row: Array) -> ByGame:
        entries = (live, counted, counted & step.terminated, jnp.where(counted, step.score, 0))
        columns = [
            indexing.add(column, row, entry.astype(column.dtype))
            for column, entry in zip(self.columns, entries, strict=True)
        ]
        return ByGame(columns, jnp.where(counted, jnp.maximum(self.best, step.score), self.best))

    def curve(self, groups: int) -> Array:
        """[points, groups, COLUMNS]. A game belongs to one point, so its trees are its score."""
        return jnp.stack([*self.columns, self.columns[-1]], axis=-1).reshape(-1, groups, len(COLUMNS))


class MetricLog(NamedTuple):
    """It is part of a run's state, and is added up at fixed rounds, so that chunks don't change its rounding."""

    pending: dict[str, Average]  # since the last `flush`
    points: dict[str, Array]  # each [curve points, total and weight]

    @classmethod
    def empty(cls, names: Iterable[str], points: int) -> MetricLog:
        pending = {name: Average(jnp.float32(0), jnp.float32(0)) for name in names}
        return cls(pending, {name: jnp.zeros((points, 2), jnp.float32) for name in (*pending, "weight_norm")})

    def add(self, metrics: Metrics | None, active: Array) -> tuple[MetricLog, Array]:
        """Also gives whether the metrics show no divergence."""
        pending, sane = {}, jnp.bool(True)
        for name, (total, weight) in self.pending.items():
            value: Any = (metrics or {})[name]
            more, count = (jnp.asarray(x, jnp.float32) for x in (value if isinstance(value, Average) else (value, 1)))
            more = compute_once(more)
            counted = active & ~jnp.isnan(more)
            if name == "td_error":
                sane = jnp.abs(more) <= DIVERGED_ERROR * count
                counted = active & sane
            pending[name] = Average(total + jnp.where(counted, more, 0), weight + jnp.where(counted, count, 0))
        return self._replace(pending=pending), sane | ~active

    def flush(self, point: Array, when: Array) -> MetricLog:
        pending, points = {}, dict(self.points)
        for name, average in self.pending.items():
            points[name] = points[name].at[point].add(jnp.where(when, jnp.stack(average), 0), mode="clip")
            pending[name] = Average(*(jnp.where(when, 0, part) for part in average))
        return MetricLog(pending, points)

    def with_norm(self, point: Array, norm: Array, when: Array) -> MetricLog:
        if "weight_norm" in self.pending:  # the learner reports its own
            return self
        norms = self.points["weight_norm"]
        entry = jnp.where(when, jnp.stack([norm, jnp.float32(1)]), norms.at[point].get(mode="clip"))
        return self._replace(points=self.points | {"weight_norm": norms.at[point].set(entry, mode="clip")})


def weight_norm(arrays: Iterable[Array]) -> Array:
    """Over the arrays of floats. An infinity is taken for a mask, and left out."""
    floats = [array.astype(jnp.float32).ravel() for array in arrays if jnp.issubdtype(array.dtype, jnp.floating)]

    def squares(vectors: Iterable[Array]) -> Array:
        return sum((vector @ vector for vector in vectors), jnp.float32(0))  # many times faster than a sum of squares

    total = squares(floats)
    masked = any_run(jnp.isinf(total))
    return jnp.sqrt(jax.lax.cond(masked, lambda: squares(jnp.where(jnp.isinf(x), 0, x) for x in floats), lambda: total))


def means(points: Any) -> Any:
    """[..., total and weight] as means, with NaN where nothing was measured."""
    xp = points.__array_namespace__()
    return xp.where(points[..., 1] > 0, points[..., 0] / xp.maximum(points[..., 1], 1e-30), xp.nan)


def lowest(score: Array) -> float:
    return -1 if jnp.issubdtype(score.dtype, jnp.integer) else -jnp.inf
