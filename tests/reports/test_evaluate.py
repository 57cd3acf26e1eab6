import json
import math
import re

import numpy as np
import pytest

import swingy_jax as sj
from helpers import fixed_rule, random_mdp
from swingy_jax.analysis import optima
from swingy_jax.core import waiting
from swingy_jax.solver import quick_best_score
from swingy_jax.training import episodes


def test_evaluation_ends_when_nothing_dies_and_gives_a_lower_bound():
    (result,) = sj.evaluate("optimal", gravity=4, games=10, max_trees=30).results
    assert (result["deaths"], result["cut_off"], result["mean"], result["max"], result["lower_bound"]) == (
        0,
        10,
        30,
        30,
        True,
    )
    assert result["trees_per_death"] == pytest.approx(100, rel=0.01)
    assert result["interval"][1] is result["share_of_optimum"] is None


def test_by_hand_for_a_monkey_that_only_swings():
    (result,) = sj.evaluate(lambda seen: 0, gravity=4, games=50).results
    assert result["causes"] == {"floor": 50, "ceiling": 0, "lower trunk": 0, "upper trunk": 0}
    assert (result["trees_per_death"], result["median"], result["games"]) == (0, 0, 50)


def test_every_game_counts_however_many_are_played_at_once(monkeypatch):
    """Taking the first games to finish would make the figure depend on the batch."""
    quick_best_score(1, sj.Rules(), math.inf)  # or a busy machine would give it to only one of the evaluations
    wide = sj.evaluate(fixed_rule, games=300, max_trees=200)
    monkeypatch.setattr(episodes, "evaluation_lanes", lambda runs, games: 7)
    assert sj.evaluate(fixed_rule, games=300, max_trees=200) == wide
    assert sj.evaluate(fixed_rule, games=300, max_trees=200, game_seed=1) != wide
    assert wide.results[0]["share_of_optimum"] == pytest.approx(wide.results[0]["trees_per_death"] / 22.323, rel=0.01)


def test_a_run_is_judged_on_all_its_seeds_and_exactly_within_the_interval(small_run):
    both = sj.evaluate(small_run.path, gravity=1, games=20_000).results[0]
    assert [entry["seed"] for entry in both["seeds"]] == [3, 4]
    assert both["trees_per_death"] == pytest.approx(np.median([entry["trees_per_death"] for entry in both["seeds"]]))
    exact = sj.evaluate(small_run.path, gravity=1, seed=4, exact=True)
    low, high = both["seeds"][1]["interval"]
    assert low < exact.results[0]["trees_per_death"] < high
    assert "(exact)" in str(exact)


def test_a_policy_is_judged_under_the_rules_that_it_learned(monkeypatch):
    monkeypatch.setattr(optima, "UNASKED_SOLVE_SECONDS", 0)
    run = sj.train({"ticks": 1000, "gravities": [2, 3], "gap": 300})
    wider = sj.evaluate(run, rules={"jump_mean": 9}, games=50)
    assert wider == sj.evaluate(run, rules=sj.Rules(gravities=(2, 3), gap=300, jump_mean=9), games=50)
    assert wider != sj.evaluate(run, games=50)
    assert [result["gravity"] for result in sj.evaluate(run.policy(), games=5).results] == [2, 3]
    assert sj.record(run, games=1).tracks[0].gap == 300


def test_another_environment_gets_its_mean_return():
    mdp = random_mdp()
    run = sj.train({"env": mdp, "ticks": 50_000, "epsilon": 0.5, "gamma": 1, "alpha": 0.01})
    judged = sj.evaluate(run, games=20_000)
    assert judged.results[0]["mean"] == pytest.approx(mdp.values(1).max(axis=1).mean(), abs=0.1)
    assert "trees" not in str(judged)
    json.dumps(judged.to_json(), allow_nan=False)
    with pytest.raises(sj.SwingyError, match="another environment"):
        sj.record(run)


def test_a_finite_world_is_evaluated_exactly_and_has_no_rules_to_change():
    best = sj.solve(env="cliff-walk").policy
    assert sj.evaluate(best, exact=True).results[0]["mean_return"] == pytest.approx(-13)
    with pytest.raises(sj.SwingyError, match="no gravity"):
        sj.evaluate(best, gravity=1)


