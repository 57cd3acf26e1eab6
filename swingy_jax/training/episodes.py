"""Playing fresh games to their ends. Every game that starts is counted, so short ones are not favoured."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.xla import bounded_jit, compute_once, on_cpu
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.interface import Step, VecEnv
from swingy_jax.envs.swingy.rules import MIN_SPACING, Cause
from swingy_jax.policies.kinds import Policy
from swingy_jax.training.chunks import ChunkSize

COUNTS = ("games", "trees", "trees_squared", "trees_of_dead", *(cause.name.lower() for cause in Cause if cause))
"""The last axis of `count`: sums over games, then deaths by cause."""


_CHUNK_TICKS, FIRST_TICKS = 1024, 16 * MIN_SPACING
GOING = -1


def evaluation_lanes(runs: int, games: int) -> int:
    """How many of each run's games to play at once. No result depends on it."""
    most = max((256 if on_cpu() else 2**18) // runs, 32)
    return min(most, max(1 << (games - 1).bit_length(), 32))


class Playing(NamedTuple):
    """Games that are played side by side, each until it has died or been cut off."""

    tick: Array
    env: Any
    score: Array
    cause: Array  # GOING until then, and Cause.NONE for a game that was cut off


def evaluation_rng(seed: Array | int, occasion: Array | int, gravity: Array | int) -> Rng:
    return Rng.from_seed(seed).at(Purpose.EVALUATION).at(occasion).at(gravity)


def start_games(env: VecEnv, rng: Rng, numbers: Array) -> Any:
    return env.reset(rng.at(Purpose.FIRST_GAMES).for_games(numbers))


def play_tick(
    env: VecEnv, policy: Policy, rng: Rng, numbers: Array, state: Any, tick: Array
) -> tuple[Any, Step, Array]:
    """A game's draws depend on its number alone, not on which others are played beside it."""
    action = compute_once(policy(env.observe(state)))
    now = compute_once(rng.at(Purpose.EVALUATION).at(tick))
    return *env.step(state, action, now.for_games(numbers)), action


def begin(env: VecEnv, rng: Rng, numbers: Array) -> Playing:
    score, cause = jnp.zeros(numbers.shape, env.score_dtype), jnp.full(numbers.shape, GOING, jnp.int32)
    return Playing(jnp.int32(0), start_games(env, rng, numbers), score, cause)


def play_on(env: VecEnv, policy: Policy, rng: Rng, numbers: Array, playing: Playing, ticks: Array) -> Playing:
    """Play about `ticks` more ticks, or until all the games are over."""

    def tick(_: Array, now: Playing) -> Playing:
        state, step, _ = play_tick(env, policy, rng, numbers, now.env, now.tick)
        going = now.cause == GOING
        cause = jnp.where(going & (step.terminated | step.truncated), step.cause.astype(jnp.int32), now.cause)
        return Playing(now.tick + 1, state, jnp.where(going, step.score, now.score), cause)

    return jax.lax.while_loop(
        lambda now: (now.cause == GOING).any() & (now.tick - playing.tick < ticks),
        lambda now: jax.lax.fori_loop(0, MIN_SPACING, tick, now),
        playing,
    )


compiled_rng, compiled_start, _compiled_play_on = jax.jit(evaluation_rng), bounded_jit(begin), bounded_jit(play_on)


def share_played(score: np.ndarray, cause: np.ndarray, max_trees: Any) -> np.ndarray:
    """How much of each game is played, at least."""
    return np.where(cause == GOING, np.clip(score / max_trees, 0, 1), 1)


def count(score: np.ndarray, cause: np.ndarray) -> np.ndarray:
    """The `COUNTS` of the games on the last axis."""
    score = score.astype(np.float64)
    columns = [np.ones_like(score), score, score**2, score * (cause > 0), *(cause == kind for kind in Cause if kind)]
    return np.stack([column.sum(axis=-1) for column in columns], axis=-1)


def play_games(
    env: VecEnv, policy: Policy, rng: Rng, games: int, progress: Callable[[float], Any] = lambda games: None
) -> tuple[np.ndarray, np.ndarray]:
    """The scores and causes of death of games 0 to `games` − 1. `progress` is told of each further share of a game."""
    lanes, played, chunk = evaluation_lanes(1, games), [], ChunkSize(FIRST_TICKS, most=2**30)
    cap = getattr(getattr(getattr(env, "env", env), "rules", None), "max_trees", np.inf)
    for first in range(0, games, lanes):
        numbers, told = np.arange(first, first + lanes, dtype=np.uint32), 0.0
        playing, going = compiled_start(env, rng, numbers), True
        while going:
            with chunk.timed():
                playing = _compiled_play_on(env, policy, rng, numbers, playing, np.int32(chunk.size))
                score, cause = (np.asarray(field)[: games - first] for field in (playing.score, playing.cause))
            if going := (cause == GOING).any():
                chunk.adjust()
            share = float(share_played(score, cause, np.asarray(cap)).sum())
            progress(share - told)
            told = share
        played.append((score, cause))
    score, cause = (np.concatenate(field) for field in zip(*played, strict=True))
    return score, cause


@bounded_jit
def _play_chunk(env: VecEnv, policy: Policy, rng: Rng, number: Array, state: Any, start: Array) -> tuple[Any, Any]:
    def tick(state: Any, count: Array) -> tuple[Any, Any]:
        after, step, action = play_tick(env, policy, rng, number, state, count)
        return after, (env.observe(state), action, step)

    return jax.lax.scan(tick, state, start + jnp.arange(_CHUNK_TICKS))


def play_one(env: VecEnv, policy: Policy, rng: Rng, number: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Game `number` of `play_games`: its observations with the final one, its actions, and its cause of death."""
    numbers, seen, actions = np.array([number], np.uint32), list[np.ndarray](), list[np.ndarray]()
    state = compiled_start(env, rng, numbers).env
    with progress_bar("playing", "ticks") as bar:
        while True:
            state, played = _play_chunk(env, policy, rng, numbers, state, np.int32(len(seen) * _CHUNK_TICKS))
            observations, action, step = jax.tree.map(lambda field: np.asarray(field)[:, 0], played)
            ends = np.flatnonzero(step.terminated | step.truncated)
            length = ends[0] + 1 if len(ends) else _CHUNK_TICKS
            seen.append(observations[:length])
            actions.append(action[:length])
            bar.update(length)
            if len(ends):
                seen.append(step.final_observation[length - 1][None])
                return np.concatenate(seen), np.concatenate(actions), int(step.cause[length - 1])
