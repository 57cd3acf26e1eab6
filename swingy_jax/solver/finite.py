"""Exact answers for a finite world: Q*, any policy's values, and its expected return."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve

from swingy_jax.core.errors import SwingyError, checked_number, unknown
from swingy_jax.envs.catalog import make_env
from swingy_jax.envs.finite.mdp import MDP
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.policies.kinds import Policy

METHODS = ("value", "policy")
DEFAULT_GAMMA = 0.99
_SWEEPS, _TOLERANCE, _TIE = 10_000, 1e-13, 1e-10

Behaviour = Callable[[Array], Any] | np.ndarray
"""A function of observations, or an array: an action for each state, or [states, actions] of probabilities."""


@functools.lru_cache(maxsize=8)
def _model(mdp: MDP) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """With a row for each state and action: the probabilities of going on to each state, of ending, and the reward."""
    probability, after, reward, terminated = (field.reshape(-1, field.shape[-1]) for field in mdp.outcomes)
    rows = np.repeat(np.arange(len(after)), after.shape[1])
    going_on = sparse.csr_array(
        ((probability * ~terminated).ravel(), (rows, after.ravel())), (len(after), mdp.num_states)
    )
    going_on.eliminate_zeros()
    return going_on, (probability * terminated).sum(axis=1), (probability * reward).sum(axis=1)


def _backup(mdp: MDP, values: np.ndarray, gamma: float) -> np.ndarray:
    """Q(s, a) = E[r + γ V(next s)]."""
    going_on, _, reward = _model(mdp)
    return (reward + (gamma * (going_on @ values) if gamma else 0)).reshape(mdp.num_states, -1)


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


def _chain(mdp: MDP, probabilities: np.ndarray) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """`_model` under a policy, with a row for each state."""
    states, actions = np.nonzero(probabilities)
    shape = (mdp.num_states, probabilities.size)
    mixing = sparse.csr_array((probabilities[states, actions], (states, states * mdp.num_actions + actions)), shape)
    going_on, ending, reward = _model(mdp)
    return mixing @ going_on, mixing @ ending, mixing @ reward


def _distances(going_on: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """The fewest ticks in which each state can lead to one of `targets`, a mask."""
    if not targets.any():
        return np.full(len(targets), np.inf)
    return csgraph.dijkstra(going_on.T, indices=np.flatnonzero(targets), unweighted=True, min_only=True)


def _state_values(mdp: MDP, probabilities: np.ndarray, gamma: float) -> np.ndarray:
    """The solution of V = r + γ P V. With γ = 1, a game that may earn rewards for ever is worth ±∞, or NaN if both."""
    going_on, ending, reward = _chain(mdp, probabilities)
    values, unknowns = np.zeros(mdp.num_states), np.ones(mdp.num_states, bool)
    if gamma == 1:
        _, part = csgraph.connected_components(going_on, connection="strong")
        before, after = going_on.nonzero()
        endless = ~np.isin(part, np.concatenate([part[ending > 0], part[before][part[before] != part[after]]]))
        up, down = (np.isfinite(_distances(going_on, endless & (sign * reward > 0))) for sign in (1, -1))
        values[up], values[down], values[up & down] = np.inf, -np.inf, np.nan
        unknowns = ~(endless | up | down)
    if unknowns.any():
        system = sparse.eye_array(unknowns.sum()) - gamma * going_on[unknowns][:, unknowns]
        values[unknowns] = spsolve(system.tocsc(), reward[unknowns])
    return values


def action_values(mdp: MDP, gamma: float, policy: Behaviour | None = None) -> np.ndarray:
    """[states, actions]: Q*, or `policy`'s Q. A limit on a game's length has no part in values."""
    if policy is None:
        return _optimum(mdp, gamma, "value")[0]
    return _backup(mdp, _state_values(mdp, action_probabilities(mdp, policy), gamma), gamma)


def exact_return(env: FiniteEnv, policy: Behaviour) -> float:
    """The expected sum of a game's rewards, undiscounted and up to `env.max_ticks`: what sampled games average."""
    going_on, _, reward = _chain(env.mdp, action_probabilities(env.mdp, policy))
    arriving, where, total = going_on.T.tocsr(), env.mdp.start, 0.0
    for left in range(int(env.max_ticks), 0, -1):
        before, where = where, arriving @ where
        if np.abs(where - before).sum() < _TOLERANCE / left:  # every later tick is like this one
            return float(total + left * (before @ reward))
        total += before @ reward
    return float(total)


