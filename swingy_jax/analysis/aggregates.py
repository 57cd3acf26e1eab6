"""Statistics over several tasks, as Agarwal et al. (2021) recommend. Each takes scores as [seeds, tasks].

The intervals are from the stratified bootstrap, which draws seeds anew within each task and keeps the tasks fixed.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy

from swingy_jax.analysis.statistics import ENOUGH_SEEDS, Estimate

_RESAMPLES = 2000
_NUMBERS_A_BATCH = 20_000


def _bootstrap(strata: Sequence[np.ndarray], statistic: Callable[..., np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the 95% percentile interval. `statistic` takes each stratum, with its seeds on the last axis."""
    if min(map(len, strata)) < ENOUGH_SEEDS:
        unknown = np.full_like(statistic(*strata), np.nan)
        return unknown, unknown
    return scipy.stats.bootstrap(
        strata,
        lambda *resampled, axis: statistic(*resampled),
        n_resamples=_RESAMPLES,
        batch=max(_NUMBERS_A_BATCH // sum(map(len, strata)), 1),
        method="percentile",
        rng=0,
    ).confidence_interval


def _estimate(strata: Sequence[np.ndarray], statistic: Callable[..., np.ndarray]) -> Estimate:
    low, high = _bootstrap(strata, statistic)
    return Estimate(float(statistic(*strata)), float(low), float(high))


def middle_half_mean(*tasks: np.ndarray) -> np.ndarray:
    """The interquartile mean of all the tasks' scores together."""
    return scipy.stats.trim_mean(np.concatenate(tasks, axis=-1), 0.25, axis=-1)


def interquartile_mean(scores: np.ndarray) -> Estimate:
    return _estimate(list(scores.T), middle_half_mean)


def performance_profile(scores: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The share of all runs that score above each threshold, and the ends of its interval."""

    def share_above(*tasks: np.ndarray) -> np.ndarray:
        return np.less.outer(thresholds, np.concatenate(tasks, axis=-1)).mean(axis=-1)

    return share_above(*scores.T), *_bootstrap(list(scores.T), share_above)


def chance_of_improvement(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The chance that a seed of `first` beats one of `second` on a task drawn at random. A tie counts half."""
    task_count, first_seeds, second_seeds = first.shape[1], len(first), len(second)

    def chance(*strata: np.ndarray) -> np.ndarray:
        both = np.concatenate([np.stack(strata[:task_count]), np.stack(strata[task_count:])], axis=-1)
        rank_sums = scipy.stats.rankdata(both, axis=-1)[..., :first_seeds].sum(axis=-1)
        wins = rank_sums - first_seeds * (first_seeds + 1) / 2  # Mann and Whitney's U
        return wins.mean(axis=0) / (first_seeds * second_seeds)

    return _estimate([*first.T, *second.T], chance)
