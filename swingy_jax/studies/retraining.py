"""A seed's policy part of the way through its training. Training is repeatable, so it is simply played again."""

import dataclasses
from collections.abc import Iterator, Sequence

from swingy_jax.core.waiting import progress_bar
from swingy_jax.training.pool import Pool
from swingy_jax.training.records import Job, Record
from swingy_jax.training.timetable import Timetable


def snapshots_again(timetable: Timetable, jobs: Sequence[Job], shares: Sequence[float]) -> Iterator[Record]:
    """Each job's record, with snapshots at those rising shares of the budget."""
    exact = jobs[0].experiment.replace(pauses=bool(timetable.games))
    timetable = dataclasses.replace(timetable, snapshots=tuple(shares), snapshots_only=True)
    pool = Pool(timetable, [job._replace(experiment=exact) for job in jobs])
    with progress_bar("training again", "runs", total=len(jobs)) as bar:
        while not pool.done:
            pool.advance()
            bar.update(round(min(pool.runs_done, len(jobs)), 2) - bar.n)
            yield from pool.take_finished()
