"""Q*, and any policy's values and expected return, in a finite world."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array
from numpy.typing import ArrayLike

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.finite.mdp import MDP
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.solver import chains
from swingy_jax.solver.chains import FEW_STATES, TOLERANCE, Chain

_SWEEPS, _TIE, _QUICK_OUTCOMES = 10_000, 1e-10, 20_000

type Behaviour = Callable[[Array], ArrayLike] | np.ndarray
"""A function of observations, or an array: an action for each state, or [states, actions] of probabilities."""


class Optimum(NamedTuple):
    q: np.ndarray
    actions: np.ndarray  # a best one for each state
    sweeps: int


def is_quick(mdp: MDP) -> bool:
    """Whether a world is so small that nobody would notice it being solved."""
    return mdp.num_states <= FEW_STATES and mdp.outcomes.probability.size <= _QUICK_OUTCOMES


@functools.lru_cache(maxsize=4)
def _model(mdp: MDP) -> Chain:
    """With a row for each action and state, in that order, since NumPy is slow to reduce a short last axis."""
    probability, after, reward, ends = (field.swapaxes(0, 1).reshape(-1, field.shape[-1]) for field in mdp.outcomes)
    row_starts = np.arange(0, after.size + 1, after.shape[1], dtype=np.int32)
    entries = (probability * ~ends).ravel(), after.ravel().astype(np.int32), row_starts
    going_on = scipy.sparse.csr_array(entries, (len(after), mdp.num_states))
    going_on.eliminate_zeros()
    return Chain(going_on, (probability * ends).sum(axis=1), (probability * reward).sum(axis=1))


def _backup(model: Chain, values: np.ndarray, gamma: float) -> np.ndarray:
    """[actions, states]: Q(s, a) = E[r + γ V(next s)]."""
    q = model.reward + model.going_on @ (gamma * values) if gamma else model.reward.copy()
    return q.reshape(-1, len(values))


def _sizes(model: Chain, values: np.ndarray, gamma: float) -> np.ndarray:
    """[actions, states]: the size of the terms in each Q, to which its rounding error is in proportion."""
    finite = np.nan_to_num(values, posinf=0, neginf=0)
    return _backup(model._replace(reward=np.abs(model.reward)), np.abs(finite), gamma)


def _of_the_best(q: np.ndarray, array: np.ndarray) -> np.ndarray:
    return array[q.argmax(axis=0), np.arange(q.shape[1])]


def _best(q: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A mask of each state's best actions: those that rounding alone could have put behind."""
    return q >= q.max(axis=0) - _TIE * np.maximum(sizes, _of_the_best(q, sizes))


def action_probabilities(mdp: MDP, policy: Behaviour) -> np.ndarray:
    """[states, actions]: how often `policy` takes each action."""
    chosen = np.asarray(policy(jnp.asarray(mdp.observations)) if callable(policy) else policy)
    if chosen.shape == (mdp.num_states, mdp.num_actions) and not callable(policy):
        if not ((chosen >= 0).all() and np.allclose(chosen.sum(axis=1), 1)):
            raise SwingyError("a policy's probabilities must be at least 0, and add up to 1 in each state")
        return chosen / chosen.sum(axis=1, keepdims=True, dtype=np.float64)
    if chosen.shape not in ((), (mdp.num_states,)) or not np.isin(chosen, np.arange(mdp.num_actions)).all():
        raise SwingyError(f"a policy must give each observation one action, from 0 to {mdp.num_actions - 1}")
    return 1.0 * (np.broadcast_to(chosen, mdp.num_states)[:, None] == np.arange(mdp.num_actions))


def _mixed(model: Chain, probabilities: np.ndarray) -> Chain:
    """The model under a policy that is given as [states, actions] of probabilities."""
    states, actions = np.nonzero(probabilities)
    count = len(probabilities)
    mixing = scipy.sparse.csr_array(
        (probabilities[states, actions], (states, actions * count + states)), (count, probabilities.size)
    )
    return Chain(*(mixing @ field for field in model))


def _following(model: Chain, actions: np.ndarray) -> Chain:
    rows = actions * len(actions) + np.arange(len(actions))
    return Chain(*(field[rows] for field in model))


def action_values(mdp: MDP, gamma: float, policy: Behaviour | None = None) -> np.ndarray:
    """[states, actions]: Q*, or `policy`'s Q. A limit on a game's length has no part in values."""
    if policy is None:
        return optimum(mdp, gamma, "value").q
    chain = _mixed(_model(mdp), action_probabilities(mdp, policy))
    return _backup(_model(mdp), chains.state_values(chain, gamma), gamma).T


