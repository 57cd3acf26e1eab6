"""Learners over several tasks: the interquartile mean, the chance of improvement and the performance profile."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from swingy_jax.analysis import aggregates
from swingy_jax.analysis.statistics import Estimate
from swingy_jax.analysis.tasks import Scoreboard
from swingy_jax.core.errors import SwingyError
from swingy_jax.plots.drawing import COLOURS, Plot, short, style

_THRESHOLDS = 120
_LONGEST_NAME = 26


def _colours(board: Scoreboard) -> dict[str, str]:
    """In the study's order, as other figures have them."""
    shown = [learner for learner in board.results if learner in board.leaders]
    return dict(zip(shown, COLOURS, strict=False))


def _percent(share: float, _: int) -> str:
    return f"{100 * share:.3g}%"


def _draw_intervals(axes: Axes, board: Scoreboard, estimates: Mapping[str, Estimate]) -> None:
    """A row for each leader, with the best on top."""
    colours = _colours(board)
    for row, learner in enumerate(board.leaders):
        if learner in estimates:
            value, low, high = estimates[learner]
            axes.plot([low, high], [row, row], color=colours[learner], linewidth=8, alpha=0.45, solid_capstyle="butt")
            axes.plot(value, row, "o", color=colours[learner], markersize=4.5, clip_on=False)
    axes.set_yticks(range(len(board.leaders)), [short(learner, _LONGEST_NAME) for learner in board.leaders])
    axes.set_ylim(len(board.leaders) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_formatter(_percent)
    axes.grid(axis="x")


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
        thresholds = np.geomspace(max(low, highest / 1000) / 1.5, 1.1 * highest, _THRESHOLDS)
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if thresholds[-1] < 200 * thresholds[0] else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        thresholds = np.linspace(0, 1.05 * highest or 1, _THRESHOLDS)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    for learner, colour in _colours(board).items():
        above, lower, upper = aggregates.performance_profile(board.scores[learner], thresholds)
        axes.plot(thresholds, above, color=colour, linewidth=1.3, label=short(learner, _LONGEST_NAME))
        axes.fill_between(thresholds, lower, upper, color=colour, alpha=0.2, linewidth=0)
    axes.set(xlim=thresholds[[0, -1]], ylim=(0, 1.02), title="Performance profile")
    axes.set(xlabel="share of the optimum", ylabel="runs above that share")
    axes.xaxis.set_major_formatter(_percent)
    axes.yaxis.set_major_formatter(_percent)
    axes.grid()


_PANELS: dict[str, Callable[[Axes, Scoreboard], None]] = {
    "interquartile_mean": _draw_interquartile_means,
    "chance_of_improvement": _draw_chances,
    "performance_profile": _draw_profiles,
}
TASK_PLOTS = ("tasks", *_PANELS)


def plot_tasks(board: Scoreboard, name: str = "tasks", ax: Axes | None = None) -> Figure:
    """One panel by its name, or all of them at the width of a page."""
    with style():
        if name in _PANELS:
            axes = ax or Plot(figsize=(3.5, 2.6), layout="constrained").add_subplot()
            _PANELS[name](axes, board)
            if name == "performance_profile":
                axes.legend(fontsize="small")
            return axes.get_figure(root=True)  # type: ignore[return-value]
        if ax is not None:
            raise SwingyError(f"ax takes one panel; plot one of {', '.join(_PANELS)}")
        figure = Plot(figsize=(7.2, 2.6), layout="constrained")
        if len(board.leaders) > 1:
            means, chances, profiles = figure.subplots(1, 3, width_ratios=(1, 1, 1.3))
            _draw_chances(chances, board)
            chances.tick_params(labelleft=False)
        else:
            means, profiles = figure.subplots(1, 2)
        _draw_interquartile_means(means, board)  # its labelled rows are the profile's legend
        _draw_profiles(profiles, board)
    return figure