def test_a_seed_that_never_died_is_listed_as_a_bound_above_those_that_did():
    run = sj.train("first-100", max_trees=50, gravities=4, seeds=8)
    judged = sj.evaluate(run, games=4)
    deaths = [seed["deaths"] for seed in judged.results[0]["seeds"]]
    assert min(deaths) == 0 < max(deaths)
    assert "to no death in 4,000 trees" in str(judged)
    assert "<td>8: " in judged._repr_html_()
    json.dumps(judged.to_json(), allow_nan=False)


def test_progress_shows_within_one_seed(monkeypatch, capsys):
    monkeypatch.setattr(waiting, "_DELAY_SECONDS", 0)
    sj.evaluate(fixed_rule, gravity=1, games=600, progress=True)
    assert "/600 " in capsys.readouterr().err


def test_lucky_games_are_never_said_to_beat_the_optimum():
    quick_best_score(1, sj.Rules(), np.inf)  # or a busy machine might leave the optimum out
    settings = {"follow": "optimal", "epsilon": 0, "gravities": [1], "ticks": 100, "eval_games": 16}
    lines = [str(sj.train(settings, seed=seed)) for seed in range(6)]
    shares = [int(share) for line in lines for share in re.findall(r"(\d+)% of the optimum", line)]
    assert 0 < len(shares) == 6 - sum("can't tell from the optimum's 22.3" in line for line in lines) < 6
    assert max(shares) <= 100


def test_an_evaluation_gives_no_share_above_the_optimum():
    quick_best_score(1, sj.Rules(), np.inf)
    found = [sj.evaluate("optimal", gravity=1, games=16, game_seed=seed) for seed in range(6)]
    lucky = [judged.results[0]["trees_per_death"] > 22.3 for judged in found]
    assert ["too close to tell" in str(judged) for judged in found] == lucky
    assert 0 < sum(lucky) < 6
    assert max(judged.to_json()["results"][0]["share_of_optimum"] for judged in found) == 1


def test_a_grid_tries_a_run_on_other_rules_and_says_which(small_run, monkeypatch):
    monkeypatch.setattr(optima, "UNASKED_SOLVE_SECONDS", 0)
    judged = sj.evaluate(small_run, grid={"gap": [170, 230]}, games=40, max_trees=30)
    table = judged.table()
    assert table[["gap", "gravity"]].to_numpy().tolist() == [[170, 1], [170, 4], [230, 1], [230, 4]]
    alone = sj.evaluate(small_run, rules={"gap": 230}, games=40, max_trees=30)
    assert alone.results == judged.results[2:]
    assert str(alone).splitlines()[1].split()[:3] == ["first-100", "230", "1"]
    assert "gap" not in str(sj.evaluate(small_run, games=40, max_trees=30))
    axes = judged.plot().axes[0]
    assert (
        axes.lines[0].get_xydata().tolist()
        == table.query("gravity == 1")[["gap", "trees_per_death"]].to_numpy().tolist()
    )
    assert (axes.get_xlabel(), axes.get_title()) == ("gap", "Gravity 1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"alpha": [0.1]}}, "alpha"),
        ({"grid": {"gap": 170}}, "must be a list"),
        ({"grid": {"gap": [170, 9999]}}, "9999"),
        ({"grid": {"gap": [170]}, "rules": {"gap": 200}}, "has a grid"),
        ({"rules": {"gap": [170, 230]}}, "gap"),
    ],
)
def test_a_bad_grid_is_refused(small_run, options, message):
    with pytest.raises(sj.SwingyError, match=message):
        sj.evaluate(small_run, **options)


def test_a_table_says_which_gravity_it_used_for_one_that_it_never_saw(small_run):
    judged = sj.evaluate(small_run, gravity=[2, 3, 4], games=40, max_trees=30)
    assert [result["gravity_used"] for result in judged.results] == [1, 4, 4]
    assert len(judged.notes) == 2
    assert "never saw gravity 2, so its table used the values that it learned at gravity 1" in str(judged)
