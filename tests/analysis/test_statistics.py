import math

import numpy as np
import pytest
from scipy import stats

from swingy_jax.analysis.statistics import band, centres, chance_to_beat, trees_per_death
from swingy_jax.training.evaluation import count

TRIALS = 1000


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def test_centres_by_hand_skip_nans_and_need_enough_seeds():
    found = centres(np.array([100, 1, 2, np.nan, 3, 4, 5, 9, 0]))
    assert {name: estimate.value for name, estimate in found.items()} == {"mean": 15.5, "median": 3.5, "iqm": 3.5}
    assert all(math.isnan(estimate.low) for estimate in centres(np.arange(4.0)).values())
    assert math.isnan(centres(np.empty(0))["mean"].value)


@pytest.mark.parametrize(
    ("distribution", "seeds", "least"), [(stats.norm(), 8, 0.92), (stats.norm(), 32, 0.93), (stats.expon(), 32, 0.91)]
)
def test_bootstrap_intervals_cover_the_truth(distribution, seeds, least):
    middle = distribution.expect(lb=distribution.ppf(0.25), ub=distribution.ppf(0.75), conditional=True)
    found = [centres(sample) for sample in distribution.rvs((TRIALS, seeds), random_state=1)]
    for name, truth in (("mean", distribution.mean()), ("median", distribution.median()), ("iqm", middle)):
        assert least <= coverage([own[name] for own in found], truth) <= 0.99


@pytest.mark.parametrize(("shift", "seeds"), [(0, 5), (0, 30), (1, 10), (3, 10)])
def test_the_chance_to_beat_is_covered(shift, seeds):
    samples = np.random.default_rng(2).normal(size=(TRIALS, 2, seeds))
    assert (
        coverage([chance_to_beat(first + shift, second) for first, second in samples], stats.norm.cdf(shift / 2**0.5))
        >= 0.95
    )


def test_the_chance_to_beat_by_hand():
    assert chance_to_beat(np.array([1.0, 3]), np.array([3.0, 2, 0])).value == pytest.approx(3.5 / 6)
    assert math.isnan(chance_to_beat(np.arange(4.0) + 9, np.arange(9.0)).low)
    assert chance_to_beat(np.arange(10.0) + 99, np.arange(10.0)).low == pytest.approx(0.7225, abs=1e-3)


@pytest.mark.parametrize(("means", "cap"), [([0.3], 50), ([20], 10), ([3000], 50), ([0.1, 40], 10**6)])
def test_the_interval_of_trees_per_death_covers_few_deaths_and_uneven_games(means, cap):
    random = np.random.default_rng(3)
    scores = random.geometric(1 / (1 + random.choice(means, (TRIALS, 200)))) - 1
    counts = count(np.minimum(scores, cap), 1 * (scores < cap))
    assert 0.93 <= coverage(map(trees_per_death, counts), np.mean(means)) <= 0.995


def test_with_no_death_there_is_only_the_rule_of_three():
    estimate = trees_per_death(count(np.full(30, 1000), np.zeros(30, int)))
    assert estimate.value == estimate.high == math.inf
    assert estimate.low == pytest.approx(10_000, rel=0.01)


def test_a_band_is_students_and_never_averages_a_gap_as_zero():
    curves = np.array([[1, 2, 3, 4, 10.0], [np.nan, 4, np.nan, np.nan, 6], [np.nan] * 5]).T
    mean, margin = band(curves)
    np.testing.assert_allclose(mean, [4, 5, np.nan])
    np.testing.assert_allclose(margin, [stats.sem(curves[:, 0]) * stats.t.ppf(0.975, 4), np.nan, np.nan])
