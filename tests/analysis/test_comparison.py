"""Rankings and verdicts, on results that are made up so that the right answer is known."""

import dataclasses
import functools

import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.analysis import tables
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.statistics import clearly_beats
from swingy_jax.analysis.verdict import answer, tiers, too_many_to_name, warnings_of
from swingy_jax.config.grids import load_study
from swingy_jax.plots import result_figures
from swingy_jax.reports.digest import digest
from swingy_jax.studies.run import StoredRun
from swingy_jax.studies.variant_results import Results
from swingy_jax.training.episodes import COUNTS
from swingy_jax.training.metrics import COLUMNS

SEEDS = 20
NOISE = np.linspace(0.9, 1.1, SEEDS)


@dataclasses.dataclass(frozen=True, eq=False)
class MadeUp(StoredRun):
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
    return MadeUp(study, [], made={variant.name: results_of(variant, **own) for variant, own in pairs})


def compared(outcomes, **grids):
    return Comparison([made_up(outcomes, **grids)])


def names(entries):
    return [entry.name for entry in entries]


def test_the_answer_names_the_best_its_equals_and_how_far_the_rest_trail():
    figures = {"poor": 5000, "best": 10_000, "close": 9950, "fair": 7500}
    (sentence,) = answer(compared({name: {"trees": trees * NOISE} for name, trees in figures.items()}))
    assert sentence.startswith('At gravity 1, "best" is best, with 10 (')
    assert sentence.endswith('; "close" can\'t be told from it; the other 2 trail by 25% to 50%.')


def test_equals_too_many_for_a_sentence_are_listed_apart():
    comparison = compared(
        {f"v{n}": {"trees": (10_000 - n) * NOISE} for n in range(7)} | {"poor": {"trees": 10 * NOISE}}
    )
    assert "and 3 more can't be told from it" in answer(comparison)[0]
    assert list(too_many_to_name(comparison).values()) == [[f"v{n}" for n in range(1, 7)]]


def test_among_many_equal_variants_none_is_said_to_trail():
    random, wrong = np.random.default_rng(0), 0
    for _ in range(60):
        comparison = compared({f"v{n}": {"trees": random.exponential(1e4, SEEDS)} for n in range(16)})
        wrong += bool(tiers(comparison, comparison.entries, comparison.finals[0])[2])
    assert wrong <= 3


def test_a_wide_gap_is_told_even_from_a_few_seeds():
    assert clearly_beats(8 * NOISE[:6], 3 * NOISE[:6], compared=9)
    assert not clearly_beats(np.arange(7.0, 13), np.arange(1.0, 7), compared=9)
    assert not clearly_beats(8 * NOISE[:5], 3 * NOISE[:5], compared=30)


def test_diverged_seeds_count_as_the_worst():
    comparison = compared({"unstable": {"trees": 20_000 * NOISE, "diverged": 16}, "steady": {"trees": 10_000 * NOISE}})
    assert names(comparison.best(1)) == ["steady"]
    assert comparison.headline(comparison.entries[0], comparison.finals[0]).value == 0
    assert tables.pair_rows(comparison)[0]["chance"] == pytest.approx(0.2)
    assert '"steady" is best' in answer(comparison)[0]


def test_ties_go_to_the_better_training_score_in_any_order():
    outcomes = {name: {"trees": 8000, "deaths": 0, "score": score} for name, score in (("a", 1), ("b", 3), ("c", 2))}
    for order in (outcomes, dict(reversed(outcomes.items()))):
        assert names(compared(order).best(1)) == ["b"]


def test_a_seed_that_never_died_is_a_bound_and_ties_with_what_it_cannot_be_told_from():
    outcomes = {
        "short": {"trees": 20, "deaths": 0},
        "measured": {"trees": 5e6 * NOISE},
        "once": {"trees": 19, "deaths": 1},
    }
    comparison = compared(outcomes)
    assert [row["chance"] for row in tables.pair_rows(comparison)[:3]] == [0.5, 1, 1]
    assert tables.headline(comparison, comparison.entries[0], comparison.finals[0]).startswith("≥ ")
    assert all(cell.startswith("≥ ") for cell in tables.detail(comparison, comparison.finals[0])[1][1:4])
    mixed = made_up({"mixed": {"trees": 8000 - np.arange(SEEDS), "deaths": np.arange(SEEDS) % 3}})
    assert "from 3,992 to no death in 8,000 trees" in digest(mixed)


def test_other_rules_are_another_game_and_another_cap_only_for_training_scores():
    outcomes = {n: {"trees": 1000 * (n + 1) * NOISE} for n in range(4)}
    comparison = compared(outcomes, gap=(150, 250), max_trees=(10, 20))
    pairs = {(row["variant"], row["against"]) for row in tables.pair_rows(comparison)}
    assert pairs == {(f"gap={gap}, max_trees=10", f"gap={gap}, max_trees=20") for gap in (150, 250)}
    assert {row["measure"] for row in tables.pair_rows(comparison)} == {"Final trees per death at gravity 1"}
    assert names(comparison.best(2)) == ["gap=150, max_trees=20", "gap=250, max_trees=20"]
    assert [sentence.split(",")[0] for sentence in answer(comparison)] == [
        f"At gravity 1 with gap={n}" for n in (150, 250)
    ]
    assert "different rules or caps" in warnings_of(comparison)[0]
    assert not comparison.optima


def test_the_heat_map_has_a_scale_and_paints_near_figures_alike():
    figure = result_figures.heat_map(compared({0: {"trees": 88}, 1: {"trees": 94}}, alpha=(0.1, 0.2)))
    (mesh,) = figure.axes[0].collections
    assert mesh.colorbar is not None
    assert mesh.norm(mesh.get_array()).ravel().tolist() == pytest.approx([88 / 94, 1])


def test_runs_of_the_same_settings_are_pooled_and_no_seed_counts_twice(small_run):
    def trained(**options):
        return sj.train("first-100", max_trees=50, **options)

    whole = trained(seed=3, seeds=5)
    (entry,) = Comparison([small_run, trained(seed=4, seeds=2), trained(seed=6, seeds=2)]).entries
    assert entry.everything.seed.tolist() == [3, 4, 5, 6, 7]
    np.testing.assert_array_equal(entry.everything.curve, whole.results().curve)
    np.testing.assert_array_equal(entry.everything.metrics["td_error"], whole.results().metrics["td_error"])
    assert len(Comparison([small_run, trained(seed=6, seeds=2, alpha=0.2)]).entries) == 2