def _value_iteration(mdp: MDP, gamma: float) -> tuple[np.ndarray, int]:
    values, change, sweeps = np.zeros(mdp.num_states), np.inf, 0
    while change > _TOLERANCE * np.abs(values).max() and sweeps < _SWEEPS:
        before, values = values, _backup(mdp, values, gamma).max(axis=1)
        change, sweeps = np.abs(values - before).max(), sweeps + 1
    return _backup(mdp, values, gamma), sweeps


def _best(q: np.ndarray) -> np.ndarray:
    """A mask of each state's best actions."""
    return q >= q.max(axis=1, keepdims=True) - _TIE * np.abs(q[np.isfinite(q)]).max(initial=0)


def _toward_an_end(mdp: MDP, allowed: np.ndarray) -> np.ndarray:
    """Of each state's `allowed` actions, one that can end the game soonest.

    Without a discount, walking into a wall for ever can have as high a Q* as walking to the goal.
    """
    going_on, ending, _ = _chain(mdp, allowed / allowed.sum(axis=1, keepdims=True))
    distance = np.minimum(_distances(going_on, ending > 0), mdp.num_states)
    probability, after, _, terminated = mdp.outcomes
    nearest = np.where(probability > 0, np.where(terminated, -1, distance[after]), np.inf).min(axis=-1)
    return np.where(allowed, nearest, np.inf).argmin(axis=1)


def _policy_iteration(actions: np.ndarray, evaluate: Callable[..., np.ndarray]) -> tuple[np.ndarray, np.ndarray, int]:
    """Improve `actions` until each is a best one under their own Q."""
    sweeps = 1
    while True:
        q = evaluate(actions)
        settled = _best(q)[np.arange(len(q)), actions] | np.isnan(q).any(axis=1)
        if settled.all() or sweeps == _SWEEPS:
            return q, actions, sweeps
        actions, sweeps = np.where(settled, actions, q.argmax(axis=1)), sweeps + 1


