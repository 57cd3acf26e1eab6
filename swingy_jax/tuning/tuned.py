"""A finished tuning as users get it. Pandas and Matplotlib are slow to import, so they wait until needed."""

import dataclasses
import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING

from swingy_jax.analysis.statistics import Estimate
from swingy_jax.analysis.tables import Table, as_html, as_text, with_interval
from swingy_jax.config.searches import Trial
from swingy_jax.config.settings import canonical
from swingy_jax.config.settings.fields import plain
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.core.files import csv_text, write_bytes, write_text
from swingy_jax.reports.digest import digest_parts
from swingy_jax.reports.tasks import percent_with_interval
from swingy_jax.studies.run import Run
from swingy_jax.tuning.objective import Objective
from swingy_jax.tuning.plan import describe_trial
from swingy_jax.tuning.ranking import Ranking, results_on_tasks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """A finished tuning. `search` is a run of all the trials, and `final` a run of the winners on fresh seeds."""

    search: Run
    final: Run
    rankings: list[Ranking]
    objective: Objective
    path: Path | None = None

    @property
    def best(self) -> dict[str, Trial]:
        """For each variant, the values of its searched settings in the winning trial."""
        return {ranking.contender.name: dict(ranking.best) for ranking in self.rankings}

    @property
    def warnings(self) -> list[str]:
        """Of winners that lie at the edge of a range, or that the measure could not single out."""
        return [warning for ranking in self.rankings for warning in ranking.warnings()]

    def table(self) -> DataFrame:
        """A row for each variant: its winner's figure in the `search`, and the `final` one from `low` to `high`."""
        from pandas import DataFrame

        rows = []
        for ranking in self.rankings:
            final, searched = self._finals[ranking.contender.name], ranking.figures[ranking.winner]
            row = {"variant": ranking.contender.name, "trials": len(ranking.figures), "search": searched}
            rows.append(row | {"final": final.value, "low": final.low, "high": final.high} | _cells(ranking.best))
        return DataFrame(rows)

    def trials(self) -> DataFrame:
        """A row for each trial: its variant, its number, its figure on the search's seeds, and its settings."""
        from pandas import DataFrame

        return DataFrame(self._trial_rows())

    def plot(self, setting: str | None = None, *, variant: str | None = None, ax: Axes | None = None) -> Figure:
        """Each trial's figure against each searched setting, with a row for each variant. `ax` takes one panel."""
        from swingy_jax.plots.trial_figures import Panel, plot_trials

        if variant is not None and variant not in self.best:
            raise SwingyError(unknown("variant", variant, self.best))
        rows = []
        for number, ranking in enumerate(self.rankings):
            contender = ranking.contender
            shown = [name for name in contender.search if setting is None or name == canonical(setting)]
            if shown and variant in (None, contender.name):
                final = self._finals[contender.name].value
                rows.append(
                    [
                        Panel(
                            contender.name,
                            number,
                            name,
                            contender.search[name],
                            [trial[name] for trial in contender.trials],
                            ranking.figures,
                            ranking.winner,
                            final,
                        )
                        for name in shown
                    ]
                )
        if not rows:
            searched = {name: None for owner, best in self.best.items() if variant in (None, owner) for name in best}
            raise SwingyError(
                unknown("searched setting", setting, searched) if searched else f"{variant!r} has no search"
            )
        return plot_trials(rows, self.objective.axis_label, ax)

    def write_files(self, folder: Path, pictures: bool) -> None:
        write_text(folder / "trials.csv", csv_text(self._trial_rows()))
        write_text(folder / "summary.txt", f"{self.describe()}\n")
        if pictures:
            from swingy_jax.plots.drawing import saved

            write_bytes(folder / "sensitivity.png", saved(self.plot(), "png"))

    def describe(self) -> str:
        return as_text(self._parts)

    def __repr__(self) -> str:
        trials, where = sum(len(ranking.figures) for ranking in self.rankings), f" in {self.path}" if self.path else ""
        return f"<Tuned {self.search.study.name!r}: {len(self.rankings)} variant(s), {trials:,} trials in all{where}>"

    def __str__(self) -> str:
        return f"{self!r}\n{self.describe()}"

    def _repr_html_(self) -> str:
        return as_html([repr(self).strip("<>"), *self._parts])

    @functools.cached_property
    def _finals(self) -> dict[str, Estimate]:
        return {name: self.objective.estimate(on_tasks) for name, on_tasks in results_on_tasks(self.final).items()}

    def _trial_rows(self) -> list[dict[str, object]]:
        return [
            {"variant": ranking.contender.name, "trial": number + 1, self.objective.measure: float(figure)}
            | _cells(trial)
            for ranking in self.rankings
            for number, (trial, figure) in enumerate(zip(ranking.contender.trials, ranking.figures, strict=True))
        ]

    @functools.cached_property
    def _parts(self) -> list[Table | str]:
        written = percent_with_interval if self.objective.as_share else with_interval
        table = [["variant", "trials", "best settings", "on fresh seeds", "in the search", "flattered by"]]
        for ranking in self.rankings:
            final, searched = self._finals[ranking.contender.name], float(ranking.figures[ranking.winner])
            table.append(
                [
                    ranking.contender.name,
                    f"{len(ranking.figures):,}",
                    describe_trial(ranking.best) or "not tuned",
                    written(final),
                    "no death" if searched == math.inf else written(Estimate(searched)),
                    _flattery(searched, final.value) if len(ranking.figures) > 1 else "n/a",
                ]
            )
        note = (
            f"Figures are the {self.objective.title}. Report those of the {len(self.final.seeds):,} fresh seeds: "
            f"the search's {len(self.search.seeds):,} also chose the winners."
        )
        return [table, note, *self.warnings, "", "The winners on the fresh seeds:", *digest_parts(self.final)]


def _cells(trial: Trial) -> dict[str, object]:
    return {setting: plain(value) for setting, value in trial.items()}


def _flattery(searched: float, final: float) -> str:
    if not (math.isfinite(searched) and math.isfinite(final) and final):
        return "n/a"
    return f"{(searched - final) / abs(final):+z.0%}"
