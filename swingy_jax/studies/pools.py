"""Grouping a study's runs into pools, whether they are compiled or in plain Python."""

import contextlib
from collections.abc import Generator
from typing import NamedTuple, Protocol

import jax

from swingy_jax.callback_learners.pool import PythonJob, PythonPool
from swingy_jax.config.study import Study, Variant
from swingy_jax.runs import migration
from swingy_jax.runs.checkpoints import Checkpoints
from swingy_jax.studies import building
from swingy_jax.studies.warm_start import WarmStart
from swingy_jax.training.experiment import Config, Experiment
from swingy_jax.training.pool import Pool
from swingy_jax.training.records import Job, Record
from swingy_jax.training.timetable import Timetable


class Prepared(NamedTuple):
    """A variant that is ready to train."""

    variant: Variant  # with its teacher and its signature
    experiment: Experiment | None  # None for a learner in plain Python
    start: WarmStart | None = None


class TrainingPool(Protocol):
    @property
    def done(self) -> bool: ...

    @property
    def cores(self) -> int: ...

    @property
    def runs_done(self) -> float:
        """Counting those under way by their share of the budget."""

    @property
    def ticks_played(self) -> int: ...

    @property
    def evaluating(self) -> float | None:
        """The share that is done of an evaluation under way."""

    def advance(self) -> None:
        """Work for a fraction of a second."""

    def take_finished(self) -> list[Record]: ...

    def under_way(self) -> list[Record]:
        """The curves so far of the runs that are in training."""

    def unfinished(self) -> list[Record]:
        """All that is needed to go on with them."""

    def close(self) -> None: ...


class _Cohort(NamedTuple):
    """What the runs in one pool must have in common."""

    rounds_played: int
    timetable: Timetable
    config: Config
    starts_warm: bool


class Work(NamedTuple):
    compiled: dict[_Cohort, list[Job]]
    in_python: list[PythonJob]

    @property
    def runs(self) -> int:
        return sum(map(len, self.compiled.values())) + len(self.in_python)

    def pools(self) -> Generator[tuple[TrainingPool, int]]:
        """Each with its number of runs. Those that are furthest on come first, so that their checkpoints can go."""
        pool: TrainingPool
        for cohort in sorted(self.compiled, key=lambda cohort: -cohort.rounds_played):
            with contextlib.closing(pool := Pool(cohort.timetable, self.compiled[cohort])):
                yield pool, len(self.compiled[cohort])
        if self.in_python:
            with contextlib.closing(pool := PythonPool(self.in_python)):
                yield pool, len(self.in_python)


def work_left(study: Study, prepared: list[Prepared], checkpoints: Checkpoints) -> Work:
    """This process's share of the runs that haven't finished."""
    work = Work({}, [])
    for number, (variant, (_, experiment, start)) in enumerate(zip(study.variants, prepared, strict=True)):
        seeds = [
            seed
            for seed in study.seeds
            if (number * len(study.seeds) + seed) % jax.process_count() == jax.process_index()
            and (variant.id, seed) not in checkpoints.finished
        ]
        if experiment is None:
            work.in_python.extend(building.python_job(variant, seed) for seed in seeds)
            continue
        timetable, by_round = building.timetable_of(variant), dict[int, list[Job]]()
        for seed in seeds:
            saved = checkpoints.saved.get((variant.id, seed))
            saved = saved and migration.named_state(saved, experiment)
            played = int(saved.get("round", timetable.budget)) if saved and timetable.rounds else 0
            job = Job(variant.id, seed, experiment, saved, start.of(seed) if start else None)
            by_round.setdefault(played, []).append(job)
        for played, jobs in by_round.items():
            work.compiled.setdefault(_Cohort(played, timetable, experiment.config, start is not None), []).extend(jobs)
    return work
