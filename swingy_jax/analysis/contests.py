"""The figures by which entries that played one game are set against each other."""

import math
from collections.abc import Sequence

import numpy as np

from swingy_jax.analysis.differences import Contest, Scale, all_pairs
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.analysis.rare_deaths import MANY_DEATHS

_MOST_VALUES = 2 * 10**6  # pairs × seeds. Past this, or the limit below, only the leader is set against the others
_MOST_PAIRED = 128


def figures_of(rivals: Sequence[Entry], measure: Measure) -> np.ndarray:
    """[rivals, seeds], each finite or else NaN. One that diverged counts as the worst; one that never died, as once."""
    if measure.counted:
        return _per_death(*_counts(rivals, measure))
    figures = _by_seed(rivals, [entry.values(measure) for entry in rivals])
    finite = figures[np.isfinite(figures)]
    worst = 0 if measure.swingy or not finite.size else finite.min() - max(np.ptp(finite), 1)
    return np.where(np.isneginf(figures), worst, figures)


def _by_seed(rivals: Sequence[Entry], rows: Sequence[np.ndarray]) -> np.ndarray:
    """With a column for each seed that any of the rivals has."""
    seeds = np.unique(np.concatenate([entry.everything.seed for entry in rivals]))
    table = np.full((len(rivals), len(seeds)), np.nan)
    for row, entry, values in zip(table, rivals, rows, strict=True):
        row[seeds.searchsorted(entry.everything.seed)] = values
    return table


def _counts(rivals: Sequence[Entry], measure: Measure) -> tuple[np.ndarray, np.ndarray]:
    trees, deaths = zip(*(entry.counts(measure.gravity) for entry in rivals), strict=True)
    return _by_seed(rivals, trees), _by_seed(rivals, deaths)


def _per_death(trees: np.ndarray, deaths: np.ndarray) -> np.ndarray:
    return trees / np.maximum(deaths, 1)


def _equally_judged(rivals: Sequence[Entry], measure: Measure, pairs: np.ndarray) -> np.ndarray:
    """[pairs, 2, seeds] of trees per death.

    Where deaths are rare, a longer evaluation can show a higher figure for the very same policy. So if the shorter
    of two saw few deaths, the longer is cut down to its length, keeping a random share of its deaths.
    """
    all_trees, all_deaths = _counts(rivals, measure)
    trees, deaths = all_trees[pairs], all_deaths[pairs]
    lengths = np.array([entry.evaluation_length for entry in rivals])[pairs]
    rare = (all_deaths < MANY_DEATHS).any(axis=-1)[pairs]
    too_long = (lengths > lengths[:, ::-1]) & rare[:, ::-1]
    if too_long.any():
        shorter = lengths.min(axis=-1)[:, None, None]
        cut = too_long[..., None] & (trees > shorter)
        share = (shorter / np.maximum(trees, 1))[cut]
        deaths[cut] = np.random.default_rng(0).binomial(deaths[cut].astype(np.int64), share)
        trees[cut] *= share
    return _per_death(trees, deaths)


def contest_of(rivals: Sequence[Entry], measure: Measure) -> Contest:
    """The `rivals` are in order from the best."""
    figures = figures_of(rivals, measure)
    count, seeds = figures.shape
    if count <= _MOST_PAIRED and math.comb(count, 2) * seeds <= _MOST_VALUES:
        pairs = all_pairs(count)
    else:
        pairs = np.column_stack([np.zeros(count - 1, int), np.arange(1, count)])
    if measure.counted:
        # No evaluation can show more trees per death than it has trees.
        cap = max(np.nanmax(figures), *(entry.evaluation_length for entry in rivals))
        return Contest(pairs, _equally_judged(rivals, measure, pairs), Scale.GEOMETRIC, count, cap)
    scale = Scale.MEANS_BY_RATIO if measure.swingy else Scale.PLAIN
    return Contest(pairs, figures[pairs], scale, count, rivals[0].cap(measure))
