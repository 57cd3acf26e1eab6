"""One variant's results, with the seed as the first axis of everything."""

import dataclasses
import math

import numpy as np

from swingy_jax.config.study import Variant
from swingy_jax.studies.building import timetable_of
from swingy_jax.training import episodes
from swingy_jax.training.metrics import COLUMNS

FIELDS = ("seed", "curve", "best", "evaluations", "diverged")


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN, never zero, where there was nothing to average."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


@dataclasses.dataclass(frozen=True)
class Results:
    """One variant's results, as arrays whose first axis is the seed."""

    variant: Variant
    seed: np.ndarray
    curve: np.ndarray  # [seeds, points + 1, gravities, COLUMNS]; the last point has the games cut off by the budget
    best: np.ndarray
    evaluations: np.ndarray  # [seeds, occasions, gravities, episodes.COUNTS]; the last occasion is the final one
    diverged: np.ndarray
    metrics: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)  # [seeds, points]; NaN if not measured

    @property
    def gravities(self) -> tuple[int | None, ...]:
        """Another environment has the single group None."""
        return self.variant.settings.gravities if self.variant.settings.on_swingy else (None,)

    def sound(self) -> Results:
        """Without the seeds that diverged."""
        metrics = {name: values[~self.diverged] for name, values in self.metrics.items()}
        return Results(self.variant, *(getattr(self, name)[~self.diverged] for name in FIELDS), metrics=metrics)  # type: ignore[misc]

    def training(self, column: str) -> np.ndarray:
        """[seeds, points + 1, gravities] of ticks, games, deaths, score or trees."""
        return self.curve[..., COLUMNS.index(column)]

    def evaluated(self, column: str) -> np.ndarray:
        """[seeds, occasions, gravities] of games, trees, deaths or one cause of death."""
        if column == "deaths":
            return self.evaluations[..., episodes.COUNTS.index("floor") :].sum(axis=-1)
        return self.evaluations[..., episodes.COUNTS.index(column)]

    @property
    def ticks(self) -> np.ndarray:
        return self.training("ticks").sum(axis=(1, 2))

    @property
    def evaluation_ticks(self) -> np.ndarray:
        timetable = timetable_of(self.variant)
        return np.array(timetable.evaluation_rounds) * timetable.round_ticks

    @property
    def mean_score(self) -> np.ndarray:
        """[seeds], over all training games."""
        return ratio(self.training("score").sum(axis=(1, 2)), self.training("games").sum(axis=(1, 2)))

    @property
    def mean_score_by_gravity(self) -> np.ndarray:
        return ratio(self.training("score").sum(axis=1), self.training("games").sum(axis=1))

    @property
    def performance(self) -> np.ndarray:
        """[seeds, occasions, gravities]: the greedy policy's trees per death, or its mean return elsewhere.

        A seed that never died counts as the trees that it passed, which ranks it above all that did.
        """
        games = self.evaluated("games")
        divisor = np.maximum(self.evaluated("deaths"), 1) if self.variant.settings.on_swingy else games
        return ratio(self.evaluated("trees"), divisor * (games > 0))

    def summary(self) -> list[dict[str, str | float | None]]:
        """A row for each seed. Where a seed diverged, its scores are None."""
        games = self.training("games").sum(axis=(1, 2))
        counts = {"ticks": self.ticks, "games": games, "cut_off": games - self.training("deaths").sum(axis=(1, 2))}
        scores = {"mean_score": self.mean_score, "max_score": np.where(games > 0, self.best, np.nan)}
        for place, gravity in enumerate(self.gravities):
            if gravity is None:
                scores["eval_mean_score"] = self.performance[:, -1, place]
                continue
            scores[f"mean_score_g{gravity}"] = self.mean_score_by_gravity[:, place]
            scores[f"trees_per_death_g{gravity}"] = self.performance[:, -1, place]
            scores[f"eval_deaths_g{gravity}"] = self.evaluated("deaths")[:, -1, place]
        columns = {name: np.where(self.diverged, np.nan, column) for name, column in scores.items()} | counts
        columns["diverged_at_tick"] = np.where(self.diverged, self.ticks, np.nan)
        cells = {name: [_plain(value) for value in column.tolist()] for name, column in columns.items()}
        return [
            {"variant": self.variant.name, "seed": seed} | {name: column[row] for name, column in cells.items()}
            for row, seed in enumerate(self.seed.tolist())
        ]


def _plain(value: float) -> float | None:
    return None if math.isnan(value) else int(value) if value.is_integer() else value
