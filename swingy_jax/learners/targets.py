"""What a value moves toward: reward + discount × what a target rule says the next state is worth."""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.learners.exploration import greedy, value_of
from swingy_jax.learners.schedules import unfused
from swingy_jax.learners.types import Transition


class NextState(NamedTuple):
    """What a target rule may use. Actions are on the last axis, after a batch axis."""

    values: Array  # by the fixed target or the twin table, where there is one
    online_values: Array  # by the estimate that is being updated
    action: Array  # the one that the exploring policy takes
    chances: Array  # the exploring policy's chance of each action


TargetRule = Callable[[NextState], Array]


def q_learning(after: NextState) -> Array:
    """max Q(s', ·) (Watkins 1989)."""
    return value_of(after.values, greedy(after.values))


def sarsa(after: NextState) -> Array:
    """Q(s', a') (Rummery and Niranjan 1994)."""
    return value_of(after.values, after.action)


def expected_sarsa(after: NextState) -> Array:
    """Σ π(a | s') Q(s', a) (van Seijen et al. 2009)."""
    first, *others = jnp.unstack(unfused(after.chances * after.values), axis=-1)
    return sum(others, first)


def double(after: NextState) -> Array:
    """One estimate picks the action and the other values it (van Hasselt 2010; van Hasselt et al. 2016)."""
    return value_of(after.values, greedy(after.online_values))


RULES: dict[str, TargetRule] = {
    "q-learning": q_learning,
    "sarsa": sarsa,
    "expected-sarsa": expected_sarsa,
    "double": double,
}


def one_step(reward: Array, discount: Array, worth: Array) -> Array:
    chex.assert_equal_shape([reward, discount, worth])
    return reward + unfused(discount * worth)


def lambda_returns(steps: Transition, worth: Array, td_lambda: Array | float, after: Array | None = None) -> Array:
    """G_t = r + γ ((1 − λ) V(s') + λ G_{t+1}) along the first axis (Peng and Williams 1996).

    `worth` is V(s') for each step. Where a game ends the return takes it alone, and so does the last
    step's, unless the return `after` it is given.
    """

    def earlier(later: Array, step: tuple[Array, Array, Array, Array]) -> tuple[Array, Array]:
        reward, discount, ended, worth = step
        total = one_step(reward, discount, jnp.where(ended, worth, worth + unfused(td_lambda * (later - worth))))
        return total, total

    last = worth[-1] if after is None else after
    return jax.lax.scan(earlier, last, (steps.reward, steps.discount, steps.ended, worth), reverse=True)[1]
