"""The expected score and the values of a fixed policy, with no sampling error."""

import functools
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.xla import tuned_jit
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.swingy.rules import Rules, new_game
from swingy_jax.envs.swingy.vec_env import observation_of
from swingy_jax.policies.kinds import Policy, PolicyFunction, as_policy
from swingy_jax.solver.iteration import TOLERANCE, settle
from swingy_jax.solver.problem import AGES, HEIGHTS, Problem
from swingy_jax.solver.values import ActionValues

_LONGEST_CALL_SECONDS = 0.3


@functools.partial(tuned_jit, static_argnums=0)
def _jumps_at(problem: Problem, policy: Policy, gap_bot: Array, first_age: Array, end_age: Array) -> Array:
    """The policy is asked a row of heights at a time."""

    def at_age(age: Array, jumps: Array) -> Array:
        rows = observation_of(problem.rules, problem.games(age, gap_bot))
        return jumps | ((jax.lax.map(policy, rows) != 0).astype(jnp.int32) << age)

    return jax.lax.fori_loop(first_age, end_age, at_age, jnp.zeros((len(problem.velocities), HEIGHTS), jnp.int32))


def _tabulate(problem: Problem, policy: Policy) -> np.ndarray:
    """The policy's action in every state, as `Swept.jumps`. A slow one gets few ages a call, so Ctrl-C is heard."""
    table, policy = np.zeros((len(problem.gaps), len(problem.velocities), HEIGHTS), np.int32), jax.device_put(policy)
    ages = 1
    for gap, gap_bot in enumerate(progress_bar("asking the policy", "gaps", problem.gaps)):
        began = time.monotonic()
        for first in range(0, AGES, ages):
            table[gap] |= np.asarray(_jumps_at(problem, policy, gap_bot, *np.int32([first, min(first + ages, AGES)])))
        ages = max(int(AGES * _LONGEST_CALL_SECONDS / max(time.monotonic() - began, _LONGEST_CALL_SECONDS)), 1)
    return table


def policy_values(problem: Problem, policy: Policy) -> ActionValues:
    if policy.history > 1:
        raise SwingyError("exact evaluation needs a policy of one observation, and this one sees stacked frames")
    jumps = _tabulate(problem, policy)
    settled = settle(problem, jumps)
    if settled.residual > 100 * TOLERANCE:
        raise SwingyError(
            f"this policy's exact value at gravity {problem.gravity} does not settle; evaluate it by playing"
        )
    return ActionValues(problem, settled, jumps)


def exact_score(function: PolicyFunction, gravity: int, rules: Rules) -> float:
    """The expected score of a game with no cap, which is also the trees per death."""
    problem, policy = Problem.at(gravity, rules), as_policy(function, HEIGHTS)
    first_tick = policy_values(problem, policy).settled.first_tick
    # There are fewer gaps than heights, so the policy is asked in a batch of the same size as the others.
    starts = new_game(gravity, jnp.asarray(np.resize(problem.gaps, HEIGHTS)))
    first = np.asarray(policy(observation_of(rules, starts)) != 0)[: len(problem.gaps)]
    return float(problem.gap_probabilities @ np.where(first, first_tick[:, 1], first_tick[:, 0]))
