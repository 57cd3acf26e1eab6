"""Estimates with their 95% intervals."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from swingy_jax.training.evaluation import COUNTS

ENOUGH_SEEDS = 5
"""With fewer there are no intervals: they would be wrong far more than one time in twenty."""
_TAIL = 0.025
_Z = float(special.ndtri(1 - _TAIL))


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


def trees_per_death(counts: np.ndarray) -> Estimate:
    """From one policy's `COUNTS`. With no death the value is infinite, and `low` is a one-sided 95% bound.

    Two intervals are joined. Clopper and Pearson's is exact if every tree is equally dangerous, however few
    the deaths. The delta method's, over games, holds if they are not.
    """
    games, trees, squares, trees_of_dead = counts[: COUNTS.index("floor")]
    deaths = counts[COUNTS.index("floor") :].sum()
    if not deaths:
        return Estimate(math.inf, 1 / math.expm1(-math.log(2 * _TAIL) / trees), math.inf)
    value = trees / deaths
    low = 1 / special.betaincinv(deaths + 1, trees, 1 - _TAIL) - 1 if trees else 0.0
    high = 1 / special.betaincinv(deaths, trees + 1, _TAIL) - 1
    if deaths >= 30:
        residuals = squares - 2 * value * trees_of_dead + value**2 * deaths
        margin = _Z * math.sqrt(max(residuals, 0) * games / (games - 1)) / deaths
        low, high = min(low, max(value - margin, 0)), max(high, value + margin)
    return Estimate(float(value), float(low), float(high))


def _interquartile_mean(ordered: np.ndarray) -> np.ndarray:
    quarter = ordered.shape[-1] // 4
    return ordered[..., quarter : ordered.shape[-1] - quarter].mean(axis=-1)


def _median(ordered: np.ndarray) -> np.ndarray:
    count = ordered.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


CENTRES = {"mean": lambda ordered: ordered.mean(axis=-1), "median": _median, "iqm": _interquartile_mean}


@functools.lru_cache(maxsize=4)
def _resamples(count: int) -> np.ndarray:
    """Each row is sorted, so a resample of sorted values needs no sorting. Fixed, so that a report is repeatable."""
    rows = min(max(10**7 // count, 200), 2000)
    return np.sort(np.random.default_rng(count).integers(count, size=(rows, count), dtype=np.int32))


def centres(values: np.ndarray) -> dict[str, Estimate]:
    """The mean, median and interquartile mean of the values that aren't NaN.

    The intervals are Hesterberg's (2015) expanded percentiles, since plain ones are too narrow for few seeds.
    """
    ordered = np.sort(values[~np.isnan(values)])
    count = len(ordered)
    if count < ENOUGH_SEEDS:
        return {name: Estimate(float(centre(ordered)) if count else math.nan) for name, centre in CENTRES.items()}
    tail = special.ndtr(math.sqrt(count / (count - 1)) * special.stdtrit(count - 1, _TAIL))
    resampled = ordered[_resamples(count)]
    return {
        name: Estimate(float(centre(ordered)), *np.quantile(centre(resampled), [tail, 1 - tail]).tolist())
        for name, centre in CENTRES.items()
    }


def chance_to_beat(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The chance that a seed of `first` scores above one of `second`, a tie counting half.

    The interval is Wilson's for as many trials as the smaller side has seeds. No distribution gives this
    statistic more variance than that (Birnbaum and Klose 1957).
    """
    first, second = first[~np.isnan(first)], np.sort(second[~np.isnan(second)])
    count = min(len(first), len(second))
    if not count:
        return Estimate(math.nan)
    beaten = np.searchsorted(second, first, "left") + np.searchsorted(second, first, "right")
    chance = float(beaten.mean() / (2 * len(second)))
    if count < ENOUGH_SEEDS:
        return Estimate(chance)
    spread = _Z**2 / count
    margin = math.sqrt(spread * chance * (1 - chance) + spread**2 / 4)
    return Estimate(
        chance, (chance + spread / 2 - margin) / (1 + spread), (chance + spread / 2 + margin) / (1 + spread)
    )


def band(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each point, the mean over the seeds that have a value, and its interval's half-width by Student's t."""
    count = (~np.isnan(curves)).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(curves, axis=0) / count
        error = np.sqrt(np.nansum((curves - mean) ** 2, axis=0) / (count - 1) / count)
    return mean, np.where(count >= ENOUGH_SEEDS, error * special.stdtrit(np.maximum(count - 1, 1), 1 - _TAIL), np.nan)
