"""Searches, their trials, and what a tuning refuses before it trains."""

import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.config.searches import draw_trials, read_search
from swingy_jax.tuning.plan import Contender, load_plan
from swingy_jax.tuning.ranking import Ranking

UNIT = {"low": 0, "high": 1}


class Binned(sj.Learner):
    bonus: float = 0
    bins: int = sj.static(4)


def drawn(values, count):
    return [trial["x"] for trial in draw_trials(read_search({"x": values, "other": UNIT}), count)]


def test_trials_cover_ranges_and_lists_evenly():
    assert np.histogram(drawn({"low": -1, "high": 3}, 64), [-1, 0, 1, 2, 3])[0].tolist() == [16] * 4
    logarithmic = drawn({"low": "1e-4", "high": 1, "log": True}, 64)
    assert np.histogram(logarithmic, [1e-4, 1e-3, 1e-2, 0.1, 1])[0].tolist() == [16] * 4
    assert Counter(drawn({"low": 1, "high": 4, "whole": True}, 64)) == dict.fromkeys([1, 2, 3, 4], 16)
    assert Counter(drawn(["a", "b"], 64)) == {"a": 32, "b": 32}


def test_rounding_keeps_trials_apart_and_inside_any_range():
    random = np.random.default_rng(0)
    for low, width in 10 ** random.uniform(-6, 3, (20, 2)):
        search = read_search({"x": {"low": low, "high": low + width, "log": bool(random.integers(2))}})
        values = np.array([trial["x"] for trial in draw_trials(search, 32)])
        assert search["x"].low <= values.min() < values.max() <= search["x"].high
        assert np.diff([0, *sorted(map(search["x"].share_of, values)), 1]).max() < 2.2 / 32


def test_more_trials_begin_with_the_same_ones_in_whatever_order_settings_are_written():
    few = draw_trials(read_search({"alpha": UNIT, "gamma": [0.5, 0.9]}), 5)
    assert draw_trials(read_search({"Gamma": np.array([0.5, 0.9]), "alpha": UNIT}), 20)[:5] == few


def test_no_trial_is_drawn_twice():
    trials = draw_trials(read_search({"a": [1, 2, 3], "b": [[8], [8, 8]]}), 64)
    assert sorted((trial["a"], len(trial["b"])) for trial in trials) == [(a, b) for a in (1, 2, 3) for b in (1, 2)]


def test_a_setting_that_takes_only_whole_numbers_gets_them_unasked():
    search = tomllib.loads("learner.bonus = {low = 0, high = 1}\nlearner.bins = {low = 2, high = 5}")
    variants = {"ours": {"search": {"n_step": {"low": 1, "high": 3}}}, "mine": {"learner": Binned(), "search": search}}
    ours, mine = load_plan({"name": "test", "variants": variants, "trials": 16}, {}).contenders
    assert sorted(trial["n_step"] for trial in ours.trials) == [1, 2, 3]
    assert {trial["learner.bins"] for trial in mine.trials} == {2, 3, 4, 5}
    assert len({trial["learner.bonus"] for trial in mine.trials}) == 16


