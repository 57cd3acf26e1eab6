"""Figures of metrics over training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullLocator

from swingy_jax.analysis import curves
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.curves import GREEDY, TRAINING_RATE, TRAINING_SCORE, Line
from swingy_jax.analysis.entries import Entry
from swingy_jax.analysis.tables import MOST_COMPARED, PASS_MARK, homework_entries
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.plots.drawing import COLOURS, finish_scale, gravity_title, panels, short, spans_much, style

MOST_COLOURED, MOST_BANDED, _MOST_DIVERGED = len(COLOURS), 4, 64
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
_LABELS = {
    TRAINING_RATE: "trees per death in training",
    TRAINING_SCORE: "mean training score",
    GREEDY: "greedy policy's trees per death",
    curves.TRAINING_RETURN: "mean training return",
    curves.GREEDY_RETURN: "greedy policy's mean return",
    "td_error": "TD error",
    "weight_norm": "weight norm",
    "value_error": "value error (root mean square)",
    "value_bias": "value bias (learned − exact)",
}
_MARKS: dict[str, dict[str, Any]] = {
    "at least this: too few deaths": {"marker": "^", "linestyle": ""},
    "a seed, until it diverged": {"marker": "x", "linewidth": 0.6},
    "judged on fresh games": {"marker": "o", "linestyle": "", "markerfacecolor": "white"},
    "the others": {"color": "0.75", "linewidth": 0.6},
}
_GREY: dict[str, Any] = {"color": "0.3"}
_BOUND, _DIVERGED, _GREEDY_MARK, _OTHERS = _MARKS


def _looks(entries: Sequence[Entry]) -> dict[Entry, dict[str, Any]]:
    """A colour for each. The variants of a grid get a colour for one of its sides and a dash for the other."""
    places = [entry.everything.variant.coordinates for entry in entries]
    sides = [[own[:-1] for own in places], [own[-1:] for own in places]]
    colours, dashes = sorted(sides, key=lambda side: -len(set(side)))
    if len(entries) <= MOST_BANDED or len(set(places)) < len(entries) or len(set(dashes)) > len(_DASHES):
        return {entry: {"color": colour} for entry, colour in zip(entries, COLOURS, strict=False)}
    colour_of, dash_of = (
        dict(zip(dict.fromkeys(side), looks, strict=False)) for side, looks in ((colours, COLOURS), (dashes, _DASHES))
    )
    return {
        entry: {"color": colour_of[colour], "linestyle": dash_of[dash]}
        for entry, colour, dash in zip(entries, colours, dashes, strict=True)
    }


class _Chart:
    """Panels of lines, with one legend."""

    def __init__(self, comparison: Comparison, count: int, unit: str, entries: Sequence[Entry] | None = None) -> None:
        self.comparison, self.unit = comparison, unit
        self.entries = comparison.best(MOST_COMPARED, entries)
        self.looks = _looks(comparison.best(MOST_COLOURED, entries))
        self.banded = len(self.looks) <= MOST_BANDED
        self.figure, self.panels = panels(count, 3.4, extra=0.3 + 0.07 * len(self.looks))
        self.marks: set[str] = set()
        self.drawn: dict[Any, list[Line]] = {axes: [] for axes in self.panels}

    def _draw(self, axes: Any, line: Line, **look: Any) -> None:
        bound = np.isinf(line.value)
        self.drawn[axes].append(line)
        marked = {"marker": "." if len(line.x) < 15 else ""}
        axes.plot(line.x, np.where(bound, np.nan, line.value), **marked | look)
        if bound.any() and look["color"] != _MARKS[_OTHERS]["color"]:
            axes.plot(line.x[bound], line.low[bound], **look | _MARKS[_BOUND] | {"markersize": 5, "markevery": None})
            self.marks.add(_BOUND)

    def _interval(self, axes: Any, line: Line, colour: str, bars: bool) -> None:
        x, _, low, high = (field[np.isfinite(line.value)] for field in line)
        high = np.minimum(high, 1e4 * np.abs(line.value[np.isfinite(line.value)]).max(initial=0) + 1e4)
        if bars or len(x) == 1:
            axes.vlines(x, low, high, color=colour, linewidth=1)
        else:
            axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)

    def add(self, axes: Any, metric: str, gravity: int | None, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if not (name := curves.own_name(entry, metric)):
                continue
            if (look := self.looks.get(entry)) is None:
                line = curves.line(entry, name, gravity, self.unit, most=8, interval=False)
                self._draw(axes, line, zorder=1, marker="." * (len(line.x) == 1), **_MARKS[_OTHERS])
                self.marks.add(_OTHERS)
            else:
                line = curves.line(entry, name, gravity, self.unit, 100 if self.banded else 25, self.banded)
                self._draw(axes, line, linewidth=1.4, **look)
                if self.banded:
                    self._interval(axes, line, look["color"], bars=False)
            for line in curves.diverged_lines(entry, name, gravity, self.unit, max(_MOST_DIVERGED // len(entries), 1)):
                colour = (look or _MARKS[_OTHERS])["color"]
                self._draw(axes, line, color=colour, markevery=[-1] * bool(len(line.x)), **_MARKS[_DIVERGED])
                self.marks |= {_DIVERGED} if len(line.x) else set()

    def add_greedy(self, axes: Any, gravity: int | None, entries: Sequence[Entry]) -> None:
        for entry in filter(self.looks.__contains__, entries):
            line = curves.line(entry, curves.own_name(entry, GREEDY) or "", gravity, self.unit, 100, self.banded)
            self._draw(axes, line, color=self.looks[entry]["color"], markersize=5, zorder=3, **_MARKS[_GREEDY_MARK])
            if self.banded:
                self._interval(axes, line, self.looks[entry]["color"], bars=True)
            self.marks |= {_GREEDY_MARK} if np.isfinite(line.value).any() else set()

    def playing(self, gravity: int | None) -> list[Entry]:
        return [entry for entry in self.entries if entry.place(gravity) is not None]

    def finish(
        self,
        axes: Any,
        title: str,
        label: str,
        optimum: float | None = None,
        logarithmic: bool = False,
        also: Sequence[float] = (),
        learning: bool = False,
    ) -> None:
        lines = [line for line in self.drawn[axes] if len(line.x)]
        each = [np.where(np.isinf(line.value), line.low, line.value) for line in lines]
        heights = np.concatenate([*each, also])
        # Scores all start near 0, so it is where they get to that decides the scale.
        later = np.concatenate([[], *(own[len(own) // 2 :] if learning else own for own in each)])
        if not lines:
            lost = all(entry.everything.diverged.all() for entry in self.entries)
            note = "Every seed diverged before this was measured" if lost else "Nothing was measured"
            axes.text(0.5, 0.5, note, ha="center", transform=axes.transAxes)
        elif self.banded:  # room for the bands, unless they would flatten the lines
            tops = np.concatenate([line.high for line in lines])
            ceiling = heights.max() + abs(heights.max()) / 2
            heights = np.r_[heights, tops[tops < np.inf].clip(max=ceiling)]
        title = finish_scale(axes, "y", title, heights, logarithmic or spans_much(later, optimum), optimum)
        self._finish_x(axes, lines, learning)
        unit = self.unit if self.comparison.on_swingy or self.unit == "ticks" else "episodes"
        axes.set(title=title, xlabel=f"{unit} of training", ylabel=label)
        axes.grid()

    def _finish_x(self, axes: Any, lines: list[Line], learning: bool) -> None:
        """Logarithmic for unequal budgets, and where the learning is over before a linear axis could show it."""
        ends = [line.x[-1] for line in lines]
        first = min((line.x[0] for line in lines), default=0)
        early = learning and self.unit == "ticks" and max(ends, default=0) > 1000 * first
        unequal = not self.marks & {_DIVERGED} and max(ends, default=0) > 20 * min(ends, default=0)
        if first > 0 and (early or unequal):
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        else:
            axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))

    def done(self) -> Figure:
        legend = {}
        for entry, look in self.looks.items() if len(self.comparison.entries) > 1 else ():
            lost = int(entry.everything.diverged.sum())
            # The space keeps a name that starts with an underscore, which a legend would take for a hidden line.
            legend[Line2D([], [], **look)] = f" {short(entry.name)}" + f" ({lost} diverged)" * bool(lost)
        legend |= {Line2D([], [], **_GREY | look): f" {name}" for name, look in _MARKS.items() if name in self.marks}
        if legend:
            across = max(int(self.figure.get_figwidth() * 14 / (max(map(len, legend.values())) + 8)), 1)
            self.figure.legend(
                legend, legend.values(), loc="outside lower center", ncols=min(across, 4), handlelength=2.6
            )
        return self.figure


def _label(metric: str, entries: Sequence[Entry]) -> str:
    name = next(filter(None, (curves.own_name(entry, metric) for entry in entries)), metric)
    return _LABELS.get(name, name)


def metric_curves(comparison: Comparison, metric: str, unit: str) -> Figure:
    """With a panel for each gravity, if the metric is measured at each."""
    split = curves.by_gravity(metric)
    chart = _Chart(comparison, len(comparison.gravities) if split else 1, unit)
    for gravity, axes in zip(comparison.gravities if split else [None], chart.panels, strict=True):
        entries = chart.playing(gravity) if split else chart.entries
        chart.add(axes, metric, gravity, entries)
        if metric == "value_bias":
            axes.axhline(0, color="black", linewidth=0.8)
        learning = metric in curves.SCORES
        optimum = comparison.optima.get(gravity) if learning else None
        chart.finish(
            axes,
            gravity_title(gravity),
            _label(metric, entries),
            optimum,
            also=[0] * (metric == "value_bias"),
            learning=learning,
        )
    return chart.done()


def learning_curves(comparison: Comparison, unit: str) -> Figure:
    """Training, with the greedy policy's points and the optimum. If seeds diverged, the weights show how."""
    metric = TRAINING_SCORE if comparison.by_game else TRAINING_RATE
    wild = any(
        entry.everything.diverged.any() and curves.own_name(entry, "weight_norm") for entry in comparison.entries
    )
    chart = _Chart(comparison, len(comparison.gravities) + wild, unit)
    for gravity, axes in zip(comparison.gravities, chart.panels, strict=False):
        chart.add(axes, metric, gravity, chart.playing(gravity))
        chart.add_greedy(axes, gravity, chart.playing(gravity))
        label = "mean return" if not gravity else "trees in a game" if comparison.by_game else "trees per death"
        chart.finish(
            axes,
            gravity_title(gravity),
            label,
            comparison.optima.get(gravity),
            logarithmic=bool(gravity),
            learning=True,
        )
    if wild:
        chart.add(chart.panels[-1], "weight_norm", None, chart.entries)
        chart.finish(chart.panels[-1], "", _LABELS["weight_norm"])
    return chart.done()


