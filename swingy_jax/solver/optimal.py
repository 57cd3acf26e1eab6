"""`solve`, and the optimal policy."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.core.waiting import showing_progress
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.envs.swingy.vec_env import gravity_place
from swingy_jax.policies.kinds import Policy
from swingy_jax.solver.cache import cached, is_cached
from swingy_jax.solver.iteration import OutOfTime, Settled, best_value, iterate_policies, settle
from swingy_jax.solver.problem import Problem
from swingy_jax.solver.values import ActionValues

METHODS = ("value", "policy")
_QUICK_TOLERANCE = 2e-3


@dataclasses.dataclass(frozen=True)
class Optimum:
    """The solution at one gravity."""

    problem: Problem
    method: str
    settled: Settled = dataclasses.field(repr=False, compare=False)

    @property
    def value(self) -> float:
        """The best expected score, or discounted reward, of a new game."""
        return best_value(self.problem, self.settled)

    @property
    def action_values(self) -> ActionValues:
        """Q*, as a function of observations."""
        return ActionValues(self.problem, self.settled)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False)
class OptimalPolicy(Policy):
    """Plays each solved gravity by its own table, and any other by the nearest's."""

    # The arrays follow from the optima, so those alone are compared and hashed.
    jumps: tuple[Array, ...] = dataclasses.field(compare=False)
    first_jumps: Array = dataclasses.field(compare=False)  # for each gap, while gravity is unknown
    optima: tuple[Optimum, ...] = dataclasses.field(metadata={"static": True})
    rules: Rules = dataclasses.field(default=Rules(), metadata={"static": True})

    def __repr__(self) -> str:
        gravities = " and ".join(str(optimum.problem.gravity) for optimum in self.optima)
        return f"<The optimal policy at gravity {gravities}>"

    def _place(self, observations: Array) -> Array:
        return gravity_place(tuple(optimum.problem.gravity for optimum in self.optima), observations[..., -1])

    def __call__(self, observations: Array) -> Array:
        observations = jnp.asarray(observations)
        action = self.first_jumps[self.optima[0].problem.locate(observations)[0]]
        for index, (optimum, table) in enumerate(zip(self.optima, self.jumps, strict=True)):
            gap, age, place = optimum.problem.locate(observations)
            known = (observations[..., -1] != 0) & (self._place(observations) == index)
            action = jnp.where(known, (table.reshape(len(table), -1)[gap, place] >> age) & 1, action)
        return action

    def values(self, observations: Array) -> Any:
        """Q* in float64. It is computed on the host, so this can't be traced."""
        observations = np.asarray(observations)  # type: ignore[assignment]
        place, values = np.asarray(self._place(observations)), np.empty((*observations.shape[:-1], 2))
        for index in np.unique(place):
            values[place == index] = self.optima[index].action_values(observations[place == index])
        return values


@dataclasses.dataclass(frozen=True, repr=False)
class Solution:
    rules: Rules
    gamma: float | None
    method: str
    optima: tuple[Optimum, ...]

    @functools.cached_property
    def policy(self) -> OptimalPolicy:
        """On the first tick it takes the action that keeps the largest share of the optimum, summed over gravities."""
        shares = sum(optimum.settled.first_tick / (abs(optimum.value) or 1) for optimum in self.optima)
        tables = tuple(jnp.asarray(optimum.settled.jumps) for optimum in self.optima)
        return OptimalPolicy(tables, jnp.asarray(np.argmax(shares, axis=1), jnp.int32), self.optima, self.rules)

    @functools.cached_property
    def results(self) -> list[dict[str, Any]]:
        """For each gravity: the best `value`, the solution's `trees_per_death`, and a bound on that figure's error."""
        rows = []
        for optimum in self.optima:
            problem, score = optimum.problem, optimum.value
            if self.gamma is not None:
                scored = settle(Problem.at(problem.gravity, self.rules), optimum.settled.jumps).first_tick
                score = float(
                    problem.gap_probabilities
                    @ scored[np.arange(len(scored)), optimum.settled.first_tick.argmax(axis=1)]
                )
            error = (score + 1) * (optimum.settled.residual + (score + 1) * problem.misjudged_chance)
            row = {"gravity": problem.gravity, "trees_per_death": score, "error_bound": error}
            rows.append(row | {"value": optimum.value, "sweeps": optimum.settled.sweeps})
        return rows

    def __repr__(self) -> str:
        lines = []
        for row in self.results:
            value = "" if self.gamma is None else f"best discounted reward {row['value']:.5f}, by a policy that makes "
            score, error = row["trees_per_death"], row["error_bound"]
            caveat = f"error below {error:.2g}" if error <= score + 1 else "so many that only the rough size is meant"
            lines.append(f"Gravity {row['gravity']}: {value}{score:,.5g} trees per death ({caveat})")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return "".join(f"<p>{line}</p>" for line in repr(self).splitlines())

    def to_json(self) -> dict[str, Any]:
        rules = {"jump_mean": self.rules.jump_mean, "gap": self.rules.gap}
        return {**rules, "gamma": self.gamma, "method": self.method, "results": self.results}


@functools.lru_cache(maxsize=8)
def _optimum(problem: Problem, method: str) -> Optimum:
    find = settle if method == "value" else iterate_policies
    return Optimum(problem, method, cached(problem, method, lambda: find(problem)))


def quick_best_score(gravity: int, rules: Rules, deadline: float) -> float | None:
    """The optimum to three digits, for those who didn't ask for a solve: None if it isn't there by `deadline`."""
    problem = Problem.at(gravity, rules)
    with contextlib.suppress(OutOfTime):
        if is_cached(problem, "value"):  # a slow machine may never get a quick answer in time
            return best_value(problem, cached(problem, "value", lambda: settle(problem, None, deadline=deadline)))
        return best_value(problem, cached(problem, "quick", lambda: settle(problem, None, _QUICK_TOLERANCE, deadline)))
    return None


def solve(
    rules: Rules | Mapping[str, object] | None = None,
    *,
    gravity: int | Sequence[int] | None = None,
    gamma: float | None = None,
    method: str = "value",
    progress: bool = False,
    **changes: object,
) -> Solution:
    """The best expected score at each gravity or, given `gamma`, the best discounted reward.

    `method` is "value" or "policy" iteration. Other keyword arguments change the rules, as in `gap=150`.
    """
    rules = Rules.of(rules).replace(**changes, **({} if gravity is None else {"gravities": gravity}))
    if method not in METHODS:
        raise SwingyError(unknown("method", method, METHODS))
    if gamma is not None and not (isinstance(gamma, Real) and 0 <= gamma <= 1):
        raise SwingyError(f"gamma must be from 0 to 1, not {gamma!r}")
    gamma = None if gamma is None else float(gamma)
    problems = [Problem.at(value, rules, gamma) for value in sorted(set(rules.gravities))]
    with showing_progress(progress):
        return Solution(rules, gamma, method, tuple(_optimum(problem, method) for problem in problems))
