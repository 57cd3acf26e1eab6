"""A pool: a fixed number of lanes on the devices, through which any number of runs pass.

Runs with a budget in games differ many times over in length, so a lane whose run ends is refilled at once.
Runs with a budget in ticks start and end together.
"""

from collections import deque
from collections.abc import Generator, Iterator, Sequence

import jax
import numpy as np

from swingy_jax.core.struct import as_saved
from swingy_jax.training import metrics
from swingy_jax.training.chunks import ChunkSize
from swingy_jax.training.evaluator import Evaluator
from swingy_jax.training.loop import NEVER, Report
from swingy_jax.training.planning import plan
from swingy_jax.training.program import MAX_STRETCHES, Arrays, policy_of, policy_shapes, program_for
from swingy_jax.training.recorder import GAMES, TICKS, Recorder
from swingy_jax.training.records import Job, Record, stack, under, within
from swingy_jax.training.timetable import Timetable

_LOG = "log/points"


class Pool:
    """The jobs share a config. Under a budget in ticks, they must all be new or all be saved at the same round."""

    def __init__(self, timetable: Timetable, jobs: Sequence[Job]) -> None:
        self.timetable, self.experiment = timetable, jobs[0].experiment
        self.config, self.job_count = self.experiment.config, len(jobs)
        self.program = program_for(self.config, *plan(self.config, len(jobs), timetable.brief))
        self.evaluator, lanes = Evaluator(self.program, timetable), self.program.lanes
        self.recorder = Recorder(lanes, self.experiment.env.groups, timetable, policy_shapes(self.config))
        self.waiting = deque(job for job in jobs if not job.saved or "round" in job.saved)
        self.unevaluated = [(job, job.saved) for job in jobs if job.saved and "round" not in job.saved]
        self.finished: list[Record] = []
        self.jobs = [jobs[0]] * lanes  # an empty lane plays on with its last job, and is ignored
        self.busy, self.state = np.zeros(lanes, bool), self.program.blank()
        slowness = timetable.round_ticks * (64 if self.experiment.description.work.stands_alone else 1)
        most = timetable.longest_stretch * (1 if timetable.games else MAX_STRETCHES)
        self.chunk = ChunkSize(max(1, 4096 // slowness), most)
        self.round, self.ticks_played, self.runs_ended = 0, 0, len(self.unevaluated)
        self.evaluating: float | None = None  # the share that is done of an evaluation under way
        self.done, self._steps = False, self._work()

    @property
    def cores(self) -> int:
        """The devices that have runs of their own."""
        return min(self.program.lanes // self.program.width, self.job_count)

    @property
    def runs_done(self) -> float:
        """Counting those under way by their share of the budget."""
        spent = self.recorder.total(GAMES)[self.busy].sum() if self.timetable.games else self.busy.sum() * self.round
        return self.runs_ended + spent / self.timetable.end

    def advance(self) -> None:
        """Train or evaluate for a fraction of a second."""
        self.done = next(self._steps, True)

    def take_finished(self) -> list[Record]:
        finished, self.finished = self.finished, []
        return finished

    def under_way(self) -> list[Record]:
        """The curves so far of the runs in the lanes, with their metrics."""
        lanes = np.flatnonzero(self.busy).tolist()
        return [
            self._record(lane, log)
            for lane, log in zip(lanes, self._rows(within(_LOG, self.state), lanes), strict=True)
        ]

    def unfinished(self) -> list[Record]:
        """All that is needed to go on with the runs in the lanes, and with those that only lack their evaluation."""
        lanes = np.flatnonzero(self.busy).tolist()
        return [record for _, record in self.unevaluated] + [
            self.recorder.record(lane, self.jobs[lane]) | {"round": np.array(self.round)} | under("state", state)
            for lane, state in zip(lanes, self._rows(self.state, lanes), strict=True)
        ]

    def close(self) -> None:
        self._steps.close()
        self.state = {}

    def _work(self) -> Generator[bool]:
        while self.waiting or self.busy.any() or self.unevaluated:
            self._fill()
            if self.busy.any():
                yield from self._evaluate_on_the_way()
                active = self._play_games() if self.timetable.games else self._play_ticks()
                self._take_snapshots()
                self._retire(np.flatnonzero(self.busy & ~active).tolist())
                yield False
            while len(self.unevaluated) >= (len(self.busy) if self.waiting or self.busy.any() else 1):
                yield from self._evaluate_at_the_end()

    def _rows(self, arrays: Arrays, lanes: Sequence[int]) -> list[Arrays]:
        return self.program.rows(arrays, lanes) if len(lanes) else []

    def _policies(self, lanes: Sequence[int]) -> list[Arrays]:
        return self._rows(policy_of(self.config, self.state), lanes)

    def _fill(self) -> None:
        free = sorted(
            np.flatnonzero(~self.busy).tolist(), key=lambda lane: lane % self.program.width
        )  # all devices first
        if not (lanes := free[: len(self.waiting)]):
            return
        chosen, warm = ~self.busy, None
        for lane in lanes:
            self.jobs[lane] = self.waiting.popleft()
        self.busy[lanes], self.round = True, 0
        self.runs = self.program.runs([job.experiment for job in self.jobs], [job.seed for job in self.jobs])
        self.recorder.clear(lanes)
        if starts := {lane: start() for lane in lanes if (start := self.jobs[lane].warm)}:
            warm = stack([starts.get(lane, next(iter(starts.values()))) for lane in range(len(self.jobs))])
        self.state = self.program.restart(self.state, self.runs, chosen, warm)
        if saved := {lane: record for lane in lanes if (record := self.jobs[lane].saved)}:
            state = {name: np.array(array) for name, array in self.state.items()}
            for lane, record in saved.items():
                self.round = int(record["round"])
                self.recorder.restore(lane, record)
                for name, array in within("state", record).items():
                    state[name][lane] = as_saved(array, state[name].dtype)
            self.state = self.program.place(state)

    def _play_ticks(self) -> np.ndarray:
        """Gives which runs go on."""
        start, weights = self.round, sum(leaf.size for leaf in policy_shapes(self.config).values())
        stretches = self.timetable.stretches(
            start, min(self.timetable.rounded_up(start + self.chunk.size), self.timetable.next_stop(start)), weights
        )
        stretches = jax.tree.map(lambda field: field[:MAX_STRETCHES], stretches)
        with self.chunk.timed():
            self.state, report = self.program.play_stretches(self.state, self.runs, stretches)
            report = jax.device_get(report)
        self._add(report, stretches.point)
        self.round += int(stretches.rounds.sum(dtype=np.int64))
        self.chunk.adjust(self.round - start)
        return np.full_like(self.busy, self.round < self.timetable.end and (report.active & self.busy).any())

    def _play_games(self) -> np.ndarray:
        # A learner that ignores `valid` would go on learning after its last game, so the loop must stop there.
        last = NEVER if self.experiment.learner.uses_valid else self.timetable.budget
        pauses = np.array([*self.timetable.snapshot_times, last])[self.recorder.snapshots_taken]
        with self.chunk.timed():
            pause_at = np.where(self.busy, pauses, NEVER)
            self.state, report = self.program.play_games(self.state, self.runs, self.chunk.size, pause_at)
            report = jax.device_get(report)
        self._add(report, None)
        active = report.active & (
            self.recorder.total(GAMES) < self.timetable.end if self.timetable.snapshots_only else True
        )
        ended = (self.busy & ~active).sum() if self.waiting else 0
        if ended > max(len(self.busy) // 4, 1):
            self.chunk.halve()  # too many lanes stood idle
        elif ended <= len(self.busy) // 8:
            self.chunk.adjust(int(report.rounds.max()), most_growth=2)
        return active

    def _add(self, report: Report, points: np.ndarray | None) -> None:
        self.recorder.add(report, points)
        self.ticks_played += int(report.curve[self.busy, ..., TICKS].sum(dtype=np.int64))

    def _take_snapshots(self) -> None:
        if not self.timetable.snapshots:
            return
        spent = self.recorder.total(GAMES) if self.timetable.games else np.full(len(self.busy), self.round)
        taken, due = self.recorder.snapshots_taken, np.searchsorted(self.timetable.snapshot_times, spent, "right")
        lanes = np.flatnonzero(self.busy & (due > taken) & ~self.recorder.arrays["diverged"]).tolist()
        for lane, policy in zip(lanes, self._policies(lanes), strict=True):
            self.recorder.keep_snapshots(lane, slice(taken[lane], due[lane]), policy)

    def _record(self, lane: int, log: Arrays) -> Record:
        means = {name: metrics.means(points) for name, points in log.items()}
        return self.recorder.record(lane, self.jobs[lane]) | under("metrics", means)

    def _retire(self, lanes: list[int]) -> None:
        logs = self._rows(within(_LOG, self.state), lanes)
        for lane, log, policy in zip(lanes, logs, self._policies(lanes), strict=True):
            record = self._record(lane, log) | under("policy", policy)
            if record["diverged"] or self.timetable.snapshots_only:
                self.finished.append(record)
            else:
                self.unevaluated.append((self.jobs[lane], record))
        self.busy[lanes] = False
        self.runs_ended += len(lanes)

    def _evaluate(
        self, jobs: Sequence[Job], policies: Sequence[Arrays], games: int, into: Sequence[np.ndarray]
    ) -> Iterator[bool]:
        for self.evaluating in self.evaluator.steps(jobs, policies, games, into):  # noqa: B020
            yield False
        self.evaluating = None

    def _evaluate_on_the_way(self) -> Iterator[bool]:
        lanes = np.flatnonzero(self.busy & ~self.recorder.arrays["diverged"]).tolist()
        occasions = [n for n, stop in enumerate(self.timetable.evaluation_rounds[:-1]) if stop == self.round > 0]
        if lanes and occasions and not self.timetable.snapshots_only:
            into = [self.recorder.arrays["evaluations"][lane, occasions[0] : occasions[-1] + 1] for lane in lanes]
            jobs = [self.jobs[lane] for lane in lanes]
            yield from self._evaluate(jobs, self._policies(lanes), self.timetable.games_on_the_way, into)

    def _evaluate_at_the_end(self) -> Iterator[bool]:
        jobs, records = zip(*self.unevaluated[: len(self.busy)], strict=True)
        shapes, first = policy_shapes(self.config), self.timetable.evaluation_rounds.index(self.timetable.rounds or 0)
        policies = [
            {name: as_saved(record[f"policy/{name}"], leaf.dtype) for name, leaf in shapes.items()}
            for record in records
        ]
        into = [record["evaluations"][first:] for record in records]
        yield from self._evaluate(jobs, policies, self.timetable.eval_games, into)
        self.finished += records
        del self.unevaluated[: len(records)]
