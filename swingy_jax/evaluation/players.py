"""Whatever users name as a player: a run, a run folder, "optimal", a policy, a course object or a callback."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard

import jax
import numpy as np

from swingy_jax.callback_learners import evaluation_games
from swingy_jax.callback_learners.tasks import Trajectory
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Rng
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.swingy.evaluation_rng import GameSet
from swingy_jax.envs.swingy.rules import NO_CAP, Game, Rules, age_at
from swingy_jax.envs.swingy.vec_env import SwingyEnv, gravity_place
from swingy_jax.envs.wrappers import with_history
from swingy_jax.learners.parts.table import Table
from swingy_jax.policies.kinds import Policy, PolicyFunction, as_policy, plays_as_python, rules_for
from swingy_jax.policies.python_player import PythonPlayer, course_object
from swingy_jax.solver import solve
from swingy_jax.studies.run import OPTIMAL, Run, RunSource, is_optimal, load_run
from swingy_jax.training import episodes
from swingy_jax.training.policy import LearnedPolicy

PlayerSource = RunSource | PolicyFunction | Any  # or an object with the course's callbacks
Gravities = int | Sequence[int] | None
# Training's own evaluations use occasions from 0 up, so these games are new to whoever chose a seed by them.
_OCCASION = 2**31
MAX_GAMES = 10**7
_PYTHON_TRAJECTORIES = 64
PYTHON_GAMES = 100
"""Plain Python is a hundred times slower than a compiled policy, so by default it plays fewer games."""
PYTHON_NOTE = (
    "Each game was played by a new copy of the Python player, as it stands: if it still explores or learns, "
    "that is part of its score."
)


class Player(NamedTuple):
    name: str
    seed: int | None
    function: Any  # a policy, a `PythonPlayer` or a course object
    rules: Rules

    @property
    def foreign(self) -> VecEnv | None:
        """The environment that it was trained on, if that isn't this game."""
        return self.function.env if isinstance(self.function, Policy) else None

    @property
    def python(self) -> bool:
        """Whether it is played as plain Python, one game at a time."""
        return isinstance(self.function, PythonPlayer) or course_object(self.function) is not None

    def _as_python(self) -> PythonPlayer:
        return self.function if isinstance(self.function, PythonPlayer) else PythonPlayer(self.function)

    def _python_games(
        self, gravity: int, max_trees: int, game_seed: int
    ) -> tuple[PythonPlayer, GameSet, tuple[int, ...]]:
        """The player, its games, and what seeds its own draws."""
        rules = self.rules.replace(gravities=gravity, max_trees=max_trees)
        games = evaluation_games.game_set(rules, self._rng(gravity, game_seed))
        return self._as_python(), games, (game_seed, self.seed or 0, gravity)

    def seat(self, gravity: int, max_trees: int, games: int) -> tuple[VecEnv, Policy]:
        """An environment of one gravity, and the policy for that many games of it."""
        policy = as_policy(self.function, games)
        if self.foreign:
            return self.foreign, policy
        env = SwingyEnv.of(self.rules.replace(gravities=(gravity,), max_trees=max_trees))
        return jax.device_put(with_history(env, policy.history)), policy

    def _rng(self, gravity: int, game_seed: int) -> Rng:
        occasion = _OCCASION + (self.seed or 0) % 2**31
        return episodes.compiled_rng(np.uint32(game_seed), np.uint32(occasion), np.uint32(gravity))

    def play(
        self,
        gravity: int,
        games: int,
        max_trees: int,
        game_seed: int,
        progress: Callable[[float], object] = lambda _: None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores and causes of death of games 0 to `games` − 1."""
        if self.python:
            return evaluation_games.play(*self._python_games(gravity, max_trees, game_seed), games, progress)
        env, policy = self.seat(gravity, max_trees, episodes.evaluation_lanes(1, games))
        return episodes.play_games(env, policy, self._rng(gravity, game_seed), games, progress)

    def trajectory(self, gravity: int, max_trees: int, game_seed: int, number: int) -> Trajectory:
        """One of those games: its observations with the final one, its actions, and its cause of death."""
        if self.python:
            return evaluation_games.trajectories(*self._python_games(gravity, max_trees, game_seed), [number])[0]
        return episodes.play_one(*self.seat(gravity, max_trees, 1), self._rng(gravity, game_seed), number)

    def trajectories(
        self, gravity: int, max_trees: int, game_seed: int, numbers: Sequence[int]
    ) -> Iterator[Trajectory]:
        """The `trajectory` of each of those games. A Python player plays several in each visit to its workers."""
        if not self.python:
            yield from (self.trajectory(gravity, max_trees, game_seed, number) for number in numbers)
            return
        games = self._python_games(gravity, max_trees, game_seed)
        for some in itertools.batched(numbers, _PYTHON_TRAJECTORIES, strict=False):
            yield from evaluation_games.trajectories(*games, some)

    def actions(self, observations: np.ndarray) -> np.ndarray:
        """The action for each of [situations, 7] observations, which are from the middle of games at one gravity."""
        if not self.python:
            policy = as_policy(self.function, len(observations))
            if policy.history > 1:
                raise SwingyError("a map needs a policy of one observation, and this one sees stacked frames")
            return np.asarray(policy(jax.numpy.asarray(observations, np.float32)))
        rows = observations.astype(int).tolist()
        situations = [Game(gravity, 1, age_at(dist), gap, bot, vel) for dist, _, gap, vel, _, bot, gravity in rows]
        rules = self.rules.replace(gravities=situations[0].gravity)
        with progress_bar("asking", "states", total=len(situations)) as bar:
            return evaluation_games.actions(self._as_python(), rules, situations, bar.update)

    def gravity_used(self, gravity: int) -> int:
        """A table with cells for each gravity that it was trained at uses the nearest one's."""
        if isinstance(self.function, LearnedPolicy) and not self.foreign:
            parts = jax.tree.leaves(jax.eval_shape(lambda: self.function.state), lambda part: isinstance(part, Table))
            if any(isinstance(part, Table) and part.features.with_gravity for part in parts):
                known = tuple(int(trained) for trained in self.function.experiment.gravities)
                return known[int(gravity_place(known, jax.numpy.asarray(gravity)))]
        return gravity

    def on_swingy(self, to_do: str) -> Player:
        if self.foreign:
            raise SwingyError(f"{self.name} was trained on another environment, so it can't be {to_do}")
        return self


def is_run(source: PlayerSource) -> TypeGuard[RunSource]:
    """Whether `source` is a run or names a run folder."""
    return isinstance(source, Run | str | os.PathLike) and not is_optimal(source)


def players(
    source: PlayerSource,
    seed: int | None,
    variant: str | None,
    gravity: Gravities,
    rules: Rules | Mapping[str, Any] | None,
    all_seeds: bool = False,
) -> Iterator[Player]:
    """The player that `source` names or, for `all_seeds` and no `seed`, each of a variant's."""

    def instead_of(usual: Rules) -> Rules:
        chosen = rules_for(usual, rules)
        return chosen if gravity is None else chosen.replace(gravities=gravity)

    if is_run(source):
        run = load_run(source)
        name, trained = run.variant(variant).name, run.variant(variant).settings.rules.replace(max_trees=NO_CAP)
        seeds = [seed] if seed is not None else None if all_seeds else run.results(variant).sound().seed[:1].tolist()
        for number, policy in run.policies(variant, seeds):
            yield Player(name, number, policy, instead_of(policy.rules if isinstance(policy, Policy) else trained))
    elif is_optimal(source):
        yield Player(OPTIMAL, None, solve(instead_of(Rules())).policy, instead_of(Rules()))
    elif isinstance(source, Policy):
        yield Player("policy", None, source, instead_of(source.rules))
    elif plays_as_python(source):
        player = PythonPlayer(source)
        yield Player(player.name, None, player, instead_of(Rules()))
    elif callable(source):
        yield Player(plugins.name_of(source), None, source, instead_of(Rules()))
    else:
        raise SwingyError(
            "a player is a run, a run folder, 'optimal', a function or an object with action_callback, "
            f"not {source!r:.60}"
        )
