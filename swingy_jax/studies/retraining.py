"""Training stored seeds again: to get a policy from part of the way, or to see whether changed code trains alike.

Training is repeatable, and whatever is trained again is held to the stored curve.
"""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from swingy_jax.callback_learners.pool import PythonPool
from swingy_jax.config.study import Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.waiting import progress_bar
from swingy_jax.studies import building
from swingy_jax.studies.pools import TrainingPool
from swingy_jax.studies.warm_start import WarmStart
from swingy_jax.training.experiment import Experiment
from swingy_jax.training.metrics import COLUMNS
from swingy_jax.training.pool import Pool
from swingy_jax.training.records import Job, Record, within

SEEDS_TO_COMPARE = 4
_TICKS, _GAMES = COLUMNS.index("ticks"), COLUMNS.index("games")
_COMPARED = [COLUMNS.index(name) for name in ("ticks", "games", "deaths", "score")]


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Sums of rewards round differently when they are added up in other pieces."""
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-4, atol=1e-6, equal_nan=True)


def _agree_so_far(variant: Variant, stored: np.ndarray, again: np.ndarray) -> bool:
    """Whether two curves agree at the points that both have passed. Either may have stopped on the way."""
    unit = _GAMES if variant.settings.games else _TICKS
    spent, spent_again = stored[..., unit].sum(axis=1), again[..., unit].sum(axis=1)
    # With parallel games, a point that both have stopped in may have had other games so far.
    passed = (spent == spent_again) & (np.arange(len(spent)) < min(map(np.count_nonzero, (spent, spent_again))) - 1)
    if variant.settings.games:
        passed &= spent == max(spent.max(), spent_again.max())
    return _alike(stored[passed][..., _COMPARED], again[passed][..., _COMPARED])


def _jobs(variant: Variant, experiment: Experiment, start: WarmStart | None, seeds: Sequence[int]) -> list[Job]:
    return [Job(variant.id, seed, experiment, warm=start.of(seed) if start else None) for seed in seeds]


def _advancing(pool: TrainingPool, runs: int) -> Iterator[None]:
    with contextlib.closing(pool), progress_bar("training again", "runs", total=runs) as bar:
        while not pool.done:
            pool.advance()
            bar.update(round(min(pool.runs_done, runs), 2) - bar.n)
            yield


def snapshots_again(
    variant: Variant,
    experiment: Experiment,
    start: WarmStart | None,
    curves: Mapping[int, np.ndarray],
    shares: Sequence[float],
) -> Iterator[Record]:
    """A record for each seed of the stored `curves`, with snapshots at those rising shares of the budget."""
    timetable = dataclasses.replace(building.timetable_of(variant), snapshots=tuple(shares), snapshots_only=True)
    pool = Pool(timetable, _jobs(variant, experiment.replace(pauses=bool(timetable.games)), start, list(curves)))
    for _ in _advancing(pool, len(curves)):
        for record in pool.take_finished():
            if not _agree_so_far(variant, curves[seed := int(record["seed"])], record["curve"]):
                raise SwingyError(
                    f"seed {seed} no longer trains as it did in this run: its code or its data has changed, or it "
                    "rounds differently here; a run that is trained with `snapshots` needs no training again"
                )
            yield record


def _same_end(stored: Record, again: Record) -> bool:
    names = ["curve", "evaluations", *(f"policy/{name}" for name in within("policy", stored))]
    return all(name in again and _alike(stored[name], again[name].view(stored[name].dtype)) for name in names)


def trains_alike(
    variant: Variant, experiment: Experiment | None, start: WarmStart | None, stored: Sequence[Record]
) -> bool:
    """Whether the seeds of the `stored` records train as they did. One that hadn't finished is trained as far."""
    unchecked = {int(record["seed"]): record for record in stored}
    if not unchecked:
        return True
    pool: TrainingPool
    if experiment is None:
        pool = PythonPool([building.python_job(variant, seed) for seed in unchecked])
    else:
        pool = Pool(building.timetable_of(variant), _jobs(variant, experiment, start, list(unchecked)))
    for _ in _advancing(pool, len(unchecked)):
        finished = pool.take_finished()
        for again in [*finished, *pool.under_way()]:
            if (record := unchecked.get(seed := int(again["seed"]))) is None:
                continue
            if not _agree_so_far(variant, record["curve"], again["curve"]):
                return False
            if "round" in record and again["curve"][..., _TICKS].sum() >= record["curve"][..., _TICKS].sum():
                del unchecked[seed]
        for again in finished:
            record = unchecked.pop(int(again["seed"]), None)
            if record and record["evaluations"].any() and "round" not in record and not _same_end(record, again):
                return False
        if not unchecked:
            break
    return True
