"""What workers do with a player in plain Python: train it, judge it and ask it. Nothing here imports JAX."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swingy_jax.callback_learners.one_seed import train_seed
from swingy_jax.callback_learners.workers import Progress
from swingy_jax.core.frozen import Frozen
from swingy_jax.envs.swingy.callbacks import CallbackGame
from swingy_jax.envs.swingy.evaluation_rng import EvaluationRng, GameSet
from swingy_jax.envs.swingy.rules import Game, Rules, observe
from swingy_jax.policies.python_player import PythonPlayer
from swingy_jax.training.evaluation_bound import EvaluationBound

type Trajectory = tuple[np.ndarray, np.ndarray, int]
"""A game's observations with the final one, its actions, and its cause of death."""

_TRAINING_SHARE = 0.9  # of a seed's progress; the rest is its evaluation
_TICKS_A_COPY = 200  # about as long as copying a learner for a game takes


class Training(NamedTuple):
    frozen: Frozen  # the learner and its settings
    seed: int
    rules: Rules
    games: int
    curve_points: int


class Evaluation(NamedTuple):
    game_sets: list[GameSet]  # one for each gravity
    games: int
    bounds: tuple[EvaluationBound, ...]  # one for each set
    fewest_games: int


class Curve:
    """[points + 1, gravities] of ticks, games, deaths, score and trees, in lists because they are quicker to add to."""

    def __init__(self, training: Training) -> None:
        self.gravities = training.rules.gravities
        self.games_a_point = math.ceil(training.games / training.curve_points)
        self.points = [[[0] * 5 for _ in self.gravities] for _ in range(training.curve_points + 1)]
        self.games = self.best = 0

    def add(self, game: CallbackGame) -> None:
        point, score = self.points[self.games // self.games_a_point], game.game.score
        counts = point[self.gravities.index(game.game.gravity)]
        for column, count in enumerate((game.ticks, 1, game.cause > 0, score, score)):
            counts[column] += count
        self.games, self.best = self.games + 1, max(self.best, score)


def _train(training: Training, games: int, progress: Progress, share: float) -> tuple[object, Curve]:
    curve = Curve(training)

    def after_game(game: CallbackGame) -> None:
        curve.add(game)
        progress[0] = share * curve.games / games
        progress[1] += game.ticks

    return train_seed(training.frozen, training.seed, training.rules, range(games), after_game), curve


def train_and_evaluate(task: tuple[Training, Evaluation], progress: Progress) -> tuple[Curve, list[np.ndarray]]:
    """For each gravity, the evaluation gives [score and cause, games]."""
    training, evaluation = task
    learner, curve = _train(training, training.games, progress, _TRAINING_SHARE)
    player, played = PythonPlayer(learner), []
    for games, bound in zip(evaluation.game_sets, evaluation.bounds, strict=True):
        ends, ticks, deaths = [], 0, 0
        for number in range(evaluation.games):
            if not bound.allows_more(ticks, deaths) and number >= evaluation.fewest_games:
                break
            game = CallbackGame(games.rules, EvaluationRng(games, number))
            key = training.seed, number, game.game.gravity, 0
            player.play(game, key, f"seed {training.seed}, evaluation game {number}")
            ends.append((game.game.score, game.cause))
            ticks += game.ticks + _TICKS_A_COPY
            deaths += game.cause > 0
            progress[0] += (1 - _TRAINING_SHARE) / (evaluation.games * len(evaluation.game_sets))
        played.append(np.array(ends, np.int64).reshape(-1, 2).T)
    progress[0] = 1.0
    return curve, played


def train_again(task: tuple[Training, int], progress: Progress) -> tuple[Frozen, Curve]:
    """The learner after that many of its games."""
    training, games = task
    learner, curve = _train(training, games, progress, 1.0)
    return Frozen(learner, training.frozen.name), curve


type _Games = tuple[PythonPlayer, GameSet, tuple[int, ...], Sequence[int]]


def _play(task: _Games, number: int, progress: Progress, remember: bool) -> CallbackGame:
    player, games, key, _ = task
    game = CallbackGame(games.rules, EvaluationRng(games, number), remember)
    player.play(game, (*key, number), f"game {number} at gravity {game.game.gravity}")
    progress[0] += 1
    return game


def outcomes(task: _Games, progress: Progress) -> list[tuple[int, int]]:
    """Each game's score and cause of death."""
    games = (_play(task, number, progress, remember=False) for number in task[-1])
    return [(game.game.score, game.cause) for game in games]


def trajectories(task: _Games, progress: Progress) -> list[Trajectory]:
    found = []
    for number in task[-1]:
        game = _play(task, number, progress, remember=True)
        states, actions = zip(*game.past, strict=True)
        seen = [observe(game.rules, state) for state in (*states, game.game)]
        found.append((np.array(seen, np.float32), np.array(actions, np.int32), game.cause))
    return found


def actions(task: tuple[PythonPlayer, Rules, Sequence[Game]], progress: Progress) -> list[bool]:
    player, rules, situations = task
    answers = []
    for answer in player.actions(rules, situations):
        answers.append(answer)
        progress[0] += 1
    return answers
