"""Environments in the convention of gymnax 1.0, on our loops."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.envs.interface import Step, where_games


class _Episode(NamedTuple):
    observation: Array
    inner: Any
    score: Array
    ticks: Array


@jax.tree_util.register_static
class GymnaxEnv:
    """Any environment with the calling convention of gymnax 1.0. A game's score is its sum of rewards."""

    groups = 1
    score_dtype = jnp.float32
    tick_limit = 100_000
    """Every game ends: if the environment has no limit of its own, it is cut off here."""

    def __init__(self, env: Any) -> None:
        self.env, self.params = env, env.default_params
        space = env.action_space(self.params)
        if not hasattr(space, "n"):
            raise SwingyError("value-based learners need an environment with discrete actions")
        self.num_actions = int(space.n)

    def reset(self, rng: Rng) -> _Episode:
        observation, inner = jax.vmap(lambda key: self.env.reset(key, self.params))(rng.at(Purpose.START).key())
        zeros = jnp.zeros(len(observation), jnp.int32)
        return _Episode(_as_vectors(observation), inner, zeros.astype(jnp.float32), zeros)

    def observe(self, state: _Episode) -> Array:
        return state.observation

    def step(self, state: _Episode, action: Array, rng: Rng) -> tuple[_Episode, Step]:
        observation, inner, reward, terminated, truncated, info = jax.vmap(
            lambda key, inner, action: self.env.step(key, inner, action, self.params)
        )(rng.at(Purpose.TREE).key(), state.inner, action)
        inner = jax.tree.map(lambda new, old: new.astype(old.dtype), inner, state.inner)
        reward, terminated = reward.astype(jnp.float32), terminated.astype(bool)
        score, ticks, ended = state.score + reward, state.ticks + 1, terminated | truncated.astype(bool)
        after = _Episode(_as_vectors(observation), inner, jnp.where(ended, 0, score), jnp.where(ended, 0, ticks))
        if not getattr(self.params, "max_steps_in_episode", math.inf) <= self.tick_limit:
            after = where_games(ticks >= self.tick_limit, self.reset(rng), after)
            ended |= ticks >= self.tick_limit
        final = _as_vectors(info["final_observation"])
        return after, Step(final, reward, terminated, ended & ~terminated, score, 1 * terminated, 0 * action)


def _as_vectors(observation: Array) -> Array:
    return observation.astype(jnp.float32).reshape(len(observation), -1)
