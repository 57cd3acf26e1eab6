"""Judging a player in plain Python, in workers, on the very games that compiled policies meet."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np

from swingy_jax.callback_learners import tasks
from swingy_jax.callback_learners.workers import Workers
from swingy_jax.core.resources import core_count
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.envs.swingy.draws import jump_table
from swingy_jax.envs.swingy.evaluation_rng import GameSet
from swingy_jax.envs.swingy.rules import Game, Rules
from swingy_jax.policies.python_player import PythonPlayer

type _Report = Callable[[float], object]


def game_set(rules: Rules, rng: Rng) -> GameSet:
    """The games that `episodes.play_games` plays with `rng`, under rules with one gravity."""
    words = int(rng.near), int(rng.far)
    purposes = Purpose.FIRST_GAMES, Purpose.EVALUATION, Purpose.START, Purpose.TREE, Purpose.JUMP
    return GameSet(rules, words, purposes, jump_table(rules.jump_mean).tolist())


def _in_workers[Item, Result](
    function: Callable[..., list[Result]],
    player: PythonPlayer,
    context: tuple[object, ...],
    items: Sequence[Item],
    progress: _Report,
) -> list[Result]:
    """A result for each item. Each core takes an equal part, and `progress` is told of each further item."""
    count = min(core_count(), len(items))
    parts = [(player, *context, items[first::count]) for first in range(count)]
    results: dict[int, list[Result]] = {}
    told = 0.0
    with contextlib.closing(Workers(function, parts, player.frozen.libraries)) as workers:
        while not workers.done:
            results.update(workers.collect())
            done = float(workers.progress[:, 0].sum())
            progress(done - told)
            told = done
    return [results[place % count][place // count] for place in range(len(items))]


def play(
    player: PythonPlayer, games: GameSet, key: tuple[int, ...], count: int, progress: _Report
) -> tuple[np.ndarray, np.ndarray]:
    """The scores and causes of death of games 0 to `count` − 1. With a game's number, `key` seeds the player."""
    scores, causes = np.array(_in_workers(tasks.outcomes, player, (games, key), range(count), progress)).T
    return scores, causes


def trajectories(
    player: PythonPlayer, games: GameSet, key: tuple[int, ...], numbers: Sequence[int]
) -> list[tasks.Trajectory]:
    return _in_workers(tasks.trajectories, player, (games, key), list(map(int, numbers)), lambda games: None)


def actions(player: PythonPlayer, rules: Rules, situations: Sequence[Game], progress: _Report) -> np.ndarray:
    return np.array(_in_workers(tasks.actions, player, (rules,), situations, progress), np.int32)
