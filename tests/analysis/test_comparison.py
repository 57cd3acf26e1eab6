"""Rankings and verdicts, on results that are made up so that the right answer is known."""

import dataclasses
import functools
import re
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.analysis import contests, tables
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.verdict import answer, warnings_of
from swingy_jax.config.grids import load_study
from swingy_jax.plots import setting_figures
from swingy_jax.plots.layout import Layout
from swingy_jax.reports import result_tables
from swingy_jax.reports.digest import digest
from swingy_jax.studies.run import Run
from swingy_jax.studies.variant_results import Results
from swingy_jax.training.episodes import COUNTS
from swingy_jax.training.metrics import COLUMNS

SEEDS = 20
NOISE = np.linspace(0.9, 1.1, SEEDS)


@dataclasses.dataclass(frozen=True, eq=False)
class MadeUp(Run):
    made: dict = dataclasses.field(default_factory=dict)

    def results(self, variant=None):
        return self.made[variant]


def results_of(variant, trees, deaths=1000, score=1.0, diverged=0):
    lost = np.arange(SEEDS) < diverged
    curve, evaluations = np.ones((SEEDS, 2, 1, len(COLUMNS))), np.zeros((SEEDS, 1, 1, len(COUNTS)))
    curve[..., COLUMNS.index("score")] = score
    for column, values in (("games", 1000), ("trees", trees), ("floor", deaths)):
        evaluations[:, 0, 0, COUNTS.index(column)] = values * ~lost
    return Results(variant, np.arange(SEEDS), curve, np.ones(SEEDS), evaluations, lost)


@functools.cache
def study_of(names, **grids):
    parts = (
        {"grid": dict(grids)} if grids else {"variants": {name: {"alpha": 1 / (n + 1)} for n, name in enumerate(names)}}
    )
    return load_study({"ticks": 1000, "gravities": [1], "seeds": SEEDS} | parts)


def made_up(outcomes, **grids):
    study = study_of(tuple(outcomes), **grids)
    pairs = zip(study.variants, outcomes.values(), strict=True)
    return MadeUp(study, [], made={variant.name: results_of(variant, **outcome) for variant, outcome in pairs})


def compared(outcomes, **grids):
    return Comparison([made_up(outcomes, **grids)])


def names(entries):
    return [entry.name for entry in entries]


def test_the_answer_names_the_best_its_equals_and_its_lead():
    figures = {"poor": 5000 * NOISE, "best": 10_000 * NOISE, "close": 9950 * NOISE[::-1], "fair": 7500 * NOISE}
    comparison = compared({name: {"trees": trees} for name, trees in figures.items()})
    (sentence,) = answer(comparison)
    assert sentence.startswith('At gravity 1, "best" is best, with 10 (')
    assert 'It leads "fair" by 2.5 (2.39 to 2.6) in the geometric mean, and "poor" by more.' in sentence
    assert sentence.endswith('"close" can\'t be told from the best.')
    tex = tables.latex(result_tables.overview(comparison))
    assert r"best & 20 & \textbf{10 {\scriptsize (" in tex
    assert r"close & 20 & \textit{9.95 " in tex
    assert "poor & 20 & 5 " in tex


def test_where_nothing_can_be_called_the_answer_says_how_many_seeds_would_do():
    (sentence,) = answer(compared({"a": {"trees": 10_400 * NOISE}, "b": {"trees": 10_000 * NOISE[::-1]}}))
    assert "can't tell any other variant from the best" in sentence
    assert 50 < int(re.search(r"about (\d+) seeds", sentence)[1]) < 150


def test_the_best_is_never_said_to_lead_by_less_than_nothing():
    uneven = np.where(np.arange(SEEDS) < 2, 5000, 10_100)
    (sentence,) = answer(compared({"uneven": {"trees": uneven}, "even": {"trees": 10_000}}))
    assert 'the best, "uneven"' in sentence
    assert '"even" leads it by 0.58' in sentence


