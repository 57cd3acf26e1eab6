"""Evaluating a poolful of policies, a fraction of a second at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from swingy_jax.training import episodes
from swingy_jax.training.chunks import ChunkSize
from swingy_jax.training.program import Arrays, Program
from swingy_jax.training.records import Job, stack
from swingy_jax.training.timetable import Timetable


class Evaluator:
    def __init__(self, program: Program, timetable: Timetable) -> None:
        self.program, self.max_trees = program, timetable.eval_max_trees
        self.lanes = episodes.evaluation_lanes(program.width, timetable.games_on_the_way)
        self.chunk = ChunkSize(episodes.FIRST_TICKS, most=2**30)

    def steps(
        self, jobs: Sequence[Job], policies: Sequence[Arrays], games: int, into: Sequence[np.ndarray]
    ) -> Iterator[float]:
        """Yields the share that is done after each compiled call. The counts go `into` place only at the end."""
        rows = [*range(len(jobs)), *[0] * (self.program.lanes - len(jobs))]  # spare lanes repeat the first
        placed = self.program.place(stack([policies[row] for row in rows]))
        runs = self.program.runs([jobs[row].experiment for row in rows], [jobs[row].seed for row in rows])
        counts: Any = 0
        for first in range(0, games, self.lanes):
            numbers = np.arange(first, first + self.lanes, dtype=np.uint32)
            playing, going = self.program.begin_evaluation(runs, numbers, self.max_trees), True
            while going:
                with self.chunk.timed():
                    playing = self.program.evaluate(playing, runs, placed, numbers, self.max_trees, self.chunk.size)
                    score, cause = (np.asarray(field)[..., : games - first] for field in (playing.score, playing.cause))
                if going := (cause == episodes.GOING).any():
                    self.chunk.adjust()
                yield (first + score.shape[-1] * episodes.share_played(score, cause, self.max_trees).mean()) / games
            counts += episodes.count(score, cause)
        for place, own in zip(into, counts, strict=False):
            place[...] = own
