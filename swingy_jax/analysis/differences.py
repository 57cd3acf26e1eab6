"""Which variants differ, and by how much: paired t-tests over seeds, with Holm's correction.

A contest is one measure of some variants that played the same game. All the pairs of all the contests are corrected
for together, so among equal variants the chance that anything at all is called a difference is about 5%.
"""

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from swingy_jax.analysis.statistics import ENOUGH_SEEDS, TAIL

MOST_SEEDS_ADVISED = 1000

_POWER = 0.8
_OFFSET = 0.01  # lets a score of 0 have a logarithm. It cancels in a difference
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)


class Difference(NamedTuple):
    """`better` and `worse` are places among the contest's variants. With too few seeds, `low` and `high` are NaN."""

    better: int
    worse: int
    difference: float
    low: float
    high: float
    clear: bool
    seeds_needed: float  # about how many would make a difference of this size clear; infinite if too many

    def reversed(self) -> Difference:
        """The same, as the second variant's lead over the first."""
        return Difference(
            self.worse, self.better, -self.difference, -self.high, -self.low, self.clear, self.seeds_needed
        )


class Scale(enum.Enum):
    PLAIN = "Means are compared as they are, so values may be negative."
    GEOMETRIC = "Geometric means are compared, by a test on logarithms."
    MEANS_BY_RATIO = "Means are compared, by a test on logarithms. A lead must hold for geometric means too."


class Contest(NamedTuple):
    pairs: np.ndarray  # [pairs, 2] of places among the variants
    values: np.ndarray  # [pairs, 2, seeds], and NaN where a variant has no figure for a seed
    scale: Scale
    variants: int  # how many the pairs were chosen from. Every two of those are corrected for
    cap: float = math.inf  # no difference can be larger


def all_pairs(variants: int) -> np.ndarray:
    return np.column_stack(np.triu_indices(variants, 1))


