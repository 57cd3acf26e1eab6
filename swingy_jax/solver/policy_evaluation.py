"""The expected score of a fixed policy, with no sampling error."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.xla import tuned_jit
from swingy_jax.envs.policies import Policy, PolicyFunction, as_policy
from swingy_jax.envs.swingy.rules import Rules, new_game
from swingy_jax.envs.swingy.vec_env import observation_of
from swingy_jax.solver.iteration import TOLERANCE, settle
from swingy_jax.solver.problem import AGES, HEIGHTS, Problem


@functools.partial(tuned_jit, static_argnums=0)
def _tabulate(problem: Problem, policy: Policy) -> Array:
    """The policy's action in every state, as `Swept.jumps`. It is asked a row of heights at a time."""

    def at_gap(gap_bot: Array) -> Array:
        def at_age(age: Array, jumps: Array) -> Array:
            rows = observation_of(problem.rules, problem.games(age, gap_bot))
            return jumps | ((jax.lax.map(policy, rows) != 0).astype(jnp.int32) << age)

        return jax.lax.fori_loop(0, AGES, at_age, jnp.zeros((len(problem.velocities), HEIGHTS), jnp.int32))

    return jax.lax.map(at_gap, problem.gaps)


def exact_score(function: PolicyFunction, gravity: int, rules: Rules) -> float:
    """The expected score of a game with no cap, which is also the trees per death."""
    problem, policy = Problem.at(gravity, rules), as_policy(function, HEIGHTS)
    if policy.history > 1:
        raise SwingyError("exact evaluation needs a policy of one observation, and this one sees stacked frames")
    # There are fewer gaps than heights, so the policy is asked in a batch of the same size as the others.
    starts = new_game(gravity, jnp.asarray(np.resize(problem.gaps, HEIGHTS)))
    first = np.asarray(policy(observation_of(rules, starts)) != 0)[: len(problem.gaps)]
    settled = settle(problem, np.asarray(_tabulate(problem, policy)))
    if settled.residual > 100 * TOLERANCE:
        raise SwingyError(f"this policy's exact value at gravity {gravity} does not settle; evaluate it by playing")
    return float(problem.gap_probabilities @ np.where(first, settled.first_tick[:, 1], settled.first_tick[:, 0]))
