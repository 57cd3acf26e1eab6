"""The statistics over tasks, against what rliable 1.2.0 gave for the same scores."""

import math

import numpy as np
import pytest

from swingy_jax.analysis.aggregates import chance_of_improvement, interquartile_mean, performance_profile

# Tasks differ in difficulty, as a stratified bootstrap expects, and rounding makes ties. RandomState never changes.
_RANDOM = np.random.RandomState(0)
FIRST = (_RANDOM.beta(2, 5, (10, 6)) * np.linspace(0.3, 1, 6)).round(2)
SECOND = (_RANDOM.beta(2, 7, (7, 6)) * np.linspace(0.3, 1, 6)).round(2)


@pytest.mark.parametrize(
    ("scores", "rliable"), [(FIRST, (0.15, 0.1240, 0.1793)), (SECOND, (0.13045455, 0.1118, 0.1536))]
)
def test_the_interquartile_mean_is_rliables(scores, rliable):
    estimate = interquartile_mean(scores)
    assert estimate.value == pytest.approx(rliable[0])
    assert estimate == pytest.approx(rliable, abs=0.002)  # the resamples differ


def test_the_chance_of_improvement_is_rliables():
    chance = chance_of_improvement(FIRST, SECOND)
    assert chance.value == pytest.approx(0.53214286)
    assert (chance.low, chance.high) == pytest.approx((0.4249, 0.6476), abs=0.012)


def test_the_performance_profile_is_rliables():
    above, low, high = performance_profile(FIRST, np.array([0, 0.05, 0.1, 0.2, 0.4]))
    assert 60 * above == pytest.approx([59, 54, 39, 20, 3])
    assert 60 * low == pytest.approx([57, 50, 33, 14, 0], abs=1.01)
    assert 60 * high == pytest.approx([60, 58, 46, 27, 6], abs=1.01)


def test_differences_between_tasks_do_not_widen_an_interval():
    assert interquartile_mean(np.tile([0.1, 0.2, 0.4, 0.9], (8, 1))) == pytest.approx((0.3, 0.3, 0.3))


def test_few_seeds_get_no_interval():
    assert math.isnan(interquartile_mean(FIRST[:4]).low)
    assert math.isnan(chance_of_improvement(FIRST, SECOND[:4]).high)
    assert np.isnan(performance_profile(FIRST[:1], np.array([0.1, 0.2]))[1]).all()
