"""The values that a variant's learner aims at, and the states that a policy visits."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.config.study import Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.policies.kinds import Policy
from swingy_jax.solver import finite
from swingy_jax.solver.optimal import solve
from swingy_jax.solver.policy_evaluation import policy_values
from swingy_jax.solver.problem import Problem

ExactValues = Callable[[np.ndarray], np.ndarray]
"""From observations to each action's value, on a new last axis."""


def discount_of(variant: Variant) -> float:
    """A user's learner keeps its discount in a field called gamma, if it has one."""
    return float(variant.plain().get("learner.gamma", variant.settings.gamma))


def follows(variant: Variant) -> bool:
    """Whether it learns the values of a given policy, which is then also the one that it plays."""
    return variant.settings.follow is not None or getattr(variant.settings.learner, "follow", None) is not None


def swingy_values(rules: Rules, gravity: int, gamma: float | None, follow: Policy | None) -> ExactValues:
    """Q*, or the values of the policy to `follow`."""
    if follow is None:
        return solve(rules, gravity=gravity, gamma=gamma).optima[0].action_values
    return policy_values(Problem.at(gravity, rules, gamma), follow)


def finite_values(env: VecEnv, gamma: float, follow: Policy | None) -> ExactValues:
    if not isinstance(env, FiniteEnv):
        raise SwingyError("exact values are known for Swingy Monkey and finite worlds, and not for this environment")
    table = finite.action_values(env.mdp, gamma, follow)
    return lambda observations: table[observations[..., 0].astype(int)]


def of_actions(values: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The value of each action taken. A learner that follows a policy has a single value for each state."""
    return np.take_along_axis(values, np.minimum(actions, values.shape[-1] - 1)[..., None], axis=-1)[..., 0]


def visits(env: VecEnv, policy: Policy, games: int, ticks: int) -> tuple[Array, Array]:
    """The observations and actions, [ticks, games], of games that restart. Every policy meets the same draws."""
    rng = Rng.from_seed(0).at(Purpose.EVALUATION)

    def play(state: object, tick: Array) -> tuple[object, tuple[Array, Array]]:
        seen = env.observe(state)
        action = policy(seen).astype(jnp.int32)
        return env.step(state, action, rng.at(Purpose.EVALUATION).at(tick).spread(games))[0], (seen, action)

    return jax.lax.scan(play, env.reset(rng.at(Purpose.FIRST_GAMES).spread(games)), jnp.arange(ticks))[1]
