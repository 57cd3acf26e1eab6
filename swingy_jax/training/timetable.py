"""When things happen in a run: its curve's points, its evaluations and its snapshots."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swingy_jax.compiler.xla import BLOCK, on_cpu
from swingy_jax.training.evaluation_bound import EvaluationBound

MAX_BATCH = 2**24
FLUSH_ROUNDS = 2**16
"""Metrics are added up at least this often, or their float32 sums would stop growing."""
_ALL_GAMES_ON_THE_WAY = 256
_BRIEF_ROUNDS, _BRIEF_GAMES, _BRIEF_TREES = 2 * 10**6, 300, 10**4


class Stretches(NamedTuple):
    """Consecutive numbers of rounds, none of which crosses from one of the curve's points to the next."""

    rounds: np.ndarray
    point: np.ndarray  # one past the last for the run's last round, in which games that are in play count as cut off
    flush: np.ndarray  # whether it ends where a stretch does in any chunks
    probe: np.ndarray  # whether the weights are measured at its end


@dataclass(frozen=True)
class Timetable:
    """A budget is `rounds`, each of `round_ticks`, or `games`."""

    rounds: int | None
    games: int | None
    round_ticks: int
    curve_points: int
    eval_games: int
    eval_max_trees: int
    eval_bounds: tuple[EvaluationBound, ...]  # for each gravity
    evaluations: int = 0
    snapshots: tuple[float, ...] = ()  # rising shares of the budget
    even_points: bool = False  # as in format 1; else point k of n ends at (k / n)², which shows the start in detail
    window: int = 1
    snapshots_only: bool = False  # stop at the last snapshot, and evaluate nothing

    @property
    def budget(self) -> int:
        return self.games or self.rounds or 0

    @property
    def brief(self) -> bool:
        """Whether a run takes about as long as compiling does, or less."""
        short = self.budget <= (_BRIEF_GAMES if self.games else _BRIEF_ROUNDS // self.round_ticks)
        return short and (on_cpu() or not self.long_evaluation)  # a CPU gives a long evaluation no spare lanes

    @property
    def long_evaluation(self) -> bool:
        return self.eval_games * self.eval_max_trees * (self.evaluations + 1) > _BRIEF_TREES

    def bound_of(self, games: int) -> EvaluationBound:
        """That of an evaluation, with an entry for each gravity. Its ticks are in proportion to its `games`."""
        return EvaluationBound(*np.array(self.eval_bounds).T).scaled(games / self.eval_games)

    @property
    def _grain(self) -> int:
        """Stretches are whole blocks where they can be, so that an accelerator needn't ask the host on every tick."""
        return BLOCK if self.budget >= 32 * BLOCK and self.window < BLOCK and not self.even_points else 1

    def rounded_up(self, rounds: int) -> int:
        return -(-rounds // self._grain) * self._grain

    @functools.cached_property
    def point_ends(self) -> np.ndarray:
        last, power = self.budget - 1, 1 if self.even_points else 2
        count = min(self.curve_points, last // self._grain)
        ends = (max(-(-last * point**power // count**power), point * self._grain) for point in range(1, count + 1))
        return np.unique(np.array([min(self.rounded_up(end), last) for end in ends], np.int64))

    @functools.cached_property
    def evaluation_rounds(self) -> list[int]:
        """The round after which each evaluation is made. The last is the final one."""
        stops = self.evaluations + 1
        return [-(-(self.rounds or 0) * stop // stops) for stop in range(1, stops + 1)]

    @property
    def games_on_the_way(self) -> int:
        return max(-(-self.eval_games // 10), min(self.eval_games, _ALL_GAMES_ON_THE_WAY))

    @functools.cached_property
    def snapshot_times(self) -> list[int]:
        """In the budget's unit."""
        return [max(math.ceil(round(share * self.budget, 6)), 1) for share in self.snapshots]

    @property
    def end(self) -> int:
        return self.snapshot_times[-1] if self.snapshots_only else self.budget

    @property
    def longest_stretch(self) -> int:
        """So short that even float32 counts stay exact."""
        return min(MAX_BATCH // self.round_ticks, FLUSH_ROUNDS)

    def next_stop(self, after: int) -> int:
        return min(stop for stop in (*self.evaluation_rounds, *self.snapshot_times) if stop > after)

    def stretches(self, start: int, end: int, weights: int) -> Stretches:
        """From round `start` to round `end`. Measuring the `weights` is kept to about one for each tick."""
        longest, total = self.longest_stretch, self.budget
        fixed = np.union1d(self.point_ends, np.arange(-(-start // longest) * longest, end + 1, longest))
        ends = np.union1d(fixed[(fixed > start) & (fixed < end)], [end])
        point = np.where(ends == total, self.curve_points, np.searchsorted(self.point_ends, ends))
        every = math.ceil(len(self.point_ends) / max(total * self.round_ticks // max(weights, 1), 8)) or 1
        probe = np.isin(ends, self.point_ends[::every]) | (ends == total)
        flush = np.isin(ends, fixed) | (ends == total)
        return Stretches(np.diff(ends, prepend=start).astype(np.int32), point.astype(np.int32), flush, probe)
