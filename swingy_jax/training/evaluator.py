"""Evaluating a poolful of policies, a fraction of a second at a time."""

from collections.abc import Generator, Iterator, Sequence

import numpy as np

from swingy_jax.compiler.xla import on_cpu
from swingy_jax.envs.swingy.rules import MIN_SPACING
from swingy_jax.training import episodes
from swingy_jax.training.program import Arrays, Program
from swingy_jax.training.records import Job, stack
from swingy_jax.training.timetable import Timetable


class Evaluator:
    def __init__(self, program: Program, timetable: Timetable) -> None:
        self.program, self.timetable = program, timetable
        games = timetable.games_on_the_way
        if on_cpu():
            # Games that are in play when the bound on ticks is reached are played for nothing, so keep them few.
            longest_game = MIN_SPACING * timetable.eval_max_trees
            fewest_ticks = min(min(bound.ticks, bound.fewer_ticks) for bound in timetable.eval_bounds)
            games = int(min(games, fewest_ticks / longest_game / 2 + 1))
        self.lanes = episodes.evaluation_lanes(1 if on_cpu() else program.width, games)

    def steps(
        self, jobs: Sequence[Job], policies: Sequence[Arrays], games: int, into: Sequence[np.ndarray]
    ) -> Iterator[float]:
        """Yields the share that is done after each compiled call. The counts go `into` place only at the end."""
        counts: list[np.ndarray] = []
        at_once = self.program.lanes
        for first in range(0, len(jobs), at_once):
            group = jobs[first : first + at_once]
            for share in self._play(group, policies[first : first + at_once], games, counts):
                yield (first + share * len(group)) / len(jobs)
        for place, job_counts in zip(into, counts, strict=True):
            place[...] = job_counts

    def _play(
        self, jobs: Sequence[Job], policies: Sequence[Arrays], games: int, counts: list[np.ndarray]
    ) -> Generator[float]:
        program, max_trees = self.program, self.timetable.eval_max_trees
        # Every device gets a job before any gets a second. Spare lanes repeat the first job, and play nothing.
        turns = np.arange(program.lanes).reshape(program.width, -1).T.ravel()
        wanted = turns < len(jobs)
        rows = np.where(wanted, turns, 0).tolist()
        placed = program.place(stack([policies[row] for row in rows]))
        runs = program.runs([jobs[row].experiment for row in rows], [jobs[row].seed for row in rows])
        score, cause = yield from episodes.play_batches(
            lambda batch: program.begin_evaluation(runs, wanted, batch, max_trees),
            lambda batch, playing, ticks: program.evaluate(playing, runs, placed, batch, max_trees, ticks),
            runs=program.lanes,
            lanes=self.lanes,
            games=games,
            bound=self.timetable.bound_of(games),
            wanted=np.argsort(turns)[: len(jobs)],
        )
        counts.extend(episodes.count(score, cause))
