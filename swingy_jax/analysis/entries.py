"""One line of a comparison: a variant, with the seeds of every run that trained it, and what is measured of it."""

import dataclasses
import functools
import hashlib
import json
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from swingy_jax.analysis.rare_deaths import centres_of_counts, median_over_seeds, median_trees_per_death, seed_figures
from swingy_jax.analysis.statistics import Estimate, interquartile_mean_of, mean_of, median_of
from swingy_jax.config.settings import Settings
from swingy_jax.config.suites import TASK, shapes_the_task
from swingy_jax.envs.swingy.rules import MIN_SPACING
from swingy_jax.studies.run import Run
from swingy_jax.studies.variant_results import FIELDS, Results
from swingy_jax.training.episodes import FEWEST_GAMES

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
    def name(self) -> str:
        """Its column in summary.csv."""
        if self.final:
            return f"trees_per_death_g{self.gravity}" if self.swingy else "eval_mean_score"
        return f"mean_score_g{self.gravity}" if self.gravity else "mean_score"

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
    run: Run
    variant: str
    rows: np.ndarray  # those of the run's seeds that the entry has from it


def take(parts: Sequence[tuple[Results, np.ndarray | slice]]) -> Results:
    """The chosen rows of each of some results of the same settings, as one."""

    def joined(arrays: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([array[rows] for array, (_, rows) in zip(arrays, parts, strict=True)])

    each = [results for results, _ in parts]
    fields = {name: joined(getattr(results, name) for results in each) for name in FIELDS}
    metrics = {name: joined(results.metrics[name] for results in each) for name in each[0].metrics}
    return Results(each[0].variant, **fields, metrics=metrics)


@dataclasses.dataclass(frozen=True, eq=False)
class Entry:
    name: str
    everything: Results
    sources: tuple[Source, ...] = ()
    origin: str = ""  # which of several runs it is from
    _values: dict[Measure, np.ndarray] = dataclasses.field(default_factory=dict, init=False, repr=False)

    @functools.cached_property
    def results(self) -> Results:
        """Of the seeds that didn't diverge."""
        return self.everything.sound() if self.everything.diverged.any() else self.everything

    @property
    def settings(self) -> Settings:
        return self.everything.variant.settings

    @functools.cached_property
    def checksum(self) -> bytes:
        """Equal for entries whose results are identical."""
        results = self.everything
        return hashlib.sha256(results.seed.tobytes() + results.curve.tobytes() + results.evaluations.tobytes()).digest()

    @functools.cached_property
    def numbers(self) -> dict[str, float]:
        """The numeric settings that its study has a grid of."""
        settings = self.everything.variant.plain()
        names = (part.partition("=")[0] for part in self.everything.variant.coordinates if "=" in part)
        return {name: settings[name] for name in names if type(settings.get(name)) in (int, float)}

    @functools.cached_property
    def parts(self) -> tuple[str, ...]:
        """The parts of its name that don't say which game it played."""
        parts = [self.origin] if self.origin else []
        for part in self.everything.variant.coordinates:
            if not ("=" in part and (shapes_the_task(part.partition("=")[0]) or part.startswith(TASK))):
                parts.append(part)
        return tuple(parts)

    @functools.cached_property
    def words(self) -> tuple[str, ...]:
        """Those `parts` that say which learner it is, and not how a number is set."""
        return tuple(part for part in self.parts if not ("=" in part and part.partition("=")[0] in self.numbers))

    @property
    def learner(self) -> str:
        return ", ".join(self.words)

    @property
    def task(self) -> str:
        """The part of its name that says which of a suite's tasks it played, if any."""
        return next((part for part in self.everything.variant.coordinates if part.startswith(TASK)), "")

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
            names = ["gap", "jump_mean"]
            if not measure.final:
                names.append("max_trees")
            if not measure.gravity:
                names.append("gravities")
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
            values = seed_figures(*self.counts(measure.gravity)) if measure.swingy else self.returns()
        elif measure.gravity is None:
            values = self.everything.mean_score
        else:
            values = self.everything.mean_score_by_gravity[:, self.place(measure.gravity)]
        return np.where(self.everything.diverged, -np.inf, values)

    def deathless(self, measure: Measure) -> int:
        """Seeds whose final figure is only a lower bound."""
        return int(np.isposinf(self.values(measure)).sum())

    def most_trees(self, measure: Measure) -> float:
        """The most that a seed passed in its final evaluation."""
        return float(self.counts(measure.gravity)[0].max())

    @property
    def evaluation_length(self) -> float:
        """About how many trees a policy that never died would pass in its final evaluation at one gravity."""
        settings = self.settings
        trees = settings.eval_games * settings.eval_max_trees
        if settings.eval_ticks is None:
            return trees
        return min(trees, max(settings.eval_ticks / MIN_SPACING, FEWEST_GAMES * settings.eval_max_trees))

    def cap(self, measure: Measure) -> float:
        """No seed's figure can be above it."""
        return self.settings.max_trees if measure.swingy and not measure.final else math.inf

    def headline(self, measure: Measure) -> Estimate:
        """The median of a final measure, or the mean of a training score, which is what the course reports."""
        if measure.counted and self.has(measure):
            return median_over_seeds(*self.counts(measure.gravity))
        values = self.values(measure)
        return median_of(values) if measure.final else mean_of(values[np.isfinite(values)], self.cap(measure))

    def centres(self, measure: Measure) -> dict[str, Estimate]:
        """Seeds that diverged count as the worst, except in a mean that has no lowest value to give them."""
        if measure.counted and self.has(measure):
            return centres_of_counts(*self.counts(measure.gravity))
        values, cap = self.values(measure), self.cap(measure)
        return {
            "mean": mean_of(values[np.isfinite(values)], cap),
            "median": median_of(values, cap),
            "iqm": interquartile_mean_of(values, cap),
        }

    def greedy(self, gravity: int | None, occasion: int, interval: bool = True) -> Estimate:
        """The median seed's greedy policy in one evaluation."""
        if gravity is None:
            return median_of(self.returns(occasion))
        return median_trees_per_death(*self.counts(gravity, occasion), interval)


def _text(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_text, value))
    return f"{value:g}" if type(value) is float else str(value)