def score_by_game(comparison: Comparison) -> Figure | None:
    """The homework's plot: both gravities together, with the pass mark. A lone seed's games are shown one by one."""
    if not (entries := homework_entries(comparison)):
        return None
    chart = _Chart(comparison, 1, "games", entries)
    (axes,), heights = chart.panels, [float(PASS_MARK)]
    chart.add(axes, TRAINING_SCORE, None, chart.entries)
    for entry, look in chart.looks.items():
        if len(entry.everything.seed) == 1 and chart.banded:
            own = curves.series(entry, TRAINING_SCORE, None)
            axes.plot(own.games[0], own.value[0], ".", color=look["color"], alpha=0.4, markeredgewidth=0)
            heights += own.value[0].tolist()
    axes.axhline(PASS_MARK, color="black", linestyle=":", linewidth=1)
    title = f"Score against game, at all gravities (pass mark {PASS_MARK}, dotted)"
    chart.finish(axes, title, "mean score", also=heights)
    return chart.done()


def plot(comparison: Comparison, metric: str | None, by: str | None) -> Figure:
    by = {"episodes": "games", None: "games" if comparison.by_game else "ticks"}.get(by, by)
    if by not in ("games", "ticks"):
        raise SwingyError(unknown("value of by", by, ["games", "ticks"]))
    with style():
        if metric is None:
            return learning_curves(comparison, by)
        if metric == "score_by_game":
            if figure := score_by_game(comparison):
                return figure
            raise SwingyError("score_by_game needs a run of Swingy Monkey with a budget in games")
        curves.check_metric(comparison.entries, metric)
        return metric_curves(comparison, metric, by)
