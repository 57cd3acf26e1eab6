"""A finite world as a `VecEnv`."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.indexing import read
from swingy_jax.compiler.xla import compute_once
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.envs.finite.mdp import MDP
from swingy_jax.envs.interface import Step, where_games


class Episode(NamedTuple):
    state: Array
    ticks: Array
    score: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class FiniteEnv:
    """An `MDP` in play. An observation is the state's number, and a game's score is its sum of rewards."""

    max_ticks: np.int32 | Array
    mdp: MDP = dataclasses.field(metadata={"static": True})
    suggested: tuple[tuple[str, Any], ...] = dataclasses.field(default=(), metadata={"static": True})

    groups = 1
    score_dtype = jnp.float32
    observation_shape = (1,)

    @property
    def num_actions(self) -> int:
        return self.mdp.num_actions

    @property
    def defaults(self) -> dict[str, Any]:
        """Settings for a user who gives none. With no exploration, most worlds' rewards would never be found."""
        return {"epsilon": 0.1, **dict(self.suggested)}

    @property
    def signature(self) -> list[float]:
        return [float(byte) for byte in self.mdp.digest[:8]]

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.mdp.observations[0], self.mdp.observations[-1]

    def scores(self, episode: Episode) -> tuple[Array, Array]:
        return episode.score, jnp.zeros_like(episode.ticks)

    def reset(self, rng: Rng) -> Episode:
        zeros, starts = jnp.zeros(rng.near.shape, jnp.int32), np.flatnonzero(self.mdp.start)
        drawn = _draw(self.mdp.start[None, starts], zeros, lambda: rng.bits(Purpose.START))
        return Episode(_look_up(starts.astype(np.int32), drawn), zeros, zeros.astype(jnp.float32))

    def observe(self, episode: Episode) -> Array:
        return episode.state.astype(jnp.float32)[..., None]

    def step(self, episode: Episode, action: Array, rng: Rng) -> tuple[Episode, Step]:
        outcomes, actions = self.mdp.outcomes, self.num_actions
        row = episode.state * actions + jnp.clip(action.astype(jnp.int32), 0, actions - 1)
        probability = outcomes.probability.reshape(self.mdp.num_states * actions, -1)
        outcome = row * probability.shape[1] + _draw(probability, row, lambda: rng.bits(Purpose.TREE))
        # One word says where the game goes and whether it ends, so that a tick reads one table for both.
        word = _look_up((2 * outcomes.next_state + outcomes.terminated).astype(np.int32), outcome)
        reward = _look_up(outcomes.reward.astype(np.float32), outcome)
        if self.mdp.reward_std.any():
            reward += _look_up(self.mdp.reward_std.astype(np.float32), row) * _normal(rng.bits(Purpose.JUMP))
        word, reward = compute_once((word, reward))
        final, terminated = Episode(word >> 1, episode.ticks + 1, episode.score + reward), (word & 1) != 0
        ended = terminated | (final.ticks >= self.max_ticks)
        step = Step(self.observe(final), reward, terminated, ended & ~terminated, final.score, word & 1, 0 * word)
        return where_games(ended, self.reset(rng), final), step


def _look_up(table: np.ndarray, index: Array) -> Array:
    values = table.ravel()
    return jnp.full(index.shape, values[0]) if (values == values[0]).all() else read(jnp.asarray(values), index)


def _draw(probability: np.ndarray, row: Array, bits: Callable[[], Array]) -> Array:
    """A column of each game's `row` of `probability`, by bisection. No bits are drawn if there is only one."""
    column, steps = jnp.zeros_like(row), (probability.shape[1] - 1).bit_length()
    if not steps:
        return column
    # Where each column's share of 31 bits begins. Padding begins at 2³¹, which they never reach.
    edges = np.full((len(probability), 2**steps), 2**31, np.uint32)
    edges[:, : probability.shape[1]] = np.round((np.cumsum(probability, axis=1) - probability) * 2**31)
    uniform = bits() >> 1
    for step in reversed(range(steps)):
        further = column + 2**step
        column = jnp.where(uniform >= _look_up(edges, (row << steps) + further), further, column)
    return column


def _normal(bits: Array) -> Array:
    centred = ((bits >> 9).astype(jnp.float32) + 0.5) * 2.0**-22 - 1
    return 2**0.5 * jax.lax.erf_inv(centred)
