"""`evaluate`: playing a run's policies, or any other player, under the rules that are asked for."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from swingy_jax.analysis.optima import Optima
from swingy_jax.analysis.played_games import Result, exact_figures, sampled_returns, sampled_trees
from swingy_jax.config.study import MAX_SEED
from swingy_jax.core.errors import SwingyError, unknown, whole_number
from swingy_jax.core.waiting import progress_bar, showing_progress
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.evaluation.players import (
    MAX_GAMES,
    PYTHON_GAMES,
    PYTHON_NOTE,
    Gravities,
    Player,
    PlayerSource,
    is_run,
    players,
)
from swingy_jax.policies.kinds import rules_for
from swingy_jax.reports.scorecard import Evaluation
from swingy_jax.solver import exact_score
from swingy_jax.solver.finite import exact_return
from swingy_jax.studies.run import is_optimal, load_run

DEFAULT_GAMES, DEFAULT_PIXEL_GAMES, DEFAULT_MAX_TREES = 2048, 256, 1000
FEWEST_GAMES_A_SEED, FEWEST_PYTHON_GAMES_A_SEED = 64, 16
MAX_TREES, MAX_GRID_POINTS = 10**7, 1024
_SHAPING_RULES = ("gap", "jump_mean")
type Point = dict[str, Any]
"""The rules that one point of a grid changes."""


def _points(grid: Mapping[str, Sequence[float]] | None) -> tuple[tuple[str, ...], list[Point]]:
    """The grid's rules, and its points. Its gravities are all part of every point."""
    if grid is None:
        return (), [{}]
    if not isinstance(grid, Mapping) or not grid:
        raise SwingyError(f"grid must give some rules a list of values, as in {{'gap': [170, 230]}}, not {grid!r:.60}")
    sides: dict[str, list[Any]] = {}
    for written, values in grid.items():
        name = "gravity" if written == "gravities" else written
        if name not in (*_SHAPING_RULES, "gravity"):
            raise SwingyError(unknown("rule to evaluate on", written, [*_SHAPING_RULES, "gravity"]))
        if not (isinstance(values, list | tuple | range) or getattr(values, "ndim", 0) == 1) or not len(values):
            raise SwingyError(f"the grid's {written} must be a list of at least one value, not {values!r:.60}")
        sides[name] = list(values[: MAX_GRID_POINTS + 1])
    if math.prod(map(len, sides.values())) > MAX_GRID_POINTS:
        raise SwingyError(f"a grid to evaluate on may have at most {MAX_GRID_POINTS:,} points")
    names, gravities = tuple(sides), {"gravities": sides.pop("gravity")} if "gravity" in sides else {}
    points = [dict(zip(sides, values, strict=True)) | gravities for values in itertools.product(*sides.values())]
    # A bad value is refused before anything is played, and one that is repeated is played once.
    return names, list({Rules().replace(**point): point for point in points}.values())


def _exactly(player: Player, gravity: int) -> float:
    if not player.foreign:
        return exact_score(player.function, gravity, player.rules)
    if not isinstance(player.foreign, FiniteEnv):
        raise SwingyError(
            f"{player.name} was trained on an environment with no table, so it can't be evaluated exactly"
        )
    return exact_return(player.foreign, player.function)


def _shape(rules: Rules) -> dict[str, float]:
    return {name: getattr(rules, name) for name in _SHAPING_RULES}


