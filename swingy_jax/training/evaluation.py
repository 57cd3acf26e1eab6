"""Playing fresh games to their ends. Every game that starts is counted, so short ones are not favoured."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core import devices
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.xla import tuned_jit
from swingy_jax.envs.interface import Step, VecEnv
from swingy_jax.envs.policies import Policy
from swingy_jax.envs.swingy.rules import MIN_SPACING, Cause

COUNTS = ("games", "trees", "trees_squared", "trees_of_dead", *(cause.name.lower() for cause in Cause if cause))
"""The last axis of `count`: sums over games, then deaths by cause."""


_CHUNK_TICKS = 1024


def evaluation_lanes(runs: int, games: int) -> int:
    """How many of each run's games to play at once. No result depends on it."""
    most = max((256 if devices.on_cpu() else 2**18) // runs, 32)
    return min(most, max(1 << (games - 1).bit_length(), 32))


class Played(NamedTuple):
    score: Array
    cause: Array  # Cause.NONE for a game that was cut off


def evaluation_rng(seed: Array | int, occasion: Array | int, gravity: Array | int) -> Rng:
    return Rng.from_seed(seed).at(Purpose.EVALUATION).at(occasion).at(gravity)


def start_games(env: VecEnv, rng: Rng, numbers: Array) -> Any:
    return env.reset(rng.at(Purpose.FIRST_GAMES).for_games(numbers))


def play_tick(
    env: VecEnv, policy: Policy, rng: Rng, numbers: Array, state: Any, tick: Array
) -> tuple[Any, Step, Array]:
    """A game's luck depends on its number alone, not on which others are played beside it."""
    action = jax.lax.optimization_barrier(policy(env.observe(state)))
    now = jax.lax.optimization_barrier(rng.at(Purpose.EVALUATION).at(tick))
    return *env.step(state, action, now.for_games(numbers)), action


def play_out(env: VecEnv, policy: Policy, rng: Rng, numbers: Array) -> Played:
    """Play the numbered games until each has died or been cut off."""
    going = -1

    def tick(number: Array, carry: tuple[Any, Played]) -> tuple[Any, Played]:
        state, (score, cause) = carry
        state, step, _ = play_tick(env, policy, rng, numbers, state, number)
        over = (cause == going) & (step.terminated | step.truncated)
        return state, Played(jnp.where(cause == going, step.score, score), jnp.where(over, step.cause, cause))

    def play_a_while(carry: tuple[Array, tuple[Any, Played]]) -> tuple[Array, tuple[Any, Played]]:
        start, games = carry
        return start + MIN_SPACING, jax.lax.fori_loop(
            0, MIN_SPACING, lambda turn, games: tick(start + turn, games), games
        )

    def unfinished(carry: tuple[Array, tuple[Any, Played]]) -> Array:
        return (carry[1][1].cause == going).any()

    played = Played(jnp.zeros(numbers.shape, env.score_dtype), jnp.full(numbers.shape, going))
    _, (_, played) = jax.lax.while_loop(
        unfinished, play_a_while, (jnp.int32(0), (start_games(env, rng, numbers), played))
    )
    return played


compiled_rng, compiled_play_out = jax.jit(evaluation_rng), tuned_jit(play_out)


def count(score: np.ndarray, cause: np.ndarray) -> np.ndarray:
    """The `COUNTS` of the games on the last axis."""
    score = score.astype(np.float64)
    columns = [np.ones_like(score), score, score**2, score * (cause > 0), *(cause == kind for kind in Cause if kind)]
    return np.stack([column.sum(axis=-1) for column in columns], axis=-1)


def play_games(
    env: VecEnv, policy: Policy, rng: Rng, games: int, progress: Callable[[float], Any] = lambda games: None
) -> tuple[np.ndarray, np.ndarray]:
    """The scores and causes of death of games 0 to `games` − 1. `progress` is told of each further share of a game."""
    lanes, played = evaluation_lanes(1, games), []
    for first in range(0, games, lanes):
        played.append(compiled_play_out(env, policy, rng, np.arange(first, first + lanes, dtype=np.uint32)))
        progress(min(lanes, games - first))
    score, cause = (np.concatenate(field)[:games] for field in zip(*played, strict=True))
    return score, cause


@jax.jit
def _play_chunk(env: VecEnv, policy: Policy, rng: Rng, number: Array, state: Any, start: Array) -> tuple[Any, Any]:
    def tick(state: Any, count: Array) -> tuple[Any, Any]:
        after, step, action = play_tick(env, policy, rng, number, state, count)
        return after, (env.observe(state), action, step)

    return jax.lax.scan(tick, state, start + jnp.arange(_CHUNK_TICKS))


def play_one(env: VecEnv, policy: Policy, rng: Rng, number: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Game `number` of `play_games`: its observations with the final one, its actions, and its cause of death."""
    numbers, seen, actions = np.array([number], np.uint32), list[np.ndarray](), list[np.ndarray]()
    state = jax.jit(start_games)(env, rng, numbers)
    while True:
        state, played = _play_chunk(env, policy, rng, numbers, state, np.int32(len(seen) * _CHUNK_TICKS))
        observations, action, step = jax.tree.map(lambda field: np.asarray(field)[:, 0], played)
        ends = np.flatnonzero(step.terminated | step.truncated)
        length = ends[0] + 1 if len(ends) else _CHUNK_TICKS
        seen.append(observations[:length])
        actions.append(action[:length])
        if len(ends):
            seen.append(step.final_observation[length - 1][None])
            return np.concatenate(seen), np.concatenate(actions), int(step.cause[length - 1])
