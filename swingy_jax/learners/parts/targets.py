"""What a value moves toward: reward + discount × the bootstrap value, which a target rule gives."""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.rounding import unfused
from swingy_jax.learners.parts.actions import best_action, value_of


class Batch(NamedTuple):
    """Transitions as a value function learns from them, of one tick or of several."""

    inputs: Array  # the observation, as the model encodes it
    action: Array
    reward: Array
    discount: Array  # on the next observation's value: 0 after a death, but not after a game that is cut off
    next_inputs: Array  # of the same game, even if it ended
    ended: Array
    weight: Array  # a mask, or each row's importance


class NextState(NamedTuple):
    """What a target rule may use. Actions are on the last axis, after a batch axis."""

    values: Array  # by the fixed target or the twin table, where there is one
    online_values: Array  # by the estimate that is being updated
    action: Array  # the one that the exploring policy takes
    chances: Array  # the exploring policy's probability of each action


TargetRule = Callable[[NextState], Array]


def q_learning(after: NextState) -> Array:
    """max Q(s', ·) (Watkins 1989)."""
    return value_of(after.values, best_action(after.values))


def sarsa(after: NextState) -> Array:
    """Q(s', a') (Rummery and Niranjan 1994)."""
    return value_of(after.values, after.action)


def expected_sarsa(after: NextState) -> Array:
    """Σ π(a | s') Q(s', a) (van Seijen et al. 2009)."""
    first, *others = jnp.unstack(unfused(after.chances * after.values), axis=-1)
    return sum(others, first)


def double(after: NextState) -> Array:
    """One estimate picks the action and the other values it (van Hasselt 2010; van Hasselt et al. 2016)."""
    return value_of(after.values, best_action(after.online_values))


RULES: dict[str, TargetRule] = {
    "q-learning": q_learning,
    "sarsa": sarsa,
    "expected-sarsa": expected_sarsa,
    "double": double,
}


def one_step(reward: Array, discount: Array, bootstrap: Array) -> Array:
    """r + γ V(s')"""
    chex.assert_equal_shape([reward, discount, bootstrap])
    return reward + unfused(discount * bootstrap)


def lambda_returns(steps: Batch, bootstrap: Array, td_lambda: Array | float, after: Array | None = None) -> Array:
    """G_t = r + γ ((1 − λ) V(s') + λ G_{t+1}) along the first axis (Peng and Williams 1996).

    `bootstrap` is V(s') for each step. Where a game ends the return takes it alone, and so does the last
    step's, unless the return `after` it is given.
    """

    def earlier(later: Array, step: tuple[Array, Array, Array, Array]) -> tuple[Array, Array]:
        reward, discount, ended, bootstrap = step
        total = one_step(
            reward, discount, jnp.where(ended, bootstrap, bootstrap + unfused(td_lambda * (later - bootstrap)))
        )
        return total, total

    last = bootstrap[-1] if after is None else after
    return jax.lax.scan(earlier, last, (steps.reward, steps.discount, steps.ended, bootstrap), reverse=True)[1]
