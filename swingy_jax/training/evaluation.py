"""Playing fresh games to their ends. Every game that starts is counted, so short ones are not favoured."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.xla import tuned_jit
from swingy_jax.envs.policies import Policy
from swingy_jax.envs.swingy.rules import MIN_SPACING, Cause
from swingy_jax.envs.swingy.vec_env import Step, VecEnv

COUNTS = ("games", "trees", "trees_squared", "trees_of_dead", *(cause.name.lower() for cause in Cause if cause))
"""The last axis of `count`: sums over games, then deaths by cause."""


class Played(NamedTuple):
    score: Array
    cause: Array  # Cause.NONE for a game that was cut off


def evaluation_rng(seed: Array | int, occasion: Array | int, gravity: Array | int) -> Rng:
    return Rng.from_seed(seed).at(Purpose.EVALUATION).at(occasion).at(gravity)


def start_games(world: VecEnv, rng: Rng, numbers: Array) -> Any:
    return world.reset(rng.at(Purpose.FIRST_GAMES).for_games(numbers))


def play_tick(
    world: VecEnv, policy: Policy, rng: Rng, numbers: Array, state: Any, tick: Array
) -> tuple[Any, Step, Array]:
    """A game's luck depends on its number alone, not on which others are played beside it."""
    action = jax.lax.optimization_barrier(policy(world.observe(state)))
    now = jax.lax.optimization_barrier(rng.at(Purpose.EVALUATION).at(tick))
    return *world.step(state, action, now.for_games(numbers)), action


def play_out(world: VecEnv, policy: Policy, rng: Rng, numbers: Array) -> Played:
    """Play the numbered games until each has died or been cut off."""
    going = -1

    def tick(number: Array, carry: tuple[Any, Played]) -> tuple[Any, Played]:
        state, (score, cause) = carry
        state, step, _ = play_tick(world, policy, rng, numbers, state, number)
        over = (cause == going) & (step.terminated | step.truncated)
        return state, Played(jnp.where(cause == going, step.score, score), jnp.where(over, step.cause, cause))

    def play_a_while(carry: tuple[Array, tuple[Any, Played]]) -> tuple[Array, tuple[Any, Played]]:
        start, games = carry
        return start + MIN_SPACING, jax.lax.fori_loop(
            0, MIN_SPACING, lambda turn, games: tick(start + turn, games), games
        )

    def unfinished(carry: tuple[Array, tuple[Any, Played]]) -> Array:
        return (carry[1][1].cause == going).any()

    played = Played(jnp.zeros(numbers.shape, world.score_dtype), jnp.full(numbers.shape, going))
    _, (_, played) = jax.lax.while_loop(
        unfinished, play_a_while, (jnp.int32(0), (start_games(world, rng, numbers), played))
    )
    return played


compiled_rng, compiled_play_out = jax.jit(evaluation_rng), tuned_jit(play_out)


def count(score: np.ndarray, cause: np.ndarray) -> np.ndarray:
    """The `COUNTS` of the games on the last axis."""
    score = score.astype(np.float64)
    columns = [np.ones_like(score), score, score**2, score * (cause > 0), *(cause == kind for kind in Cause if kind)]
    return np.stack([column.sum(axis=-1) for column in columns], axis=-1)