@pytest.mark.parametrize(
    ("arguments", "measure"),
    [
        ({"games": 10}, "mean_score"),
        ({"ticks": 1000, "gravities": [3, 2]}, "trees_per_death_g2"),
        ({"ticks": 1000, "env": "cliff-walk"}, "eval_mean_score"),
        ({"games": 10, "suite": {"cliff": {"env": "cliff-walk"}}}, "share_of_optimum"),
    ],
)
def test_the_default_measure_suits_the_budget(arguments, measure):
    assert load_plan({"name": "test", "search": {"alpha": UNIT}} | arguments, {}).objective.measure == measure


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"search": {"alpha": {"low": 1, "high": 0.1}}}, "alpha needs a low that is below its high"),
        ({"search": {"alpha": {"low": 0, "high": 1, "log": True}}}, "low must be above 0"),
        ({"search": {"alpha": {"low": 0.1}}}, "needs both low and high"),
        ({"search": {"alpha": {"low": 0.1, "hihg": 1}}}, "did you mean 'high'"),
        ({"search": {"alpha": {"low": 0.1, "high": float("nan")}}}, "finite numbers"),
        ({"search": {"alpha": {"low": 0.1, "high": 1, "log": "no"}}}, "true or false"),
        ({"search": {"alpha": {"low": 0.1, "high": 1.001}}, "trials": 2}, "alpha should be less than or equal to 1"),
        ({"search": {"n_step": {"low": 1.5, "high": 3, "whole": True}}}, "ends must be whole"),
        ({"search": {"alpha": 0.1}}, "must be a list, or a range"),
        ({"search": {"alpha": []}}, "must be a list, or a range"),
        ({"search": {"alhpa": UNIT}}, "did you mean 'alpha'"),
        ({"search": {"target": ["sarsa", "sasra"]}, "trials": 1}, "did you mean 'sarsa'"),
        ({"search": {"gap": [150, 200]}}, "the easiest game would win"),
        ({"search": {"games": [10, 20]}}, "the largest budget would win"),
        ({"search": {"max_trees": [10, 20]}, "games": 10}, "caps that score"),
        ({"search": {"alpha": UNIT}, "alpha": 0.1}, "can't also be given one value"),
        ({"search": {"alpha": UNIT}, "grid": {"gamma": [0.5]}}, "takes no grid"),
        ({"search": {"alpha": UNIT}, "measure": "mean-scor"}, "did you mean 'mean_score'"),
        ({"search": {"alpha": UNIT}, "trials": 0}, "trials must be a whole number"),
        ({"search": {"alpha": UNIT}, "trials": 600, "suite": "standard"}, "at most 4,096, not 4,800"),
        ({"search": {"alpha": UNIT}, "suite": "standard", "gap": 150}, "the suite's tasks set gap"),
        ({"search": {"alpha": UNIT}, "suite": {"flat": {"env": "baird"}}}, "optimum of the task 'flat' is 0"),
        ({"search": {"alpha": UNIT}, "model": "network", "hidden": [65536] * 3}, "GB of memory"),
        ({"search": {"alpha": UNIT}, "triasl": 4}, "did you mean 'trials'"),
        ({"variants": {"a": {"search": {"alpha": UNIT}, "trials": 4}}}, "the same for every variant"),
        ({"variants": {"a": {}}}, "nothing to tune"),
        ({"resume": True}, "no tuning to resume"),
        (
            {"search": {"temperature": [1, 2]}, "variants": {"soft": {"exploration": "boltzmann"}, "greedy": {}}},
            "'greedy' searches temperature, which has no effect on it",
        ),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, message):
    with pytest.raises(sj.SwingyError, match=message) as refusal:
        sj.tune(out="tuning", **arguments)
    assert "\n" not in str(refusal.value)
    assert not Path("tuning").exists()


@pytest.mark.parametrize(
    ("setting", "values", "peak", "warning"),
    [
        ("alpha", {"low": 0.001, "high": 0.1, "log": True}, 0.5, "upper edge"),
        ("alpha", {"low": 0.001, "high": 0.1, "log": True}, 0.0001, "lower edge"),
        ("alpha", {"low": 0.001, "high": 0.1, "log": True}, 0.005, None),  # near the end only on a linear scale
        ("alpha", {"low": 0.1, "high": 1}, 1, None),  # it can't be higher
        ("n_step", {"low": 1, "high": 5, "whole": True}, 1, None),
        ("n_step", {"low": 2, "high": 5, "whole": True}, 1, "lower edge"),
        ("learner.bonus", UNIT, 2, "upper edge"),
        ("gamma", [0.5, 0.7, 0.9], 1, "upper edge"),
        ("gamma", [0.5, 0.9], 1, None),
    ],
)
def test_a_winner_is_doubted_where_its_range_could_be_wider(setting, values, peak, warning):
    trials = draw_trials(search := read_search({setting: values}), 32)
    figures = np.array([-abs(trial[setting] - peak) for trial in trials])
    warnings = Ranking(Contender("Q", {}, search, trials), figures).warnings()
    assert [warning in line and setting in line for line in warnings] == ([True] if warning else [])


def test_a_measure_that_cannot_tell_trials_apart_is_doubted():
    trials = draw_trials(search := read_search({"alpha": UNIT}), 4)
    (warning,) = Ranking(Contender("Q", {}, search, trials), np.array([1, np.inf, np.inf, np.inf])).warnings()
    assert "3 of the 4 trials tie" in warning


def test_the_lower_of_two_trials_in_the_middle_of_a_range_is_not_at_its_edge():
    contender = Contender("Q", {}, read_search({"alpha": {"low": 0.1, "high": 0.9}}), [{"alpha": 0.4}, {"alpha": 0.6}])
    assert Ranking(contender, np.array([2, 1])).warnings() == []
