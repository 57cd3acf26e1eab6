"""The figure that a tuning makes as high as it can: one measure, summed up over seeds."""

import dataclasses
import math
import re
from collections.abc import Sequence

import numpy as np

from swingy_jax.analysis import aggregates
from swingy_jax.analysis.entries import Entry
from swingy_jax.analysis.rare_deaths import median_trees_per_death
from swingy_jax.analysis.statistics import Estimate, mean_of, median_of
from swingy_jax.analysis.tasks import Task, final_figures, share_of_optimum
from swingy_jax.config.settings import Settings, canonical
from swingy_jax.config.study import Variant
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.studies.variant_results import Results

SHARE = "share_of_optimum"
_TREES_PER_DEATH = "trees_per_death_g"


@dataclasses.dataclass(frozen=True)
class Objective:
    measure: str  # a column of summary.csv, or SHARE
    as_share: bool  # whether it is divided by each task's optimum
    _optima: dict[Task, float] = dataclasses.field(default_factory=dict, repr=False)

    @property
    def in_training(self) -> bool:
        return self.measure.startswith(("mean_score", "max_score"))

    @property
    def title(self) -> str:
        if self.as_share:
            return f"interquartile mean of {SHARE if self.measure == SHARE else f'{self.measure} ÷ optimum'}"
        return f"{'mean' if self.measure.startswith('mean_score') else 'median'} over seeds of {self.measure}"

    @property
    def axis_label(self) -> str:
        if self.as_share:
            return "share of the optimum" if self.measure == SHARE else "mean score ÷ optimum"
        return re.sub(r"_g(\d+)$", r", gravity \1", self.measure).replace("_", " ")

    def estimate(self, on_tasks: Sequence[Results], interval: bool = True) -> Estimate:
        """From one trial's results on each task. A seed that diverged counts as the worst there can be."""
        if self.as_share:
            shares = np.column_stack([self._shares(results) for results in on_tasks])
            if interval:
                return aggregates.interquartile_mean(shares)
            return Estimate(float(aggregates.middle_half_mean(*shares.T)))
        (results,) = on_tasks
        if self.measure.startswith(_TREES_PER_DEATH):
            gravity = int(self.measure.removeprefix(_TREES_PER_DEATH))
            return median_trees_per_death(*Entry(results.variant.name, results).counts(gravity), interval)
        values = self._column(results)
        values[results.diverged] = 0 if results.variant.settings.on_swingy else -math.inf
        if not self.measure.startswith("mean_score"):
            return median_of(values)
        return Estimate(-math.inf) if np.isneginf(values).any() else mean_of(values)

    def _column(self, results: Results) -> np.ndarray:
        return np.array([row[self.measure] for row in results.summary()], float)

    def _shares(self, results: Results) -> np.ndarray:
        figures = final_figures(results) if self.measure == SHARE else self._column(results)
        task = Task.of(results.variant)
        if task not in self._optima:
            self._optima[task] = task.solve()
        return share_of_optimum(figures, self._optima[task])


def _measures_of(settings: Settings) -> list[str]:
    """The final policy's come first, from the lowest gravity up."""
    if not settings.on_swingy:
        return ["eval_mean_score", "mean_score", "max_score", SHARE]
    finals = [f"{_TREES_PER_DEATH}{gravity}" for gravity in settings.gravities]
    return [*finals, "mean_score", *(f"mean_score_g{gravity}" for gravity in settings.gravities), "max_score", SHARE]


def choose_objective(measure: object, variants: Sequence[Variant], over_suite: bool) -> Objective:
    """By default, the course's mean training score for budgets in games, and else the final policy's figure."""
    each = [_measures_of(variant.settings) for variant in variants]
    possible = [SHARE, "mean_score"] if over_suite else [name for name in each[0] if all(name in one for one in each)]
    if measure is None:
        in_games = not over_suite and all(variant.settings.games for variant in variants)
        measure = "mean_score" if in_games else possible[0]
    if (name := canonical(measure)) not in possible:
        raise SwingyError(unknown("measure for a suite" if over_suite else "measure", measure, possible))
    return Objective(name, over_suite or name == SHARE)
