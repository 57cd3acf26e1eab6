"""The variants of one or more runs, side by side: their ranks, and the optimum to hold them against."""

import contextlib
import functools
import math
import time
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from swingy_jax.analysis.entries import Entry, Measure, entries_of
from swingy_jax.analysis.statistics import Estimate, beaten
from swingy_jax.core.errors import SwingyError
from swingy_jax.evaluation.exact_values import discount_of
from swingy_jax.solver import quick_best_score
from swingy_jax.solver.finite import solve_finite
from swingy_jax.studies.run import StoredRun

UNASKED_SOLVE_SECONDS = 5.0


def _best_return(entry: Entry) -> float | None:
    """What the best policy for the entry's discount scores, if its world has a table."""
    settings = entry.settings
    if settings.follow is None and not str(settings.env).startswith("gymnax:"):
        with contextlib.suppress(SwingyError):
            discount = discount_of(entry.everything.variant)
            return solve_finite(settings.env, discount, "value", settings.env_settings, settings.max_ticks).mean_return
    return None


class Comparison:
    def __init__(
        self, runs: Sequence[StoredRun], every_optimum: bool = False, variants: Sequence[str] | None = None
    ) -> None:
        self.runs, self.every_optimum = runs, every_optimum
        self.entries = [entry for entry in entries_of(runs) if variants is None or entry.name in variants]
        # Another environment has the one group None.
        self.gravities = sorted({g for entry in self.entries for g in entry.everything.gravities}, key=lambda g: g or 0)
        self.finals = [Measure(True, gravity, gravity is not None) for gravity in self.gravities]
        self.overall = [Measure(False, None, swingy) for swingy in sorted({measure.swingy for measure in self.finals})]
        self.measures = [*self.finals, *(Measure(False, g) for g in self.gravities if g), *self.overall]
        self.on_swingy = any(self.gravities)
        self.by_game = all(entry.settings.games for entry in self.entries)
        self.centres = functools.cache(Entry.centres)
        self.ceiling = functools.cache(Entry.ceiling)

    def headline(self, entry: Entry, measure: Measure) -> Estimate:
        """The median of a final measure, or the mean of a training score, which is what the course reports."""
        return self.centres(entry, measure)["median" if measure.final else "mean"]

    def games(self, measure: Measure) -> dict[str, list[Entry]]:
        """The entries that have this measure, by the game that they played. A key says how that game differs."""
        games: dict[tuple[str, ...], list[Entry]] = {}
        for entry in self.entries:
            if entry.has(measure):
                games.setdefault(entry.game(measure), []).append(entry)
        if len({game[:-1] for game in games}) == len(games) and not measure.swingy:  # the names tell the worlds apart
            games = {game[:-1]: rivals for game, rivals in games.items()}
        return {
            ", ".join(part for part in game if not all(part in other for other in games)): rivals
            for game, rivals in games.items()
        }

    def on_equal_terms(self, rivals: Sequence[Entry], measure: Measure) -> list[np.ndarray]:
        """Each one's seeds' figures. A seed that never died ties with all that made as many trees per death."""
        ceiling = min(self.ceiling(entry, measure) for entry in rivals)
        each = (entry.values(measure) for entry in rivals)
        return [np.minimum(values[~np.isnan(values)], ceiling) for values in each]

    @functools.cached_property
    def standings(self) -> dict[tuple[Entry, Measure], float]:
        """The chance that a seed beats one drawn from all that played the same game."""
        standings = {}
        for measure in self.measures:
            for rivals in self.games(measure).values():
                each = self.on_equal_terms(rivals, measure)
                field = np.sort(np.concatenate(each))
                for entry, values in zip(rivals, each, strict=True):
                    standings[entry, measure] = beaten(values, field) if len(values) else 0.0
        return standings

    def ranked(self, entries: Sequence[Entry], measures: Sequence[Measure]) -> list[Entry]:
        """From the best, by mean standing. The training score breaks ties."""

        def behind(entry: Entry, among: Sequence[Measure]) -> float:
            return -round(fmean(self.standings[entry, measure] for measure in among if entry.has(measure)), 12)

        return sorted(entries, key=lambda entry: (behind(entry, measures), behind(entry, self.overall), entry.name))

    @functools.cached_property
    def _places(self) -> dict[Entry, tuple[int, str]]:
        games: dict[tuple[str, ...], list[Entry]] = {}
        for entry in self.entries:
            games.setdefault(entry.game(next(filter(entry.has, self.finals))), []).append(entry)
        return {
            entry: (place, entry.name)
            for rivals in games.values()
            for place, entry in enumerate(self.ranked(rivals, self.finals))
        }

    def best(self, count: int, among: Sequence[Entry] | None = None) -> list[Entry]:
        """The `count` best on the final measures, in the order given. Each game has an equal share of them."""
        chosen = set(sorted(among or self.entries, key=self._places.__getitem__)[:count])
        return [entry for entry in self.entries if entry in chosen]

    @functools.cached_property
    def optima(self) -> dict[int | None, float]:
        """For each gravity at which all variants play the same game. Unasked, only the lowest is worth a short wait."""
        optima: dict[int | None, float] = {}
        deadline = time.monotonic() + UNASKED_SOLVE_SECONDS
        for measure in self.finals:
            (first, *_), *others = self.games(measure).values()
            if not measure.gravity:
                best = None if others else _best_return(first)
            else:
                until = math.inf if self.every_optimum else deadline
                best = None if others else quick_best_score(measure.gravity, first.settings.rules, until)
                deadline = 0
            if best is not None:
                optima[measure.gravity] = best
        return optima
