"""What `evaluate` finds: its figures, and how they are shown."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swingy_jax.analysis.entries import DIVERGED_DEATHS
from swingy_jax.analysis.rare_deaths import median_trees_per_death
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, Estimate, mean_of, median_of, trees_per_death
from swingy_jax.analysis.tables import Table, as_html, as_text, number, with_interval
from swingy_jax.envs.swingy.rules import Cause
from swingy_jax.reports.digest import range_of
from swingy_jax.training.episodes import count

Result = dict[str, Any]
Played = tuple[np.ndarray, np.ndarray]
"""The scores of some games, and their causes of death."""


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _trees_figure(estimate: Estimate) -> Result:
    bound = math.isinf(estimate.value)
    figure = float(estimate.low if bound else estimate.value)
    return {"trees_per_death": figure, "interval": list(map(_finite, estimate[1:])), "lower_bound": bound}


def _return_figure(estimate: Estimate) -> Result:
    return {"mean_return": _finite(estimate.value), "interval": list(map(_finite, estimate[1:]))}


def _over_seeds(median: Estimate, each: Sequence[Estimate], worst: float, lost: int) -> Estimate:
    """Too few seeds can't say what another might do, but the medians of their own bounds are bounds on their median."""
    if len(each) + lost >= ENOUGH_SEEDS:
        return median
    _, low, high = np.median([*each, *[(worst,) * 3] * lost], axis=0).tolist()
    return Estimate(median.value, min(low, median.value), max(high, median.value))


def _pooled(played: Sequence[Played]) -> tuple[Result, np.ndarray, np.ndarray]:
    score, cause = (np.concatenate(field) for field in zip(*played, strict=True))
    scores = {"mean": float(score.mean(dtype=np.float64)), "median": float(np.median(score)), "max": score.max().item()}
    return scores | {"games": len(score), "cut_off": int((cause == 0).sum())}, score, cause


def sampled_trees(seeds: Sequence[int | None], played: Sequence[Played], lost: int, max_trees: int) -> Result:
    """`lost` further seeds diverged, and count as the worst."""
    each = [trees_per_death(count(*games)) for games in played]
    counts = [(int(score.sum()), int((cause > 0).sum())) for score, cause in played]
    trees, deaths = np.array([*counts, *[(0, DIVERGED_DEATHS)] * lost], float).T
    pooled, score, cause = _pooled(played)
    return (
        _trees_figure(_over_seeds(median_trees_per_death(trees, deaths), each, 0, lost))
        | pooled
        | {"max_trees": max_trees, "trees": score.sum().item(), "deaths": int((cause > 0).sum())}
        | {"causes": {kind.label: int((cause == kind).sum()) for kind in Cause if kind}}
        | {
            "seeds": [
                {"seed": seed} | _trees_figure(estimate) | {"trees": own[0], "deaths": own[1]}
                for seed, estimate, own in zip(seeds, each, counts, strict=True)
            ]
        }
    )


def sampled_returns(seeds: Sequence[int | None], played: Sequence[Played], lost: int) -> Result:
    each = [mean_of(score) for score, _ in played]
    median = median_of(np.array([estimate.value for estimate in each] + [-np.inf] * lost))
    own = [{"seed": seed} | _return_figure(estimate) for seed, estimate in zip(seeds, each, strict=True)]
    return _return_figure(_over_seeds(median, each, -np.inf, lost)) | _pooled(played)[0] | {"seeds": own}


def exact_figures(seeds: Sequence[int | None], scores: Sequence[float], lost: int, swingy: bool) -> Result:
    name, worst = ("trees_per_death", 0) if swingy else ("mean_return", -np.inf)
    figures = {name: _finite(np.median([*scores, *[worst] * lost]))} | (
        {} if swingy else {"mean": float(np.mean(scores))}
    )
    return figures | {"seeds": [{"seed": seed, name: score} for seed, score in zip(seeds, scores, strict=True)]}


def _estimate(figure: Result, name: str) -> Estimate:
    low, high = figure.get("interval", (None, None))
    value = math.inf if figure.get("lower_bound") else -math.inf if figure[name] is None else figure[name]
    if low is high is None:
        return Estimate(value)
    return Estimate(value, -math.inf if low is None else low, math.inf if high is None else high)


def _cells(result: Result) -> dict[str, str]:
    swingy, exact, seeds = bool(result["gravity"]), result["exact"], result["seeds"]
    name = "trees_per_death" if swingy else "mean_return"
    estimate, share = _estimate(result, name), result["share_of_optimum"]
    figure = f"{estimate.value:,.6g}" if exact and math.isfinite(estimate.value) else with_interval(estimate)
    each = np.array([_estimate(own, name).value for own in seeds])
    cells = {
        "variant": result["variant"],
        "gravity": str(result["gravity"] or ""),
        f"{name.replace('_', ' ')} ({'exact' if exact else '95%'})": figure,
        "seeds": f"{len(each)}: {range_of(each, max(own.get('trees', 0) for own in seeds))}" * (len(each) > 1),
        "of optimum": "" if share is None else "too close to tell" if share > 1 else f"{100 * share:.3g}%",
    }
    if exact:
        return cells
    scores = {"median": number(result["median"]), "max": number(result["max"])}
    if not swingy:
        return cells | scores | {"episodes": f"{result['games']:,}", "cut off": f"{result['cut_off']:,}"}
    causes = [f"{cause} {own / result['deaths']:.0%}" for cause, own in result["causes"].items() if own]
    deaths = {"deaths": f"{result['deaths']:,} in {result['games']:,} games", "causes": ", ".join(causes)}
    return cells | {"mean": f"{number(result['mean'])} (cap {result['max_trees']:,})"} | scores | deaths


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation:
    """`results` has an entry for each variant and gravity. docs/measuring.md lists their keys."""

    results: list[Result]
    diverged: dict[str, list[int]]
    notes: list[str] = dataclasses.field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def _parts(self) -> list[Table | str]:
        rows = [_cells(result) for result in self.results]
        shown = list(dict.fromkeys(name for row in rows for name in row))
        shown = [name for name in shown if any(row.get(name) for row in rows)]
        parts: list[Table | str] = [[shown, *([row.get(name, "") for name in shown] for row in rows)]]
        if several := [result for result in self.results if len(result["seeds"]) > 1]:
            figure = "Trees per death" if several[0]["gravity"] else "The mean return"
            pooled = f" The other columns pool their {'games' if several[0]['gravity'] else 'episodes'}."
            parts.append(f"{figure} is the median over seeds." + pooled * (not several[0]["exact"]))
        for name, seeds in self.diverged.items():
            parts.append(f"{name}: these seeds diverged, and count as the worst: {', '.join(map(str, seeds))}")
        return [*parts, *self.notes]

    def __repr__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return as_html(self._parts())
