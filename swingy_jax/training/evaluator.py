"""Evaluating a poolful of policies, a fraction of a second at a time."""

from collections.abc import Generator, Iterator, Sequence

import numpy as np

from swingy_jax.compiler.xla import on_cpu
from swingy_jax.training import episodes
from swingy_jax.training.program import Arrays, Program, program_for
from swingy_jax.training.records import Job, stack
from swingy_jax.training.timetable import Timetable


class Evaluator:
    def __init__(self, program: Program, timetable: Timetable) -> None:
        if on_cpu() and timetable.long_evaluation:
            # One run's games fill a core. Alone, its table stays in the cache and it waits for no better policy.
            program = program_for(program.config, program.platform, program.lanes // program.width, 1, False)
        self.program, self.timetable = program, timetable
        self.lanes = episodes.evaluation_lanes(program.width, timetable.games_on_the_way)
        self.chunk = episodes.first_chunk()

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
        rows = [*range(len(jobs)), *[0] * (program.lanes - len(jobs))]  # spare lanes repeat the first
        placed = program.place(stack([policies[row] for row in rows]))
        runs = program.runs([jobs[row].experiment for row in rows], [jobs[row].seed for row in rows])
        score, cause = yield from episodes.play_batches(
            lambda batch: program.begin_evaluation(runs, batch, max_trees),
            lambda batch, playing, ticks: program.evaluate(playing, runs, placed, batch, max_trees, ticks),
            self.chunk,
            runs=program.lanes,
            lanes=self.lanes,
            games=games,
            most_ticks=self.timetable.ticks_to_evaluate(games),
        )
        counts.extend(episodes.count(score[: len(jobs)], cause[: len(jobs)]))
