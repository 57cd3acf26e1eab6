"""A pool for learners in plain Python. Its workers import this module, so JAX is imported only in the parent."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swingy_jax.callback_learners.one_seed import DEFAULT_MAX_TREES, build, train_seed
from swingy_jax.callback_learners.workers import Workers
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.user_code import Frozen, label_of, seeded
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.swingy.callbacks import CallbackGame
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.policies.python_player import PythonPlayer

__all__ = ["DEFAULT_MAX_TREES", "PythonJob", "PythonPool", "check_learner", "is_python_learner", "trained"]
_TRAINING_SHARE = 0.9  # of a seed's progress; the rest is its evaluation


class PythonJob(NamedTuple):
    variant: int
    seed: int
    learner: Any
    learner_settings: dict[str, Any]
    rules: Rules
    games: int
    curve_points: int
    eval_games: int
    eval_max_trees: int


def is_python_learner(learner: Any) -> bool:
    return callable(getattr(learner, "action_callback", None))


def check_learner(learner: Any, learner_settings: Mapping[str, Any]) -> None:
    """Refuse what can't be copied to a worker or built with these settings."""
    with seeded(0):
        PythonPlayer(build(*Frozen((learner, learner_settings), label_of(learner)).portable().copy()))


def _frozen(job: PythonJob) -> Frozen:
    return Frozen((job.learner, job.learner_settings), label_of(job.learner))


class _Curve:
    """[points + 1, gravities] of ticks, games, deaths, score and trees, in lists because they are quicker to add to."""

    def __init__(self, job: PythonJob) -> None:
        self.gravities, self.games_a_point = job.rules.gravities, math.ceil(job.games / job.curve_points)
        self.points = [[[0] * 5 for _ in self.gravities] for _ in range(job.curve_points + 1)]
        self.games = self.best = 0

    def add(self, game: CallbackGame) -> None:
        point, score = self.points[self.games // self.games_a_point], game.game.score
        counts = point[self.gravities.index(game.game.gravity)]
        for column, count in enumerate((game.ticks, 1, game.cause > 0, score, score)):
            counts[column] += count
        self.games, self.best = self.games + 1, max(self.best, score)


def _run(task: tuple[PythonJob, Frozen], progress: Any) -> tuple[np.ndarray, int, np.ndarray]:
    """The curve, the best score, and [score and cause, gravities, games] of the evaluation."""
    (job, frozen), curve = task, _Curve(task[0])

    def after_game(game: CallbackGame) -> None:
        curve.add(game)
        progress[0] = _TRAINING_SHARE * curve.games / job.games
        progress[1] += game.ticks

    player = PythonPlayer(train_seed(frozen, job.seed, job.rules, range(job.games), after_game))
    played = np.zeros((2, len(job.rules.gravities), job.eval_games), np.int64)
    for place, gravity in enumerate(job.rules.gravities):
        rules = job.rules.replace(gravities=gravity, max_trees=job.eval_max_trees)
        for number in range(job.eval_games):
            key = job.seed, number, gravity
            game = CallbackGame(rules, SeededRng(*key))
            player.play(game, (*key, 0), f"seed {job.seed}, evaluation game {number}")
            played[:, place, number] = game.game.score, game.cause
            progress[0] += (1 - _TRAINING_SHARE) / played[0].size
    progress[0] = 1.0
    return np.array(curve.points, np.float64), curve.best, played


class PythonPool:
    def __init__(self, jobs: Sequence[PythonJob]) -> None:
        self.jobs, self._finished = jobs, list[dict[str, np.ndarray]]()
        frozen = {variant: _frozen(job) for variant, job in {job.variant: job for job in jobs}.items()}
        tasks = [(job._replace(learner=None, learner_settings={}), frozen[job.variant]) for job in jobs]
        self._workers = Workers(_run, tasks)

    @property
    def cores(self) -> int:
        return self._workers.count

    @property
    def done(self) -> bool:
        return self._workers.done

    @property
    def runs_done(self) -> float:
        return float(self._workers.progress[:, 0].sum())

    @property
    def ticks_played(self) -> int:
        return int(self._workers.progress[:, 1].sum())

    def advance(self) -> None:
        """Let the workers play for a fraction of a second."""
        from swingy_jax.training import episodes

        for row, (curve, best, played) in self._workers.collect():
            job, evaluations = self.jobs[row], episodes.count(*played)[None]
            record = {"variant": job.variant, "seed": job.seed, "best": float(best), "diverged": False}
            arrays = {name: np.array(value) for name, value in record.items()}
            self._finished.append(arrays | {"curve": curve, "evaluations": evaluations})

    def take_finished(self) -> list[dict[str, np.ndarray]]:
        finished, self._finished = self._finished, []
        return finished

    def close(self) -> None:
        self._workers.close()


def trained(job: PythonJob, share: float = 1.0, curve: np.ndarray | None = None) -> Any:
    """The job's learner after that share of its games, trained again here. It must repeat `curve`, if that is given."""
    again = _Curve(job)
    with progress_bar(f"training seed {job.seed} again", "games", range(round(share * job.games))) as games:
        learner = train_seed(_frozen(job), job.seed, job.rules, games, again.add)
    whole = len(again.points) if again.games == job.games else again.games // again.games_a_point
    if curve is not None and not np.array_equal(np.array(again.points)[:whole], curve[:whole]):
        raise SwingyError(
            f"{label_of(job.learner)} no longer plays seed {job.seed} as it did in this run: "
            "the class, or a global that it reads, has changed"
        )
    return learner
