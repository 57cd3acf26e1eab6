import dataclasses
import io

import numpy as np
import pytest
from matplotlib.colors import rgb_to_hsv, to_rgb
from matplotlib.figure import Figure
from PIL import Image

import swingy_jax as sj
from helpers import fixed_rule
from swingy_jax.analysis import curves, optima
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry, entries_of
from swingy_jax.plots.chart import Chart
from swingy_jax.plots.layout import Layout
from swingy_jax.reports.writing import curve_png

CAP = 30


class Unchanging(sj.Learner):
    def init(self, key, spec):
        return {}

    def greedy(self, state, obs):
        return fixed_rule(obs).astype(int)

    def update(self, state, step, ctx):
        return state, {"Mean reward": step.reward.mean()}


@pytest.fixture(autouse=True)
def no_wait_for_the_optimum(monkeypatch):
    monkeypatch.setattr(optima, "UNASKED_SOLVE_SECONDS", 0)


@pytest.fixture(scope="module")
def unchanging():
    """1,024 games start together, and the run lasts only a few times as long as one of them."""
    settings = {
        "ticks": 1.5e6,
        "parallel_games": 1024,
        "max_trees": CAP,
        "evaluations": 3,
        "eval_max_trees": 1000,
        "eval_games": 32,
    }
    return sj.train(learner=Unchanging(), gravities=[2], seeds=8, **settings)


@pytest.fixture(scope="module")
def truth():
    return sj.evaluate(fixed_rule, gravity=2, exact=True).results[0]["trees_per_death"]


@pytest.fixture(scope="module")
def two_budgets():
    return sj.sweep("first-100", grid={"games": [20, 200]}, max_trees=50, seeds=32, eval_games=32)


@pytest.mark.parametrize("metric", [curves.TRAINING_RATE, curves.TRAINING_SCORE, curves.GREEDY])
def test_a_policy_that_never_changes_draws_level_lines_at_its_true_score(unchanging, truth, metric):
    if metric == curves.TRAINING_SCORE:
        truth = sj.evaluate(fixed_rule, gravity=2, games=10_000, max_trees=CAP).results[0]["mean"]
    drawn = unchanging.plot(metric).axes[0].lines[0].get_ydata()
    assert len(drawn) >= 4
    np.testing.assert_allclose(drawn, truth, rtol=0.1)
    assert np.mean(drawn) == pytest.approx(truth, rel=0.06)
    each = unchanging.curves(metric).groupby("tick").value.median()
    np.testing.assert_allclose(each, truth, rtol=0.25)


def test_a_gravity_that_a_seed_never_played_has_no_figure(small_run):
    results = small_run.results()
    curve = results.curve.copy()
    curve[:, :, 0] = 0
    entry = Entry("heavy", dataclasses.replace(results, curve=curve))
    assert [bool(len(curves.line(entry, curves.TRAINING_RATE, gravity, "ticks").x)) for gravity in (1, 4)] == [
        False,
        True,
    ]


def test_one_learner_is_drawn_alike_under_any_budget_in_games(two_budgets):
    games = two_budgets.curves("training_score").query("game <= 20").groupby("games")
    short, long = (frame[["seed", "game", "tick", "value"]].to_numpy() for _, frame in games)
    np.testing.assert_array_equal(short, long)
    short, long = (curves.line(entry, curves.TRAINING_SCORE, 4, "ticks") for entry in entries_of([two_budgets]))
    assert (short.x[0], short.value[0]) == (long.x[0], long.value[0])
    later = short.x > short.x[-1] / 4  # before that, a point of two games differs from those of each
    np.testing.assert_allclose(np.interp(short.x, long.x, long.value)[later], short.value[later], rtol=0.15)


def test_the_table_has_the_summary_and_the_settings_that_vary(two_budgets):
    table = two_budgets.table()
    assert table.drop(columns=["games_setting", "curve_points"], errors="ignore").columns.tolist() == list(
        two_budgets.summary[0]
    )
    assert table.games_setting.tolist() == [20] * 32 + [200] * 32
    assert table.mean_score.tolist() == [row["mean_score"] for row in two_budgets.summary]


def test_the_homeworks_plot_has_each_game_of_a_lone_seed_and_the_pass_mark():
    run = sj.train("first-100", max_trees=50)
    _, dots, mark = run.plot("score_by_game").axes[0].lines
    np.testing.assert_array_equal(dots.get_ydata(), run.results().training("score")[0, :100].sum(axis=-1))
    assert mark.get_ydata() == [50, 50]


def test_curves_add_up_to_the_games_played(small_run):
    frame, results = small_run.curves(), small_run.results()
    assert frame.columns[:7].tolist() == ["variant", "seed", "tick", "game", "gravity", "metric", "value"]
    assert {"td_error", "weight_norm", "greedy_trees_per_death"} < set(frame.metric)
    assert "value_bias" not in set(frame.metric)
    scores = frame.query("metric == 'training_score'")
    assert sorted(scores.query("seed == 3").game) == list(range(1, 101))
    np.testing.assert_allclose(scores.groupby("seed").value.mean(), results.mean_score)
    np.testing.assert_array_equal(scores.groupby("seed").tick.max(), results.ticks)
    rates = frame.query("metric == 'training_trees_per_death'")
    assert (rates.value * rates.deaths.clip(lower=1)).sum() == pytest.approx(results.training("score").sum())


def test_a_learners_own_metric_is_drawn_and_an_unknown_one_refused(unchanging):
    drawn = unchanging.plot("Mean reward").axes[0].lines[0].get_ydata()
    expected = unchanging.results().metrics["Mean reward"].mean(axis=0)
    np.testing.assert_allclose(drawn, expected[~np.isnan(expected)], atol=1e-6)
    for ask in (unchanging.plot, unchanging.curves):
        with pytest.raises(sj.SwingyError, match="did you mean 'training_score'"):
            ask("training-score")
    assert unchanging.plot()._repr_png_().startswith(b"\x89PNG")


