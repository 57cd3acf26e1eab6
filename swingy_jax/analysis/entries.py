"""One line of a comparison: a variant, with the seeds of every run that trained it, and what is measured of it."""

import dataclasses
import functools
import hashlib
import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swingy_jax.analysis.rare_deaths import centres_of_counts, median_trees_per_death, own_figures
from swingy_jax.analysis.statistics import Estimate, centres, mean_of, median_of
from swingy_jax.config.settings import Settings
from swingy_jax.studies.run import StoredRun
from swingy_jax.studies.variant_results import Results

DIVERGED_DEATHS = 1e4
"""A seed that diverged has no policy. It counts as one that died this often without passing a tree."""


class Measure(NamedTuple):
    final: bool  # of the final greedy policy, rather than of the training games
    gravity: int | None  # None for all games together
    swingy: bool = True

    @property
    def counted(self) -> bool:
        """Whether it is trees per death."""
        return self.final and self.swingy

    @property
    def quantity(self) -> str:
        if not self.swingy:
            return "final return" if self.final else "training return"
        return "trees per death" if self.final else "training score"

    @property
    def title(self) -> str:
        if not self.swingy:
            return "Final mean return" if self.final else "Mean training return"
        where = f" at gravity {self.gravity}" if self.gravity else ", all games"
        return ("Final trees per death" if self.final else "Mean training score") + where


class Source(NamedTuple):
    run: StoredRun
    variant: str
    rows: np.ndarray  # those of the run's seeds that the entry has from it


def take(parts: Sequence[tuple[Results, Any]]) -> Results:
    """The chosen rows of each of some results of the same settings, as one."""

    def joined(arrays: Sequence[Any]) -> Any:
        if isinstance(arrays[0], dict):
            return {name: joined([own[name] for own in arrays]) for name in arrays[0]}
        return np.concatenate([array[rows] for array, (_, rows) in zip(arrays, parts, strict=True)])

    first = parts[0][0]
    names = [field.name for field in dataclasses.fields(first) if field.name != "variant"]
    return dataclasses.replace(first, **{name: joined([getattr(own, name) for own, _ in parts]) for name in names})


@dataclasses.dataclass(frozen=True, eq=False)
class Entry:
    name: str
    everything: Results
    sources: tuple[Source, ...] = ()
    _values: dict[Measure, np.ndarray] = dataclasses.field(default_factory=dict, init=False, repr=False)

    @functools.cached_property
    def results(self) -> Results:
        """Of the seeds that didn't diverge."""
        return self.everything.sound() if self.everything.diverged.any() else self.everything

    @property
    def settings(self) -> Settings:
        return self.everything.variant.settings

    @functools.cached_property
    def fingerprint(self) -> bytes:
        own = self.everything
        return hashlib.sha256(own.seed.tobytes() + own.curve.tobytes() + own.evaluations.tobytes()).digest()

    def place(self, gravity: int | None) -> int | None:
        return self.everything.gravities.index(gravity) if gravity in self.everything.gravities else None

    def has(self, measure: Measure) -> bool:
        return self.settings.on_swingy == measure.swingy and measure.gravity in (None, *self.everything.gravities)

    def game(self, measure: Measure) -> tuple[str, ...]:
        """Everything beside the learner that the measure depends on. Entries are ranked only within one game."""
        values = self.everything.variant.plain()
        if not measure.swingy:
            # Two worlds of a user's own may have one name.
            signature = json.dumps(self.everything.variant.signature.get("env")).encode()
            values = values | {"world": hashlib.sha256(signature).hexdigest()[:6]}
            names = ["env", "max_ticks", *sorted(name for name in values if name.startswith("env.")), "world"]
        else:
            names = ["gap", "jump_mean", *["max_trees"] * (not measure.final), *["gravities"] * (not measure.gravity)]
        return tuple(f"{name}={_text(values[name])}" for name in names if name in values)

    def counts(self, gravity: int | None, occasion: int = -1) -> tuple[np.ndarray, np.ndarray]:
        """Each seed's trees and deaths in one evaluation."""
        games, trees, deaths = (
            self.everything.evaluated(column)[:, occasion, self.place(gravity)]
            for column in ("games", "trees", "deaths")
        )
        return trees, np.where(games > 0, deaths, DIVERGED_DEATHS)

    def returns(self, occasion: int = -1) -> np.ndarray:
        """In another environment, each seed's mean return in one evaluation: −∞ once it has diverged."""
        return np.nan_to_num(self.everything.performance[:, occasion, 0], nan=-np.inf)

    def values(self, measure: Measure) -> np.ndarray:
        """One for each seed, to rank it by: −∞ if it diverged, ∞ if it never died, and NaN if it has no figure."""
        if measure not in self._values:
            self._values[measure] = self._measured(measure) if self.has(measure) else np.empty(0)
        return self._values[measure]

    def _measured(self, measure: Measure) -> np.ndarray:
        if measure.final:
            values = own_figures(*self.counts(measure.gravity)) if measure.swingy else self.returns()
        elif measure.gravity is None:
            values = self.everything.mean_score
        else:
            values = self.everything.mean_score_by_gravity[:, self.place(measure.gravity)]
        return np.where(self.everything.diverged, -np.inf, values)

    def deathless(self, measure: Measure) -> int:
        """Seeds whose final figure is only a lower bound."""
        return int(np.isposinf(self.values(measure)).sum())

    def ceiling(self, measure: Measure) -> float:
        """The trees that a seed which never died passed. No figure above it can be told from such a seed's."""
        return float(self.counts(measure.gravity)[0].max()) if self.deathless(measure) else math.inf

    def centres(self, measure: Measure) -> dict[str, Estimate]:
        """Seeds that diverged count as the worst, except in a mean that has no lowest value to give them."""
        if measure.counted and self.has(measure):
            return centres_of_counts(*self.counts(measure.gravity))
        values = self.values(measure)
        return centres(values) | {"mean": mean_of(values[np.isfinite(values)], measure.swingy)}

    def greedy(self, gravity: int | None, occasion: int, interval: bool = True) -> Estimate:
        """The median seed's greedy policy in one evaluation."""
        if gravity is None:
            return median_of(self.returns(occasion))
        return median_trees_per_death(*self.counts(gravity, occasion), interval)


