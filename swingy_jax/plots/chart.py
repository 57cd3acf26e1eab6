"""Panels of lines over training, with one legend."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from swingy_jax.analysis import curves
from swingy_jax.analysis.curves import GREEDY, Line
from swingy_jax.analysis.entries import Entry
from swingy_jax.plots.drawing import Look, legend
from swingy_jax.plots.layout import MOST_ENTRIES, Layout, Panel
from swingy_jax.plots.looks import label_of, looks_of
from swingy_jax.plots.scales import Scaled, fit_scales

MOST_BANDED = 8
_MOST_COLOURED, _FEWEST_PICKED, _MOST_PICKED, _MOST_DIVERGED = 12, 4, 30, 64
MARKS: dict[str, Look] = {
    "at least this: too few deaths": {"marker": "^", "linestyle": ""},
    "a seed, until it diverged": {"marker": "x", "linewidth": 0.6, "linestyle": "-"},
    "greedy, on fresh games": {"marker": "o", "linestyle": "", "markerfacecolor": "white"},
    "the other variants": {"color": "0.8", "linewidth": 0.6},
    "single games": {"marker": ".", "linestyle": "", "alpha": 0.5, "markeredgewidth": 0},
}
BOUND, _DIVERGED, _GREEDY_MARK, _OTHERS, SINGLE_GAMES = MARKS


def _rise_early(lines: Sequence[Line]) -> bool:
    """Whether most of the lines make a third of their whole rise in the first tenth of training."""
    early = []
    for line in lines:
        heights = np.where(np.isinf(line.value), line.low, line.value)
        if len(heights) > 1 and (rise := heights.max() - heights[0]) > 0:
            early.append(np.interp(line.x[-1] / 10, line.x, heights) - heights[0] > rise / 3)
    return 2 * sum(early) >= len(early)


class Chart:
    def __init__(self, layout: Layout, wanted: Sequence[Panel], unit: str) -> None:
        self.comparison, self.unit = layout.comparison, unit
        self.figure, self.placed = layout.place(wanted)
        shown = list(dict.fromkeys(entry for panel, _ in self.placed for entry in panel.entries))
        # Of too many lines, each learner's best is picked out, and the rest are grey.
        picked = list(dict.fromkeys(entry.parts for entry in self.comparison.by_priority(shown)))
        if len(picked) > _MOST_COLOURED:
            picked = picked[: np.clip(len({entry.words for entry in shown}), _FEWEST_PICKED, _MOST_PICKED)]
        looks = looks_of(self.comparison.all_entries)
        self.looks = {
            entry: looks[entry] for entry in self.comparison.entries if entry in shown and entry.parts in picked
        }
        self.banded = len(picked) <= MOST_BANDED
        self.marks: set[str] = set()
        self.drawn: dict[Axes, list[Line]] = {axes: [] for _, axes in self.placed}

    def _draw(self, axes: Axes, line: Line, look: Look, bounds: bool = True) -> None:
        bound = np.isinf(line.value)
        self.drawn[axes].append(line)
        marker: Look = {"marker": "." if (~bound).sum() == 1 else ""}  # a lone point makes no line
        axes.plot(line.x, np.where(bound, np.nan, line.value), **(marker | look))
        if bound.any() and bounds:
            axes.plot(line.x[bound], line.low[bound], color=look["color"], markersize=4, **MARKS[BOUND])
            self.marks.add(BOUND)

    def _interval(self, axes: Axes, line: Line, colour: str, bars: bool) -> None:
        x, value, low, high = (field[np.isfinite(line.value)] for field in line)
        high = np.minimum(high, 1e4 * np.abs(value).max(initial=0) + 1e4)
        if bars or len(x) == 1:
            axes.vlines(x, low, high, color=colour, linewidth=1)
        else:
            axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)

    def add_line(self, axes: Axes, line: Line, entry: Entry) -> None:
        if entry not in self.looks:
            self._draw(axes, line, {"zorder": 1} | MARKS[_OTHERS], bounds=False)
            self.marks.add(_OTHERS)
            return
        self._draw(axes, line, {"linewidth": 1.3} | self.looks[entry])
        if self.banded:
            self._interval(axes, line, self.looks[entry]["color"], bars=False)

    def add(self, axes: Axes, metric: str, panel: Panel) -> None:
        entries, gravity = self.comparison.best(MOST_ENTRIES, panel.entries), panel.measure.gravity
        for entry in entries:
            if not (name := curves.name_in(entry, metric)):
                continue
            coloured = entry in self.looks
            stretches = (60 if len(self.looks) <= 2 else 25) if coloured else 8
            self.add_line(
                axes, curves.line(entry, name, gravity, self.unit, stretches, coloured and self.banded), entry
            )
            colour = self.looks.get(entry, MARKS[_OTHERS])["color"]
            for line in curves.diverged_lines(entry, name, gravity, self.unit, max(_MOST_DIVERGED // len(entries), 1)):
                if len(line.x):
                    self._draw(axes, line, {"color": colour, "markevery": [-1]} | MARKS[_DIVERGED])
                    self.marks.add(_DIVERGED)

    def add_greedy(self, axes: Axes, panel: Panel) -> None:
        for entry in panel.entries:
            if entry in self.looks and (name := curves.name_in(entry, GREEDY)):
                line = curves.line(entry, name, panel.measure.gravity, self.unit, 100, self.banded)
                colour = self.looks[entry]["color"]
                self._draw(axes, line, {"color": colour, "markersize": 4.5, "zorder": 3} | MARKS[_GREEDY_MARK])
                if self.banded:
                    self._interval(axes, line, colour, bars=True)
                if np.isfinite(line.value).any():
                    self.marks.add(_GREEDY_MARK)

    def _lines(self, axes: Axes) -> list[Line]:
        return [line for line in self.drawn[axes] if len(line.x)]

    def heights(
        self, axes: Axes, optimum: float | None = None, also: Sequence[float] = (), learning: bool = False
    ) -> Scaled:
        """What a panel's y axis must show."""
        lines = self._lines(axes)
        each = [np.where(np.isinf(line.value), line.low, line.value) for line in lines]
        heights = np.concatenate([*each, also])
        # Scores all start near 0, so it is where they get to that decides the scale.
        telling = np.concatenate([[], *(values[len(values) // 2 :] if learning else values for values in each)])
        if not lines:
            lost = all(entry.everything.diverged.all() for entry in self.comparison.entries)
            note = "Every seed diverged before this was measured" if lost else "Nothing was measured"
            axes.text(0.5, 0.5, note, ha="center", size=8, transform=axes.transAxes)
        elif self.banded:  # room for the bands, unless they would flatten the lines
            tops = np.concatenate([line.high for line in lines])
            heights = np.r_[heights, tops[tops < np.inf].clip(max=heights.max() + abs(heights.max()) / 2)]
        return Scaled(axes, heights, optimum, telling)

    def fit(self, heights: Sequence[Scaled], label: str, logarithmic: bool = False) -> None:
        fit_scales(heights, "y", logarithmic)
        for panel in heights:
            panel.axes.set_ylabel(label)

    def _logarithmic_in_time(self, learning: bool) -> bool:
        """For unequal budgets, and where the learning is over before a linear axis could show it."""
        lines = [line for axes in self.drawn for line in self._lines(axes)]
        if not lines or (first := min(line.x[0] for line in lines)) <= 0:
            return False
        ends = [line.x[-1] for line in lines]
        early = learning and self.unit == "ticks" and max(ends) > 1000 * first and _rise_early(lines)
        return early or (_DIVERGED not in self.marks and max(ends) > 20 * min(ends))

    def done(self, learning: bool = False) -> Figure:
        logarithmic = self._logarithmic_in_time(learning)
        unit = self.unit if self.comparison.on_swingy or self.unit == "ticks" else "episodes"
        for panel, axes in self.placed:
            if logarithmic:
                axes.set_xscale("log")
                axes.xaxis.set_minor_locator(NullLocator())
            else:
                axes.set_xlim(left=0)
                axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.set(title=axes.get_title() or panel.title, xlabel=f"{unit} of training")
            axes.grid()
        keys = {}
        for entry, look in self.looks.items():
            label = label_of(entry, self.comparison.all_entries)
            lost = sum(int(other.everything.diverged.sum()) for other in self.looks if other.parts == entry.parts)
            if label and len(self.comparison.all_entries) > 1:
                keys[f"{label} ({lost} diverged)" if lost else label] = look
        keys |= {name: {"color": "0.3"} | look for name, look in MARKS.items() if name in self.marks}
        legend(self.figure, list(self.drawn), keys)
        return self.figure