def test_value_errors_are_measured_only_when_asked_for_and_fall_as_values_are_learned():
    settings = {"env": "mars-rover", "ticks": 20_000, "epsilon": 0.5, "snapshots": 4, "seeds": 2}
    plain, asking = sj.train(**settings), sj.train(metrics=["value_error"], **settings)
    assert "value_error" not in set(plain.curves().metric)
    errors = asking.curves().query("metric == 'value_error'").groupby("tick").value.mean()
    assert errors.index.tolist() == [5000, 10_000, 15_000, 20_000]
    assert errors.iloc[-1] < errors.iloc[0]
    np.testing.assert_allclose(plain.plot("value_error").axes[0].lines[0].get_ydata(), errors)


def test_seeds_that_diverge_are_drawn_up_to_where_they_did():
    run = sj.train({}, env="baird", seeds=3)
    assert run.results().diverged.all()
    lines = [line for line in run.plot("weight_norm").axes[0].lines if len(line.get_xdata())]
    assert len(lines) == 3
    for line, last in zip(lines, run.results().ticks, strict=True):
        assert last / 2 < line.get_xdata()[-1] <= last
        assert line.get_ydata()[-1] > 100 * line.get_ydata()[0]
    pixels = np.asarray(Image.open(io.BytesIO(curve_png(run))).convert("RGB"), int)
    assert (pixels[..., 2] > pixels[..., 0] + 50).sum() > 500


@pytest.fixture(scope="module")
def crowded():
    """One learner with many settings and a poor one with none, in two games."""
    alphas = np.linspace(0.05, 0.7, 14).round(2).tolist()
    variants = {"many": {"grid": {"alpha": alphas}}, "poor": {"epsilon": 1}}
    settings = {"games": 20, "max_trees": 60, "seeds": 5, "eval_games": 32, "eval_max_trees": 20}
    return sj.sweep("first-100", variants=variants, grid={"gap": [200, 230]}, **settings)


def colours(figure):
    legend = figure.legends[0]
    return {
        text.get_text().strip(): line.get_color()
        for text, line in zip(legend.texts, legend.legend_handles, strict=True)
    }


def test_games_get_their_own_panels_on_one_kind_of_scale_and_no_learner_is_lost(crowded):
    figure = crowded.plot("training_score")
    assert [axes.get_title() for axes in figure.axes] == [
        f"Gravity {g}, gap={gap}" for gap in (200, 230) for g in (1, 4)
    ]
    assert len({axes.get_yscale() for axes in figure.axes}) == 1
    assert {"poor", "the other variants"} < colours(figure).keys()


def test_a_learner_keeps_its_colour_and_its_settings_are_shades_of_it(crowded):
    chosen = [name for name in crowded.variants if "gap=200" in name][-8:]
    figure = crowded.plot("training_score", variants=chosen)
    drawn = colours(figure)
    assert drawn.pop("poor") == colours(crowded.plot("td_error", variants=chosen[-1]))["poor"]
    hues, _, brightness = rgb_to_hsv([to_rgb(colour) for colour in drawn.values()]).T
    assert np.ptp(hues) < 0.01
    assert (np.diff(brightness) < 0).all()
    assert len(figure.axes[1].collections) == 8  # the bands


def test_a_plot_goes_into_the_users_own_axes(crowded, small_run):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert small_run.plot("td_error", ax=left) is figure
    small_run.plot(ax=right, gravity=4)
    assert (left.get_ylabel(), right.get_title(), figure.axes) == ("TD error", "Gravity 4", [left, right])
    assert left.lines
    with pytest.raises(sj.SwingyError, match="has 2 panels"):
        crowded.plot("td_error", ax=left)
    with pytest.raises(sj.SwingyError, match="must be a Matplotlib Axes"):
        small_run.plot(ax=figure)


def test_several_seeds_show_the_share_that_have_passed_and_no_mark_across_their_means(crowded):
    name = crowded.variants[0]
    means, passes = crowded.plot("score_by_game", variants=name).axes
    assert len(means.lines) == 1
    assert "smoothed" in means.get_ylabel()
    scores = crowded.results(name).training("score")[:, :20].sum(axis=-1)
    expected = [np.mean([max(seed[:game]) > 50 for seed in scores]) for game in range(1, 21)]
    assert passes.lines[0].get_ydata().tolist() == expected
    assert 0 == expected[0] < expected[-1]


def test_curves_of_equal_budgets_end_at_the_same_tick():
    run = sj.sweep(grid={"parallel_games": [1, 512]}, features="aim", ticks=30_000, seeds=2, eval_games=32)
    for metric in ("training_trees_per_death", "td_error", "weight_norm"):
        assert [line.get_xdata()[-1] for line in run.plot(metric).axes[0].lines[:2]] == [30_000, 30_000]


@pytest.mark.parametrize(("half_way", "scale"), [(1e3, "log"), (7e5, "linear")])
def test_time_is_logarithmic_only_if_the_learning_is_over_early(small_run, half_way, scale):
    layout = Layout(Comparison([small_run]))
    chart = Chart(layout, layout.panels(layout.comparison.overall), "ticks")
    ((panel, axes),) = chart.placed
    ticks = np.geomspace(100, 1e6, 30)
    chart.add_line(axes, curves.Line(ticks, *[ticks / (ticks + half_way)] * 3), panel.entries[0])
    assert chart.done(learning=True).axes[0].get_xscale() == scale
