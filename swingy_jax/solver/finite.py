"""The solution of a finite world, as users are given it."""

import dataclasses
import functools
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError, checked_number, unknown
from swingy_jax.envs.catalog import make_env
from swingy_jax.envs.finite.mdp import MDP
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.policies.kinds import Policy
from swingy_jax.solver.finite_values import Behaviour, action_values, exact_return, is_quick, optimum

__all__ = ["FinitePolicy", "FiniteSolution", "action_values", "exact_return", "is_quick", "solve_finite"]

METHODS = ("value", "policy")
DEFAULT_GAMMA = 0.99


@dataclasses.dataclass(frozen=True, eq=False)
class _Exact:
    q: np.ndarray


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class FinitePolicy(Policy):
    """A best action for each state, and Q*."""

    actions: np.ndarray | Array
    world: FiniteEnv
    exact: _Exact = dataclasses.field(metadata={"static": True})

    @property
    def env(self) -> FiniteEnv:
        return self.world

    def __call__(self, observations: Array) -> Array:
        return jnp.asarray(self.actions)[self._states(observations)]

    def values(self, observations: Array) -> np.ndarray | Array:  # type: ignore[override]
        """Q*: in float64, unless it is traced."""
        states = self._states(observations)
        return jnp.asarray(self.exact.q)[states] if isinstance(states, jax.core.Tracer) else self.exact.q[states]

    def _states(self, observations: np.ndarray | Array) -> np.ndarray | Array:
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
        return exact_return(self.env, np.asarray(self.policy.actions))

    @property
    def results(self) -> list[dict[str, float]]:
        return [{"value": self.value, "mean_return": self.mean_return, "sweeps": self.sweeps}]

    def values_of(self, policy: Behaviour) -> np.ndarray:
        """[states, actions]: another policy's Q in this world, with this discount."""
        return action_values(self.mdp, self.gamma, policy)

    def __str__(self) -> str:
        return (
            f"{self.mdp.name}: with gamma = {self.gamma:g}, the best policy values a new game at {self.value:,.6g}. "
            f"Its mean return is {self.mean_return:,.6g}, undiscounted and within {self.env.max_ticks:,} ticks."
        )

    def to_json(self) -> dict[str, object]:
        settings = {"env": self.mdp.name, "max_ticks": int(self.env.max_ticks), "gamma": self.gamma}
        q = np.where(np.isfinite(self.q), self.q, None).tolist()  # type: ignore[call-overload]
        return settings | {
            "method": self.method,
            "results": self.results,
            "q": q,
            "policy": self.policy.actions.tolist(),
        }


def solve_finite(
    env: object,
    gamma: float | None = None,
    method: str = "value",
    env_settings: Mapping[str, object] | None = None,
    max_ticks: int | None = None,
) -> FiniteSolution:
    """Solve a `FiniteEnv`, or whatever `make_env` makes one of. With no `gamma`, that which training would use."""
    if method not in METHODS:
        raise SwingyError(unknown("method", method, METHODS))
    world = env if isinstance(env, FiniteEnv) else make_env(env, env_settings, max_ticks)
    if not isinstance(world, FiniteEnv):
        raise SwingyError("only Swingy Monkey and finite worlds can be solved: ours, an sj.MDP, or gymnasium:NAME")
    gamma = checked_number("gamma", world.defaults.get("gamma", DEFAULT_GAMMA) if gamma is None else gamma, 0, 1)
    q, actions, sweeps = optimum(world.mdp, gamma, method)
    return FiniteSolution(world, gamma, method, q, FinitePolicy(actions.astype(np.int32), world, _Exact(q)), sweeps)
