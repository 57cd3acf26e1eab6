"""Environments made from others."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.rng import Rng
from swingy_jax.envs.interface import Step, VecEnv, where_games


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class WithHistory:
    """An environment whose observation is another's last few, oldest first. A new game repeats its first."""

    env: VecEnv
    length: int = dataclasses.field(metadata={"static": True})

    @property
    def num_actions(self) -> int:
        return self.env.num_actions

    @property
    def groups(self) -> int:
        return self.env.groups

    @property
    def score_dtype(self) -> Any:
        return self.env.score_dtype

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.length, *self.env.observation_shape)

    def scores(self, state: tuple[Any, Array]) -> tuple[Array, Array]:
        return self.env.scores(state[0])

    def _repeated(self, inner: Any) -> Array:
        return jnp.stack([self.env.observe(inner)] * self.length, axis=1)

    def reset(self, rng: Rng) -> tuple[Any, Array]:
        inner = self.env.reset(rng)
        return inner, self._repeated(inner)

    def observe(self, state: tuple[Any, Array]) -> Array:
        return state[1]

    def step(self, state: tuple[Any, Array], action: Array, rng: Rng) -> tuple[Any, Step]:
        inner, step = self.env.step(state[0], action, rng)
        final = jnp.concatenate([state[1][:, 1:], step.final_observation[:, None]], axis=1)
        history = where_games(step.terminated | step.truncated, self._repeated(inner), final)
        return (inner, history), step._replace(final_observation=final)


def with_history(env: VecEnv, length: int) -> VecEnv:
    return WithHistory(env, length) if length > 1 else env