def _can_pool(entry: Entry, run: Run, results: Results) -> bool:
    """Whether `results` are further seeds of the same learner. Any seed that both have must have gone the same way."""
    pooled = entry.everything
    if any(source.run is run for source in entry.sources) or set(pooled.seed) == set(results.seed):
        return False
    if not pooled.variant.same_as(results.variant):
        return False
    _, here, there = np.intersect1d(pooled.seed, results.seed, return_indices=True)
    return np.array_equal(pooled.curve[here], results.curve[there])


def entries_of(runs: Sequence[Run]) -> list[Entry]:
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
    return _named_apart(entries, _run_names(runs)) if len(runs) > 1 else entries


def _run_names(runs: Sequence[Run]) -> dict[Run, str]:
    """A folder's name, with as many of its parents as tell it from the others. A run in memory has its study's."""
    paths = {run: run.path.resolve().parts for run in runs if run.path}
    names = {run: run.study.name for run in runs}
    for run, parts in paths.items():
        others, length = set(paths.values()) - {parts}, 1
        while any(other[-length:] == parts[-length:] for other in others):
            length += 1
        names[run] = "/".join(parts[-length:])
    return names


def _named_apart(entries: list[Entry], run_names: dict[Run, str]) -> list[Entry]:
    one_study = len(entries) > 1 and all(entry.sources[0].run is entries[0].sources[0].run for entry in entries)
    named: dict[str, Entry] = {}
    for entry in entries:
        origin = "" if one_study else " + ".join(dict.fromkeys(run_names[source.run] for source in entry.sources))
        if one_study or len(entry.sources[0].run.variants) > 1:
            name = f"{origin}: {entry.name}" if origin else entry.name
        else:
            name = origin
        suffix, count = "", 1
        while name + suffix in named:
            count += 1
            suffix = f" ({count})"
        named[name + suffix] = dataclasses.replace(entry, name=name + suffix, origin=origin + suffix)
    return list(named.values())
