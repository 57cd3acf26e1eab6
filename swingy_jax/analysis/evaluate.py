"""`evaluate`."""

import dataclasses
import itertools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from swingy_jax.analysis.comparison import UNASKED_SOLVE_SECONDS
from swingy_jax.analysis.digest import figure_of, figure_text
from swingy_jax.analysis.statistics import Estimate, trees_per_death
from swingy_jax.analysis.tables import number, plain
from swingy_jax.core.errors import whole_number
from swingy_jax.envs.swingy.rules import Cause, Rules
from swingy_jax.solver import exact_score, quick_best_score
from swingy_jax.studies.players import Gravities, Player, PlayerSource, players
from swingy_jax.studies.run import is_optimal, load_run
from swingy_jax.studies.study import MAX_SEED
from swingy_jax.training import evaluation

DEFAULT_GAMES, DEFAULT_PIXEL_GAMES, FEWEST_GAMES_A_SEED, DEFAULT_MAX_TREES = 2048, 256, 64, 1000
MAX_GAMES, MAX_TREES = 10**7, 10**7


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """`results` has an entry for each variant and gravity. docs/measuring.md lists their keys."""

    results: list[dict[str, Any]]
    diverged: dict[str, list[int]]

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        rows = [_cells(result) for result in self.results]
        shown = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
        lines = [plain([shown, *([row[name] for name in shown] for row in rows)])]
        if any(len(result["seeds"]) > 1 for result in self.results):
            lines.append("Trees per death is the median over seeds. The other columns pool their games.")
        lines += [
            f"{name}: left out because they diverged: seeds {', '.join(map(str, seeds))}"
            for name, seeds in self.diverged.items()
        ]
        return "\n".join(lines)


def _cells(result: dict[str, Any]) -> dict[str, str]:
    each = [entry["trees_per_death"] for entry in result["seeds"]]
    figure = f"{result['trees_per_death']:,.6g}" if result["exact"] else figure_text(result)
    deaths = result.get("deaths")
    causes = [f"{cause} {count / deaths:.0%}" for cause, count in result.get("causes", {}).items() if count]
    played = {
        "mean": f"{number(result['mean'])}" + (f" (cap {result['max_trees']:,})" if result["gravity"] else ""),
        "median": number(result["median"]),
        "max": number(result["max"]),
        "deaths": f"{deaths:,} in {result['games']:,} games",
        "causes": ", ".join(causes),
    } if not result["exact"] else {}  # fmt: skip
    return {
        "variant": result["variant"],
        "gravity": str(result["gravity"] or ""),
        "trees per death (exact)" if result["exact"] else "trees per death (95%)": figure * bool(result["gravity"]),
        "seeds": f"{len(each)}: {number(min(each))} to {number(max(each))}" * (len(each) > 1),
        "of optimum": "" if result["share_of_optimum"] is None else f"{100 * result['share_of_optimum']:.3g}%",
        **played,
    }


def _sampled(
    seeds: list[int | None], played: list[tuple[np.ndarray, np.ndarray]], max_trees: int, swingy: bool
) -> dict[str, Any]:
    # Another environment's scores may be negative, and are not trees.
    estimates = [
        trees_per_death(evaluation.count(*games)) if swingy else Estimate(*[games[0].mean()] * 3) for games in played
    ]
    score, cause = (np.concatenate(field) for field in zip(*played, strict=True))
    return figure_of(estimates) | {
        "mean": float(score.mean(dtype=np.float64)),
        "median": float(np.median(score)),
        "max": score.max().item(),
        "max_trees": max_trees,
        "games": len(score),
        "trees": score.sum().item(),
        "deaths": int((cause > 0).sum()),
        "cut_off": int((cause == 0).sum()),
        "causes": {kind.label: int((cause == kind).sum()) for kind in Cause if kind and swingy},
        "seeds": [{"seed": seed} | figure_of([estimate]) for seed, estimate in zip(seeds, estimates, strict=True)],
    }


def _exact(seeds: list[int | None], scores: list[float]) -> dict[str, Any]:
    each = [{"seed": seed, "trees_per_death": score} for seed, score in zip(seeds, scores, strict=True)]
    return {"trees_per_death": float(np.median(scores)), "seeds": each}


def evaluate(
    source: PlayerSource,
    *,
    seed: int | None = None,
    variant: str | None = None,
    gravity: Gravities = None,
    games: int | None = None,
    max_trees: int = DEFAULT_MAX_TREES,
    exact: bool = False,
    game_seed: int = 0,
    rules: Rules | None = None,
    progress: bool = False,
) -> Evaluation:
    """Judge a run, "optimal" or any policy at each gravity: by `games` fresh games for each seed, or exactly.

    A run's variants and seeds are all judged unless one is chosen, under the rules that they were trained on.
    """
    games = None if games is None else whole_number("games", games, 1, MAX_GAMES)
    max_trees = whole_number("max_trees", max_trees, 1, MAX_TREES)
    game_seed = whole_number("game_seed", game_seed, 0, MAX_SEED)
    variants, seed_count, diverged = [variant], 1, {}
    if not (is_optimal(source) or callable(source)):
        source = run = load_run(source)
        variants = [*run.variants] if variant is None else [variant]
        seed_count = len(run.seeds) if seed is None else 1
        if seed is None:
            diverged = {
                own.variant.name: own.seed[own.diverged].tolist()
                for own in map(run.results, variants)
                if own.diverged.any()
            }
            variants = [name for name in variants if len(diverged.get(name or "", ())) < seed_count] or variants

    def judge(player: Player, at: int) -> Any:
        if exact:
            return exact_score(player.on_swingy("evaluated exactly").function, at, player.rules)
        total = DEFAULT_PIXEL_GAMES if getattr(player.function, "history", 1) > 1 else DEFAULT_GAMES
        return player.play(at, games or max(total // seed_count, FEWEST_GAMES_A_SEED), max_trees, game_seed)

    results, patience = [], UNASKED_SOLVE_SECONDS
    with tqdm(
        desc="evaluating", total=len(variants) * seed_count, unit="seed", disable=not progress, delay=2, leave=False
    ) as bar:
        for name in variants:
            team = players(source, seed, name, gravity, rules, all_seeds=True)
            first = next(team)
            gravities = [0] if first.foreign else sorted(set(first.rules.gravities))
            outcomes = {player.seed: [judge(player, at) for at in gravities] for player in _counted([first], team, bar)}
            seeds = sorted(outcomes, key=lambda number: number or 0)
            for place, at in enumerate(gravities):
                own = [outcomes[number][place] for number in seeds]
                result = _exact(seeds, own) if exact else _sampled(seeds, own, max_trees, not first.foreign)
                # Only at the lowest gravity can play be told from perfect without the exact figure.
                began = time.monotonic()
                best = quick_best_score(at, first.rules, began + patience) if at and (exact or not place) else None
                patience -= time.monotonic() - began
                share = (
                    float(f"{result['trees_per_death'] / best:.3g}") if best and not result.get("lower_bound") else None
                )
                results.append(
                    {"variant": first.name, "gravity": at or None, "exact": exact, "share_of_optimum": share} | result
                )
    return Evaluation(results, diverged)


def _counted(first: list[Player], rest: Iterator[Player], bar: tqdm) -> Iterator[Player]:
    for player in itertools.chain(first, rest):
        yield player
        bar.update()
