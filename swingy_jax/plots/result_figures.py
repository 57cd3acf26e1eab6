"""Figures of a comparison's results: the seeds' spread, the grid, and causes of death."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.analysis.statistics import Estimate
from swingy_jax.analysis.tables import MOST_COMPARED, number, with_interval
from swingy_jax.envs.swingy.rules import Cause
from swingy_jax.plots.drawing import COLOURS, finish_scale, gravity_title, panels, saved, short, spans_much, style

_MOST_DOTS = 2000  # in a panel


def png(draw: Callable[[], Figure | None]) -> bytes | None:
    with style():
        return None if (figure := draw()) is None else saved(figure, "png")


def _name_rows(all_axes: list[Any], entries: list[Entry]) -> None:
    """As plain text beside the first panel of each row, since Matplotlib takes a millisecond to make one tick."""
    for axes in all_axes:
        axes.set(ylim=(len(entries) - 0.5, -0.5), yticks=[])
    for axes in all_axes[::2]:
        for row, entry in enumerate(entries):
            lost = int(entry.everything.diverged.sum())
            name = short(entry.name) + f" ({lost} diverged)" * bool(lost)
            axes.text(-0.015, row, name, ha="right", va="center", transform=axes.get_yaxis_transform())


def _thinned(values: np.ndarray, most: int) -> np.ndarray:
    """Evenly by rank, so that the worst and the best stay."""
    return np.sort(values)[np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)]


def spread(comparison: Comparison, final: bool) -> Figure:
    entries = comparison.best(MOST_COMPARED)
    figure, all_axes = panels(len(comparison.gravities), 1.2 + 0.24 * len(entries))
    for gravity, axes in zip(comparison.gravities, all_axes, strict=True):
        measure, jitter = Measure(final, gravity, gravity is not None), np.random.default_rng(0)
        each = [_thinned(entry.values(measure), _MOST_DOTS // len(entries)) for entry in entries]
        rows = np.repeat(np.arange(len(each)), [len(values) for values in each])
        dots, heights = np.concatenate(each), rows + jitter.uniform(-0.28, 0.28, len(rows))
        look = {"color": COLOURS[0], "alpha": 0.5, "markersize": 5, "markeredgewidth": 0}
        ceilings, beyond = np.array([comparison.ceiling(entry, measure) for entry in entries])[rows], dots == np.inf
        axes.plot(dots[np.isfinite(dots)], heights[np.isfinite(dots)], ".", **look)
        axes.plot(ceilings[beyond], heights[beyond], ">", **look)
        value, low, high = np.array([comparison.centres(entry, measure)["median"] for entry in entries]).T
        optimum = comparison.optima.get(gravity)
        shown = np.r_[dots, ceilings[beyond], value, low[value == np.inf]]
        logarithmic = spans_much(np.r_[value, low[value == np.inf]], optimum)
        title = finish_scale(axes, "x", gravity_title(gravity), shown, logarithmic, optimum)
        limits = axes.get_xlim()
        axes.hlines(range(len(entries)), np.maximum(low, limits[0]), np.minimum(high, limits[1]), color=COLOURS[1])
        axes.plot(
            np.where(np.isfinite(value), value, np.nan), range(len(entries)), "|", color=COLOURS[1], markersize=12
        )
        label = f"final {measure.quantity}" if measure.counted else f"mean {measure.quantity}"
        axes.set(title=title, xlabel=label, xlim=limits)
        axes.grid(axis="x")
    _name_rows(all_axes, entries)
    return figure


def causes(comparison: Comparison) -> Figure | None:
    gravities, entries = ([gravity for gravity in comparison.gravities if gravity], comparison.best(MOST_COMPARED))
    if not gravities:
        return None
    figure, all_axes = panels(len(gravities), 1.4 + 0.22 * len(entries))
    kinds = [cause for cause in Cause if cause]
    for gravity, axes in zip(gravities, all_axes, strict=True):
        deaths = np.zeros((len(entries), len(kinds)))
        for row, entry in enumerate(entries):
            if (place := entry.place(gravity)) is not None:
                deaths[row] = [entry.results.evaluated(cause.name.lower())[:, -1, place].sum() for cause in kinds]
            axes.text(102, row, f"{deaths[row].sum():,.0f}", va="center", fontsize=8)
        shares = 100 * deaths / np.maximum(deaths.sum(axis=1, keepdims=True), 1)
        # One shape for each cause, with a gap after each row, is far quicker to draw than a bar for each.
        edges = np.add.outer(np.arange(len(entries)), [-0.4, 0.4, 0.4]).ravel()
        inside = np.resize([True, True, False], len(edges))
        bars = [
            axes.fill_betweenx(edges, (end - share).repeat(3), end.repeat(3), inside, color=colour, linewidth=0)
            for share, end, colour in zip(shares.T, shares.cumsum(axis=1).T, COLOURS, strict=False)
        ]
        axes.set(title=gravity_title(gravity), xlabel="% of deaths, and their number", xlim=(0, 100))
    _name_rows(all_axes, entries)
    figure.legend(bars, [cause.label for cause in kinds], loc="outside lower center", ncols=len(kinds))
    return figure


def _colour_scale(grid: np.ndarray) -> Normalize:
    """It always takes in 0, so that figures which are nearly equal get nearly the same colour."""
    finite = grid[np.isfinite(grid)]
    low, high = finite.min(initial=0), finite.max(initial=0)
    least = max(finite[finite > 0].min(initial=np.inf), high / 1e5)
    if low == 0 and high > 30 * least:
        return SymLogNorm(10 ** np.floor(np.log10(least)), 0.5, vmin=0, vmax=high)
    return Normalize(low, high if high > low else 1)


def heat_map(comparison: Comparison) -> Figure | None:
    """The last grid across, and everything else that varies down."""
    cells = {
        (", ".join(where[:-1]), where[-1]): entry
        for entry in comparison.entries
        if (where := entry.everything.variant.coordinates) and "=" in where[-1]
    }
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    studies = {entry.sources[0].run for entry in comparison.entries}
    if len(studies) > 1 or len(cells) < 2 or max(len(rows), len(columns)) > MOST_COMPARED:
        return None
    measures = [*comparison.finals, *comparison.overall]
    figure, all_axes = panels(len(measures), 1.3 + 0.26 * len(rows), most_across=1)
    one_setting = len({column.partition("=")[0] for column in columns}) == 1
    for measure, axes in zip(measures, all_axes, strict=True):
        found = {
            (rows.index(row), columns.index(column)): comparison.headline(entry, measure)
            for (row, column), entry in cells.items()
        }
        grid = np.full((len(rows), len(columns)), np.nan)
        for cell, (value, low, _) in found.items():
            grid[cell] = low if value == np.inf else value
        scale = _colour_scale(grid)
        edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
        bar = figure.colorbar(
            axes.pcolormesh(*edges, grid, norm=scale, cmap="viridis"), pad=0.015, aspect=8 + len(rows)
        )
        bar.ax.yaxis.set(major_formatter=FuncFormatter(lambda value, _: number(value)), minor_locator=NullLocator())
        for (down, across), (value, low, _) in found.items() if len(columns) <= 16 else ():
            dark = np.isfinite(grid[down, across]) and scale(grid[down, across]) < 0.6
            text = with_interval(Estimate(value, low if value == np.inf else np.nan))
            axes.text(
                across, down, text, ha="center", va="center", size=8, c="white" if dark else "black", in_layout=False
            )
        names = [short(column.partition("=")[2] if one_setting else column, 16) for column in columns]
        axes.set_xticks(range(len(columns)), names, rotation=45 * (len(columns) > 12))
        axes.set_yticks(range(len(rows)), map(short, rows))
        axes.invert_yaxis()
        axes.set(title=measure.title + " (median)" * measure.final, xlabel=columns[0].partition("=")[0] * one_setting)
    return figure
