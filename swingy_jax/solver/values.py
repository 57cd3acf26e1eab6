"""Exact action values, in any states that are asked for."""

import dataclasses

import jax
import numpy as np
from numpy.typing import ArrayLike

from swingy_jax.core.waiting import progress_bar
from swingy_jax.solver.iteration import Settled
from swingy_jax.solver.problem import AGES, Problem
from swingy_jax.solver.sweep import action_values_at_gap


@dataclasses.dataclass(frozen=True, eq=False)
class ActionValues:
    """Q* or, given the actions to `follow` after the first, that policy's Q. `settled` must be of the same play.

    All 10⁸ values would fill gigabytes, so each call computes them again, for each gap that it is asked about.
    A call takes about as long for a million states as for a hundred.
    """

    problem: Problem
    settled: Settled
    follow: np.ndarray | None = None

    def at_gap(self, gap: int) -> np.ndarray:
        """[ages, places on the grid, actions], for the gap of this index."""
        follow = None if self.follow is None else self.follow[gap]
        with jax.enable_x64():
            table = action_values_at_gap(
                self.problem, self.settled.entry, np.float64(self.settled.worth), self.problem.gaps[gap], follow
            )
        return np.asarray(table).reshape(AGES, -1, 2)

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        """Each action's value, on a new last axis."""
        observations = np.asarray(observations)
        gap, age, place = self.problem.locate(observations.reshape(-1, observations.shape[-1]))
        order, values = np.argsort(gap.astype(np.int16), kind="stable"), np.empty((len(gap), 2))
        groups = np.split(order, np.flatnonzero(np.diff(gap[order])) + 1) if len(gap) else []
        for group in progress_bar("exact values", "gaps", groups):
            values[group] = self.at_gap(gap[group[0]])[age[group], place[group]]
        return values.reshape(*observations.shape[:-1], 2)
