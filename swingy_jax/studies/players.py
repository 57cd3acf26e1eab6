"""Whatever users name as a player: a run, a run folder, "optimal", or a policy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Rng
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.policies import Policy, PolicyFunction, as_policy
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.envs.wrappers import with_history
from swingy_jax.solver import solve
from swingy_jax.studies.run import OPTIMAL, RunSource, is_optimal, load_run
from swingy_jax.training import evaluation

PlayerSource = RunSource | PolicyFunction
Gravities = int | Sequence[int] | None
# Training's own evaluations use occasions from 0 up, so these games are new to whoever chose a seed by them.
_OCCASION = 2**31


class Player(NamedTuple):
    name: str
    seed: int | None
    function: PolicyFunction
    rules: Rules

    @property
    def foreign(self) -> VecEnv | None:
        """The environment that it was trained on, if that isn't this game."""
        return self.function.env if isinstance(self.function, Policy) else None

    def seat(self, gravity: int, max_trees: int, games: int) -> tuple[VecEnv, Policy]:
        """An environment of one gravity, and the policy for that many games of it."""
        policy = as_policy(self.function, games)
        if self.foreign:
            return self.foreign, policy
        env = SwingyEnv.of(self.rules.replace(gravities=(gravity,), max_trees=max_trees))
        return jax.device_put(with_history(env, policy.history)), policy

    def _rng(self, gravity: int, game_seed: int) -> Rng:
        occasion = _OCCASION + (self.seed or 0) % 2**31
        return evaluation.compiled_rng(np.uint32(game_seed), np.uint32(occasion), np.uint32(gravity))

    def play(
        self,
        gravity: int,
        games: int,
        max_trees: int,
        game_seed: int,
        progress: Callable[[float], Any] = lambda _: None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores and causes of death of games 0 to `games` − 1."""
        env, policy = self.seat(gravity, max_trees, evaluation.evaluation_lanes(1, games))
        return evaluation.play_games(env, policy, self._rng(gravity, game_seed), games, progress)

    def trajectory(
        self, gravity: int, max_trees: int, game_seed: int, number: int
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """One of those games: its observations with the final one, its actions, and its cause of death."""
        return evaluation.play_one(*self.seat(gravity, max_trees, 1), self._rng(gravity, game_seed), number)

    def on_swingy(self, to_do: str) -> "Player":
        if self.foreign:
            raise SwingyError(f"{self.name} was trained on another environment, so it can't be {to_do}")
        return self


def _under(rules: Rules, gravity: Gravities) -> Rules:
    return rules if gravity is None else rules.replace(gravities=gravity)


def players(
    source: PlayerSource,
    seed: int | None,
    variant: str | None,
    gravity: Gravities,
    rules: Rules | None,
    all_seeds: bool = False,
) -> Iterator[Player]:
    """The player that `source` names or, for `all_seeds` and no `seed`, each of a variant's."""
    if is_optimal(source):
        rules = _under(rules or Rules(), gravity)
        yield Player(OPTIMAL, None, solve(rules).policy, rules)
    elif callable(source):
        own = source.rules if isinstance(source, Policy) else Rules()
        yield Player(
            "policy" if isinstance(source, Policy) else plugins.name_of(source),
            None,
            source,
            _under(rules or own, gravity),
        )
    else:
        run = load_run(source)
        seeds = [seed] if seed is not None else None if all_seeds else run.results(variant).sound().seed[:1].tolist()
        for number, policy in run.policies(variant, seeds):
            yield Player(run.variant(variant).name, number, policy, _under(rules or policy.rules, gravity))
