"""Figures of metrics over training."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from swingy_jax.analysis import curves
from swingy_jax.analysis.curves import GREEDY, TRAINING_RATE, TRAINING_SCORE, Line
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.analysis.homework import homework_entries, single_games
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, share_of
from swingy_jax.analysis.tables import PASS_MARK
from swingy_jax.plots.chart import MARKS, SINGLE_GAMES, Chart
from swingy_jax.plots.layout import MOST_ENTRIES, Layout, Panel

_LABELS = {
    TRAINING_RATE: "trees per death in training",
    TRAINING_SCORE: "mean training score, smoothed",
    GREEDY: "greedy policy's trees per death",
    curves.TRAINING_RETURN: "mean training return, smoothed",
    curves.GREEDY_RETURN: "greedy policy's mean return",
    "td_error": "TD error",
    "weight_norm": "weight norm",
    "value_error": "value error (root mean square)",
    "value_bias": "value bias (learned − exact)",
}


def _label(metric: str, entries: list[Entry]) -> str:
    name = next(filter(None, (curves.name_in(entry, metric) for entry in entries)), metric)
    return _LABELS.get(name, name)


def _panels(layout: Layout, metric: str) -> list[Panel]:
    """The cap on a game is part of the game for a training score, and for nothing else."""
    final, comparison = metric != TRAINING_SCORE, layout.comparison
    if curves.by_gravity(metric):
        return layout.panels([Measure(final, gravity, gravity is not None) for gravity in comparison.gravities])
    return layout.panels([measure._replace(final=True) for measure in comparison.overall])


def _optimum(layout: Layout, panel: Panel) -> float | None:
    return layout.comparison.optima.of(panel.entries[0], panel.measure.gravity)


def metric_curves(layout: Layout, metric: str, unit: str) -> Figure:
    chart, learning = Chart(layout, _panels(layout, metric), unit), metric in curves.SCORES
    heights = []
    for panel, axes in chart.placed:
        chart.add(axes, metric, panel)
        if metric == "value_bias":
            axes.axhline(0, color="black", linewidth=0.8)
        optimum = _optimum(layout, panel) if learning else None
        heights.append(chart.heights(axes, optimum, [0] if metric == "value_bias" else [], learning))
    chart.fit(heights, "")
    for panel, axes in chart.placed:
        axes.set_ylabel(_label(metric, panel.entries))
    return chart.done(learning)


def learning_curves(layout: Layout, unit: str) -> Figure:
    """Training, with the greedy policy's points and the optimum. If seeds diverged, the weights show how."""
    comparison = layout.comparison
    metric = TRAINING_SCORE if comparison.by_game else TRAINING_RATE
    wanted = _panels(layout, metric)
    wild = [e for e in comparison.entries if e.everything.diverged.any() and curves.name_in(e, "weight_norm")]
    weights = Panel(Measure(False, None), "", comparison.entries)
    chart = Chart(layout, [*wanted, weights] if wild and layout.ax is None else wanted, unit)
    heights = []
    for panel, axes in chart.placed:
        if panel is weights:
            chart.add(axes, "weight_norm", panel)
            chart.fit([chart.heights(axes)], _LABELS["weight_norm"])
        else:
            chart.add(axes, metric, panel)
            chart.add_greedy(axes, panel)
            heights.append(chart.heights(axes, _optimum(layout, panel), learning=True))
    chart.fit(heights, "mean return, smoothed", logarithmic=comparison.on_swingy)
    for panel, axes in chart.placed:
        if panel.measure.gravity:
            axes.set_ylabel("trees in a game, smoothed" if comparison.by_game else "trees per death")
    return chart.done(learning=True)


def _homework_panels(layout: Layout) -> list[Panel]:
    played = set(homework_entries(layout.comparison))
    found = layout.panels([Measure(False, None)])
    found = [panel._replace(entries=[entry for entry in panel.entries if entry in played]) for panel in found]
    return [panel for panel in found if panel.entries]


def _can_show_passes(panel: Panel) -> bool:
    return all(entry.settings.max_trees > PASS_MARK and single_games(entry) is not None for entry in panel.entries)


def _draw_passes(chart: Chart, panel: Panel, axes: Axes) -> None:
    for entry in chart.comparison.best(MOST_ENTRIES, panel.entries):
        scores = single_games(entry)
        assert scores is not None
        seeds, passes = len(scores), np.logical_or.accumulate(scores > PASS_MARK, axis=1).sum(axis=0)
        shares = np.array([share_of(count, seeds) for count in passes])
        if seeds < ENOUGH_SEEDS or not passes.any():  # the bands of all that never pass would pile up
            shares[:, 1:] = np.nan
        chart.add_line(axes, Line(np.arange(1, len(passes) + 1), *shares.T), entry)
    axes.set(ylim=(-0.03, 1.03), ylabel=f"seeds that have passed {PASS_MARK}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_single_games(chart: Chart, panel: Panel, axes: Axes) -> list[float]:
    """The pass mark applies to single games, so it is drawn only where they are. Gives the heights to show."""
    each = {entry: single_games(entry) for entry in panel.entries if len(entry.everything.seed) == 1}
    if not chart.banded or len(each) < len(panel.entries) or any(scores is None for scores in each.values()):
        return []
    heights = [float(PASS_MARK)]
    for entry, scores in each.items():
        if scores is not None and entry in chart.looks:
            axes.plot(
                np.arange(1, scores.size + 1), scores[0], color=chart.looks[entry]["color"], **MARKS[SINGLE_GAMES]
            )
            heights += scores[0].tolist()
    chart.marks.add(SINGLE_GAMES)
    axes.axhline(PASS_MARK, color="black", linestyle=":", linewidth=1)
    place = {"xycoords": ("axes fraction", "data"), "xytext": (0, 2), "textcoords": "offset points"}
    axes.annotate(f"pass mark {PASS_MARK}", (0.02, PASS_MARK), size=7, **place)  # type: ignore[arg-type]
    return heights


def score_by_game(layout: Layout) -> Figure | None:
    """The homework's plot, of all gravities together. Several seeds get a panel for the share that have passed."""
    wanted = []
    for panel in _homework_panels(layout):
        wanted.append(panel)
        if _can_show_passes(panel) and any(len(entry.everything.seed) > 1 for entry in panel.entries):
            wanted.append(panel._replace(shows="passes"))
    if not wanted:
        return None
    chart, heights = Chart(layout, wanted, "games"), []
    for panel, axes in chart.placed:
        if panel.shows:
            _draw_passes(chart, panel, axes)
        else:
            chart.add(axes, TRAINING_SCORE, panel)
            heights.append(chart.heights(axes, also=_draw_single_games(chart, panel, axes), learning=True))
    chart.fit(heights, "score (line: smoothed)" if SINGLE_GAMES in chart.marks else "mean score, smoothed")
    return chart.done()


def passes(layout: Layout) -> Figure | None:
    """The share of seeds that have passed so far."""
    if not (wanted := _homework_panels(layout)) or not all(map(_can_show_passes, wanted)):
        return None
    chart = Chart(layout, wanted, "games")
    for panel, axes in chart.placed:
        _draw_passes(chart, panel, axes)
    return chart.done()