def _quickest(mdp: MDP, allowed: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Of the policies that take only `allowed` actions, that whose games are shortest on average."""
    timed = copy.copy(mdp)
    timed.outcomes, timed.digest = mdp.outcomes._replace(reward=-np.ones_like(mdp.outcomes.reward)), mdp.digest + b"t"
    return _policy_iteration(actions, lambda own: np.where(allowed, action_values(timed, 1, own), -np.inf))[1]


@functools.lru_cache(maxsize=16)
def _optimum(mdp: MDP, gamma: float, method: str) -> tuple[np.ndarray, np.ndarray, int]:
    """Q*, a best action for each state, and the sweeps taken.

    Policy iteration always comes last, since it is exact. With no discount it can stall, so there it never comes first.
    """
    q, sweeps = np.zeros((mdp.num_states, mdp.num_actions)), 0
    if method == "value" or gamma == 1:
        q, sweeps = _value_iteration(mdp, gamma)
    q, actions, more = _policy_iteration(_toward_an_end(mdp, _best(q)), functools.partial(action_values, mdp, gamma))
    if not np.isfinite(q.max(axis=1))[mdp.reachable].all():
        raise SwingyError(f"rewards in {mdp.name} can go on for ever, so its values need a gamma below 1")
    q.flags.writeable = False
    return q, _quickest(mdp, _best(q), actions) if gamma == 1 else actions, sweeps + more


@dataclasses.dataclass(frozen=True, eq=False)
class _Exact:
    q: np.ndarray


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class FinitePolicy(Policy):
    """A best action for each state, and Q*."""

    actions: Any
    world: FiniteEnv
    exact: _Exact = dataclasses.field(metadata={"static": True})

    @property
    def env(self) -> FiniteEnv:
        return self.world

    def __call__(self, observations: Array) -> Array:
        return jnp.asarray(self.actions)[self._states(observations)]

    def values(self, observations: Array) -> Any:
        """Q*: in float64, unless it is traced."""
        states = self._states(observations)
        return jnp.asarray(self.exact.q)[states] if isinstance(states, jax.core.Tracer) else self.exact.q[states]

    def _states(self, observations: Any) -> Any:
        traced = isinstance(observations, jax.core.Tracer)
        observations, count = observations if traced else np.asarray(observations), len(self.exact.q)
        if observations.shape[-1:] != (1,) or not (traced or np.isin(observations, np.arange(count)).all()):
            raise SwingyError(f"an observation here is a state from 0 to {count - 1} on a last axis, as in [[0], [1]]")
        return observations[..., 0].astype(np.int32)


@dataclasses.dataclass(frozen=True, eq=False)
class FiniteSolution:
    """`q` is Q*, as [states, actions]. `value` is a new game's V*, and `mean_return` what `policy` scores."""

    env: FiniteEnv
    gamma: float
    method: str
    q: np.ndarray = dataclasses.field(repr=False)
    policy: FinitePolicy = dataclasses.field(repr=False)
    sweeps: int

    @property
    def mdp(self) -> MDP:
        return self.env.mdp

    @property
    def value(self) -> float:
        starts = self.mdp.start > 0
        return float(self.mdp.start[starts] @ self.q[starts].max(axis=1))

    @functools.cached_property
    def mean_return(self) -> float:
        return exact_return(self.env, self.policy.actions)

    @property
    def results(self) -> list[dict[str, Any]]:
        return [{"value": self.value, "mean_return": self.mean_return, "sweeps": self.sweeps}]

    def values_of(self, policy: Behaviour) -> np.ndarray:
        """[states, actions]: another policy's Q in this world, with this discount."""
        return action_values(self.mdp, self.gamma, policy)

    def __str__(self) -> str:
        return (
            f"{self.mdp.name}: with gamma = {self.gamma:g}, the best policy values a new game at {self.value:,.6g}. "
            f"Its mean return is {self.mean_return:,.6g}, undiscounted and within {self.env.max_ticks:,} ticks."
        )

    def to_json(self) -> dict[str, Any]:
        settings = {"env": self.mdp.name, "max_ticks": int(self.env.max_ticks), "gamma": self.gamma}
        q = np.where(np.isfinite(self.q), self.q, None).tolist()  # type: ignore[call-overload]
        return settings | {
            "method": self.method,
            "results": self.results,
            "q": q,
            "policy": self.policy.actions.tolist(),
        }


def solve_finite(
    env: Any,
    gamma: float | None = None,
    method: str = "value",
    env_settings: Mapping[str, Any] | None = None,
    max_ticks: int | None = None,
) -> FiniteSolution:
    """Solve a `FiniteEnv`, or whatever `make_env` makes one of. With no `gamma`, that which training would use."""
    if method not in METHODS:
        raise SwingyError(unknown("method", method, METHODS))
    world = env if isinstance(env, FiniteEnv) else make_env(env, env_settings, max_ticks)
    if not isinstance(world, FiniteEnv):
        raise SwingyError("only Swingy Monkey and finite worlds can be solved: ours, an sj.MDP, or gymnasium:NAME")
    gamma = checked_number("gamma", world.defaults.get("gamma", DEFAULT_GAMMA) if gamma is None else gamma, 0, 1)
    q, actions, sweeps = _optimum(world.mdp, gamma, method)
    return FiniteSolution(world, gamma, method, q, FinitePolicy(actions.astype(np.int32), world, _Exact(q)), sweeps)
