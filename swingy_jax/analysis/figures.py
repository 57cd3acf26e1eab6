"""The figures of a comparison, each with a panel for each gravity. Pyplot and its global state are not used."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter

from swingy_jax.analysis.comparison import Comparison, Entry, Measure
from swingy_jax.analysis.statistics import band
from swingy_jax.analysis.tables import MOST_COMPARED, number
from swingy_jax.envs.swingy.rules import Cause

MOST_COLOURED, _MOST_DOTS = 8, 400
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c510a")
_STYLE = {
    "text.parse_math": False,  # a $ in a name is a $
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}


@contextlib.contextmanager
def _style() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def png(draw: Callable[[], Figure | None]) -> bytes | None:
    with _style():
        if (figure := draw()) is None:
            return None
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=130, pil_kwargs={"compress_level": 3})
        return file.getvalue()


def _short(name: str, most: int = 44) -> str:
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def _panels(count: int, height: float, most_across: int = 2, **sharing: Any) -> tuple[Figure, list[Any]]:
    across = min(count, most_across)
    down = -(-count // across)
    figure = Figure(figsize=(10, height * down), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _gravity_title(gravity: int | None) -> str:
    return f"Gravity {gravity}" if gravity else "All games"


def _finish_scale(comparison: Comparison, gravity: int | None, axes: Any, side: str) -> str:
    """Draw the optimum, and go logarithmic if the figures span much. Returns a remark on the optimum."""
    axis, optimum = getattr(axes, f"{side}axis"), comparison.optima.get(gravity)
    low, high = axis.get_data_interval()
    shown = optimum is not None and optimum < 1000 * max(high, 0.1)
    if shown and optimum:
        (axes.axhline if side == "y" else axes.axvline)(optimum, color="black", linestyle="--", linewidth=1)
        high = max(high, optimum)
    if gravity and np.isfinite(high) and high > 0:
        if high > 30 * max(low, 0.03):
            getattr(axes, f"set_{side}scale")(
                "symlog", linthresh=10 ** np.floor(np.log10(max(low, high / 1e5, 0.1))), linscale=0.5
            )
            axis.set_minor_formatter(NullFormatter())
            getattr(axes, f"set_{side}lim")(max(low, 0) * 0.7, high * 1.5)
        else:
            getattr(axes, f"set_{side}lim")(0, high * 1.06)
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    return "" if optimum is None else f" (optimum {number(optimum)}{', dashed' if shown else ', off the chart'})"


Lines = Callable[[Entry, int | None], tuple[np.ndarray, np.ndarray]]


def _banded(comparison: Comparison, lines: Lines, x_label: str, y_label: str) -> Figure:
    coloured = comparison.best(MOST_COLOURED)
    figure, panels = _panels(len(comparison.gravities), 3.5 + 0.1 * len(coloured))
    legend = {}
    for gravity, axes in zip(comparison.gravities, panels, strict=True):
        ends = []
        for entry in comparison.best(MOST_COMPARED):
            x, curves = lines(entry, gravity)
            mean, margin = band(curves)
            x, mean, margin = (values[~np.isnan(mean)] for values in (x, mean, margin))
            ends += x[-1:].tolist()
            if entry not in coloured:
                (legend["the others"],) = axes.plot(x, mean, color="0.75", linewidth=0.6, zorder=1)
                continue
            colour = COLOURS[coloured.index(entry)]
            (legend[entry.name],) = axes.plot(x, mean, color=colour, linewidth=1.4, marker="." if len(x) < 15 else "")
            low = np.maximum(mean - margin, mean / 10) if gravity else mean - margin
            axes.fill_between(x, low, mean + margin, color=colour, alpha=0.2, linewidth=0)
        if ends and max(ends) > 20 * min(ends) > 0:
            axes.set_xscale("log")
            axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set(
            title=_gravity_title(gravity) + _finish_scale(comparison, gravity, axes, "y"),
            xlabel=x_label,
            ylabel=y_label,
        )
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid()
    if len(comparison.entries) > 1:
        # The space keeps a name that starts with an underscore, which a legend would take for a hidden line.
        figure.legend(legend.values(), [f" {_short(name)}" for name in legend], loc="outside lower center", ncols=3)
    return figure


def training_curves(comparison: Comparison, unit: str) -> Figure:
    return _banded(
        comparison, lambda entry, gravity: entry.curves(unit, gravity), f"{unit} of training", "mean training score"
    )


def greedy_curves(comparison: Comparison) -> Figure | None:
    def lines(entry: Entry, gravity: int | None) -> tuple[np.ndarray, np.ndarray]:
        if (place := entry.place(gravity)) is None or not entry.results.variant.settings.ticks:
            return np.empty(0), np.empty((0, 0))
        return entry.results.evaluation_ticks, entry.results.performance[..., place]

    if not any(entry.results.variant.settings.evaluations for entry in comparison.entries):
        return None
    return _banded(
        comparison,
        lines,
        "ticks of training",
        "greedy policy's " + ("trees per death" if comparison.gravities[-1] else "mean score"),
    )


def _name_rows(axes: Any, entries: list[Entry]) -> None:
    axes.set_yticks(range(len(entries)), [_short(entry.name) for entry in entries])
    axes.set_ylim(len(entries) - 0.5, -0.5)


def spread(comparison: Comparison, final: bool) -> Figure:
    entries = comparison.best(MOST_COMPARED)
    figure, panels = _panels(len(comparison.gravities), 1.2 + 0.26 * len(entries), sharey=True)
    for gravity, axes in zip(comparison.gravities, panels, strict=True):
        measure, jitter = Measure(final, gravity), np.random.default_rng(0)
        dots = [entry.values(measure)[:_MOST_DOTS] for entry in entries]
        rows = np.concatenate([row + jitter.uniform(-0.28, 0.28, len(values)) for row, values in enumerate(dots)])
        axes.plot(np.concatenate(dots), rows, ".", color=COLOURS[0], alpha=0.5, markersize=5, markeredgewidth=0)
        value, low, high = np.array([comparison.centres[entry, measure]["median"] for entry in entries]).T
        high = np.minimum(high, [entry.values(measure).max(initial=-np.inf) for entry in entries])
        axes.errorbar(
            value,
            range(len(entries)),
            xerr=np.abs([value - low, high - value]),
            fmt="|",
            color=COLOURS[1],
            markersize=13,
        )
        x_label = "mean training score" if not final else "final trees per death" if gravity else "final mean score"
        axes.set(title=_gravity_title(gravity) + _finish_scale(comparison, gravity, axes, "x"), xlabel=x_label)
        axes.grid(axis="x")
        _name_rows(axes, entries)
    return figure


def causes(comparison: Comparison) -> Figure | None:
    gravities, entries = ([gravity for gravity in comparison.gravities if gravity], comparison.best(MOST_COMPARED))
    if not gravities:
        return None
    figure, panels = _panels(len(gravities), 1.4 + 0.24 * len(entries), sharey=True)
    kinds = [cause for cause in Cause if cause]
    for gravity, axes in zip(gravities, panels, strict=True):
        deaths = np.zeros((len(entries), len(kinds)))
        for row, entry in enumerate(entries):
            if (place := entry.place(gravity)) is not None:
                deaths[row] = [entry.results.evaluated(cause.name.lower())[:, -1, place].sum() for cause in kinds]
            axes.text(102, row, f"{deaths[row].sum():,.0f}", va="center", fontsize=8)
        shares = 100 * deaths / np.maximum(deaths.sum(axis=1, keepdims=True), 1)
        bars = [
            axes.barh(range(len(entries)), share, left=end - share, color=colour)
            for share, end, colour in zip(shares.T, shares.cumsum(axis=1).T, COLOURS, strict=False)
        ]
        axes.set(title=_gravity_title(gravity), xlabel="% of deaths, and their number", xlim=(0, 100))
        _name_rows(axes, entries)
    figure.legend(bars, [cause.label for cause in kinds], loc="outside lower center", ncols=len(kinds))
    return figure


def heat_map(comparison: Comparison) -> Figure | None:
    """The last grid across, and everything else that varies down."""
    cells = {
        (", ".join(where[:-1]), where[-1]): entry
        for entry in comparison.entries
        if (where := entry.results.variant.coordinates) and "=" in where[-1]
    }
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    if len(comparison.runs) > 1 or len(cells) < 2 or max(len(rows), len(columns)) > MOST_COMPARED:
        return None
    measures = [*comparison.finals, Measure(False, None)]
    figure, panels = _panels(len(measures), 1.2 + 0.26 * len(rows), most_across=1)
    one_setting = len({column.partition("=")[0] for column in columns}) == 1
    for measure, axes in zip(measures, panels, strict=True):
        grid, bounded = np.full((len(rows), len(columns)), np.nan), np.zeros((len(rows), len(columns)), bool)
        for (row, column), entry in cells.items():
            grid[rows.index(row), columns.index(column)] = comparison.centres[entry, measure]["median"].value
            bounded[rows.index(row), columns.index(column)] = entry.bounded(measure)
        finite = grid[np.isfinite(grid)] if np.isfinite(grid).any() else np.zeros(1)
        scale = (LogNorm if finite.max() > 30 * finite.min() > 0 else Normalize)(finite.min(), finite.max())
        axes.imshow(grid, norm=scale, cmap="viridis", aspect="auto")
        for (down, across), value in np.ndenumerate(grid if len(columns) <= 16 else np.empty((0, 0))):
            axes.text(
                across,
                down,
                "no death" if bounded[down, across] else number(value),
                ha="center",
                va="center",
                fontsize=8,
                color="white" if scale(value) < 0.6 else "black",
            )
        names = [_short(column.partition("=")[2] if one_setting else column, 16) for column in columns]
        axes.set_xticks(range(len(columns)), names, rotation=45 * (len(columns) > 12))
        axes.set_yticks(range(len(rows)), map(_short, rows))
        axes.set(title=f"{measure.title} (median)", xlabel=columns[0].partition("=")[0] * one_setting)
    return figure
