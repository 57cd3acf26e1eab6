"""Scores across tasks. Small finite worlds have optima that can be worked out by hand."""

import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.tasks import share_of_optimum
from swingy_jax.config.grids import load_study
from swingy_jax.envs.catalog import make_env
from swingy_jax.reports.tasks import scoreboard_of, task_section
from swingy_jax.solver.best_return import best_return

CLIFF = {"env": "cliff-walk", "env.rows": 2, "env.columns": 4, "alpha": 1, "games": 60, "eval_games": 4}
TASKS = {"long": {"max_ticks": 40}, "short": {"max_ticks": 20}}
LEARNERS = {"blind": {"gamma": 0}, "far": {"gamma": 1}}


@pytest.fixture(scope="module")
def run():
    return sj.sweep(variants=LEARNERS, suite=TASKS, seeds=5, **CLIFF)


def test_scores_are_shares_of_the_optimum_by_seed_and_task(run):
    # Up, three steps right and down cost 5. With no foresight, a learner wanders until its game is cut off.
    scores = run.scores()
    assert run.tasks == ["long", "short"]
    assert list(scores) == ["blind", "far"]
    assert scores["far"].tolist() == [[1, 1]] * 5
    assert scores["blind"].tolist() == [[5 / 40, 5 / 20]] * 5


def test_a_suite_is_printed_drawn_and_reported_over_its_tasks(run):
    assert "100% (100% to 100%)" in str(run)
    means = run.plot("interquartile_mean").axes[0]
    assert [label.get_text() for label in means.get_yticklabels()] == ["far", "blind"]
    assert [line.get_xdata()[0] for line in means.lines if line.get_marker() == "o"] == [1, (5 / 40 + 5 / 20) / 2]
    assert len(run.plot("tasks").axes) == 3
    section, files = task_section(Comparison([run]))
    assert "<td>long</td><td>-5</td><td>100%</td><td>12.5%</td>" in section
    assert files["tasks.csv"].count(b"\nblind,short,") == 5


def test_learners_can_be_chosen_by_their_names(run):
    assert list(scoreboard_of(run, ["far"]).scores) == ["far"]
    assert scoreboard_of(run, ["blind, task=short"]).scores["blind"].tolist() == [[5 / 20]] * 5
    with pytest.raises(sj.SwingyError, match="did you mean 'blind'"):
        scoreboard_of(run, ["blnd"])


@pytest.mark.parametrize(
    ("study", "learners"),
    [
        ({"grid": {"max_ticks": [40, 20], "gamma": [0, 1]}}, ["gamma=0", "gamma=1"]),
        ({"variants": TASKS, "grid": {"gamma": [0, 1]}}, ["gamma=0", "gamma=1"]),
        ({"suite": TASKS, "gamma": 0}, ["sweep"]),
        (
            {"variants": {f"{name} {task}": LEARNERS[name] | TASKS[task] for name in LEARNERS for task in TASKS}},
            ["blind", "far"],
        ),
    ],
)
def test_learners_and_tasks_are_told_apart_however_a_study_is_written(study, learners):
    scores = sj.sweep(seeds=5, **study, **CLIFF).scores()
    assert list(scores) == learners
    assert scores[learners[0]][0].tolist() == [5 / 40, 5 / 20]


def test_unlike_learners_on_unlike_tasks_have_no_scores():
    run = sj.sweep(variants={"a": {"gamma": 0, "max_ticks": 40}, "b": {"gamma": 1, "max_ticks": 20}}, seeds=5, **CLIFF)
    with pytest.raises(sj.SwingyError, match="each learner once on every task"):
        run.scores()


def test_tuning_over_a_suite_raises_the_share_of_the_optimum():
    tuned = sj.tune(search={"gamma": [0, 1]}, suite=TASKS, seeds=2, final_seeds=5, **CLIFF)
    assert tuned.best == {"tuning": {"gamma": 1}}
    assert sorted(tuned.trials().share_of_optimum) == [(5 / 40 + 5 / 20) / 2, 1]
    assert tuned.final.scores()["tuning"].shape == (5, 2)


def test_a_game_with_two_gravities_is_judged_at_the_lower(small_run):
    (scores,) = small_run.scores().values()
    assert scores[:, 0] == pytest.approx(small_run.table().trees_per_death_g1 / 22.323, rel=2e-3)


def test_the_standard_suite_has_eight_games_that_share_a_shape():
    variants = load_study({"suite": "Standard"}).variants
    assert len({variant.settings.rules for variant in variants}) == 8
    assert {len(variant.settings.gravities) for variant in variants} == {1}


def test_a_share_is_never_negative_and_is_nothing_for_a_seed_that_diverged():
    assert share_of_optimum(np.array([2, -3, np.nan]), 8).tolist() == [0.25, 0, 0]
    assert share_of_optimum(np.array([-16, -8, np.nan]), -8).tolist() == [0.5, 1, 0]


@pytest.mark.parametrize(("max_ticks", "best"), [(1, 1), (2, 2), (3, 2.5), (10**6, 3)])
def test_the_best_return_allows_for_the_time_that_is_left(max_ticks, best):
    # Take 1 now, or wait: each tick has an even chance to reach a state where the next tick pays 3.
    transitions = np.zeros((3, 2, 3))
    transitions[0, 0, 2], transitions[0, 1, :2], transitions[1, :, 2] = 1, 0.5, 1
    world = sj.MDP(transitions, rewards=[[1, 0], [3, 3], [0, 0]], start=0, terminal=[2])
    assert best_return(make_env(world, {}, max_ticks)) == pytest.approx(best)
