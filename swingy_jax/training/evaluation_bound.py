"""When an evaluation starts no more games. Workers for learners in plain Python use it too, so it needs no JAX."""

import math
from typing import NamedTuple

from swingy_jax.envs.swingy.rules import Number

ENOUGH_DEATHS = 50
"""These give a seed's trees per death to within about 14%, which is less than seeds usually differ by."""


class EvaluationBound(NamedTuple):
    """Play for `ticks`, or only for `fewer_ticks` if so many `deaths` have been seen by then."""

    ticks: Number = math.inf
    fewer_ticks: Number = math.inf
    deaths: Number = ENOUGH_DEATHS

    def allows_more(self, ticks: Number, deaths: Number) -> Number:
        """Whether a game counts, given the totals of the games before it."""
        return (ticks < self.ticks) & ((ticks < self.fewer_ticks) | (deaths < self.deaths))

    def left_after(self, ticks: Number, deaths: Number) -> EvaluationBound:
        return EvaluationBound(self.ticks - ticks, self.fewer_ticks - ticks, self.deaths - deaths)

    def scaled(self, factor: float) -> EvaluationBound:
        return self._replace(ticks=factor * self.ticks, fewer_ticks=factor * self.fewer_ticks)