def exact_return(env: FiniteEnv, policy: Behaviour) -> float:
    """The expected sum of a game's rewards, undiscounted and up to `env.max_ticks`: what sampled games average."""
    going_on, _, reward = _mixed(_model(env.mdp), action_probabilities(env.mdp, policy))
    arriving, where, total = going_on.T.tocsr(), env.mdp.start, 0.0
    for left in range(int(env.max_ticks), 0, -1):
        before, where = where, arriving @ where
        if np.abs(where - before).sum() < TOLERANCE / left:  # every later tick is like this one
            return float(total + left * (before @ reward))
        total += before @ reward
    return float(total)


def _value_iteration(model: Chain, gamma: float) -> chains.Iterated:
    largest = np.zeros(model.going_on.shape[1])

    def sizes(values: np.ndarray) -> np.ndarray:
        """The largest so far, or a value that is on its way back to 0 would never be done."""
        now = _of_the_best(_backup(model, values, gamma), _sizes(model, values, gamma))
        return np.maximum(largest, now, out=largest)

    return chains.iterate(lambda values: _backup(model, values, gamma).max(axis=0), sizes, largest.copy(), _SWEEPS)


def _toward(mdp: MDP, goals: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Of each state's `allowed` actions, one that can lead soonest to one of the outcomes that `goals` marks."""
    if (allowed.sum(axis=0) == 1).all():
        return allowed.argmax(axis=0)
    probability, after, _, terminated = mdp.outcomes
    going_on, _, _ = _mixed(_model(mdp), (allowed / allowed.sum(axis=0)).T)
    next_to_one = ((goals & (probability > 0)).any(axis=-1) & allowed.T).any(axis=1)
    distance = np.minimum(chains.distances(going_on, next_to_one), mdp.num_states)
    ticks = np.where(goals, -1, np.where(terminated, mdp.num_states, distance[after]))
    nearest = np.where(probability > 0, ticks, np.inf).min(axis=-1)
    return np.where(allowed.T, nearest, np.inf).argmin(axis=1)


def _policy_iteration(
    model: Chain, gamma: float, actions: np.ndarray, values: np.ndarray | None, allowed: np.ndarray | bool = True
) -> tuple[np.ndarray, np.ndarray, int]:
    """Improve `actions` until each is a best one under their own values. It gives those, the actions and the sweeps."""
    sweeps = 1
    while True:
        values = chains.state_values(_following(model, actions), gamma, values)
        q = np.where(allowed, _backup(model, values, gamma), -np.inf)
        settled = _best(q, _sizes(model, values, gamma))[actions, np.arange(len(values))] | np.isnan(q).any(axis=0)
        if settled.all() or sweeps == _SWEEPS:
            return values, actions, sweeps
        actions, sweeps = np.where(settled, actions, q.argmax(axis=0)), sweeps + 1


@functools.lru_cache(maxsize=16)
def optimum(mdp: MDP, gamma: float, method: str) -> Optimum:
    """Policy iteration is exact, so it comes last unless value iteration has converged in a large world.

    With no discount, each of them can stall without the other, so both are used.
    """
    model = _model(mdp)

    def best_under(values: np.ndarray) -> np.ndarray:
        return _best(_backup(model, values, gamma), _sizes(model, values, gamma))

    if method == "value" or gamma == 1:
        values, sweeps, converged = _value_iteration(model, gamma)
        allowed = best_under(values)
    else:
        values, sweeps, converged = np.zeros(mdp.num_states), 0, False
        allowed = np.ones((mdp.num_actions, mdp.num_states), bool)
    # Ties go toward an end: without a discount, walking into a wall for ever can have as high a Q* as the goal.
    goals, is_large = mdp.outcomes.terminated, mdp.num_states > FEW_STATES
    if is_large and not converged and gamma < 1 and mdp.outcomes.reward.max() > 0:
        goals = mdp.outcomes.reward > 0  # or policy iteration would carry the news of them one state at a time
    actions = _toward(mdp, goals, allowed)
    if gamma == 1 or not converged or not is_large:
        values, actions, more = _policy_iteration(model, gamma, actions, values)
        sweeps += more
    q = _backup(model, values, gamma).T
    q.flags.writeable = False
    if gamma == 1:
        if not np.isfinite(values).all() and not np.isfinite(q.max(axis=1))[mdp.reachable].all():
            raise SwingyError(f"rewards in {mdp.name} can go on for ever, so its values need a gamma below 1")
        if (allowed := best_under(values)).sum() > mdp.num_states:  # of the best policies, take the quickest
            timed = model._replace(reward=-np.ones_like(model.reward))
            _, actions, _ = _policy_iteration(timed, 1, actions, None, allowed)
    return Optimum(q, actions, sweeps)
