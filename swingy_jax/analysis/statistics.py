"""Estimates with their 95% intervals."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.stats only when it is first used. One seed's results are printed without it

from swingy_jax.training.episodes import COUNTS

ENOUGH_SEEDS = 5
"""With fewer there are no intervals: they would be wrong far more than one time in twenty."""
TAIL = 0.025
_Z = 1.96
_RESAMPLES, _MOST_AT_ONCE = 1000, 10**6
_HUGE = 1e100  # stands in for an infinite value, where SciPy would give NaN


class Estimate(NamedTuple):
    """An infinite `value` means that only the bound `low` is known."""

    value: float
    low: float = math.nan
    high: float = math.nan


def share_of(count: float, total: float) -> Estimate:
    """With Clopper and Pearson's interval, which is exact however small the count."""
    low = scipy.special.betaincinv(count, total - count + 1, TAIL) if count else 0
    high = scipy.special.betaincinv(count + 1, total - count, 1 - TAIL) if count < total else 1
    return Estimate(float(count / total), float(low), float(high))


def trees_over_deaths(trees: float, deaths: float) -> Estimate:
    """Exact if every tree is equally dangerous. With no death, `low` is a one-sided bound."""
    if not deaths:
        return Estimate(math.inf, 1 / math.expm1(-math.log(2 * TAIL) / trees) if trees else 0.0, math.inf)
    danger = share_of(deaths, trees + deaths)
    return Estimate(float(trees / deaths), 1 / danger.high - 1, 1 / danger.low - 1)


def trees_per_death(counts: np.ndarray) -> Estimate:
    """From one policy's `COUNTS`. The delta method's interval, over games, allows for trees of unequal danger."""
    games, trees, squares, trees_of_dead = counts[: COUNTS.index("floor")]
    deaths = counts[COUNTS.index("floor") :].sum()
    value, low, high = trees_over_deaths(trees, deaths)
    if deaths >= 30:
        residuals = squares - 2 * value * trees_of_dead + value**2 * deaths
        margin = _Z * math.sqrt(max(residuals, 0) * games / (games - 1)) / deaths
        low, high = min(low, max(value - margin, 0)), max(high, value + margin)
    return Estimate(value, float(low), float(high))


def band(curves: np.ndarray, cap: float = math.inf) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In each column, the mean over the rows that have a value, and the ends of its interval.

    It is Student's interval, which is too short on the side of a long tail. That side is lengthened by the skewness
    term of the t statistic's Edgeworth expansion (Johnson 1978). It stops at `cap`. If no value is negative, the lower
    end is taken on the logarithm of the mean, by the delta method, or it would plunge to 0 on a logarithmic axis.
    """
    count = (~np.isnan(curves)).sum(axis=0)
    any_negative, any_positive = (curves < 0).any(axis=0), (curves > 0).any(axis=0)
    with np.errstate(all="ignore"):
        mean = np.nansum(curves, axis=0) / count
        apart = np.nan_to_num(curves - mean)
        deviation = np.sqrt((apart**2).sum(axis=0) / (count - 1))
        skewness = np.nan_to_num((apart**3).sum(axis=0) / deviation**3 * count / (count - 1) / (count - 2))
        # Few values understate a tail. If they have one sign and vary much, suppose it as long as a lognormal's.
        variation = np.where(any_negative & any_positive, 0, np.nan_to_num(deviation / mean))
        lognormal_skewness = 3 * variation + variation**3
        t = scipy.special.stdtrit(np.maximum(count - 1, 1), 1 - TAIL)
        error, stretch = deviation / np.sqrt(count), (2 * t**2 + 1) / (6 * np.sqrt(count))
        low = mean - error * (t - stretch * np.minimum(np.minimum(skewness, lognormal_skewness), 0))
        high = mean + error * (t + stretch * np.maximum(np.maximum(skewness, lognormal_skewness), 0))
        low = np.where(any_negative | (mean == 0), low, mean * np.exp(low / mean - 1))
    high = np.minimum(high, cap)
    enough = count >= ENOUGH_SEEDS
    return mean, np.where(enough, low, np.nan), np.where(enough, high, np.nan)


def mean_of(values: np.ndarray, cap: float = math.inf) -> Estimate:
    """The mean of the values that aren't NaN, as in `band`."""
    return Estimate(*(float(end[0]) for end in band(np.asarray(values, float)[:, None], cap)))


def _robust_centre(
    values: np.ndarray,
    cap: float,
    centre: Callable[[np.ndarray], float],
    interval: Callable[[np.ndarray], tuple[float, float]],
) -> Estimate:
    """A centre that a few infinite values don't spoil."""
    values = np.asarray(values, float)
    ordered = np.sort(values[~np.isnan(values)]).clip(-_HUGE, _HUGE)
    if not len(ordered):
        return Estimate(math.nan)
    figures = [centre(ordered)]
    if len(ordered) >= ENOUGH_SEEDS:
        low, high = interval(ordered)
        figures += [low if ordered[0] < 0 else max(low, 0), min(high, cap)]
    return Estimate(*(float(x) if abs(x) < math.sqrt(_HUGE) else math.copysign(math.inf, x) for x in figures))


def _median_interval(ordered: np.ndarray) -> tuple[float, float]:
    if len(ordered) > ENOUGH_SEEDS:
        # The method is exact only at the values themselves, so a little more than 95% is asked of it.
        return scipy.stats.mstats.median_cihs(ordered, alpha=0.04)
    # The range of five values holds the median only 15 times in 16. So it is stretched, by the values' own spacing.
    lowest, second, _, fourth, highest = ordered
    return lowest - 0.75 * (second - lowest), highest + 0.75 * (highest - fourth)


def median_of(values: np.ndarray, cap: float = math.inf) -> Estimate:
    """With Hettmansperger and Sheather's interval, which interpolates the sign test's."""
    return _robust_centre(values, cap, np.median, _median_interval)


def _interquartile_mean(values: np.ndarray, axis: int = 0) -> float:
    return scipy.stats.trim_mean(values, 0.25, axis=axis)


def _interquartile_interval(ordered: np.ndarray) -> tuple[float, float]:
    # A bootstrap of few values is too sure of itself, so its level is raised to match Student's t (Hesterberg 2015).
    count = len(ordered)
    level = 1 - 2 * scipy.stats.norm.sf(scipy.stats.t.isf(TAIL, count - 1) * math.sqrt(count / (count - 1)))
    return scipy.stats.bootstrap(
        [ordered],
        _interquartile_mean,
        n_resamples=_RESAMPLES,
        batch=_MOST_AT_ONCE // count + 1,
        confidence_level=level,
        method="percentile",
        rng=0,
    ).confidence_interval


def interquartile_mean_of(values: np.ndarray, cap: float = math.inf) -> Estimate:
    """The mean of the middle half, with a percentile bootstrap's interval."""
    return _robust_centre(values, cap, _interquartile_mean, _interquartile_interval)
