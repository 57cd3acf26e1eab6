"""The variants of one or more runs, side by side: their ranks, and which of them clearly differ."""

import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from swingy_jax.analysis.contests import contest_of, figures_of
from swingy_jax.analysis.differences import Difference, judge
from swingy_jax.analysis.entries import Entry, Measure, entries_of
from swingy_jax.analysis.optima import Optima
from swingy_jax.studies.run import Run


@dataclasses.dataclass(frozen=True)
class Outcome:
    """Of one measure, among the entries that played one game."""

    measure: Measure
    game: str  # how it differs from the comparison's other games
    rivals: list[Entry]
    differences: list[Difference]  # whose `better` and `worse` are places among the rivals
    best: Entry

    @functools.cached_property
    def leads(self) -> dict[Entry, Difference]:
        """The best's lead over each other, from the smallest. One that is not clear may be negative."""
        place, leads = self.rivals.index(self.best), []
        for pair in self.differences:
            if pair.better == place:
                leads.append(pair)
            elif pair.worse == place:
                leads.append(pair.reversed())
        return {self.rivals[lead.worse]: lead for lead in sorted(leads, key=lambda lead: (lead.difference, lead.worse))}

    @functools.cached_property
    def behind(self) -> list[Entry]:
        return [entry for entry, lead in self.leads.items() if lead.clear]

    @functools.cached_property
    def level(self) -> list[Entry]:
        """Those that can't be told from the best."""
        return [entry for entry, lead in self.leads.items() if not lead.clear]