def test_no_difference_passes_what_an_evaluation_could_show():
    variants = {"steady": {"alpha": 0.1}, "wild": {"alpha": 0.2}}
    study = load_study({"ticks": 1000, "gravities": [1], "eval_games": 50, "eval_max_trees": 100, "variants": variants})
    steady, wild = study.variants
    made = {"steady": results_of(steady, 4000, 1), "wild": results_of(wild, np.resize([0] + [4900] * 9, SEEDS), 1)}
    row = Comparison([MadeUp(study, [], made=made)]).difference_rows()[0]
    assert -5000 <= row["low"] < row["difference"] < row["high"] <= 5000


def test_a_small_lead_on_every_seed_is_told_however_much_the_seeds_differ():
    shared = 1000 * np.geomspace(1, 100, SEEDS)
    (outcome, _) = compared({"a": {"trees": shared}, "b": {"trees": 1.2 * shared * NOISE}}).outcomes
    assert (outcome.best.name, names(outcome.behind)) == ("b", ["a"])


def test_past_the_limit_on_pairs_the_leader_is_set_against_all(monkeypatch):
    monkeypatch.setattr(contests, "_MOST_PAIRED", 3)
    rows = compared({f"v{n}": {"trees": 1000 * 2**n * NOISE} for n in range(5)}).difference_rows()
    assert [(row["better"], row["clear"]) for row in rows[:4]] == [("v4", True)] * 4
    assert len(rows) == 8


def test_diverged_seeds_count_as_the_worst():
    comparison = compared({"unstable": {"trees": 20_000 * NOISE, "diverged": 16}, "steady": {"trees": 10_000 * NOISE}})
    assert names(comparison.best(1)) == ["steady"]
    assert comparison.headline(comparison.entries[0], comparison.finals[0]).value == 0
    assert names(comparison.outcomes[0].behind) == ["unstable"]
    assert '"steady" is best' in answer(comparison)[0]


def test_ties_go_to_the_better_training_score_in_any_order():
    outcomes = {name: {"trees": 8000, "deaths": 0, "score": score} for name, score in (("a", 1), ("b", 3), ("c", 2))}
    for order in (outcomes, dict(reversed(outcomes.items()))):
        assert names(compared(order).best(1)) == ["b"]


def test_a_longer_evaluation_alone_is_no_lead():
    variants = {"short": {"eval_games": 10}, "long": {"eval_games": 1000}}
    study = load_study({"ticks": 1000, "gravities": [1], "seeds": SEEDS, "eval_max_trees": 100, "variants": variants})
    short, long = study.variants

    def told(long_deaths):
        made = {"short": results_of(short, 1000, 0), "long": results_of(long, 100_000, long_deaths)}
        return names(Comparison([MadeUp(study, [], made=made)]).outcomes[0].behind)

    assert told(long_deaths=5) == []
    assert told(long_deaths=2000) == ["long"]


def test_a_seed_that_never_died_is_a_bound():
    comparison = compared({"never": {"trees": 8000, "deaths": 0}, "often": {"trees": 8000 * NOISE, "deaths": 100}})
    row, never, measure = comparison.difference_rows()[0], comparison.entries[0], comparison.finals[0]
    assert (row["better"], row["clear"], row["high"]) == ("never", True, np.inf)
    assert result_tables.headline(comparison, never, measure).startswith("≥ ")
    assert all(cell.startswith("≥ ") for cell in result_tables.detail(comparison, measure)[1][1:4])
    mixed = made_up({"mixed": {"trees": 8000 - np.arange(SEEDS), "deaths": np.arange(SEEDS) % 3}})
    assert "from 3,992 to no death in 8,000 trees" in digest(mixed)


