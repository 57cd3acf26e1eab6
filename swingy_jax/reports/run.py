"""A finished study as users get it. Pandas and Matplotlib are slow to import, so they wait until needed."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.tables import as_html
from swingy_jax.reports.digest import digest, digest_parts
from swingy_jax.reports.tasks import scoreboard_of
from swingy_jax.studies import run as stored
from swingy_jax.studies.run import RunSource, StoredRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from swingy_jax.plots.drawing import UsersAxes


def _several(names: str | Sequence[str] | None) -> list[str]:
    if names is None:
        return []
    return list(names) if isinstance(names, list | tuple) else [names]  # type: ignore[list-item]


class Run(StoredRun):
    """A finished study: its results, its policies, and tables and figures of them."""

    def table(self) -> DataFrame:
        """A row for each variant and seed: summary.csv's columns, and one for each setting that varies."""
        from swingy_jax.analysis.frames import table

        return table(self)

    def curves(self, metric: str | Sequence[str] | None = None) -> DataFrame:
        """In long form: variant, seed, tick, game, gravity, metric, value, and the settings that vary.

        `value_error` and `value_bias` take an exact solve, so they are there only if named here or in `metrics`.
        """
        from swingy_jax.analysis.frames import long_curves

        return long_curves(self, _several(metric))

    def compare(self) -> DataFrame:
        """A row for each measure and pair of variants: measure, better, worse, difference, low, high and clear.

        Variants are compared seed by seed, and only if they played the same game. A difference is `clear` if its
        interval, which allows for the number of rows, leaves out 0.
        """
        from swingy_jax.analysis.frames import differences

        return differences(self)

    def scores(self) -> dict[str, np.ndarray]:
        """For each learner, [seeds, tasks]: its final greedy policy's share of each task's exact optimum."""
        return scoreboard_of(self).scores

    @property
    def tasks(self) -> list[str]:
        """The names of the columns of `scores`."""
        return [task.name for task in scoreboard_of(self).tasks]

    def plot(
        self,
        metric: str | None = None,
        *,
        variants: str | Sequence[str] | None = None,
        by: str | None = None,
        gravity: int | None = None,
        ax: UsersAxes = None,
    ) -> Figure:
        """One metric over training, `by` "games" or "ticks". With none, the learning curve beside the optimum.

        Other figures are "seeds", "sensitivity", "heat_map", "causes", and the homework's "score_by_game" and "passed".
        A run of several tasks has "tasks", "interquartile_mean", "chance_of_improvement" and "performance_profile".
        `ax` is a Matplotlib Axes for each panel. A single one gets the lowest gravity, or the `gravity` given.
        """
        from swingy_jax.plots.catalog import plot
        from swingy_jax.plots.layout import Layout
        from swingy_jax.plots.task_figures import TASK_PLOTS, plot_tasks

        if isinstance(metric, str) and metric in TASK_PLOTS:
            return plot_tasks(scoreboard_of(self, _several(variants)), metric, ax)
        chosen = [self.variant(name).name for name in _several(variants) or self.variants]
        return plot(Layout(Comparison([self], chosen), ax, gravity), metric, by)

    def __str__(self) -> str:
        return f"{self!r}\n{digest(self)}"

    def _repr_html_(self) -> str:
        return as_html([repr(self).strip("<>"), *digest_parts(self)])


def load_run(source: RunSource) -> Run:
    """Open a run folder."""
    run = stored.load_run(source)
    if isinstance(run, Run):
        return run
    return Run(**{field.name: getattr(run, field.name) for field in dataclasses.fields(run)})
