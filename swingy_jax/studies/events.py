"""Telling a `callback` of each point of each run's curve, once it is complete."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from swingy_jax.config.study import Study
from swingy_jax.runs.shards import Key
from swingy_jax.studies.building import timetable_of
from swingy_jax.training.episodes import COUNTS
from swingy_jax.training.recorder import GAMES, TICKS
from swingy_jax.training.records import Record, within

type Event = dict[str, str | float]
type Callback = Callable[[Event], object]


class Events:
    def __init__(self, study: Study, callback: Callback) -> None:
        self.callback, self.told = callback, dict[Key, int]()
        self.variants = {variant.id: (variant, timetable_of(variant)) for variant in study.variants}

    def skip(self, records: Iterable[Record]) -> None:
        """The points of runs that are being resumed are not new."""
        for record in records:
            if int(record["variant"]) in self.variants:
                self.told[int(record["variant"]), int(record["seed"])] = self._complete(record, finished=False)

    def tell(self, records: Iterable[Record], finished: bool) -> None:
        for record in records:
            key, complete = (int(record["variant"]), int(record["seed"])), self._complete(record, finished)
            for point in range(self.told.get(key, 0), complete):
                self.callback(self._event(record, point, last=finished and point == complete - 1))
            self.told[key] = max(complete, self.told.get(key, 0))
            if finished:
                del self.told[key]

    def _complete(self, record: Record, finished: bool) -> int:
        """A run's latest point waits until the next has begun, by when its evaluation is in."""
        curve, timetable = record["curve"][:-1], self.variants[int(record["variant"])][1]
        begun = int(curve[..., TICKS].any(axis=-1).sum())
        if finished or not timetable.games:
            return begun if finished else max(begun - 1, 0)
        full = curve[..., GAMES].sum(axis=-1) == math.ceil(timetable.games / timetable.curve_points)
        return min(int(np.cumprod(full).sum()), max(begun - 1, 0))

    def _event(self, record: Record, point: int, last: bool) -> Event:
        """What was not measured, such as trees per death with no death, is left out."""
        (variant, timetable), curve = self.variants[int(record["variant"])], record["curve"]
        so_far = curve[: None if last else point + 1].sum(axis=(0, 1))
        tick, swingy = int(so_far[TICKS]), variant.settings.on_swingy
        spent = so_far[GAMES] if timetable.games else tick / timetable.round_ticks
        event: Event = {"variant": variant.name, "seed": int(record["seed"]), "tick": tick, "games": int(so_far[GAMES])}
        event |= {"progress": float(spent / timetable.budget), "diverged": last and bool(record["diverged"])}
        _, games, deaths, _, trees = curve[point].T
        ratios = {"training_score": (trees.sum(), games.sum())}
        began = curve[:point, :, TICKS].sum()
        due = [
            n for n, stop in enumerate(timetable.evaluation_rounds[:-1]) if began < stop * timetable.round_ticks <= tick
        ]
        evaluated = record["evaluations"][-1 if last else due[-1]] if last or due else None
        for place, gravity in enumerate(variant.settings.gravities if swingy else ()):
            ratios[f"training_trees_per_death_g{gravity}"] = trees[place], deaths[place]
            if evaluated is not None and evaluated[place, 0]:  # as in summary.csv, no death counts as one
                died = evaluated[place, COUNTS.index("floor") :].sum()
                ratios[f"greedy_trees_per_death_g{gravity}"] = evaluated[place, COUNTS.index("trees")], max(died, 1)
        if evaluated is not None and not swingy:
            ratios["greedy_return"] = evaluated[0, COUNTS.index("trees")], evaluated[0, 0]
        event |= {name: float(top / bottom) for name, (top, bottom) in ratios.items() if bottom}
        metrics = {name: float(values[point]) for name, values in within("metrics", record).items()}
        return {**event, **{name: value for name, value in metrics.items() if value == value and name not in event}}
