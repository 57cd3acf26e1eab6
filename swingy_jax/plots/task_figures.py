"""Learners over several tasks: the interquartile mean, the chance of improvement and the performance profile."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from swingy_jax.analysis import aggregates
from swingy_jax.analysis.entries import Entry
from swingy_jax.analysis.statistics import Estimate
from swingy_jax.analysis.tasks import Scoreboard
from swingy_jax.core.errors import SwingyError
from swingy_jax.plots.drawing import COLOURS, PANEL_HEIGHT, PANEL_WIDTH, Plot, UsersAxes, panels, short, style
from swingy_jax.plots.looks import looks_of

_THRESHOLDS = 120
_LONGEST_NAME = 26


def _colours(board: Scoreboard) -> dict[str, str]:
    """The leaders' colours in the study's other figures, unless those need dashes to tell two of them apart."""
    entries = [Entry(learner, on_tasks[0]) for learner, on_tasks in board.results.items()]
    colours = {entry.name: look["color"] for entry, look in looks_of(entries).items() if entry.name in board.leaders}
    return colours if len(set(colours.values())) == len(colours) else dict(zip(colours, COLOURS, strict=False))


def _percent_labels() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:.3g}%")


def _draw_intervals(axes: Axes, board: Scoreboard, estimates: Mapping[str, Estimate]) -> None:
    """A row for each leader, with the best on top."""
    colours = _colours(board)
    for row, learner in enumerate(board.leaders):
        if learner in estimates:
            value, low, high = estimates[learner]
            axes.plot([low, high], [row, row], color=colours[learner], linewidth=10, alpha=0.45, solid_capstyle="butt")
            axes.plot(value, row, "o", color=colours[learner], markersize=3.5, clip_on=False)
    axes.set_yticks(range(len(board.leaders)), [short(learner, _LONGEST_NAME) for learner in board.leaders])
    axes.set_ylim(len(board.leaders) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_formatter(_percent_labels())
    axes.grid(axis="x", alpha=0.25)


def _draw_interquartile_means(axes: Axes, board: Scoreboard) -> None:
    _draw_intervals(axes, board, board.interquartile_means)
    axes.set_xlim(0, 1.04 * axes.get_xlim()[1])
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.set_title("Interquartile mean")
    axes.set_xlabel("share of the optimum")


def _draw_chances(axes: Axes, board: Scoreboard) -> None:
    best, *others = board.leaders
    if not others:
        raise SwingyError("the chance of improvement needs two learners")
    _draw_intervals(axes, board, {learner: board.chances[best, learner] for learner in others})
    axes.axvline(0.5, color="black", linestyle="--", linewidth=0.8)
    axes.set_xlim(min(axes.get_xlim()[0], 0.42), 1)
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[2.5, 5, 10]))
    axes.set_title("Chance of improvement")
    axes.set_xlabel(f"that {short(best, _LONGEST_NAME)}\nbeats this row's learner")


def _draw_profiles(axes: Axes, board: Scoreboard) -> None:
    shares = np.concatenate([board.scores[learner].ravel() for learner in board.leaders])
    highest, low = shares.max(), np.quantile(shares, 0.02)
    # Shares of a hard task are often a few percent, which a linear axis would squeeze against its end.
    if highest > 10 * low and np.median(shares) < highest / 3:
        thresholds = np.geomspace(max(shares.min(), highest / 1000) / 1.1, 1.1 * highest, _THRESHOLDS)
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if thresholds[-1] < 200 * thresholds[0] else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        thresholds = np.linspace(0, 1.05 * highest or 1, _THRESHOLDS)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    for learner, colour in _colours(board).items():
        above, lower, upper = aggregates.performance_profile(board.scores[learner], thresholds)
        axes.plot(thresholds, above, color=colour, linewidth=1.3, label=f" {short(learner, _LONGEST_NAME)}")
        axes.fill_between(thresholds, lower, upper, color=colour, alpha=0.2, linewidth=0)
    axes.set(xlim=thresholds[[0, -1]], ylim=(0, 1.02), title="Performance profile")
    axes.set(xlabel="share of the optimum", ylabel="runs above that share")
    axes.xaxis.set_major_formatter(_percent_labels())
    axes.yaxis.set_major_formatter(_percent_labels())
    axes.grid(alpha=0.25)


_PANELS: dict[str, Callable[[Axes, Scoreboard], None]] = {
    "interquartile_mean": _draw_interquartile_means,
    "chance_of_improvement": _draw_chances,
    "performance_profile": _draw_profiles,
}
TASK_PLOTS = ("tasks", *_PANELS)


def plot_tasks(board: Scoreboard, name: str = "tasks", ax: UsersAxes = None) -> Figure:
    """One panel by its name, or all of them at the width of a page."""
    names = [name] if name in _PANELS else list(_PANELS)
    if name not in _PANELS and len(board.leaders) == 1:
        names.remove("chance_of_improvement")
    with style():
        if ax is None and len(names) == len(_PANELS):
            figure: Figure = Plot(figsize=(2 * PANEL_WIDTH, PANEL_HEIGHT), layout="constrained")
            all_axes = list(figure.subplots(1, 3, width_ratios=(1, 1, 1.3), gridspec_kw={"wspace": 0.06}))
            all_axes[1].tick_params(labelleft=False)  # its rows are its neighbour's
        else:
            figure, all_axes = panels(len(names), ax=ax)
        for panel, axes in zip(names, all_axes, strict=True):
            _PANELS[panel](axes, board)
        if name == "performance_profile":  # beside the others, their labelled rows are its legend
            all_axes[0].legend()
    return figure
