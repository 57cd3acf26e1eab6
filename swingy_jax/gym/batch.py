"""The JAX side of the vector environment.

A call into JAX costs more for each array that goes in or out, so arrays are stacked as rows.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from gymnasium.vector import AutoresetMode
from jax import Array

from swingy_jax.compiler.xla import compute_once, outermost_jit
from swingy_jax.core.rng import Rng
from swingy_jax.envs.interface import where_games
from swingy_jax.envs.swingy.packing import Packed, unpack
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.envs.swingy.vec_env import SwingyEnv


class Games(NamedTuple):
    """The rows of the array that holds the games."""

    flight: Any
    record: Any
    ticks: Any  # of each game so far; negative once it is over
    near: Any  # each game has its own `Rng`, so that its seed alone decides its draws
    far: Any
    reward: Any  # the bits of the last tick's float32
    score: Any  # after that tick, before any restart

    @property
    def packed(self) -> Packed:
        return Packed(self.flight, self.record)

    @property
    def rng(self) -> Rng:
        """A further stride of SplitMix at each call."""
        near, far = self.near.astype(jnp.uint32), self.far.astype(jnp.uint32)
        return Rng(near + (far | 1), far)

    def stacked(self) -> Array:
        return jnp.stack([row.astype(jnp.int32) for row in self])


class Results(NamedTuple):
    """A tick's results: two rows of `Games`, then the rows of an array of bytes."""

    reward: Any
    score: Any
    gravity: Any
    cause: Any
    terminated: Any
    truncated: Any
    played: Any  # false for a game that was only reset


@functools.lru_cache(maxsize=16)
def compiled(rules: Rules, limit: int, mode: AutoresetMode) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """`reset` and `step`."""
    env = SwingyEnv.of(rules)

    def reset(stacked: Array, mask: Array, seeded: Array, seed_low: Array, seed_high: Array) -> tuple[Array, Array]:
        rng = where_games(seeded, Rng.from_seed(seed_low).at(seed_high), Games(*stacked).rng)
        zeros = jnp.zeros(mask.shape)
        stacked = jnp.where(mask, Games._make((*env.reset(rng), zeros, *rng, zeros, zeros)).stacked(), stacked)
        return stacked, env.observe(Games(*stacked).packed)

    def step(stacked: Array, actions: Array) -> tuple[Any, ...]:
        games = Games(*stacked)
        rng, waited = games.rng, games.ticks < 0
        packed, step = env.play(games.packed, actions.astype(jnp.int32), rng)
        ticks = games.ticks + 1
        terminated, truncated = step.terminated, step.truncated | (ticks >= limit)
        reward, gravity = jax.lax.bitcast_convert_type(step.reward, jnp.int32), unpack(packed).gravity
        results = Results(reward, step.score, gravity, step.cause, terminated, truncated, 1)
        rows = [jnp.where(waited, 0, row) for row in results]
        small = jnp.stack([row.astype(jnp.int8) for row in rows[2:]])
        same_step, ended = mode == AutoresetMode.SAME_STEP, terminated | truncated
        restart = ended if same_step else waited
        packed = compute_once(where_games(restart, env.reset(rng), packed))
        ticks = jnp.where(restart, 0, jnp.where(ended, -ticks, ticks))
        final = step.final_observation if same_step else None
        return Games._make((*packed, ticks, *rng, *rows[:2])).stacked(), env.observe(packed), small, final

    return jax.jit(reset), outermost_jit(step)