class _Tests:
    """A t-test for each pair of a contest. Each field has the pair as its first axis."""

    def __init__(self, contest: Contest, few_seeds: float) -> None:
        self.contest, values = contest, contest.values
        counts = (~np.isnan(values)).sum(axis=-1)
        self.counts, self.seeds = np.maximum(counts, 1), counts.min(axis=-1)
        self.freedom = np.maximum(self.seeds - 1.0, 1)

        # Each is [pairs, 2], on the scale of the test. A lead must hold for all, and the last is the one reported.
        self.centres: list[np.ndarray] = []
        if contest.scale is Scale.GEOMETRIC:
            values = np.log(values + _OFFSET)
        elif contest.scale is Scale.MEANS_BY_RATIO:
            # A failed seed's 0.01 or 0.1 makes no difference to a mean, and shouldn't to the test.
            values = values + _OFFSET + self._mean(values).mean(axis=-1)[:, None, None] / 10
            self.centres.append(np.log(np.maximum(self._mean(values), _OFFSET)))
            values = np.log(values)
        self.centres.insert(0, self._mean(values))

        self.variances, self.variance = self._variances(values)
        self._moderate((self.seeds >= ENOUGH_SEEDS) & (self.seeds < few_seeds))

        leads = np.array([_lead(centres) for centres in self.centres])
        surest_lead = np.maximum(np.maximum(leads.min(axis=0), -leads.max(axis=0)), 0)
        with np.errstate(all="ignore"):
            self.t = np.where(surest_lead == 0, 0, surest_lead / np.sqrt(self.variance))
        self.p = np.where(self.seeds >= ENOUGH_SEEDS, 2 * scipy.stats.t.sf(self.t, self.freedom), 1)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return np.nansum(values, axis=-1) / self.counts

    def _variances(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each side's mean, and of their difference.

        Where both variants have the same seeds, this gives the paired test. Where they have none in common, it gives
        Welch's, with the smaller side's degrees of freedom.
        """
        errors = np.nan_to_num((values - self._mean(values)[..., None]) / self.counts[..., None])
        unbiased = self.seeds / np.maximum(self.seeds - 1, 1)
        return (errors**2).sum(axis=-1) * unbiased[:, None], (np.diff(errors, axis=1) ** 2).sum(axis=(1, 2)) * unbiased

    def _moderate(self, few: np.ndarray) -> None:
        """With few seeds, make it a moderated t-test (Smyth 2004), with the typical pair's variance as a floor.

        Among many variants whose seeds either succeed or fail, one will have only successes and another only
        failures. Their own variance would make that look certain. Pairs also lend each other degrees of freedom,
        without which five seeds could show nothing among so many pairs.
        """
        varied = few & (self.variance > 1e-20)
        if varied.sum() < 3:
            return
        freedom = self.freedom[varied].min()
        spreads = self.variance * self.seeds
        typical = np.median(spreads[varied]) * freedom / scipy.stats.chi2.median(freedom)
        self.variance[few] = np.maximum(spreads[few], typical) / self.seeds[few]
        # A median is a noisier estimate than a mean, so each variant is credited with only half of its freedom.
        most = freedom * (len(np.unique(self.contest.pairs[varied])) / 2 - 1)
        self.freedom[few] += _lent_freedom(spreads[varied], freedom, most)

    def intervals(self, level: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first variant's lead, and the ends of its interval, which leaves out 0 just where p is below `level`."""
        reach, error = scipy.stats.t.isf(level / 2, self.freedom), np.sqrt(self.variance)
        reach[self.seeds < ENOUGH_SEEDS] = np.nan
        if self.contest.scale is Scale.PLAIN:
            lead = _lead(self.centres[0])
            return lead, lead - reach * error, lead + reach * error
        # In the scores' own units, a lead depends on both the ratio and the level of the two means.
        # Its interval is its range around their joint confidence ellipse.
        first, second = self.variances.T
        along = np.divide(first - second, 2 * error, out=np.zeros_like(error), where=error > 1e-10)
        across = np.sqrt(np.maximum((first + second) / 2 - np.minimum(self.variance, first + second) / 4 - along**2, 0))
        cosine, sine = np.cos(_ANGLES)[:, None], np.sin(_ANGLES)[:, None]
        shift, extra_lead = reach * (along * cosine + across * sine), reach * error * cosine
        around = np.concatenate([_unlogged(centres, shift, extra_lead) for centres in self.centres])
        around = around.clip(-self.contest.cap, self.contest.cap)
        lead, low, high = _unlogged(self.centres[-1], 0, 0), around.min(axis=0), around.max(axis=0)
        if self.contest.scale is Scale.MEANS_BY_RATIO:
            # One failed seed makes logarithms so uncertain that the far end would pass any mean that is likely.
            plain_error = np.sqrt(self._variances(self.contest.values)[1])
            margin = scipy.stats.t.isf(level / 2, np.maximum(self.seeds - 1, 1)) * plain_error
            low = np.where(lead < 0, np.maximum(low, lead - margin), low)
            high = np.where(lead > 0, np.minimum(high, lead + margin), high)
        return lead, low, high

    def seeds_needed(self, level: float) -> np.ndarray:
        """For the lead that was seen to be called four times in five, to two significant figures."""
        sizes = np.unique([float(f"{size:.2g}") for size in np.geomspace(ENOUGH_SEEDS, MOST_SEEDS_ADVISED, 60).round()])
        effects = (scipy.stats.t.isf(level / 2, sizes - 1) + scipy.stats.norm.ppf(_POWER)) / np.sqrt(sizes)
        seen = np.nan_to_num(self.t / np.sqrt(np.maximum(self.seeds, 1)))
        enough = (seen[:, None] >= effects) & (sizes > self.seeds[:, None])
        return np.where(enough, sizes, np.inf).min(axis=-1)


def _lent_freedom(variances: np.ndarray, freedom: float, most: float) -> float:
    """Few if the noisiest pairs are noisier than chance explains, since then one pair says little about another.

    It is the second parameter of the F distribution whose 95th percentile is as far above its median as theirs is.
    """
    candidates = np.geomspace(most, 0.5, 40)
    expected = scipy.stats.f.ppf(0.95, freedom, candidates) / scipy.stats.f.median(freedom, candidates)
    return float(np.interp(np.quantile(variances, 0.95) / np.median(variances), expected, candidates))


def _lead(centres: np.ndarray) -> np.ndarray:
    """The first less the second, or 0 if that is only rounding."""
    first, second = centres.T
    return np.where(np.isclose(first, second, rtol=1e-9, atol=0), 0, first - second)


def _unlogged(logarithms: np.ndarray, shift: np.ndarray | float, extra_lead: np.ndarray | float) -> np.ndarray:
    """The difference of two numbers, once their `logarithms` have been shifted together and moved apart."""
    with np.errstate(over="ignore", invalid="ignore"):
        return 2 * np.exp(logarithms.mean(axis=-1) + shift) * np.sinh((_lead(logarithms) + extra_lead) / 2)


def holm_level(p_values: np.ndarray, tests: int) -> float:
    """The level at which Holm's procedure stops. The p-values below it are the ones that it rejects."""
    levels = 2 * TAIL / np.maximum(tests - np.arange(len(p_values) + 1), 1)
    passed = np.append(np.sort(p_values) < levels[:-1], False)
    return float(levels[passed.argmin()])


def judge(contests: Sequence[Contest]) -> list[list[Difference]]:
    """For each contest, the differences of the pairs in which both variants have a figure."""
    count = sum(math.comb(contest.variants, 2) for contest in contests)
    if not count:
        return [[] for _ in contests]
    # With n seeds that either succeed or fail, a pair splits wholly by chance up to twice in 4ⁿ times. Seeds are
    # few if that would happen to some pair in over one study in a hundred.
    few_seeds = math.log(2 * count / 0.01, 4)
    all_tests = [_Tests(contest, few_seeds) for contest in contests]
    level = holm_level(np.concatenate([tests.p for tests in all_tests]), count)
    return [_differences(tests, level) for tests in all_tests]


def _differences(tests: _Tests, level: float) -> list[Difference]:
    columns = *tests.contest.pairs.T, *tests.intervals(level), tests.p < level, tests.seeds_needed(level)
    rows = zip(*(column[tests.seeds > 0].tolist() for column in columns), strict=True)
    found = (Difference(*row) for row in rows)
    return [pair if pair.difference >= 0 else pair.reversed() for pair in found]


def compare(values: np.ndarray, logarithms: bool = False) -> list[Difference]:
    """Every two rows of [variants, seeds]. With `logarithms`, scores from 0 up are compared by geometric means."""
    pairs = all_pairs(len(values))
    scale = Scale.GEOMETRIC if logarithms else Scale.PLAIN
    return judge([Contest(pairs, np.asarray(values, float)[pairs], scale, len(values))])[0]
