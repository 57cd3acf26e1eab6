"""The variants of one or more runs, side by side: what is measured of each, and the optimum to hold it against."""

import dataclasses
import functools
import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swingy_jax.analysis.statistics import Estimate, centres
from swingy_jax.solver import quick_best_score
from swingy_jax.studies.results import Results, ratio
from swingy_jax.studies.run import StoredRun

UNASKED_SOLVE_SECONDS = 5.0
_FEWEST_POINTS, _MOST_POINTS = 20, 100


class Measure(NamedTuple):
    final: bool  # of the final greedy policy, rather than of the training games
    gravity: int | None  # None for all games together

    @property
    def title(self) -> str:
        if not self.final:
            return "Mean training score" + (f" at gravity {self.gravity}" if self.gravity else ", all games")
        return f"Final trees per death at gravity {self.gravity}" if self.gravity else "Final mean score"


@dataclasses.dataclass(frozen=True, eq=False)
class Entry:
    name: str
    everything: Results

    @functools.cached_property
    def results(self) -> Results:
        return self.everything.sound()

    def place(self, gravity: int | None) -> int | None:
        return self.results.gravities.index(gravity) if gravity in self.results.gravities else None

    def values(self, measure: Measure) -> np.ndarray:
        """One for each seed that didn't diverge; none if this variant never played at that gravity."""
        if not measure.final and measure.gravity is None:
            return self.results.mean_score
        if (place := self.place(measure.gravity)) is None:
            return np.empty(0)
        return self.results.performance[:, -1, place] if measure.final else self.results.mean_score_by_gravity[:, place]

    def deathless(self, measure: Measure) -> int:
        """Seeds whose final figure is only a lower bound."""
        place = self.place(measure.gravity) if measure.final and measure.gravity else None
        return 0 if place is None else int((self.results.evaluated("deaths")[:, -1, place] == 0).sum())

    def bounded(self, measure: Measure) -> bool:
        """Whether the median seed never died."""
        return self.deathless(measure) > len(self.results.seed) / 2

    def centres(self, measure: Measure) -> dict[str, Estimate]:
        """An interval that rests on seeds that never died has no upper end."""
        values, deathless = self.values(measure), self.deathless(measure)
        found = centres(values)
        reach = {
            "mean": True,
            "iqm": deathless > len(values) / 8,
            "median": deathless and found["median"].high >= values.max(),
        }
        return {
            name: estimate._replace(high=math.inf)
            if deathless and reach[name] and not math.isnan(estimate.high)
            else estimate
            for name, estimate in found.items()
        }

    def curves(self, unit: str, gravity: int | None, games_a_point: int = 150) -> tuple[np.ndarray, np.ndarray]:
        """Ticks or games so far, and each seed's mean score over the games that ended since the point before.

        They stop where the shortest seed does. Going on would average the seeds that happened to last.
        """
        place, results = self.place(gravity), self.results
        used = results.training("ticks")[:, :-1].any(axis=(0, 2))
        spent = results.training(unit)[:, :-1][:, used].sum(axis=-1).cumsum(axis=-1)
        if place is None or not spent.size:
            return np.empty(0), np.empty((len(spent), 0))
        spent = np.pad(spent, ((0, 0), (1, 0)))
        worth_drawing = max(int(results.training("games").sum()) // games_a_point, _FEWEST_POINTS)
        points = min(spent.shape[1] - 1, worth_drawing, _MOST_POINTS)
        alike = (spent == spent[0]).all()
        edges = spent[0, np.linspace(0, spent.shape[1] - 1, points + 1).round().astype(int)]
        edges = edges if alike else np.linspace(0, spent[:, -1].min(), points + 1)

        def between_edges(column: str) -> np.ndarray:
            totals = np.pad(results.training(column)[:, :-1][:, used, place].cumsum(axis=-1), ((0, 0), (1, 0)))
            return np.diff([np.interp(edges, x, y) for x, y in zip(spent, totals, strict=True)])

        return edges[1:], ratio(between_edges("score"), between_edges("games"))


class Comparison:
    def __init__(self, runs: Sequence[StoredRun], every_optimum: bool = False) -> None:
        self.runs, self.every_optimum, self.entries = runs, every_optimum, []
        seen: Counter[str] = Counter()
        for run in runs:
            prefix = run.path.resolve().name if run.path else run.study.name
            for variant in run.variants:
                name = variant if len(runs) == 1 else prefix if len(run.variants) == 1 else f"{prefix}: {variant}"
                seen[name] += 1
                self.entries.append(Entry(name + f" ({seen[name]})" * (seen[name] > 1), run.results(variant)))
        self.gravities = sorted({g for entry in self.entries for g in entry.results.gravities}, key=lambda g: g or 0)
        self.finals = [Measure(True, gravity) for gravity in self.gravities]
        self.measures = [*self.finals, *(Measure(False, g) for g in self.gravities if g), Measure(False, None)]

    @functools.cached_property
    def centres(self) -> dict[tuple[Entry, Measure], dict[str, Estimate]]:
        return {(entry, measure): entry.centres(measure) for entry in self.entries for measure in self.measures}

    def best(self, count: int) -> list[Entry]:
        """The `count` best by their rank on the final measures, in the order given."""
        scores = np.array(
            [[self.centres[entry, measure]["iqm"].value for measure in self.finals] for entry in self.entries]
        )
        ranks = np.argsort(np.argsort(-np.nan_to_num(scores, nan=-np.inf), axis=0), axis=0).sum(axis=1)
        return [self.entries[index] for index in sorted(np.argsort(ranks, kind="stable")[:count])]

    @functools.cached_property
    def optima(self) -> dict[int | None, float]:
        """For each gravity at which all variants play the same game. Unasked, only the lowest is worth a short wait."""
        optima: dict[int | None, float] = {}
        deadline = time.monotonic() + UNASKED_SOLVE_SECONDS
        for gravity in filter(None, self.gravities):
            rules = [entry.results.variant.settings.rules for entry in self.entries if entry.place(gravity) is not None]
            same_game = len({(own.gap, own.jump_mean) for own in rules}) == 1
            if same_game and (
                best := quick_best_score(gravity, rules[0], math.inf if self.every_optimum else deadline)
            ):
                optima[gravity] = best
            deadline = 0
        return optima
