"""The tests between variants, held by simulation to both sides: few false calls, and no missed large ones."""

import math

import numpy as np
import pytest
from scipy import stats

from swingy_jax.analysis.differences import Contest, Scale, all_pairs, compare, holm_level, judge

SEEDS_LIKE = {
    "agreeing": lambda random, shape: random.normal(10, 1, shape),
    "skewed": lambda random, shape: random.lognormal(size=shape),
    "half fail": lambda random, shape: random.normal(100, 5, shape) * (random.random(shape) < 0.5),
    "most fail": lambda random, shape: 100.0 * (random.random(shape) < 0.2),
}


def judged(values, scale):
    pairs = all_pairs(len(values))
    return judge([Contest(pairs, values[pairs], scale, len(values))])[0]


def test_with_enough_seeds_it_is_scipys_paired_t_test():
    values = np.random.default_rng(0).normal([[3], [2]], 1, (2, 12)) + 10 * np.arange(12)
    (found,), expected = compare(values), stats.ttest_rel(*values)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert found.clear
    assert stats.ttest_ind(*values).pvalue > 0.5


def test_on_logarithms_it_calls_what_scipys_test_calls_and_gives_the_scores_own_units():
    calls = []
    for values in np.random.default_rng(1).lognormal([[5.5], [5]], 0.5, (40, 2, 9)):
        (found,) = compare(values, logarithms=True)
        calls.append(found.clear)
        assert found.clear == (stats.ttest_rel(*np.log(values)).pvalue < 0.05)
        assert found.difference == pytest.approx(abs(np.diff(stats.gmean(values, axis=1))[0]), abs=0.01)
    assert 5 < sum(calls) < 35


def test_seeds_that_two_variants_do_not_share_get_welchs_test():
    first, second = np.random.default_rng(2).normal([[3], [2]], [[1], [2]], (2, 10))
    gap = np.full(10, np.nan)
    (found,), welch = (
        compare(np.array([[*first, *gap], [*gap, *second]])),
        stats.ttest_ind(first, second, equal_var=False),
    )
    error = (first.mean() - second.mean()) / welch.statistic
    assert found.high - found.difference == pytest.approx(error * stats.t.ppf(0.975, 9))


def test_holms_procedure_by_hand():
    assert holm_level(np.array([0.04, 0.011, 0.03, 0.005]), 4) == pytest.approx(0.05 / 2)
    assert holm_level(np.array([0.04, 0.02]), 2) == 0.05
    assert holm_level(np.array([0.03, 0.03]), 2) == 0.025


@pytest.mark.parametrize("scale", [Scale.GEOMETRIC, Scale.MEANS_BY_RATIO])
@pytest.mark.parametrize(("variants", "seeds", "trials"), [(2, 5, 80), (6, 8, 60), (32, 5, 20)])
def test_among_equal_variants_a_difference_is_seldom_called(variants, seeds, trials, scale):
    random = np.random.default_rng(3)
    wrong = [
        np.mean([any(pair.clear for pair in judged(draw(random, (variants, seeds)), scale)) for _ in range(trials)])
        for draw in SEEDS_LIKE.values()
    ]
    assert np.mean(wrong) <= 0.07
    assert max(wrong) <= 0.12  # one kind of seeds has too few trials for a closer check


@pytest.mark.parametrize("noise", [np.geomspace(1, 20, 64), np.resize([4, 1, 1, 1], 64)])
def test_noisy_variants_do_not_borrow_the_certainty_of_steady_ones(noise):
    samples = np.random.default_rng(8).normal(0, noise[:, None], (20, 64, 5))
    assert sum(any(pair.clear for pair in compare(values)) for values in samples) <= 1


def test_all_measures_are_corrected_for_together():
    lucky = np.array([[[1.0, 2, 3, 4, 5, 6, 7, 8], [0, 1, 2, 3, 4, 5, 6, 9]]])
    contest = Contest(all_pairs(2), lucky, Scale.PLAIN, 2)
    level = contest._replace(values=np.ones_like(lucky))
    assert judge([contest])[0][0].clear
    assert not judge([contest, level, level, level])[0][0].clear


@pytest.mark.parametrize("scale", list(Scale))
@pytest.mark.parametrize("variants", [2, 6, 64])
def test_a_twofold_difference_between_five_seeds_that_agree_is_called(variants, scale):
    random = np.random.default_rng(4)
    for _ in range(10):
        values = random.uniform(8, 12, (variants, 5))
        values[0] *= 2
        if scale is Scale.PLAIN:  # which is for returns, whose noise doesn't grow with their size
            values[0] = values[0] / 2 + 10
        assert judged(values, scale)[0].clear


@pytest.mark.parametrize("scale", list(Scale))
def test_an_interval_holds_its_difference_and_leaves_out_zero_just_where_that_is_clear(scale):
    random, seen = np.random.default_rng(5), set()
    for draw in SEEDS_LIKE.values():
        for seeds in (5, 20):
            for pair in judged(draw(random, (8, seeds)) * np.geomspace(1, 30, 8)[:, None], scale):
                assert pair.low - 1e-9 <= pair.difference <= pair.high + 1e-9
                assert pair.clear == (pair.low > 0)
                seen.add(pair.clear)
    assert seen == {False, True}


def test_the_interval_of_a_difference_of_means_covers_it():
    samples = np.random.default_rng(6).gamma(4, [[5], [2]], (200, 2, 10))
    found = [judged(values, Scale.MEANS_BY_RATIO)[0] for values in samples]
    assert np.mean([pair.low <= 12 <= pair.high for pair in found]) >= 0.9


def test_the_variant_with_the_higher_mean_is_never_found_the_worse():
    risky, steady = np.resize([100.0, 0], 400), np.full(400, 45.0)
    (found,) = judged(np.array([risky, steady]), Scale.MEANS_BY_RATIO)
    assert (found.better, found.difference, found.clear) == (0, pytest.approx(5), False)


def test_the_seeds_that_are_advised_would_do():
    random = np.random.default_rng(7)
    noise = stats.zscore(random.normal(size=8), ddof=1)
    (found,) = compare(np.array([0.4 + noise, np.zeros(8)]))
    assert not found.clear
    power = np.mean(stats.ttest_1samp(random.normal(0.4, 1, (2000, int(found.seeds_needed))), 0, axis=1).pvalue < 0.05)
    assert 0.75 < power < 0.88


def test_under_five_seeds_nothing_is_called():
    (found,) = compare(np.array([[100, 101, 102, 103.0], [1, 2, 1, 2]]))
    assert (found.difference, found.clear) == (100, False)
    assert math.isnan(found.low)