def test_other_rules_are_another_game_and_another_cap_only_for_training_scores():
    outcomes = {n: {"trees": 1000 * (n + 1) * NOISE} for n in range(4)}
    comparison = compared(outcomes, gap=(150, 250), max_trees=(10, 20))
    pairs = {(row["worse"], row["better"]) for row in comparison.difference_rows()}
    assert pairs == {(f"gap={gap}, max_trees=10", f"gap={gap}, max_trees=20") for gap in (150, 250)}
    assert {row["measure"] for row in comparison.difference_rows()} == {"trees_per_death_g1"}
    assert names(comparison.best(2)) == ["gap=150, max_trees=20", "gap=250, max_trees=20"]
    assert [sentence.split(",")[0] for sentence in answer(comparison)] == [
        f"At gravity 1 with gap={n}" for n in (150, 250)
    ]
    assert "different rules or caps" in warnings_of(comparison)[0]


def test_the_heat_map_paints_near_figures_alike_and_keeps_its_baseline():
    grid = {"alpha": [0.1, 0.2], "gamma": [0.5, 0.9]}
    study = load_study({"ticks": 1000, "gravities": [1], "variants": {"mine": {"grid": grid}, "baseline": {}}})
    made = {v.name: results_of(v, trees) for v, trees in zip(study.variants, (88, 94, 94, 94, 47), strict=True)}
    axes = setting_figures.heat_map(Layout(Comparison([MadeUp(study, [], made=made)]))).axes[0]
    (mesh,) = axes.collections
    assert mesh.norm(mesh.get_array()).ravel().tolist() == pytest.approx([88 / 94, 1, 1, 1, 0.5, 0.5])
    assert [label.get_text() for label in axes.get_yticklabels()] == ["mine, alpha=0.1", "mine, alpha=0.2", "baseline"]


def test_a_grid_over_one_number_gives_a_curve_of_the_tables_figures():
    run = made_up({n: {"trees": trees} for n, trees in enumerate((1000, 3000, 2000))}, alpha=(0.01, 0.1, 1.0))
    axes = setting_figures.sensitivity(Layout(Comparison([run], patience=0))).axes[0]
    assert axes.lines[0].get_xydata().tolist() == [[0.01, 1], [0.1, 3], [1, 2]]
    assert (axes.get_xlabel(), axes.get_xscale()) == ("alpha", "log")


def test_printing_never_waits_for_the_solver(monkeypatch, tmp_path):
    monkeypatch.setenv("SWINGY_CACHE", str(tmp_path / "empty"))
    one_seed = sj.train("first-100", max_trees=50, eval_games=32)
    assert "optimum" not in str(one_seed)
    assert not list(tmp_path.glob("empty/solutions/*"))


def test_folders_of_one_name_are_told_apart_by_their_parents():
    def at(path):
        return dataclasses.replace(made_up({"a": {"trees": 1000}}), path=path and Path(path))

    runs = [at("old/run"), at("new/run"), at("new/other"), at(None), at(None)]
    first, second, third, fourth, fifth = names(Comparison(runs).entries)
    assert (first, second, third, fifth) == ("old/run", "new/run", "other", f"{fourth} (2)")


def test_two_classes_of_one_name_are_not_pooled():
    def learner_that_always(action):
        class Learner:
            def action_callback(self, state):
                return action

            def reward_callback(self, reward):
                pass

        return Learner

    runs = [sj.train(learner=learner_that_always(n), games=2, eval_games=2, seed=n) for n in (0, 1)]
    assert names(Comparison(runs).entries) == ["Learner", "Learner (2)"]


def test_runs_of_the_same_settings_are_pooled_and_no_seed_counts_twice(small_run):
    def trained(**options):
        return sj.train("first-100", max_trees=50, **options)

    whole = trained(seed=3, seeds=5)
    (entry,) = Comparison([small_run, trained(seed=4, seeds=2), trained(seed=6, seeds=2)]).entries
    assert entry.everything.seed.tolist() == [3, 4, 5, 6, 7]
    np.testing.assert_array_equal(entry.everything.curve, whole.results().curve)
    np.testing.assert_array_equal(entry.everything.metrics["td_error"], whole.results().metrics["td_error"])
    assert len(Comparison([small_run, trained(seed=6, seeds=2, alpha=0.2)]).entries) == 2
