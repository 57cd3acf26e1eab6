"""More seeds and variants, warm starts, snapshots and callbacks."""

import signal
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from helpers import same_results
from swingy_jax.studies.driver import Interrupted
from swingy_jax.training import pool

BASE = {"features": "aim", "games": 30, "max_trees": 20}
FOLDER = {"out": "run", "pictures": False}


@pytest.fixture
def trained(monkeypatch):
    """The seeds of the runs that have been put in pools."""
    seeds, make = [], pool.Pool.__init__
    monkeypatch.setattr(
        pool.Pool,
        "__init__",
        lambda self, timetable, jobs: seeds.extend(job.seed for job in jobs) or make(self, timetable, jobs),
    )
    return seeds


@pytest.mark.parametrize("again", [BASE, {}], ids=["said again", "left out"])
def test_a_grown_study_trains_what_is_missing_and_is_the_fresh_one(again, trained):
    sj.sweep(**BASE, grid={"alpha": [0.1, 0.5]}, seeds=2, seed=1, **FOLDER)
    trained.clear()
    more = {"grid": {"alpha": [0.05, 0.1, 0.5], "gamma": [0.99]}, "seeds": 3, "seed": 0}
    sj.sweep(**again, **more, resume=True, **FOLDER)
    assert sorted(trained) == [0, 0, 0, 1, 2]
    grown, fresh = sj.load_run("run"), sj.sweep(**BASE, **more)
    assert grown.summary == fresh.summary
    assert all(same_results(grown, fresh, 1, (name, name)) for name in fresh.variants)
    assert Path("run/summary.csv").read_text(encoding="utf-8-sig").count("\n") == 10


def test_growing_refuses_any_other_change_and_a_stop_loses_nothing(trained):
    first = sj.sweep(**BASE, grid={"alpha": [0.1, 0.5]}, seeds=2, **FOLDER).summary
    for change, message in (({"grid": {"alpha": [0.1, 0.3]}}, "alpha=0.5"), ({"seeds": 3, "gamma": 0.5}, "gamma was")):
        with pytest.raises(sj.SwingyError, match=message):
            sj.sweep(**change, resume=True, **FOLDER)
    with pytest.raises(Interrupted):
        sj.sweep(
            seeds=200,
            resume=True,
            callback=lambda point: (
                point["seed"] == 2 == point["games"]
                and point["variant"] == "alpha=0.1"
                and signal.raise_signal(signal.SIGINT)
            ),
            **FOLDER,
        )
    assert [row for row in sj.sweep(resume=True, **FOLDER).summary if row["seed"] < 2] == first
    assert trained.count(0) == 2


def test_there_must_be_something_to_resume():
    with pytest.raises(sj.SwingyError, match="no run to resume in typo"):
        sj.train(out="typo", resume=True)
    assert not list(Path().iterdir())


def test_init_starts_each_seed_from_its_own_values_under_other_rules():
    first = sj.train(BASE, seeds=2, seed=5, **FOLDER)
    second = sj.train(BASE, init="run", gap=170, alpha=1e-9, target_period=10**9)
    assert second.seeds == first.seeds
    assert np.abs(first.policy(5).parameters - first.policy(6).parameters).max() > 0.1
    for seed in first.seeds:
        np.testing.assert_allclose(second.policy(seed, at=0.5).parameters, first.policy(seed).parameters, atol=1e-5)
    # A fixed target starts from those values too, so the errors are those of a learner without one.
    plain = sj.train(BASE, init=first, gap=170, alpha=1e-9)
    np.testing.assert_allclose(*(run.results().metrics["td_error"] for run in (second, plain)), atol=1e-4)
    for change, message in (({"seeds": 3}, "seeds 5 to 6, not 7"), ({"features": "state"}, "features is not the same")):
        with pytest.raises(sj.SwingyError, match=message):
            sj.train(BASE, init=first, **change)


@pytest.mark.parametrize("unit", ["games", "ticks"])
def test_a_snapshot_is_what_a_shorter_run_ends_with(unit, trained):
    settings, budget = {"features": "aim", "max_trees": 20, "seeds": 3}, {"games": 40, "ticks": 4000}[unit]
    sj.train(settings, **{unit: budget}, snapshots=4, **FOLDER)
    half, run = sj.train(settings, **{unit: budget // 2}), sj.load_run("run")
    trained.clear()
    assert np.array_equal(run.policy(2, at=0.5).parameters, half.policy(2).parameters)
    assert [tick for seed, tick, _ in run.snapshots() if seed == 2][1] == half.results().ticks[2]
    assert not trained
    without = sj.train(settings, **{unit: budget})
    assert same_results(run, without, 1)
    assert np.array_equal(without.policy(2, at=0.5).parameters, half.policy(2).parameters)


@pytest.mark.parametrize("budget", [{"games": 20, "parallel_games": 2}, {"ticks": 9000, "evaluations": 2}], ids=str)
def test_a_callback_gets_each_point_once_and_in_order(budget):
    points = []
    results = sj.train(budget, features="aim", max_trees=20, curve_points=10, seeds=2, callback=points.append).results()
    of_seed = [point for point in points if point["seed"] == 1]
    assert [point["tick"] for point in of_seed[:-1]] == results.training("ticks")[1].sum(axis=-1).cumsum()[:9].tolist()
    assert [point["td_error"] for point in of_seed] == results.metrics["td_error"][1].tolist()
    assert [
        point["greedy_trees_per_death_g1"] for point in of_seed if "greedy_trees_per_death_g1" in point
    ] == results.performance[1, :, 0].tolist()
    assert (len(points), of_seed[-1]["progress"]) == (20, 1)
