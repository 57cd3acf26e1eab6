"""One variant's trials by their figures: the winner, and reasons to doubt it."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from pydantic import ValidationError

from swingy_jax.config.searches import Choices, Range, Trial, label
from swingy_jax.config.settings import NAMES, Settings
from swingy_jax.studies.run import Run
from swingy_jax.studies.variant_results import Results
from swingy_jax.tuning.objective import Objective
from swingy_jax.tuning.plan import Contender

# The share of a range that counts as its edge. It is wider for a trial that has no other between it and the end.
_EDGE, _EDGE_IF_OUTERMOST = 0.1, 0.25


def results_on_tasks(run: Run) -> dict[str, list[Results]]:
    """For each variant as the tuning named it, its results on each task."""
    found: dict[str, list[Results]] = {}
    for variant in run.study.variants:
        found.setdefault(variant.coordinates[0], []).append(run.results(variant.name))
    return found


@dataclasses.dataclass(frozen=True, eq=False)
class Ranking:
    contender: Contender
    figures: np.ndarray  # for each trial, on the search's seeds

    @property
    def winner(self) -> int:
        """Of trials that tie, the first."""
        return int(np.argmax(np.where(np.isnan(self.figures), -np.inf, self.figures)))

    @property
    def best(self) -> Trial:
        return self.contender.trials[self.winner]

    def warnings(self) -> list[str]:
        name, count = self.contender.name, len(self.figures)
        if count == 1:
            return []
        tied = int((self.figures == self.figures[self.winner]).sum())
        if tied > count / 2 or not tied:
            return [
                f"{name}: {tied or count} of the {count} trials tie for the best figure, so the winner is arbitrary."
            ]
        warnings = []
        for setting, values in self.contender.search.items():
            tried = [trial[setting] for trial in self.contender.trials]
            if edge := _edge(setting, values, tried, self.best[setting]):
                warnings.append(
                    f"{name}: the best {setting}, {label(self.best[setting])}, lies at the {edge} edge of its range, "
                    "so a wider range may do better."
                )
        return warnings


def _edge(setting: str, values: Range | Choices, tried: Sequence[object], best: object) -> str | None:
    """Which end the best value is near, if the setting could go beyond it. A range from 0 is taken to be at a limit."""
    numbers = [value for value in tried if isinstance(value, int | float) and not isinstance(value, bool)]
    if len(numbers) < len(tried) or not isinstance(best, int | float):
        return None
    if isinstance(values, Choices):
        if len(set(numbers)) < 3:  # of two values, one always wins at an edge
            return None
        low, high = min(numbers), max(numbers)
        at_low, at_high = best == low, best == high
    else:
        low, high, share = values.low, values.high, values.share_of(best)
        at_low = share <= (_EDGE_IF_OUTERMOST if best == min(numbers) else _EDGE)
        at_high = 1 - share <= (_EDGE_IF_OUTERMOST if best == max(numbers) else _EDGE)
    whole = all(isinstance(value, int) for value in numbers)
    below, above = (low - 1, high + 1) if whole else (low - 1e-9 * abs(low), high + 1e-9 * (high - low))
    if at_low and low != 0 and _allowed(setting, below):
        return "lower"
    if at_high and _allowed(setting, above):
        return "upper"
    return None


def _allowed(setting: str, value: float) -> bool:
    """The limits of a user's own settings aren't known."""
    if setting in NAMES:
        try:
            Settings.model_validate({setting: value})
        except ValidationError:
            return False
    return True


def rank_trials(contenders: list[Contender], search: Run, objective: Objective) -> list[Ranking]:
    results, rankings = results_on_tasks(search), []
    for contender in contenders:
        names = map(contender.trial_name, range(len(contender.trials)))
        figures = [objective.estimate(results[name], interval=False).value for name in names]
        rankings.append(Ranking(contender, np.array(figures)))
    return rankings
