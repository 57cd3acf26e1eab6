"""A pool: a fixed number of lanes on the devices, through which any number of runs pass.

Runs with a budget in games differ many times over in length, so a lane whose run ends is refilled at once.
Runs with a budget in ticks start and end together.
"""

import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from swingy_jax.studies.settings import MAX_BATCH, Settings
from swingy_jax.training import evaluation, tally
from swingy_jax.training.loop import MAX_STRETCHES
from swingy_jax.training.program import plan, program_for
from swingy_jax.training.recipe import Numbers, Recipe, round_count

Record = dict[str, np.ndarray]
"""One run's arrays: variant, seed, curve, best, evaluations, diverged, and parameters or else state."""

_CHUNK_SECONDS = 0.2


class Job(NamedTuple):
    variant: int
    seed: int
    numbers: Numbers
    saved: Record | None = None


def schedule_of(settings: Settings) -> tuple[Any, ...]:
    """What runs must have in common, beside a recipe, to share a pool."""
    s = settings
    return s.ticks, s.games, s.eval_games, s.eval_max_trees, s.evaluations


def evaluation_rounds(settings: Settings) -> list[int]:
    """The round after which each evaluation is made. The last is the final one."""
    stops = settings.evaluations + 1
    return [-(-round_count(settings) * stop // stops) for stop in range(1, stops + 1)]


def stack(records: Sequence[Mapping[str, Any]]) -> Record:
    return {name: np.stack([record[name] for record in records]) for name in records[0]}


class Pool:
    """Under a budget in ticks, the jobs must all be new or all be saved at the same round."""

    def __init__(self, recipe: Recipe, settings: Settings, jobs: Sequence[Job]) -> None:
        self.settings, self.waiting = settings, deque(jobs)
        device_count, self.width = plan(recipe, len(jobs))
        self.program = program_for(recipe, device_count, self.width)
        count, groups = device_count * self.width, len(settings.gravities) if settings.on_swingy else 1
        self.jobs = [jobs[0]] * count  # an empty lane plays on with its last job, and is ignored
        self.busy = np.zeros(count, bool)
        self.state = self.program.blank()
        self.own: Any = None
        self.placed_variants: list[int] = []
        self.placed_numbers: Any = None
        # A curve has one more point than is drawn, for the games that the budget cuts off.
        self.books: Record = {
            "curve": np.zeros((count, settings.curve_points + 1, groups, len(tally.COLUMNS))),
            "best": np.zeros(count),
            "evaluations": np.zeros((count, settings.evaluations + 1, groups, len(evaluation.COUNTS))),
            "diverged": np.zeros(count, bool),
        }
        self.unjudged: list[tuple[Job, Record]] = []
        self.finished: list[Record] = []
        self.round, self.chunk = 0, max(1, 4096 // (settings.round_ticks * (1 if settings.sparse else 64)))
        self.ticks_played, self.runs_ended = 0, 0

    @property
    def done(self) -> bool:
        return not (self.waiting or self.busy.any())

    @property
    def runs_done(self) -> float:
        """Counting those under way by their share of the budget."""
        if self.settings.games:
            games = self.books["curve"][self.busy][..., tally.COLUMNS.index("games")].sum()
            return self.runs_ended + games / self.settings.games
        return self.runs_ended + self.busy.sum() * self.round / round_count(self.settings)

    def advance(self) -> None:
        """Play one chunk, of a fraction of a second."""
        self._fill()
        began = time.perf_counter()
        active, rounds = self._play_games() if self.settings.games else self._play_ticks()
        seconds, ended = time.perf_counter() - began, np.flatnonzero(self.busy & ~active)
        if self.settings.games and self.waiting and len(ended) > max(len(self.busy) // 4, 1):
            self.chunk = max(1, rounds // 2)  # too many lanes stood idle
        elif not (self.settings.games and self.waiting and len(ended) > len(self.busy) // 8):
            growth = min(_CHUNK_SECONDS / seconds, 2 if self.settings.games else 16)
            self.chunk = max(1, int(rounds * growth), self.chunk * (growth >= 1))
        self._retire(ended)

    def take_finished(self) -> list[Record]:
        finished, self.finished = self.finished, []
        return finished

    def snapshot(self) -> list[Record]:
        """The runs under way, after moving all that have ended to `finished`."""
        self._judge(everything=True)
        leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(self.state)]
        return [
            self._record(lane)
            | {"round": np.array(self.round)}
            | {f"state_{n}": leaf[lane].copy() for n, leaf in enumerate(leaves)}
            for lane in np.flatnonzero(self.busy).tolist()
        ]

    def _own(self, jobs: Sequence[Job]) -> Any:
        variants = [job.variant for job in jobs]
        if variants != self.placed_variants:  # each number costs a copy to each device
            _, firsts, rows = np.unique(variants, return_index=True, return_inverse=True)
            distinct = [jobs[first].numbers for first in firsts.tolist()]
            numbers = jax.tree.map(lambda *leaves: np.array(leaves)[rows], *distinct)
            self.placed_variants, self.placed_numbers = variants, self.program.place(numbers)
        return self.placed_numbers, self.program.place(np.array([job.seed for job in jobs], np.uint32))

    def _fill(self) -> None:
        lanes = np.flatnonzero(~self.busy)[: len(self.waiting)].tolist()
        if not lanes:
            return
        chosen = ~self.busy
        for lane in lanes:
            self.jobs[lane] = self.waiting.popleft()
        self.busy[lanes], self.own, self.round = True, self._own(self.jobs), 0
        for name, column in self.books.items():
            column[lanes] = -np.inf if name == "best" else 0
        self.state = self.program.restart(self.state, self.own, chosen)
        if saved := {lane: record for lane in lanes if (record := self.jobs[lane].saved)}:
            self._restore(saved)

    def _restore(self, saved: Mapping[int, Record]) -> None:
        leaves, structure = jax.tree.flatten(jax.tree.map(np.array, self.state))
        for lane, record in saved.items():
            self.round = int(record["round"])
            for name, column in self.books.items():
                column[lane] = record[name]
            for number, leaf in enumerate(leaves):
                leaf[lane] = record[f"state_{number}"]
        self.state = self.program.place(jax.tree.unflatten(structure, leaves))

    def _play(self, stretches: np.ndarray, closing: int = -1) -> tuple[np.ndarray, np.ndarray]:
        self.state, report = self.program.advance(self.state, self.own, stretches, closing)
        curve, best, active, healthy = jax.device_get(report)
        self.books["best"] = np.maximum(self.books["best"], best)
        self.books["diverged"] = ~healthy
        self.ticks_played += int(curve[self.busy, ..., tally.COLUMNS.index("ticks")].sum(dtype=np.int64))
        return curve, active

    @property
    def _longest_stretch(self) -> int:
        """So short that even float32 counts stay exact."""
        return MAX_BATCH // self.settings.round_ticks

    def _play_games(self) -> tuple[np.ndarray, int]:
        rounds = min(self.chunk, self._longest_stretch)
        curve, active = self._play(np.array([rounds]))
        self.books["curve"][:, :-1] += curve
        return active, rounds

    def _play_ticks(self) -> tuple[np.ndarray, int]:
        s, start, total = self.settings, self.round, round_count(self.settings)
        stops = evaluation_rounds(s)
        points = min(s.curve_points, total - 1)
        point_ends = np.array([-(-(total - 1) * point // points) for point in range(1, points + 1)], np.int64)
        end = min(
            start + min(self.chunk, MAX_STRETCHES * self._longest_stretch), *(stop for stop in stops if stop > start)
        )
        cuts = np.union1d(point_ends, np.append(np.arange(start, end, self._longest_stretch), end))
        cuts = cuts[(cuts >= start) & (cuts <= end)][: MAX_STRETCHES + 1]
        self.round = int(cuts[-1])
        over = self.round == total
        curve, active = self._play(np.diff(cuts), closing=len(cuts) - 2 if over else -1)
        rows = np.where(cuts[1:] == total, s.curve_points, np.searchsorted(point_ends, cuts[1:]))
        rows, first = np.unique(rows, return_index=True)
        self.books["curve"][:, rows] += np.add.reduceat(curve[:, : len(cuts) - 1], first, axis=1, dtype=np.float64)
        for occasion in (number for number, stop in enumerate(stops[:-1]) if stop == self.round):
            counts = self._evaluate(self._parameters, self.own, occasion + 1, -(-s.eval_games // 10))
            self.books["evaluations"][:, occasion] = counts * active[:, None, None]
        return np.full_like(active, not over and (active & self.busy).any()), self.round - start

    @property
    def _parameters(self) -> jax.Array:
        return self.state.learner.knowledge.weights.parameters

    def _record(self, lane: int) -> Record:
        job = self.jobs[lane]
        books = {name: column[lane].copy() for name, column in self.books.items()}
        return books | {"variant": np.array(job.variant), "seed": np.array(job.seed)}

    def _retire(self, lanes: np.ndarray) -> None:
        if len(lanes):
            shards = [np.asarray(shard.data) for shard in self._parameters.addressable_shards]
            for lane in lanes:
                parameters = shards[lane // self.width][lane % self.width].copy()
                self.unjudged.append((self.jobs[lane], self._record(lane) | {"parameters": parameters}))
            self.busy[lanes] = False
            self.runs_ended += len(lanes)
            self._judge(everything=self.done)

    def _judge(self, everything: bool) -> None:
        """Give ended runs their final evaluation, a poolful at a time."""
        size = len(self.busy)
        while len(self.unjudged) >= (1 if everything else size):
            batch, self.unjudged = self.unjudged[:size], self.unjudged[size:]
            jobs, records = zip(*batch, *batch[:1] * (size - len(batch)), strict=True)
            parameters = self.program.place(np.stack([record["parameters"] for record in records]))
            counts = self._evaluate(parameters, self._own(jobs), 0, self.settings.eval_games)
            for (_, record), own_counts in zip(batch, counts, strict=False):
                record["evaluations"][-1] = own_counts * ~record["diverged"]
                self.finished.append(record)

    def _evaluate(self, parameters: Any, own: Any, occasion: int, games: int) -> np.ndarray:
        lanes = evaluation.evaluation_lanes(self.width, -(-self.settings.eval_games // 10))
        total: Any = 0
        for first in range(0, games, lanes):
            played = self.program.evaluate(
                parameters, own, range(first, first + lanes), occasion, self.settings.eval_max_trees
            )
            total += evaluation.count(*(np.asarray(field)[..., : games - first] for field in played))
        return total
