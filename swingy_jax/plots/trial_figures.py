"""A search's sensitivity: each trial's figure against the value that it gave a setting."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, SymmetricalLogLocator

from swingy_jax.config.searches import Choices, Range, identity, label
from swingy_jax.core.errors import SwingyError
from swingy_jax.plots.drawing import COLOURS, Look, Plot, axes_in, legend, short, style

_TRIALS_A_BIN, _FEWEST_BINS, _MOST_BINS = 4, 3, 8
_PANEL_WIDTH, _PANEL_HEIGHT = 2.1, 1.9  # inches
_TRIAL: Look = {"marker": "o", "markersize": 3.5, "markeredgewidth": 0, "alpha": 0.5, "linestyle": ""}
_WINNER: Look = {"marker": "*", "markersize": 11, "markerfacecolor": "white", "color": "black", "linestyle": ""}
_FRESH: Look = {"color": "black", "linestyle": "--", "linewidth": 0.8}


class Panel(NamedTuple):
    variant: str
    variant_number: int
    setting: str
    searched: Range | Choices
    values: Sequence[object]  # for each trial
    figures: np.ndarray  # for each trial
    winner: int
    on_fresh_seeds: float


def _along_a_range(axes: Axes, searched: Range, values: Sequence[object]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Lay out the axis. Gives each trial's place on it, and the groups of trials to take the best of."""
    places = np.array(values, float)
    if searched.log:
        axes.set_xscale("log")
        decades = np.log10(searched.high / searched.low)
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1, 3) if decades <= 2 else (1,), numticks=5) if decades >= 1 else MaxNLocator(4)
        )
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=bool(searched.whole)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.update_datalim([(searched.low, 0), (searched.high, 0)], updatey=False)
    if len(distinct := np.unique(places)) <= _MOST_BINS and searched.whole:
        return places, [np.flatnonzero(places == place) for place in distinct]
    bins = min(len(places) // _TRIALS_A_BIN, _MOST_BINS)
    return places, np.array_split(np.argsort(places), bins) if bins >= _FEWEST_BINS else []


def _along_a_list(axes: Axes, searched: Choices, values: Sequence[object]) -> tuple[np.ndarray, list[np.ndarray]]:
    listed = {identity(value): short(label(value), 18) for value in searched.values}
    places = np.array([list(listed).index(identity(value)) for value in values], float)
    axes.set_xticks(range(len(listed)), listed.values())
    if sum(map(len, listed.values())) > 20:
        axes.tick_params(axis="x", labelrotation=35, labelrotation_mode="xtick")
    axes.set_xlim(-0.5, len(listed) - 0.5)
    return places, [np.flatnonzero(places == place) for place in np.unique(places)]


def _draw_panel(axes: Axes, panel: Panel) -> bool:
    """Gives whether there were enough trials to draw the best of nearby ones."""
    colour = COLOURS[panel.variant_number % len(COLOURS)]
    if isinstance(panel.searched, Range):
        places, groups = _along_a_range(axes, panel.searched, panel.values)
        line: Look = {"linewidth": 1.3}
    else:
        places, groups = _along_a_list(axes, panel.searched, panel.values)
        line = {"linewidth": 0, "marker": "_", "markersize": 20, "markeredgewidth": 1.8}
    axes.plot(places, panel.figures, color=colour, **_TRIAL)
    # The other settings vary too. The best of a group shows what this value allows once those are tuned.
    best = [group[np.argmax(np.nan_to_num(panel.figures[group], nan=-np.inf))] for group in groups]
    axes.plot(places[best], panel.figures[best], color=colour, **line)
    axes.plot(places[panel.winner], panel.figures[panel.winner], clip_on=False, **_WINNER)
    if np.isfinite(panel.on_fresh_seeds):
        axes.axhline(panel.on_fresh_seeds, **_FRESH)
    # A trial that never died, or that diverged, has no height. It gets an arrow at the panel's edge.
    for infinity, height, marker in ((np.inf, 1, "^"), (-np.inf, 0, "v")):
        beyond = places[panel.figures == infinity]
        edge = axes.get_xaxis_transform()
        if len(beyond):
            axes.plot(
                beyond, np.full(len(beyond), height), marker, color=colour, markersize=4, transform=edge, clip_on=False
            )
    axes.set_xlabel(short(panel.setting, 28))
    axes.grid(axis="y", alpha=0.25)
    return bool(best)


def _fit_heights(axes: Axes, panels: Sequence[Panel]) -> None:
    figures = np.concatenate([[*panel.figures, panel.on_fresh_seeds] for panel in panels])
    figures = figures[np.isfinite(figures)]
    if len(figures) and figures.min() >= 0:
        axes.set_ylim(0, 1.1 * figures.max() or 1)
    elif len(figures) and figures.max() < 0 and figures.min() < 20 * figures.max():
        axes.set_yscale("symlog", linthresh=-figures.max() / 2)  # or one bad trial would flatten all the good ones
        axes.set_ylim(1.3 * figures.min(), figures.max() / 1.3)
        axes.yaxis.set_major_locator(SymmetricalLogLocator(base=10, linthresh=-figures.max() / 2, subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:g}")


def plot_trials(rows: Sequence[Sequence[Panel]], quantity: str, ax: Axes | None = None) -> Figure:
    """A row of panels for each variant. Each row has its own scale, or a strong variant would flatten the others."""
    panels = [panel for row in rows for panel in row]
    with style():
        if ax is not None:
            if len(panels) > 1:
                first = f"plot({panels[0].setting!r}, variant={panels[0].variant!r}, ax=ax)"
                raise SwingyError(f"ax takes one panel, and this plot has {len(panels)}; choose one, as in {first}")
            ax = axes_in(ax)[0]
            _draw_panel(ax, panels[0])
            _fit_heights(ax, panels)
            ax.set_ylabel(quantity)
            return ax.get_figure(root=True)  # type: ignore[return-value]
        across = max(map(len, rows))
        figure = Plot(
            figsize=(max(_PANEL_WIDTH * across + 0.6, 4.4), _PANEL_HEIGHT * len(rows) + 0.5), layout="constrained"
        )
        grid = figure.subplots(len(rows), across, sharey="row", squeeze=False)
        shows_best = False
        for row, row_of_axes in zip(rows, grid, strict=True):
            for panel, axes in zip(row, row_of_axes, strict=False):
                shows_best |= _draw_panel(axes, panel)
            for spare in row_of_axes[len(row) :]:
                spare.remove()
            row_of_axes[0].set_title(short(row[0].variant), loc="left", fontweight="bold")
            row_of_axes[0].set_ylabel(quantity)
            _fit_heights(row_of_axes[0], row)
        keys: dict[str, Look] = {
            "a trial": _TRIAL | {"color": "black"},
            "best of nearby trials": {"color": "grey", "linewidth": 1.8},
            "the winner": _WINNER,
            "the winner on fresh seeds": _FRESH,
        }
        if not shows_best:
            del keys["best of nearby trials"]
        legend(figure, figure.axes, keys)
    return figure
