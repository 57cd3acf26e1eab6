"""From the games that `evaluate` played, or the exact scores that it computed, to the figures that it gives."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swingy_jax.analysis.entries import DIVERGED_DEATHS
from swingy_jax.analysis.rare_deaths import median_trees_per_death
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, Estimate, mean_of, median_of, trees_per_death
from swingy_jax.envs.swingy.rules import Cause
from swingy_jax.training.episodes import count

Result = dict[str, Any]
"""As JSON can hold it. docs/comparing.md lists its keys."""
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
                {"seed": seed} | _trees_figure(estimate) | {"trees": passed, "deaths": died}
                for seed, estimate, (passed, died) in zip(seeds, each, counts, strict=True)
            ]
        }
    )


def sampled_returns(seeds: Sequence[int | None], played: Sequence[Played], lost: int) -> Result:
    each = [mean_of(score) for score, _ in played]
    median = median_of(np.array([estimate.value for estimate in each] + [-np.inf] * lost))
    by_seed = [{"seed": seed} | _return_figure(estimate) for seed, estimate in zip(seeds, each, strict=True)]
    return _return_figure(_over_seeds(median, each, -np.inf, lost)) | _pooled(played)[0] | {"seeds": by_seed}


def exact_figures(seeds: Sequence[int | None], scores: Sequence[float], lost: int, swingy: bool) -> Result:
    name, worst = ("trees_per_death", 0) if swingy else ("mean_return", -np.inf)
    figures: Result = {name: _finite(np.median([*scores, *[worst] * lost]))}
    if not swingy:
        figures["mean"] = float(np.mean(scores))
    return figures | {"seeds": [{"seed": seed, name: score} for seed, score in zip(seeds, scores, strict=True)]}


def estimate_in(result: Result) -> Estimate:
    """Of a result, or of one of its seeds."""
    value = result["trees_per_death" if "trees_per_death" in result else "mean_return"]
    if result.get("lower_bound"):
        value = math.inf
    elif value is None:
        value = -math.inf
    low, high = result.get("interval", (None, None))
    if low is high is None:
        return Estimate(value)
    return Estimate(value, -math.inf if low is None else low, math.inf if high is None else high)
