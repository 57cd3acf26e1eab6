import math

import numpy as np
import pytest
from scipy import stats

from swingy_jax.analysis.rare_deaths import centres_of_counts, median_trees_per_death
from swingy_jax.analysis.statistics import (
    band,
    interquartile_mean_of,
    mean_of,
    median_of,
    share_of,
    trees_per_death,
)
from swingy_jax.training.episodes import count

TRIALS = 1000
_draws = np.random.default_rng(0)
_fails = _draws.random(100_000)
SCORES = {
    "normal": _draws.normal(10, 1, 100_000),
    "exponential": _draws.exponential(size=100_000),
    "lognormal": _draws.lognormal(size=100_000),
    "negative": -_draws.lognormal(size=100_000),
    "three in ten fail": _draws.normal(100, 5, 100_000) * (_fails > 0.3),
}
# Each seed's true trees per death. It gets 32 games of 250 trees, so 4,000 means two deaths.
POLICIES = {
    "identical, two deaths": np.full(2, 3673.0),
    "identical, mostly none": np.full(2, 25_000.0),
    "three in ten fail": np.where(_fails < 0.3, 30.0, 5000),
    "four in ten are perfect": np.where(_fails < 0.4, 1e9, 3000),
    "spread tenfold": 5000 * SCORES["lognormal"],
    "many deaths": 5 * SCORES["lognormal"],
}


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def centres(values):
    return {"mean": mean_of(values), "median": median_of(values), "iqm": interquartile_mean_of(values)}


def true_centres(population):
    return {"mean": population.mean(), "median": np.median(population), "iqm": stats.trim_mean(population, 0.25)}


def evaluated(truths, random):
    scores = random.geometric(1 / (1 + truths[:, None]), (len(truths), 32)) - 1
    return np.minimum(scores, 250).sum(axis=1).astype(float), (scores < 250).sum(axis=1).astype(float)


def test_centres_by_hand_skip_nans_and_need_enough_seeds():
    found = centres(np.array([100, 1, 2, np.nan, 3, 4, 5, 9, 0]))
    assert {name: estimate.value for name, estimate in found.items()} == {"mean": 15.5, "median": 3.5, "iqm": 3.5}
    assert all(math.isnan(estimate.low) for estimate in centres(np.arange(4.0)).values())
    assert math.isnan(centres(np.empty(0))["mean"].value)


@pytest.mark.parametrize("seeds", [10, 40])
@pytest.mark.parametrize("name", SCORES)
def test_intervals_of_skewed_scores_cover_the_truth(name, seeds):
    samples = np.random.default_rng(1).choice(SCORES[name], (10 * TRIALS, seeds))
    truths = true_centres(SCORES[name])
    _, low, high = band(samples.T)
    assert np.mean((low <= truths["mean"]) & (truths["mean"] <= high)) >= 0.9
    assert coverage(map(median_of, samples[:150]), truths["median"]) >= 0.9
    assert coverage(map(interquartile_mean_of, samples[:150]), truths["iqm"]) >= 0.9


@pytest.mark.parametrize("seeds", [5, 10, 100])
def test_where_seeds_agree_intervals_are_little_wider_than_students(seeds):
    samples = np.random.default_rng(2).normal(1.58, 0.015, (100, seeds))
    students = np.ptp(stats.ttest_1samp(samples, 0, axis=1).confidence_interval(), axis=0)
    _, low, high = band(samples.T)
    assert 1 <= ((high - low) / students).min() <= ((high - low) / students).max() <= 1.5
    for centre in (median_of, interquartile_mean_of):
        assert np.mean([np.ptp(centre(sample)[1:]) for sample in samples]) <= 1.5 * students.mean()


def test_no_interval_passes_a_cap_or_goes_below_zero():
    for centre in (mean_of, median_of, interquartile_mean_of):
        assert centre(np.array([100, 99, 95, 90, 20.0]), cap=100).high <= 100
        assert centre(np.array([0, 1, 5, 10, 80.0]), cap=100).low >= 0


@pytest.mark.parametrize("name", ["normal", "exponential", "negative"])
def test_the_median_of_five_seeds_is_covered_95_times_in_100(name):
    samples = np.random.default_rng(3).choice(SCORES[name], (4 * TRIALS, 5))
    assert coverage(map(median_of, samples), np.median(SCORES[name])) >= 0.95


def test_the_medians_interval_lies_within_the_sign_tests():
    values = np.sort(SCORES["lognormal"][:30])
    signs = stats.quantile_test(values).confidence_interval(0.96)
    value, low, high = median_of(values)
    assert signs.low <= low < value < high <= signs.high
    assert median_of(np.array([-np.inf, 1, 2, 3, 4, 5, np.inf])) == (3, -np.inf, np.inf)


@pytest.mark.parametrize(("seeds", "trials"), [(10, 60), (32, 40), (1000, 10)])
@pytest.mark.parametrize("name", POLICIES)
def test_centres_of_trees_per_death_are_covered_however_few_the_deaths(name, seeds, trials):
    random = np.random.default_rng(4)
    found = [centres_of_counts(*evaluated(random.choice(POLICIES[name], seeds), random)) for _ in range(trials)]
    for centre, truth in true_centres(POLICIES[name]).items():
        assert coverage([estimates[centre] for estimates in found], truth) >= 0.9, centre


@pytest.mark.parametrize(("failing", "error"), [(0, 0.04), (0.07, 0.06)])
@pytest.mark.parametrize("truth", [2900.0, 3673, 5500, 9000])
def test_the_median_is_not_locked_to_trees_over_one_or_two(truth, failing, error):
    random = np.random.default_rng(5)
    value, low, high = median_trees_per_death(*evaluated(np.where(_fails[:4000] < failing, 20, truth), random))
    assert value == pytest.approx(truth, rel=error)
    assert truth / 1.5 < low < truth < high < 1.5 * truth


def test_with_many_deaths_it_is_the_plain_median():
    figures = SCORES["lognormal"][:7]
    assert median_trees_per_death(1e6 * figures, np.full(7, 1e6)) == pytest.approx(median_of(figures))


def test_where_most_seeds_never_died_there_is_only_a_bound():
    for seeds in (3, 9):
        value, low, high = median_trees_per_death(np.full(seeds, 8000.0), 1.0 * (np.arange(seeds) == 0))
        assert value == high == math.inf
        assert 2000 < low < 24_000
    assert median_trees_per_death(np.zeros(9), np.full(9, 5.0))[:2] == (0, 0)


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


@pytest.mark.parametrize("passed", [0, 3, 20])
def test_a_share_has_the_exact_binomial_interval(passed):
    assert share_of(passed, 20) == pytest.approx((passed / 20, *stats.binomtest(passed, 20).proportion_ci()))


def test_a_band_of_positive_scores_does_not_plunge_to_zero():
    value, low, _ = mean_of(np.array([0, 0, 1, 1, 2, 3, 60.0]))
    assert value / 10 < low < value
    assert mean_of(np.zeros(6)) == (0, 0, 0)


def test_a_band_never_averages_a_gap_as_zero():
    curves = np.array([[1, 2, 3, 4, 10.0], [np.nan, 4, np.nan, np.nan, 6], [np.nan] * 5]).T
    mean, low, high = band(curves)
    np.testing.assert_allclose(mean, [4, 5, np.nan])
    assert low[0] < 4 < high[0]
    assert np.isnan([low[1:], high[1:]]).all()
