"""Sweeping until the values settle: value iteration, policy evaluation and policy iteration.

Plain iteration would need billions of sweeps where a death comes once in billions of trees. But a monkey
forgets its state within a few trees, so each further sweep soon adds gain and risk in a fixed ratio, and
that ratio is what surviving to the horizon is worth. Using it sums all the remaining sweeps at once.
"""

import functools
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.waiting import progress_bar
from swingy_jax.solver.problem import Problem
from swingy_jax.solver.sweep import Swept, Value, evaluating_sweep, horizon, sweep

TOLERANCE = 1e-6
"""On the Bellman residual for one tree, which bounds the relative error of an expected score."""
_ROUNDING, _MOST_SWEEPS = 1e-13, 300
_ROUGH_STRIDE, _ROUGH_TOLERANCE = 5, 5e-3


class OutOfTime(Exception):
    """The deadline came before the values settled."""


class Settled(NamedTuple):
    entry: Value
    worth: float
    first_tick: np.ndarray  # [gaps, actions]
    jumps: np.ndarray  # the greedy policy, as in `Swept`
    sweeps: int
    residual: float  # above the tolerance only under rules so loose that a monkey hardly ever forgets its state


def _first_guess(problem: Problem) -> float:
    """So high, for a score, that the first sweeps just avoid death, which is nearly right."""
    return 1e30 if problem.gamma is None else 0.0


def settle(
    problem: Problem,
    follow: np.ndarray | None = None,
    tolerance: float = TOLERANCE,
    deadline: float = math.inf,
    near: Settled | None = None,
    improve: bool = False,
) -> Settled:
    """The values of the best play, or of the actions in `follow`. Starting `near` them saves sweeps.

    The result's `jumps` are those followed, unless asked to `improve` on them.
    """
    actions = jax.device_put(follow) if improve else None

    def greedy_sweep(entry: Value, worth: jax.typing.ArrayLike, probabilities: np.ndarray) -> Swept:
        return sweep(problem, entry, worth, actions, probabilities)

    step = greedy_sweep if follow is None or improve else evaluating_sweep(problem, follow)
    until = functools.partial(_settle, problem, step, "solving" if follow is None else "evaluating", deadline)
    if near is None:  # a rough answer from every fifth gap is a fifth of the work, and a good start
        probabilities = problem.gap_probabilities * (np.arange(len(problem.gaps)) % _ROUGH_STRIDE == _ROUGH_STRIDE // 2)
        near = until(probabilities / probabilities.sum(), _ROUGH_TOLERANCE, None)
    return until(problem.gap_probabilities, tolerance, near)


def _settle(
    problem: Problem,
    step: Callable[..., Swept],
    doing: str,
    deadline: float,
    probabilities: np.ndarray,
    tolerance: float,
    near: Settled | None,
) -> Settled:
    worth, start = near.worth if near else _first_guess(problem), (0, *problem.start)
    bar = progress_bar(f"{doing} gravity {problem.gravity}", "sweeps")
    with jax.enable_x64(), bar:
        entry = near.entry if near else jax.device_get(horizon(problem))
        for sweeps in range(1, _MOST_SWEEPS + 1):  # noqa: B007
            if time.monotonic() > deadline:
                raise OutOfTime
            swept, used = step(entry, np.float64(worth), probabilities), worth
            gained, risked = (np.asarray(new) - old for new, old in zip(swept.entry, entry, strict=True))
            entry = jax.device_get(swept.entry)
            if risked[start] > _ROUNDING * entry.risk[start]:
                worth = float(gained[start] / risked[start])
            elif np.abs(gained).max() <= TOLERANCE:  # nobody reaches the horizon, so its worth is moot
                worth = 0.0
            residual = float((np.abs(gained - worth * risked) - _ROUNDING * abs(worth) * entry.risk).max())
            bar.set_postfix_str(f"error {residual:.0e}, going to {tolerance:.0e}", refresh=False)
            bar.update()
            if residual <= tolerance and abs(worth - used) <= 1e-3 * (abs(worth) + 1):
                break
        first_tick = np.asarray(jax.device_get(swept.first_tick).total(worth))
        return Settled(entry, worth, first_tick, np.asarray(swept.jumps), sweeps, max(residual, tolerance))


def best_value(problem: Problem, settled: Settled) -> float:
    return float(problem.gap_probabilities @ settled.first_tick.max(axis=1))


def iterate_policies(problem: Problem) -> Settled:
    """Evaluate a policy, make it greedy, and repeat until that gains nothing.

    The first policy looks one tree ahead. While each round still gains much, evaluation stops early.
    """
    with jax.enable_x64():
        jumps = np.asarray(
            sweep(problem, horizon(problem), np.float64(_first_guess(problem)), None, problem.gap_probabilities).jumps
        )
    settled, value, sweeps, tolerance = None, -math.inf, 1, 1e-2
    while True:
        settled, before = settle(problem, jumps, tolerance, near=settled, improve=True), value
        value, jumps, sweeps = best_value(problem, settled), settled.jumps, sweeps + settled.sweeps
        gained = abs(value - before) / (abs(value) + 1)
        if tolerance == TOLERANCE and gained <= TOLERANCE:
            break
        if sweeps > _MOST_SWEEPS:
            raise SwingyError(f"policy iteration at gravity {problem.gravity} does not settle; use value iteration")
        tolerance = max(TOLERANCE, min(tolerance, gained / 10))
    return settled._replace(sweeps=sweeps)
