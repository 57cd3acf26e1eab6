import math

import numpy as np
import pytest
from scipy import stats

from swingy_jax.analysis.rare_deaths import centres_of_counts, median_trees_per_death
from swingy_jax.analysis.statistics import (
    band,
    centres,
    chance_to_beat,
    clearly_beats,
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
    "a few seeds fail": _draws.normal(100, 5, 100_000) * (_fails > 0.07),
    "a fifth fail": _draws.normal(100, 5, 100_000) * (_fails > 0.2),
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


@pytest.mark.parametrize("seeds", [5, 8, 16, 128])
@pytest.mark.parametrize("name", SCORES)
def test_intervals_of_skewed_scores_cover_the_truth(name, seeds):
    samples = np.random.default_rng(1).choice(SCORES[name], (10 * TRIALS, seeds))
    truths = true_centres(SCORES[name])
    _, low, high = band(samples.T, failures=name != "negative")
    assert np.mean((low <= truths["mean"]) & (truths["mean"] <= high)) >= 0.9
    found = [centres(sample) for sample in samples[:300]]
    assert all(coverage([own[centre] for own in found], truths[centre]) >= 0.9 for centre in ("median", "iqm"))


def test_with_many_seeds_the_means_interval_is_little_wider_than_students():
    values = SCORES["exponential"][:1000]
    _, low, high = centres(values)["mean"]
    assert 1 < (high - low) / np.ptp(stats.ttest_1samp(values, 0).confidence_interval()) < 1.08


def test_the_medians_interval_is_the_sign_tests():
    assert median_of(np.arange(5.0)) == (2, 0, 4)
    assert median_of(np.arange(100.0)) == (49.5, 40, 59)


@pytest.mark.parametrize(("seeds", "trials"), [(5, 150), (32, 60), (1000, 12)])
@pytest.mark.parametrize("name", POLICIES)
def test_centres_of_trees_per_death_are_covered_however_few_the_deaths(name, seeds, trials):
    random = np.random.default_rng(4)
    found = [centres_of_counts(*evaluated(random.choice(POLICIES[name], seeds), random)) for _ in range(trials)]
    for centre, truth in true_centres(POLICIES[name]).items():
        assert coverage([own[centre] for own in found], truth) >= 0.9, centre


@pytest.mark.parametrize(("failing", "error"), [(0, 0.04), (0.07, 0.06)])
@pytest.mark.parametrize("truth", [2900.0, 3673, 5500, 9000])
def test_the_median_is_not_locked_to_trees_over_one_or_two(truth, failing, error):
    random = np.random.default_rng(5)
    value, low, high = median_trees_per_death(*evaluated(np.where(_fails[:4000] < failing, 20, truth), random))
    assert value == pytest.approx(truth, rel=error)
    assert truth / 1.5 < low < truth < high < 1.5 * truth


def test_with_many_deaths_it_is_the_plain_median_and_the_sign_tests_interval():
    figures = np.sort(SCORES["lognormal"][:7])
    for seeds in (7, 6):
        value, low, high = median_trees_per_death(1e6 * figures[:seeds], np.full(seeds, 1e6))
        assert value == pytest.approx(np.median(figures[:seeds]))
        assert (low, high) == pytest.approx(figures[[0, seeds - 1]].tolist(), rel=0.01)


def test_where_most_seeds_never_died_there_is_only_a_bound():
    for seeds in (3, 9):
        value, low, high = median_trees_per_death(np.full(seeds, 8000.0), 1.0 * (np.arange(seeds) == 0))
        assert value == high == math.inf
        assert 2000 < low < 24_000
    assert median_trees_per_death(np.zeros(9), np.full(9, 5.0))[:2] == (0, 0)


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


def test_a_clear_lead_is_mann_and_whitneys_test_allowing_for_all_pairs():
    verdicts = []
    for first, second in np.random.default_rng(6).poisson([[[6]], [[4]]], (2, 100, 20)).swapaxes(0, 1):
        chance = stats.mannwhitneyu(first, second, alternative="greater", method="asymptotic").pvalue
        verdicts.append(clearly_beats(first, second, compared=5))
        assert verdicts[-1] == (chance < 0.05 / 20)
    assert 20 < sum(verdicts) < 80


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


def test_a_band_never_averages_a_gap_as_zero():
    curves = np.array([[1, 2, 3, 4, 10.0], [np.nan, 4, np.nan, np.nan, 6], [np.nan] * 5]).T
    mean, low, high = band(curves)
    np.testing.assert_allclose(mean, [4, 5, np.nan])
    assert low[0] < 4 < high[0]
    assert np.isnan([low[1:], high[1:]]).all()
