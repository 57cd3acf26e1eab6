"""Estimates with their 95% intervals."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from swingy_jax.training.episodes import COUNTS

ENOUGH_SEEDS = 5
"""With fewer there are no intervals: they would be wrong far more than one time in twenty."""
TAIL = 0.025
_Z = float(special.ndtri(1 - TAIL))


class Estimate(NamedTuple):
    """An infinite `value` means that only the bound `low` is known."""

    value: float
    low: float = math.nan
    high: float = math.nan


def share_of(count: float, total: float) -> Estimate:
    """With Clopper and Pearson's interval, which is exact however small the count."""
    low = special.betaincinv(count, total - count + 1, TAIL) if count else 0
    high = special.betaincinv(count + 1, total - count, 1 - TAIL) if count < total else 1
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


def band(curves: np.ndarray, failures: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In each column, the mean over the rows that have a value, and the ends of its interval.

    Student's interval is too short on the side of a long tail. It is lengthened by the skewness term of the t
    statistic's Edgeworth expansion, for a skewness one more than the sample's, which few values understate.

    With `failures`, the values are scores, of which a few may be near 0 and all the others far from it. A sample can
    easily have none of those few, so the interval reaches at least as low as their share could bring the mean.
    """
    count = (~np.isnan(curves)).sum(axis=0)
    with np.errstate(all="ignore"):
        mean = np.nansum(curves, axis=0) / count
        apart = np.nan_to_num(curves - mean)
        deviation = np.sqrt((apart * apart).sum(axis=0) / (count - 1))
        skewness = np.nan_to_num((apart * apart * apart).sum(axis=0) / deviation**3 * count / (count - 1) / (count - 2))
        t = special.stdtrit(np.maximum(count - 1, 1), 1 - TAIL)
        error, stretch = deviation / np.sqrt(count), (2 * t**2 + 1) / (6 * np.sqrt(count))
        low = mean - error * (t + stretch * (1 + np.maximum(-skewness, 0)))
        high = mean + error * (t + stretch * (1 + np.maximum(skewness, 0)))
        if failures:
            low = np.clip(low, 0, mean * (2 * TAIL) ** (1 / count))
    return mean, np.where(count >= ENOUGH_SEEDS, low, np.nan), np.where(count >= ENOUGH_SEEDS, high, np.nan)


def mean_of(values: np.ndarray, failures: bool = True) -> Estimate:
    """The mean of the values that aren't NaN, as in `band`. Values that go below 0 have no floor to fail to."""
    values = np.asarray(values, float)
    return Estimate(*(float(end[0]) for end in band(values[:, None], failures and not (values < 0).any())))


@functools.cache
def _outer_rank(count: int) -> int:
    """From 0. The median is beyond the value of this rank at most once in 32 times, as it is for the least of 5."""
    return int((special.bdtr(np.arange(count // 2), count, 0.5) < 0.0313).sum()) - 1


def median_of(values: np.ndarray) -> Estimate:
    """With the sign test's interval, which holds for any distribution."""
    ordered = np.sort(values[~np.isnan(values)]).tolist()
    count = len(ordered)
    if not count:
        return Estimate(math.nan)
    value = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    if count < ENOUGH_SEEDS:
        return Estimate(value)
    return Estimate(value, ordered[_outer_rank(count)], ordered[-1 - _outer_rank(count)])


def interquartile_mean_of(values: np.ndarray) -> Estimate:
    """The mean of the middle half. The interval moves that half by as far as the rank of a quantile is uncertain."""
    ordered = np.sort(values[~np.isnan(values)])
    count = len(ordered)
    if not count:
        return Estimate(math.nan)

    def moved(shift: float) -> float:
        edges = np.r_[-np.inf, np.arange(1, count) / count, np.inf]
        weights = np.diff(np.clip(edges, 0.25 + shift, 0.75 + shift))
        return float(np.average(ordered[weights > 1e-12], weights=weights[weights > 1e-12]))

    shift = _Z / (2 * math.sqrt(count)) + 0.5 / count
    return Estimate(moved(0), moved(-shift), moved(shift)) if count >= ENOUGH_SEEDS else Estimate(moved(0))


def centres(values: np.ndarray, failures: bool = True) -> dict[str, Estimate]:
    return {"mean": mean_of(values, failures), "median": median_of(values), "iqm": interquartile_mean_of(values)}


def beaten(first: np.ndarray, ordered: np.ndarray) -> float:
    """The share of pairs in which a value of `first` is above one of `ordered`, a tie counting half."""
    below = ordered.searchsorted(first, "left").sum() + ordered.searchsorted(first, "right").sum()
    return float(below) / (2 * len(first) * len(ordered))


def chance_to_beat(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The chance that a seed of `first` scores above one of `second`, a tie counting half.

    The interval is Wilson's for as many trials as the smaller side has seeds. No distribution gives this
    statistic more variance than that (Birnbaum and Klose 1957).
    """
    first, second = first[~np.isnan(first)], np.sort(second[~np.isnan(second)])
    count = min(len(first), len(second))
    if not count:
        return Estimate(math.nan)
    chance = beaten(first, second)
    if count < ENOUGH_SEEDS:
        return Estimate(chance)
    spread = _Z**2 / count
    margin = math.sqrt(spread * chance * (1 - chance) + spread**2 / 4)
    return Estimate(
        chance, (chance + spread / 2 - margin) / (1 + spread), (chance + spread / 2 + margin) / (1 + spread)
    )


def _welch_chance(first: np.ndarray, second: np.ndarray) -> float:
    """The one-sided p-value of Welch's t-test, on logarithms if all the values are positive."""
    if second.min() > 0:
        first, second = np.log(first), np.log(second)
    variances = [float(values.var(ddof=1)) / len(values) for values in (first, second)]
    if not sum(variances):
        return 1.0
    freedom = sum(variances) ** 2 / (variances[0] ** 2 / (len(first) - 1) + variances[1] ** 2 / (len(second) - 1))
    return float(special.stdtr(freedom, (second.mean() - first.mean()) / math.sqrt(sum(variances))))


def clearly_beats(first: np.ndarray, second: np.ndarray, compared: int) -> bool:
    """Mann and Whitney's test, so strict that among `compared` equal variants any pair passes only once in 20 times.

    All pairs count, and not only those with the best, because the best is picked after seeing the results.
    With few seeds no order of them can pass. If every one of `first` is ahead, it then matters by how much.
    """
    if min(len(first), len(second)) < ENOUGH_SEEDS:
        return False
    total, level = len(first) + len(second), 2 * TAIL / (compared * (compared - 1))
    both = np.r_[first, second]
    ties = np.unique(both, return_counts=True)[1].astype(float)
    variance = (total + 1 - (ties**3 - ties).sum() / (total * (total - 1))) / (12 * len(first) * len(second))
    lead = beaten(first, np.sort(second)) - 0.5 - 0.5 / (len(first) * len(second))
    if lead > math.sqrt(max(variance, 0)) * special.ndtri(1 - level):
        return True
    # Seeds that either succeed or fail fall apart by chance, and would fool the t-test, unless that order is rare.
    apart = first.min() > second.max() and math.comb(total, len(first)) > 1 / (2 * level)
    return bool(apart and np.isfinite(both).all() and _welch_chance(first, second) < level)