@dataclasses.dataclass
class _Evaluating:
    exact: bool
    games: int | None
    max_trees: int
    game_seed: int
    optima: Optima = dataclasses.field(default_factory=Optima)

    def _games_each(self, player: Player, seeds: int) -> int:
        if player.python:
            return self.games or max(PYTHON_GAMES // seeds, FEWEST_PYTHON_GAMES_A_SEED)
        total = DEFAULT_PIXEL_GAMES if getattr(player.function, "history", 1) > 1 else DEFAULT_GAMES
        return self.games or max(total // seeds, FEWEST_GAMES_A_SEED)

    def _against_optimum(self, figures: Result, gravity: int, rules: Rules) -> Result:
        # Only at the lowest gravity can play be told from perfect without the exact figure.
        comparable = gravity and (self.exact or gravity == min(rules.gravities)) and not figures.get("lower_bound")
        best = self.optima.best_score(gravity, rules) if comparable else None
        if not best:
            return {"optimum": None, "share_of_optimum": None}
        share = min(figures["trees_per_death"] / best, 1)  # only luck can beat it
        return {"optimum": float(f"{best:.3g}"), "share_of_optimum": float(f"{share:.3g}")}

    def results(
        self, first: Player, rest: Iterator[Player], places: list[Rules], seeds: int, lost: int
    ) -> Iterator[Result]:
        """For one variant with that many `seeds`, of which some were `lost` by diverging, under each set of rules."""
        trials = [
            (rules, gravity) for rules in places for gravity in ([0] if first.foreign else sorted(set(rules.gravities)))
        ]
        games = 1 if self.exact else self._games_each(first, seeds)
        unit = "policies" if self.exact else "episodes" if first.foreign else "games"
        outcomes: dict[int | None, list[Any]] = {}
        with progress_bar(f"evaluating {first.name}", unit, total=(seeds - lost) * len(trials) * games) as bar:
            for player in itertools.chain([first], rest):
                found = outcomes[player.seed] = []
                for rules, gravity in trials:
                    visitor = player._replace(rules=rules)
                    if self.exact:
                        found.append(_exactly(visitor, gravity))
                        bar.update()
                    else:
                        found.append(visitor.play(gravity, games, self.max_trees, self.game_seed, bar.update))
        numbers = sorted(outcomes, key=lambda number: number or 0)
        for place, (rules, gravity) in enumerate(trials):
            by_seed = [outcomes[number][place] for number in numbers]
            if self.exact:
                figures = exact_figures(numbers, by_seed, lost, swingy=bool(gravity))
            elif gravity:
                figures = sampled_trees(numbers, by_seed, lost, self.max_trees)
            else:
                figures = sampled_returns(numbers, by_seed, lost)
            result = {"variant": first.name, "gravity": gravity or None, "exact": self.exact}
            if gravity:
                result |= {"rules": _shape(rules), "home_rules": _shape(first.rules)}
                result["gravity_used"] = first.gravity_used(gravity)
            yield result | self._against_optimum(figures, gravity, rules) | figures


def _gravity_notes(results: list[Result]) -> list[str]:
    notes = (
        f"{result['variant']} never saw gravity {result['gravity']}, "
        f"so its table used the values that it learned at gravity {result['gravity_used']}."
        for result in results
        if result["gravity"] and result["gravity_used"] != result["gravity"]
    )
    return list(dict.fromkeys(notes))


def evaluate(
    source: PlayerSource,
    *,
    seed: int | None = None,
    variant: str | None = None,
    gravity: Gravities = None,
    games: int | None = None,
    max_trees: int | None = None,
    exact: bool = False,
    game_seed: int = 0,
    rules: Rules | Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[float]] | None = None,
    progress: bool = False,
) -> Evaluation:
    """Judge a run, "optimal" or any policy at each gravity: by `games` fresh games for each seed, or exactly.

    A run's variants and seeds are all judged unless one is chosen, under the rules that they were trained on.
    A dict of `rules` changes only those that it names. A `grid` of gap, jump_mean or gravity tries each of its points.
    Games are cut off at `max_trees`, by default 1,000.
    """
    evaluating = _Evaluating(
        bool(exact),
        None if games is None else whole_number("games", games, 1, MAX_GAMES),
        DEFAULT_MAX_TREES if max_trees is None else whole_number("max_trees", max_trees, 1, MAX_TREES),
        whole_number("game_seed", game_seed, 0, MAX_SEED),
    )
    gridded, points = _points(grid)
    single = {*(rules if isinstance(rules, Mapping) else ()), *(() if gravity is None else ["gravities"])}
    if clash := single & points[0].keys():
        raise SwingyError(f"{min(clash)} has a grid, so it can't also be given one value")
    run, variants, seeds, diverged = None, [variant], 1, {}
    if is_run(source):
        source = run = load_run(source)
        variants = [*run.variants] if variant is None else [variant]
        if seed is None:
            seeds, each = len(run.seeds), map(run.results, variants)
            diverged = {of.variant.name: of.seed[of.diverged].tolist() for of in each if of.diverged.any()}
            variants = [name for name in variants if len(diverged.get(name or "", ())) < seeds] or variants
    if gravity is not None:
        points = [point | {"gravities": gravity} for point in points]
    results, notes = list[Result](), []
    with showing_progress(progress):
        for name in variants:
            teams: list[tuple[Iterator[Player], list[Point]]]
            if is_optimal(source):  # each game has an optimum of its own
                teams = [
                    (players(source, seed, name, None, rules_for(Rules(), rules).replace(**point)), [{}])
                    for point in points
                ]
            else:
                teams = [(players(source, seed, name, None, None, all_seeds=True), points)]
            for team, changes in teams:
                first = next(team)
                if first.foreign and any(value is not None for value in (gravity, rules, max_trees, grid)):
                    raise SwingyError(
                        f"{first.name} plays another environment, which has no gravity, rules or max_trees"
                    )
                asked = first.rules if is_optimal(source) else rules_for(first.rules, rules)
                places = [asked.replace(**change) for change in changes]
                results += evaluating.results(first, team, places, seeds, len(diverged.get(name or "", ())))
                if first.python:
                    notes = [PYTHON_NOTE]
    return Evaluation(results, diverged, notes + _gravity_notes(results), gridded, run)