def _text(value: Any) -> str:
    return (
        " ".join(map(_text, value)) if isinstance(value, list) else f"{value:g}" if type(value) is float else str(value)
    )


def _can_pool(entry: Entry, run: StoredRun, results: Results) -> bool:
    """Whether `results` are further seeds of the same learner. Any seed that both have must have gone the same way."""
    own = entry.everything
    if any(source.run is run for source in entry.sources) or set(own.seed) == set(results.seed):
        return False
    first, second = ((variant.plain(), variant.signature, variant.format) for variant in (own.variant, results.variant))
    if first != second:
        return False
    _, here, there = np.intersect1d(own.seed, results.seed, return_indices=True)
    return np.array_equal(own.curve[here], results.curve[there])


def entries_of(runs: Sequence[StoredRun]) -> list[Entry]:
    """An entry for each variant. Runs with the same settings and other seeds share one."""
    entries: list[Entry] = []
    for run in runs:
        for variant in run.variants:
            results = run.results(variant)
            same = next((place for place, entry in enumerate(entries) if _can_pool(entry, run, results)), None)
            if same is None:
                entries.append(Entry(variant, results, (Source(run, variant, np.arange(len(results.seed))),)))
                continue
            entry = entries[same]
            new = np.flatnonzero(~np.isin(results.seed, entry.everything.seed))
            pooled = take([(entry.everything, slice(None)), (results, new)])
            entries[same] = Entry(entry.name, pooled, (*entry.sources, Source(run, variant, new)))
    return _named_apart(entries) if len(runs) > 1 else entries


def _named_apart(entries: list[Entry]) -> list[Entry]:
    one_study = len(entries) > 1 and all(entry.sources[0].run is entries[0].sources[0].run for entry in entries)
    seen: Counter[str] = Counter()
    named = []
    for entry in entries:
        folders = (
            source.run.path.resolve().name if source.run.path else source.run.study.name for source in entry.sources
        )
        prefix = " + ".join(dict.fromkeys(folders))
        name = entry.name if one_study else prefix + f": {entry.name}" * (len(entry.sources[0].run.variants) > 1)
        seen[name] += 1
        named.append(dataclasses.replace(entry, name=name + f" ({seen[name]})" * (seen[name] > 1)))
    return named
