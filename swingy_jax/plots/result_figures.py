"""Figures with a row for each variant: the seeds' spread, and causes of death."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.envs.swingy.rules import Cause
from swingy_jax.plots.drawing import Look, legend, short
from swingy_jax.plots.layout import MOST_ENTRIES, Layout, Panel
from swingy_jax.plots.looks import label_of, looks_of
from swingy_jax.plots.scales import Scaled, fit_scales

_MOST_DOTS = 2000  # in a panel
_CAUSE_COLOURS = ("#543005", "#bf812d", "#80cdc1", "#01665e")  # unlike any learner's


def _rows(layout: Layout, wanted: list[Panel]) -> tuple[Figure, list[tuple[Panel, Axes]]]:
    """Panels with their entries' names beside them, unless the panel before has the same rows."""
    comparison = layout.comparison
    wanted = [panel._replace(entries=comparison.best(MOST_ENTRIES, panel.entries)) for panel in wanted]
    names = {entry: _row_name(entry, comparison) for panel in wanted for entry in panel.entries}
    margin = 0.06 * max(map(len, names.values()))
    rows = max(3, *(len(panel.entries) for panel in wanted))  # fewer would leave no room for the optimum's label
    figure, placed = layout.place(wanted, width=3 + margin / min(len(wanted), 2), height=0.95 + 0.2 * rows, across=2)
    before: list[str] = []
    for place, (panel, axes) in enumerate(placed):
        axes.set(ylim=(len(panel.entries) - 0.5, -0.5), yticks=[], title=panel.title)
        labels = [names[entry] for entry in panel.entries]
        if place % 2 == 0 or labels != before or layout.ax is not None:
            for row, label in enumerate(labels):  # as plain text, since Matplotlib takes a millisecond to make a tick
                axes.text(-0.02, row, label, ha="right", va="center", size=8, transform=axes.get_yaxis_transform())
        before = labels
    return figure, placed


def _row_name(entry: Entry, comparison: Comparison) -> str:
    name, lost = short(label_of(entry, comparison.all_entries)), int(entry.everything.diverged.sum())
    return f"{name} ({lost} diverged)" if lost else name


def _thinned(values: np.ndarray, most: int) -> np.ndarray:
    """Evenly by rank, so that the worst and the best stay."""
    return np.sort(values)[np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)]


def spread(layout: Layout, final: bool = True) -> Figure:
    """A dot for each seed, and the table's figure with its interval."""
    comparison = layout.comparison
    looks, jitter = looks_of(comparison.all_entries), np.random.default_rng(0)
    figure, placed = _rows(layout, layout.panels(comparison.finals if final else comparison.overall))
    scaled, estimates = [], []
    keys: dict[str, Look] = {"a seed": {"marker": ".", "linestyle": "", "color": "0.5"}}
    for panel, axes in placed:
        measure, entries = panel.measure, panel.entries
        each = [_thinned(entry.values(measure), _MOST_DOTS // len(entries)) for entry in entries]
        rows = np.repeat(np.arange(len(each)), [len(values) for values in each])
        dots, heights = np.concatenate(each), rows + jitter.uniform(-0.28, 0.28, len(rows))
        colours, deathless = np.array([looks[entry]["color"] for entry in entries])[rows], dots == np.inf
        kept = np.isfinite(dots)
        axes.scatter(dots[kept], heights[kept], s=7, c=colours[kept].tolist() or None, alpha=0.6, linewidths=0)
        if deathless.any():
            dots[deathless] = np.array([entry.most_trees(measure) for entry in entries])[rows[deathless]]
            axes.scatter(dots[deathless], heights[deathless], 14, colours[deathless].tolist(), marker=">", linewidths=0)
            keys["a seed that never died"] = {"marker": ">", "linestyle": "", "color": "0.5", "markersize": 4}
        value, low, high = np.array([comparison.headline(entry, measure) for entry in entries]).T
        estimates.append((value, low, high))
        figures = np.where(value == np.inf, low, value)
        optimum = comparison.optima.of(entries[0], measure.gravity) if final else None
        scaled.append(Scaled(axes, np.r_[dots, figures], optimum, figures))
        axes.set_xlabel(f"final {measure.quantity}" if measure.counted else f"mean {measure.quantity}")
        axes.grid(axis="x")
    fit_scales(scaled, "x")
    for (_, axes), (value, low, high) in zip(placed, estimates, strict=True):
        limits, rows = axes.get_xlim(), np.arange(len(value))
        axes.hlines(rows, np.maximum(low, limits[0]), np.minimum(high, limits[1]), color="black", linewidth=1)
        axes.plot(np.where(np.isfinite(value), value, np.nan), rows, "|", color="black", markersize=8)
        axes.set_xlim(limits)
    keys[f"{'median' if final else 'mean'}, 95% interval"] = {"marker": "|", "color": "black", "linewidth": 1}
    legend(figure, [axes for _, axes in placed], keys)
    return figure


def causes(layout: Layout) -> Figure | None:
    if not (wanted := layout.panels([Measure(True, gravity) for gravity in layout.comparison.gravities if gravity])):
        return None
    figure, placed = _rows(layout, wanted)
    kinds = [cause for cause in Cause if cause]
    for panel, axes in placed:
        deaths = np.zeros((len(panel.entries), len(kinds)))
        for row, entry in enumerate(panel.entries):
            place = entry.place(panel.measure.gravity)
            deaths[row] = [entry.results.evaluated(cause.name.lower())[:, -1, place].sum() for cause in kinds]
            axes.text(102, row, f"{deaths[row].sum():,.0f}", va="center", size=7)
        shares = 100 * deaths / np.maximum(deaths.sum(axis=1, keepdims=True), 1)
        # One shape for each cause, with a gap after each row, is far quicker to draw than a bar for each.
        edges = np.add.outer(np.arange(len(deaths)), [-0.4, 0.4, 0.4]).ravel()
        inside = np.resize([True, True, False], len(edges)).tolist()
        for share, end, colour in zip(shares.T, shares.cumsum(axis=1).T, _CAUSE_COLOURS, strict=True):
            axes.fill_betweenx(edges, (end - share).repeat(3), end.repeat(3), inside, color=colour, linewidth=0)
        axes.set(xlabel="% of deaths, and their number", xlim=(0, 100))
    keys = {kind.label: {"color": colour, "linewidth": 6} for kind, colour in zip(kinds, _CAUSE_COLOURS, strict=True)}
    legend(figure, [axes for _, axes in placed], keys)
    return figure
