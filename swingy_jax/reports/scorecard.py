"""What `evaluate` finds, as text, a table or a figure."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from swingy_jax.analysis.played_games import Result, estimate_in
from swingy_jax.analysis.tables import Table, as_html, as_text, number, with_interval
from swingy_jax.reports.digest import range_of
from swingy_jax.studies.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from swingy_jax.plots.drawing import UsersAxes


def _share_text(result: Result) -> str:
    if (share := result["share_of_optimum"]) is None:
        return ""
    return "too close to tell" if share == 1 and not result["exact"] else f"{100 * share:.3g}%"


def _cells(result: Result, rules: list[str]) -> dict[str, str]:
    swingy, exact, seeds = bool(result["gravity"]), result["exact"], result["seeds"]
    estimate = estimate_in(result)
    figure = f"{estimate.value:,.6g}" if exact and math.isfinite(estimate.value) else with_interval(estimate)
    each = np.array([estimate_in(seed).value for seed in seeds])
    spread = range_of(each, max(seed.get("trees", 0) for seed in seeds))
    cells = {
        "variant": result["variant"],
        **{name: f"{result['rules'][name]:g}" for name in rules if swingy},
        "gravity": str(result["gravity"] or ""),
        f"{'trees per death' if swingy else 'mean return'} ({'exact' if exact else '95%'})": figure,
        "seeds": f"{len(each)}: {spread}" if len(each) > 1 else "",
        "of optimum": _share_text(result),
    }
    if exact:
        return cells
    scores = {"median": number(result["median"]), "max": number(result["max"])}
    if not swingy:
        return cells | scores | {"episodes": f"{result['games']:,}", "cut off": f"{result['cut_off']:,}"}
    causes = [f"{cause} {deaths / result['deaths']:.0%}" for cause, deaths in result["causes"].items() if deaths]
    deaths = {"deaths": f"{result['deaths']:,} in {result['games']:,} games", "causes": ", ".join(causes)}
    return cells | {"mean": f"{number(result['mean'])} (cap {result['max_trees']:,})"} | scores | deaths


def _row(result: Result) -> dict[str, object]:
    _, low, high = estimate_in(result)
    name = "trees_per_death" if result["gravity"] else "mean_return"
    row = {"variant": result["variant"]}
    if result["gravity"]:
        row |= result["rules"] | {"gravity": result["gravity"]}
    row |= {name: result[name], "low": low, "high": high, "seeds": len(result["seeds"])}
    further = (
        ("lower_bound", "share_of_optimum", "gravity_used", "games", "deaths") if result["gravity"] else ("games",)
    )
    return row | {key: np.nan if result[key] is None else result[key] for key in further if key in result}


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation:
    """`results` has an entry for each variant, point of the grid and gravity. docs/comparing.md lists their keys."""

    results: list[Result]
    diverged: dict[str, list[int]]
    notes: list[str] = dataclasses.field(default_factory=list)
    _grid: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    _run: Run | None = dataclasses.field(default=None, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {"results": self.results, "diverged": self.diverged, "notes": self.notes}

    def table(self) -> DataFrame:
        """A row for each result, with the rules that it was tried on, its figure, and the ends of its interval."""
        import pandas as pd

        return pd.DataFrame(map(_row, self.results))

    def plot(self, *, ax: UsersAxes = None) -> Figure:
        """Trees per death against the grid's last rule, or else against gravity. `ax` is as in `Run.plot`."""
        from swingy_jax.plots.transfer_figure import transfer

        return transfer(self.results, self._grid[-1] if self._grid else "gravity", self._run, ax)

    def _rules_to_show(self) -> list[str]:
        """Those that the grid has, that differ between results, or that differ from what a player learned."""
        played = [result for result in self.results if result["gravity"]]
        return [
            name
            for name in (played[0]["rules"] if played else ())
            if name in self._grid
            or len({result[key][name] for result in played for key in ("rules", "home_rules")}) > 1
        ]

    def _parts(self) -> list[Table | str]:
        rules = self._rules_to_show()
        rows = [_cells(result, rules) for result in self.results]
        shown = list(dict.fromkeys(name for row in rows for name in row))
        shown = [name for name in shown if any(row.get(name) for row in rows)]
        parts: list[Table | str] = [[shown, *([row.get(name, "") for name in shown] for row in rows)]]
        if several := next((result for result in self.results if len(result["seeds"]) > 1), None):
            figure, games = ("Trees per death", "games") if several["gravity"] else ("The mean return", "episodes")
            pooled = "" if several["exact"] else f" The other columns pool their {games}."
            parts.append(f"{figure} is the median over seeds.{pooled}")
        for name, seeds in self.diverged.items():
            parts.append(f"{name}: these seeds diverged, and count as the worst: {', '.join(map(str, seeds))}")
        return [*parts, *self.notes]

    def __repr__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return as_html(self._parts())
