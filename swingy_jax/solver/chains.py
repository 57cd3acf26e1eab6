"""The values of a Markov chain with rewards, which is what a finite world becomes under one policy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

FEW_STATES = 1000
"""Up to here, equations are solved directly. Beyond, that can fill in a whole matrix and take hours."""
TOLERANCE = 1e-13

_SWEEPS_BETWEEN_CHECKS, _FIRST_SWEEPS, _LAST_SWEEPS, _KRYLOV_STEPS = 8, 400, 4000, 2000

# An alias is worked out only when asked for, so commands that solve no such chain needn't import scipy.sparse.
type Matrix = scipy.sparse.csr_array


class Chain(NamedTuple):
    """For each row: the probabilities of going on to each state, that of ending, and the expected reward."""

    going_on: Matrix
    ending: np.ndarray
    reward: np.ndarray


class Iterated(NamedTuple):
    values: np.ndarray
    sweeps: int
    converged: bool


def iterate(
    sweep: Callable[[np.ndarray], np.ndarray], sizes: Callable[[np.ndarray], np.ndarray], values: np.ndarray, most: int
) -> Iterated:
    """Sweep until no value changes by more than rounding, next to the `sizes` of the terms that it is the sum of.

    Each state is held to its own size. Far from a reward, a value of 1e-40 still decides which way to go.
    """
    for sweeps in range(1, most + 1):
        before, values = values, sweep(values)
        if sweeps % _SWEEPS_BETWEEN_CHECKS == 0:
            change = np.abs(values - before)
            if (change <= TOLERANCE * sizes(values) + np.finfo(float).tiny).all():
                return Iterated(values, sweeps, True)
    return Iterated(values, most, False)


def distances(going_on: Matrix, targets: np.ndarray) -> np.ndarray:
    """The fewest ticks in which each state can lead to one of `targets`, a mask."""
    if targets.all() or not targets.any():
        return np.where(targets, 0, np.inf)
    return scipy.sparse.csgraph.dijkstra(going_on.T, indices=np.flatnonzero(targets), unweighted=True, min_only=True)


def state_values(chain: Chain, gamma: float, guess: np.ndarray | None = None) -> np.ndarray:
    """The solution of V = r + γ P V. With γ = 1, a game that may earn rewards for ever is worth ±∞, or NaN if both."""
    going_on, ending, reward = chain
    values, unknowns = np.zeros(len(reward)), np.isfinite(distances(going_on, reward != 0))
    if gamma == 1:
        _, part = scipy.sparse.csgraph.connected_components(going_on, connection="strong")
        before, after = going_on.nonzero()
        endless = ~np.isin(part, np.concatenate([part[ending > 0], part[before][part[before] != part[after]]]))
        up, down = (np.isfinite(distances(going_on, endless & (sign * reward > 0))) for sign in (1, -1))
        values[up], values[down], values[up & down] = np.inf, -np.inf, np.nan
        unknowns &= ~(endless | up | down)
    if unknowns.any():
        start = values if guess is None else np.nan_to_num(guess, posinf=0, neginf=0)
        values[unknowns] = _solved(gamma * going_on[unknowns][:, unknowns], reward[unknowns], start[unknowns])
    return values


def _solved(discounted: Matrix, reward: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Sweeps are quickest if they converge. Next come Krylov's method and then, for long corridors, elimination."""

    def swept(values: np.ndarray, most: int) -> Iterated:
        return iterate(lambda v: reward + discounted @ v, lambda v: abs(reward) + discounted @ abs(v), values, most)

    system, values = scipy.sparse.eye_array(len(reward), format="csr") - discounted, None
    if len(reward) > FEW_STATES:
        first = swept(guess, _FIRST_SWEEPS)
        if first.converged:
            return first.values
        values = _by_krylov(system, reward, first.values)
    if values is None:
        values = np.atleast_1d(scipy.sparse.linalg.spsolve(system.tocsc(), reward))
    return swept(values, _LAST_SWEEPS).values  # which mends values that are tiny beside the largest


def _by_krylov(system: Matrix, reward: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """Each round solves for what is left of the error, since the method's own idea of that drifts."""
    for _ in range(3):
        residual = reward - system @ values
        if (size := np.abs(residual).max()) <= TOLERANCE / 10 * np.abs(values).max():
            return values
        with np.errstate(all="ignore"):
            correction, failure = scipy.sparse.linalg.bicgstab(
                system, residual / size, rtol=1e-9, maxiter=_KRYLOV_STEPS
            )
        if failure > 0 or not np.isfinite(correction).all():
            break
        values = values + size * correction
    return None