class Comparison:
    """`patience` is how many seconds it may wait for the solver, as in `Optima`."""

    def __init__(
        self, runs: Sequence[Run], variants: Sequence[str] | None = None, patience: float | None = None
    ) -> None:
        self.runs, self.optima = runs, Optima(patience)
        self.all_entries = entries_of(runs)
        self.entries = [entry for entry in self.all_entries if variants is None or entry.name in variants]
        # Another environment has the one group None.
        self.gravities = sorted({g for entry in self.entries for g in entry.everything.gravities}, key=lambda g: g or 0)
        self.finals = [Measure(True, gravity, gravity is not None) for gravity in self.gravities]
        self.overall = [Measure(False, None, swingy) for swingy in sorted({measure.swingy for measure in self.finals})]
        mixed = any(len(entry.everything.gravities) > 1 for entry in self.entries)
        by_gravity = [Measure(False, gravity) for gravity in self.gravities if gravity and mixed]
        self.measures = [*self.finals, *by_gravity, *self.overall]
        self.headlines = [*self.finals, *self.overall]
        self.on_swingy = any(self.gravities)
        self.by_game = all(entry.settings.games for entry in self.entries)
        self.centres = functools.cache(Entry.centres)
        self.headline = functools.cache(Entry.headline)

    def games(self, measure: Measure) -> dict[str, list[Entry]]:
        """The entries that have this measure, by the game that they played. A key says how that game differs."""
        games: dict[tuple[str, ...], list[Entry]] = {}
        for entry in self.entries:
            if entry.has(measure):
                games.setdefault(entry.game(measure), []).append(entry)
        if len({game[:-1] for game in games}) == len(games) and not measure.swingy:  # the names tell the worlds apart
            games = {game[:-1]: rivals for game, rivals in games.items()}
        tasks = [{entry.task for entry in rivals} for rivals in games.values()]
        if all(len(names) == 1 and all(names) for names in tasks) and len(set().union(*tasks)) == len(games):
            return {rivals[0].task: rivals for rivals in games.values()}
        return {
            ", ".join(part for part in game if not all(part in other for other in games)): rivals
            for game, rivals in games.items()
        }

    @functools.cached_property
    def _standings(self) -> dict[tuple[Entry, Measure], float]:
        """The share of an entry's rivals that are above it, by the mean on the scale of the tests."""
        standings: dict[tuple[Entry, Measure], float] = {}
        for measure in self.measures:
            for rivals in self.games(measure).values():
                figures = figures_of(rivals, measure)
                figures = np.ma.masked_invalid(np.log(figures + 0.01) if measure.counted else figures)
                means = figures.mean(axis=1).filled(-np.inf)
                above = len(means) - np.sort(means).searchsorted(means, "right")
                standings |= {(entry, measure): n / len(rivals) for entry, n in zip(rivals, above, strict=True)}
        return standings

    def ranked(self, entries: Sequence[Entry], measures: Sequence[Measure]) -> list[Entry]:
        """From the best, by mean standing. The training score breaks ties."""

        def behind(entry: Entry, among: Sequence[Measure]) -> float:
            return round(fmean(self._standings[entry, measure] for measure in among if entry.has(measure)), 12)

        return sorted(entries, key=lambda entry: (behind(entry, measures), behind(entry, self.overall), entry.name))

    def by_priority(self, entries: Sequence[Entry]) -> list[Entry]:
        """The best of each learner in each game on the final measures, then each one's second best, and so on."""
        places: dict[Entry, tuple[int, int]] = {}
        taken: Counter[tuple[str, tuple[str, ...]]] = Counter()
        for place, entry in enumerate(self.ranked(entries, self.finals)):
            group = entry.learner, entry.game(next(filter(entry.has, self.finals)))
            taken[group] += 1
            places[entry] = taken[group], place
        return sorted(places, key=places.__getitem__)

    def best(self, count: int, among: Sequence[Entry] | None = None) -> list[Entry]:
        """The first `count` by priority, in their usual order."""
        chosen = set(self.by_priority(among or self.entries)[:count])
        return [entry for entry in self.entries if entry in chosen]

    @functools.cached_property
    def outcomes(self) -> list[Outcome]:
        """For each measure and game."""
        fields = [
            (measure, game, self.ranked(rivals, [measure]))
            for measure in self.measures
            for game, rivals in self.games(measure).items()
        ]
        judged = judge([contest_of(rivals, measure) for measure, _, rivals in fields])
        outcomes = []
        for (measure, game, rivals), differences in zip(fields, judged, strict=True):
            # A seed that never died may be far better than it could show.
            unbounded = [bool(entry.deathless(measure)) for entry in rivals]
            differences = [_with_open_ends(pair, unbounded) for pair in differences]
            outcomes.append(Outcome(measure, game, rivals, differences, self._best_of(rivals, measure, differences)))
        return outcomes

    def _best_of(self, ranked: list[Entry], measure: Measure, differences: list[Difference]) -> Entry:
        """Of those that nothing clearly beats, the one whose figure in the tables is the highest."""
        beaten = {pair.worse for pair in differences if pair.clear}
        unbeaten = [entry for place, entry in enumerate(ranked) if place not in beaten] or ranked
        if len(differences) < math.comb(len(ranked), 2):  # only the first was set against all the others
            return unbeaten[0]
        # A mean leaves out the seeds that diverged, and a bound is no figure, so neither outweighs the ranks.
        if not math.isfinite(self.headline(unbeaten[0], measure).value):
            return unbeaten[0]
        lost = unbeaten[0].everything.diverged.mean()
        fair = [
            entry
            for entry in unbeaten
            if math.isfinite(self.headline(entry, measure).value) and entry.everything.diverged.mean() <= lost
        ]
        return max(fair, key=lambda entry: self.headline(entry, measure).value)

    def difference_rows(self) -> list[dict[str, str | float | bool]]:
        """A row for each measure and pair."""
        return [
            {
                "measure": outcome.measure.name,
                "better": outcome.rivals[pair.better].name,
                "worse": outcome.rivals[pair.worse].name,
                "difference": pair.difference,
                "low": pair.low,
                "high": pair.high,
                "clear": pair.clear,
            }
            for outcome in self.outcomes
            for pair in outcome.differences
        ]


def _with_open_ends(pair: Difference, unbounded: list[bool]) -> Difference:
    if math.isnan(pair.low):
        return pair
    if unbounded[pair.better]:
        pair = pair._replace(high=math.inf)
    return pair._replace(low=-math.inf) if unbounded[pair.worse] and not pair.clear else pair
