"""A pool for learners in plain Python, which trains each seed in a worker."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from swingy_jax.callback_learners import tasks
from swingy_jax.callback_learners.evaluation_games import game_set
from swingy_jax.callback_learners.learner_settings import check
from swingy_jax.callback_learners.workers import Workers, run_in_worker
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.frozen import Frozen
from swingy_jax.core.user_code import label_of
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.training import episodes
from swingy_jax.training.evaluation_bound import EvaluationBound
from swingy_jax.training.records import Record


class PythonJob(NamedTuple):
    variant: int
    seed: int
    learner: object  # a class, or an object to start from
    learner_settings: dict[str, object]
    rules: Rules
    games: int
    curve_points: int
    eval_games: int
    eval_max_trees: int
    eval_bounds: tuple[EvaluationBound, ...]  # for each gravity


def _frozen(learner: object, settings: Mapping[str, object]) -> Frozen:
    return Frozen((learner, dict(settings)), label_of(learner))


def check_learner(learner: object, learner_settings: Mapping[str, object]) -> None:
    """Refuse a learner that can't be built or copied, and any setting that it would not use."""
    frozen = _frozen(learner, learner_settings)
    run_in_worker(check, frozen, libraries=frozen.libraries, quiet=True)


def _training(job: PythonJob, frozen: Frozen) -> tasks.Training:
    return tasks.Training(frozen, job.seed, job.rules, job.games, job.curve_points)


def _evaluation(job: PythonJob) -> tasks.Evaluation:
    game_sets = []
    for gravity in job.rules.gravities:
        rng = episodes.compiled_rng(np.uint32(job.seed), np.uint32(0), np.uint32(gravity))
        game_sets.append(game_set(job.rules.replace(gravities=gravity, max_trees=job.eval_max_trees), rng))
    return tasks.Evaluation(game_sets, job.eval_games, job.eval_bounds, episodes.FEWEST_GAMES)


class PythonPool:
    evaluating = None

    def __init__(self, jobs: Sequence[PythonJob]) -> None:
        self.jobs, self._finished = jobs, list[Record]()
        one_of_each = {job.variant: job for job in jobs}
        frozen = {variant: _frozen(job.learner, job.learner_settings) for variant, job in one_of_each.items()}
        work = [(_training(job, frozen[job.variant]), _evaluation(job)) for job in jobs]
        libraries = sorted({name for learner in frozen.values() for name in learner.libraries})
        self._workers = Workers(tasks.train_and_evaluate, work, libraries)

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
        for row, (curve, played) in self._workers.collect():
            record = {
                "variant": self.jobs[row].variant,
                "seed": self.jobs[row].seed,
                "best": float(curve.best),
                "diverged": False,
                "curve": np.array(curve.points, np.float64),
                "evaluations": [[episodes.count(scores, causes) for scores, causes in played]],
            }
            self._finished.append({name: np.array(value) for name, value in record.items()})

    def take_finished(self) -> list[Record]:
        finished, self._finished = self._finished, []
        return finished

    def under_way(self) -> list[Record]:
        """A worker reports only when its seed is done."""
        return []

    def unfinished(self) -> list[Record]:
        """A Python object is never stored, so a seed that was interrupted starts again."""
        return []

    def close(self) -> None:
        self._workers.close()


def trained(job: PythonJob, share: float = 1.0, curve: np.ndarray | None = None) -> object:
    """The job's learner after that share of its games, trained again. It must repeat `curve`, if that is given."""
    frozen, games = _frozen(job.learner, job.learner_settings), round(share * job.games)
    workers = Workers(tasks.train_again, [(_training(job, frozen), games)], frozen.libraries)
    with contextlib.closing(workers), progress_bar(f"training seed {job.seed} again", "games", total=games) as bar:
        while not (results := workers.collect()):
            bar.update(round(workers.progress[0, 0] * games) - bar.n)
    _, (learner, again) = results[0]
    whole_points = len(again.points) if games == job.games else games // again.games_a_point
    if curve is not None and not np.array_equal(np.array(again.points)[:whole_points], curve[:whole_points]):
        raise SwingyError(
            f"{frozen.name} no longer plays seed {job.seed} as it did in this run: "
            "the class, or a global that it reads, has changed"
        )
    return learner.copy()
