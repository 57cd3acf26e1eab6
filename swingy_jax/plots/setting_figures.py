"""Results against the settings of a grid: a curve for one number, and a heat map for more."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.analysis.statistics import Estimate
from swingy_jax.analysis.tables import number, with_interval
from swingy_jax.plots.chart import BOUND, MARKS
from swingy_jax.plots.drawing import Look, legend, short
from swingy_jax.plots.layout import MOST_ENTRIES, Layout, Panel
from swingy_jax.plots.looks import learner_looks, learner_numbers
from swingy_jax.plots.scales import Scaled, fit_scales, plain_number

_MOST_LABELLED_TICKS, _MOST_LABELLED_COLUMNS = 6, 16


def _quantity(measure: Measure) -> str:
    return f"final {measure.quantity}" if measure.counted else f"mean {measure.quantity}"


def draw_estimates(axes: Axes, x: Sequence[float], estimates: Sequence[Estimate], look: Look) -> np.ndarray:
    """Joined points with their intervals, and a triangle for a bound. Gives the heights that must be in sight."""
    value, low, high = np.array(estimates).T
    bound, known = value == np.inf, np.isfinite(value)
    axes.plot(x, np.where(known, value, np.nan), marker="o", markersize=3, linewidth=1.3, **look)
    top = np.abs(value[known]).max(initial=0)
    axes.vlines(np.array(x)[known], low[known], high[known].clip(max=1e4 * top), color=look["color"], linewidth=0.8)
    axes.plot(np.array(x)[bound], low[bound], color=look["color"], markersize=4, **MARKS[BOUND])
    return np.r_[value[known], low[bound], high[known & (high < np.inf)].clip(max=1.5 * top)]


def _largest_step(rising: np.ndarray) -> float:
    return np.diff(rising).max() / np.ptp(rising)


def fit_setting(axes: Axes, setting: str, values: Sequence[float]) -> None:
    """A logarithmic axis if the values are spaced more evenly on one."""
    x = np.unique(values)
    positive = x[x > 0]
    wide = x[0] >= 0 and len(positive) > 2 and positive[-1] >= 10 * positive[0]
    if wide and _largest_step(np.log(positive)) < _largest_step(x):
        if x[0] > 0:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=positive[0], linscale=0.5)
        axes.xaxis.set_minor_locator(NullLocator())
    places = axes.xaxis.get_transform().transform(x)
    if 1 < len(x) <= _MOST_LABELLED_TICKS and np.diff(places).min() > np.ptp(places) / 8:
        axes.set_xticks(x)
    axes.xaxis.set_major_formatter(plain_number)
    axes.set_xlabel(setting)
    axes.grid()


def _sensitivity_panels(layout: Layout) -> list[Panel]:
    """Each shows one setting. An entry with no grid is a baseline in all of them."""
    comparison = layout.comparison
    if any(len(learner_numbers(entry)) > 1 for entry in comparison.entries):
        return []
    wanted = layout.panels(comparison.headlines)
    settings = list(dict.fromkeys(name for entry in comparison.entries for name in learner_numbers(entry)))
    if not settings:  # the one number may be a rule of the game
        settings = list(dict.fromkeys(name for entry in comparison.entries for name in entry.numbers))
        if len(settings) != 1:
            return []
    found = []
    for setting in settings:
        if all(len({entry.numbers.get(setting) for entry in panel.entries} - {None}) <= 1 for panel in wanted):
            # Each value is a game of its own, so it is the x axis that keeps them apart.
            measures = dict.fromkeys(panel.measure for panel in wanted)
            of_setting = [
                Panel(m, "", [e for e in comparison.entries if e.has(m) and setting in e.numbers]) for m in measures
            ]
        else:
            of_setting = wanted
        for panel in of_setting:
            entries = [entry for entry in panel.entries if setting in entry.numbers or not learner_numbers(entry)]
            points = [(entry.words, entry.numbers[setting]) for entry in entries if setting in entry.numbers]
            if len({value for _, value in points}) > 1 and len(set(points)) == len(points):
                found.append(panel._replace(entries=entries, shows=setting))
    return found


def sensitivity(layout: Layout) -> Figure | None:
    """A line for each learner, and a level one for a learner with no grid."""
    if not (wanted := _sensitivity_panels(layout)):
        return None
    comparison = layout.comparison
    figure, placed = layout.place(wanted, across=min(len({panel.measure for panel in wanted}), 3))
    looks, keys, scaled = learner_looks(comparison.all_entries), dict[str, Look](), []
    for panel, axes in placed:
        setting, heights = panel.shows, []
        for learner in dict.fromkeys(entry.learner for entry in panel.entries):
            family = [entry for entry in panel.entries if entry.learner == learner]
            family.sort(key=lambda entry: entry.numbers.get(setting, 0))
            estimates = [comparison.headline(entry, panel.measure) for entry in family]
            keys[learner] = look = looks[family[0]]
            if setting in family[0].numbers:
                heights.append(draw_estimates(axes, [entry.numbers[setting] for entry in family], estimates, look))
            else:
                heights.append(_draw_baseline(axes, estimates[0], look))
            if any(estimate.value == np.inf for estimate in estimates):
                keys[BOUND] = {"color": "0.3"} | MARKS[BOUND]
        one_game = len({entry.game(panel.measure) for entry in panel.entries}) == 1
        known = one_game and panel.measure.final
        optimum = comparison.optima.of(panel.entries[0], panel.measure.gravity) if known else None
        scaled.append(Scaled(axes, np.concatenate(heights), optimum))
        fit_setting(axes, setting, [entry.numbers[setting] for entry in panel.entries if setting in entry.numbers])
        axes.set(title=panel.title, ylabel=_quantity(panel.measure))
    fit_scales(scaled, "y")
    legend(figure, [axes for _, axes in placed], {label: look for label, look in keys.items() if label})
    return figure


def _draw_baseline(axes: Axes, estimate: Estimate, look: Look) -> np.ndarray:
    value, low, high = estimate
    if value == np.inf:
        across = np.linspace(0.05, 0.95, 7)
        axes.plot(across, np.full(7, low), color=look["color"], transform=axes.get_yaxis_transform(), **MARKS[BOUND])
        return np.array([low])
    if np.isfinite(value):
        axes.axhline(value, linewidth=1.3, **look)
    if np.isfinite(low):
        axes.axhspan(low, min(high, 1e4 * abs(value) + 1e4), color=look["color"], alpha=0.16, linewidth=0)
    return np.array([value])


def _colour_scale(figures: np.ndarray) -> Normalize:
    """It always takes in 0, so that figures which are nearly equal get nearly the same colour."""
    finite = figures[np.isfinite(figures)]
    low, high = finite.min(initial=0), finite.max(initial=0)
    least = max(finite[finite > 0].min(initial=np.inf), high / 1e5)
    if low == 0 and high > 30 * least:
        return SymLogNorm(10 ** np.floor(np.log10(least)), 0.5, vmin=0, vmax=high)
    return Normalize(low, high if high > low else 1)


class _Cells:
    """The last grid across, and all else that varies down. A variant without that grid has a whole row."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        lasts = [entry.parts[-1].partition("=")[0] for entry in entries if entry.parts and "=" in entry.parts[-1]]
        self.setting = max(lasts, key=lasts.count, default="")
        self.places: dict[Entry, tuple[str, str | None]] = {}
        for entry in entries:
            across = [part for part in entry.parts if part.startswith(f"{self.setting}=")]
            row = ", ".join(part for part in entry.parts if part not in across)
            self.places[entry] = row, across[0].partition("=")[2] if across else None
        self.rows = list(dict.fromkeys(row for row, _ in self.places.values()))
        self.columns = list(dict.fromkeys(column for _, column in self.places.values() if column is not None))

    @property
    def drawable(self) -> bool:
        sides = len(self.rows), len(self.columns)
        return min(sides) > 1 and max(sides) <= MOST_ENTRIES


