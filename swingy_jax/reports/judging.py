"""`evaluate`."""

import dataclasses
import itertools
import time
from collections.abc import Iterator, Mapping
from typing import Any

from swingy_jax.analysis.comparison import UNASKED_SOLVE_SECONDS
from swingy_jax.config.study import MAX_SEED
from swingy_jax.core.errors import SwingyError, whole_number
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
from swingy_jax.reports.evaluation import Evaluation, Result, exact_figures, sampled_returns, sampled_trees
from swingy_jax.solver import exact_score, quick_best_score
from swingy_jax.solver.finite import exact_return
from swingy_jax.studies.run import load_run

DEFAULT_GAMES, DEFAULT_PIXEL_GAMES, DEFAULT_MAX_TREES = 2048, 256, 1000
FEWEST_GAMES_A_SEED, FEWEST_PYTHON_GAMES_A_SEED = 64, 16
MAX_TREES = 10**7


def _exactly(player: Player, gravity: int) -> float:
    if not player.foreign:
        return exact_score(player.function, gravity, player.rules)
    if not isinstance(player.foreign, FiniteEnv):
        raise SwingyError(
            f"{player.name} was trained on an environment with no table, so it can't be evaluated exactly"
        )
    return exact_return(player.foreign, player.function)


@dataclasses.dataclass
class _Evaluating:
    exact: bool
    games: int | None
    max_trees: int
    game_seed: int
    patience: float = UNASKED_SOLVE_SECONDS

    def _games_each(self, player: Player, seeds: int) -> int:
        if player.python:
            return self.games or max(PYTHON_GAMES // seeds, FEWEST_PYTHON_GAMES_A_SEED)
        total = DEFAULT_PIXEL_GAMES if getattr(player.function, "history", 1) > 1 else DEFAULT_GAMES
        return self.games or max(total // seeds, FEWEST_GAMES_A_SEED)

    def _share_of_optimum(self, result: Result, gravity: int, rules: Rules) -> float | None:
        began = time.monotonic()
        best = quick_best_score(gravity, rules, began + self.patience)
        self.patience -= time.monotonic() - began
        return float(f"{result['trees_per_death'] / best:.3g}") if best and not result.get("lower_bound") else None

    def results(self, first: Player, rest: Iterator[Player], seeds: int, lost: int) -> Iterator[Result]:
        """For one variant with that many `seeds`, of which some were `lost` by diverging."""
        gravities = [0] if first.foreign else sorted(set(first.rules.gravities))
        games = 1 if self.exact else self._games_each(first, seeds)
        unit = "policies" if self.exact else "episodes" if first.foreign else "games"
        outcomes: dict[int | None, list[Any]] = {}
        with progress_bar(f"evaluating {first.name}", unit, total=(seeds - lost) * len(gravities) * games) as bar:
            bar.unit_scale = not self.exact  # shares of a game are counted too
            for player, gravity in ((player, at) for player in itertools.chain([first], rest) for at in gravities):
                outcomes.setdefault(player.seed, []).append(
                    _exactly(player, gravity)
                    if self.exact
                    else player.play(gravity, games, self.max_trees, self.game_seed, bar.update)
                )
                bar.update(self.exact)
        numbers = sorted(outcomes, key=lambda number: number or 0)
        for place, gravity in enumerate(gravities):
            own = [outcomes[number][place] for number in numbers]
            if self.exact:
                result = exact_figures(numbers, own, lost, swingy=bool(gravity))
            else:
                result = (
                    sampled_trees(numbers, own, lost, self.max_trees)
                    if gravity
                    else sampled_returns(numbers, own, lost)
                )
            # Only at the lowest gravity can play be told from perfect without the exact figure.
            share = (
                self._share_of_optimum(result, gravity, first.rules) if gravity and (self.exact or not place) else None
            )
            yield {
                "variant": first.name,
                "gravity": gravity or None,
                "exact": self.exact,
                "share_of_optimum": share,
            } | result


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
    progress: bool = False,
) -> Evaluation:
    """Judge a run, "optimal" or any policy at each gravity: by `games` fresh games for each seed, or exactly.

    A run's variants and seeds are all judged unless one is chosen, under the rules that they were trained on.
    A dict of `rules` changes only those that it names. Games are cut off at `max_trees`, by default 1,000.
    """
    evaluating = _Evaluating(
        bool(exact),
        None if games is None else whole_number("games", games, 1, MAX_GAMES),
        DEFAULT_MAX_TREES if max_trees is None else whole_number("max_trees", max_trees, 1, MAX_TREES),
        whole_number("game_seed", game_seed, 0, MAX_SEED),
    )
    variants, seeds, diverged = [variant], 1, {}
    if is_run(source):
        source = run = load_run(source)
        variants = [*run.variants] if variant is None else [variant]
        if seed is None:
            seeds, each = len(run.seeds), map(run.results, variants)
            diverged = {own.variant.name: own.seed[own.diverged].tolist() for own in each if own.diverged.any()}
            variants = [name for name in variants if len(diverged.get(name or "", ())) < seeds] or variants
    results, python = list[Result](), False
    with showing_progress(progress):
        for name in variants:
            team = players(source, seed, name, gravity, rules, all_seeds=True)
            first = next(team)
            if first.foreign and any(value is not None for value in (gravity, rules, max_trees)):
                raise SwingyError(f"{first.name} plays another environment, which has no gravity, rules or max_trees")
            results += evaluating.results(first, team, seeds, len(diverged.get(name or "", ())))
            python |= first.python
    return Evaluation(results, diverged, [PYTHON_NOTE] * python)
