"""Recording the curves, evaluations and snapshots of the runs in a pool's lanes, on the host."""

import numpy as np

from swingy_jax.core.struct import as_saved
from swingy_jax.training import episodes, metrics
from swingy_jax.training.loop import Report
from swingy_jax.training.program import Arrays
from swingy_jax.training.records import Job, Record, under, within
from swingy_jax.training.timetable import Timetable

TICKS, GAMES = metrics.COLUMNS.index("ticks"), metrics.COLUMNS.index("games")


class Recorder:
    def __init__(self, lanes: int, groups: int, timetable: Timetable, policy: Arrays) -> None:
        stages = len(timetable.snapshots)
        self.arrays: Record = {
            # One more point than is drawn, for the games that the budget cuts off.
            "curve": np.zeros((lanes, timetable.curve_points + 1, groups, len(metrics.COLUMNS))),
            "best": np.zeros(lanes),
            "evaluations": np.zeros((lanes, timetable.evaluations + 1, groups, len(episodes.COUNTS))),
            "diverged": np.zeros(lanes, bool),
        }
        if stages:
            blank = {name: np.zeros((lanes, stages, *leaf.shape), leaf.dtype) for name, leaf in policy.items()}
            self.arrays |= under("snapshots", blank) | {"snapshot_ticks": np.zeros((lanes, stages))}

    def clear(self, lanes: list[int]) -> None:
        for name, column in self.arrays.items():
            column[lanes] = {"best": -np.inf, "snapshot_ticks": np.nan}.get(name, 0)

    def restore(self, lane: int, record: Record) -> None:
        for name, column in self.arrays.items():
            column[lane] = as_saved(record[name], column.dtype)

    def add(self, report: Report, points: np.ndarray | None) -> None:
        """`points` says which point each row of the report's curve adds to, if not to its own."""
        if points is None:
            self.arrays["curve"][:, :-1] += report.curve
        else:
            rows, first = np.unique(points, return_index=True)
            self.arrays["curve"][:, rows] += np.add.reduceat(report.curve[:, : len(points)], first, 1, np.float64)
        self.arrays["best"] = np.maximum(self.arrays["best"], report.best)
        self.arrays["diverged"] = ~np.asarray(report.healthy)

    def total(self, column: int) -> np.ndarray:
        """For each lane."""
        return self.arrays["curve"][..., column].sum(axis=(1, 2))

    @property
    def snapshots_taken(self) -> np.ndarray:
        return (~np.isnan(self.arrays.get("snapshot_ticks", np.empty((len(self.arrays["best"]), 0))))).sum(axis=1)

    def keep_snapshots(self, lane: int, stages: slice, policy: Arrays) -> None:
        self.arrays["snapshot_ticks"][lane, stages] = self.arrays["curve"][lane, ..., TICKS].sum()
        for name, column in within("snapshots", self.arrays).items():
            column[lane, stages] = policy[name]

    def record(self, lane: int, job: Job) -> Record:
        row = {name: np.array(column[lane]) for name, column in self.arrays.items()}
        return row | {"variant": np.array(job.variant), "seed": np.array(job.seed)}