def _draw_cells(axes: Axes, comparison: Comparison, panel: Panel) -> None:
    cells = _Cells(panel.entries)
    grid, texts = np.full((len(cells.rows), len(cells.columns)), np.nan), []
    for entry, (row, column) in cells.places.items():
        value, low, _ = comparison.headline(entry, panel.measure)
        down = cells.rows.index(row)
        across = list(range(len(cells.columns))) if column is None else [cells.columns.index(column)]
        grid[down, across] = height = low if value == np.inf else value
        texts.append(
            (np.mean(across), down, height, with_interval(Estimate(value, low if value == np.inf else np.nan)))
        )
    scale = _colour_scale(grid)
    edges = np.arange(len(cells.columns) + 1) - 0.5, np.arange(len(cells.rows) + 1) - 0.5
    mesh = axes.pcolormesh(*edges, grid, norm=scale, cmap="viridis")
    bar = axes.figure.colorbar(mesh, ax=axes, pad=0.015, aspect=8 + len(cells.rows))
    bar.ax.yaxis.set(major_formatter=FuncFormatter(lambda value, _: number(value)), minor_locator=NullLocator())
    if len(cells.columns) <= _MOST_LABELLED_COLUMNS:
        for x, y, height, text in texts:
            colour = "white" if np.isfinite(height) and scale(height) < 0.6 else "black"
            axes.text(x, y, text, ha="center", va="center", size=7, color=colour, in_layout=False)
    slanted = len(cells.columns) > _MOST_LABELLED_COLUMNS or max(map(len, cells.columns)) > 8
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(cells.columns)), [short(column, 32) for column in cells.columns], **slant)  # type: ignore[arg-type]
    axes.set_yticks(range(len(cells.rows)), [short(row) for row in cells.rows])
    axes.invert_yaxis()
    game = f", {panel.game}" if panel.game else ""
    axes.set(title=short(panel.measure.title + game, 64), xlabel=cells.setting)


def heat_map(layout: Layout) -> Figure | None:
    wanted = [panel for panel in layout.panels(layout.comparison.headlines) if _Cells(panel.entries).drawable]
    if not wanted:
        return None
    grids = [_Cells(panel.entries) for panel in wanted]
    names = max(len(short(row)) for cells in grids for row in cells.rows)
    width = 1.2 + 0.065 * names + 0.48 * min(max(len(cells.columns) for cells in grids), _MOST_LABELLED_COLUMNS)
    height = 1.1 + 0.2 * max(len(cells.rows) for cells in grids)
    figure, placed = layout.place(wanted, width, height, across=1)
    for panel, axes in placed:
        _draw_cells(axes, layout.comparison, panel)
    return figure
