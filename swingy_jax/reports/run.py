"""A finished study as users get it. Pandas and Matplotlib are slow to import, so they wait until needed."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.tables import as_html
from swingy_jax.reports.digest import digest, digest_parts
from swingy_jax.studies import run as stored
from swingy_jax.studies.run import RunSource, StoredRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


def _several(names: Any) -> list[Any]:
    return [] if names is None else list(names) if isinstance(names, list | tuple) else [names]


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

    def plot(
        self, metric: str | None = None, *, variants: str | Sequence[str] | None = None, by: str | None = None
    ) -> Figure:
        """One metric over training, `by` "games" or "ticks". With none, the learning curve beside the optimum.

        "score_by_game" is the homework's plot, of all gravities together.
        """
        from swingy_jax.plots.curve_figures import plot

        chosen = [self.variant(name).name for name in _several(variants) or self.variants]
        return plot(Comparison([self], variants=chosen), metric, by)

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
