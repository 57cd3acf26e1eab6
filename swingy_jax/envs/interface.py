"""What the loops play: many games that step together and restart themselves."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.rng import Rng


class Step(NamedTuple):
    """What one tick did to each game, before any restart."""

    final_observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    score: Array
    cause: Array
    group: Array  # which of the environment's groups the game is counted in: here, its gravity's place


class VecEnv(Protocol):
    @property
    def num_actions(self) -> int: ...

    @property
    def groups(self) -> int: ...

    @property
    def score_dtype(self) -> Any: ...

    @property
    def observation_shape(self) -> tuple[int, ...]: ...

    def scores(self, state: Any) -> tuple[Array, Array]:
        """The score so far of each game in play, and its group."""

    def reset(self, rng: Rng) -> Any: ...

    def observe(self, state: Any) -> Array: ...

    def step(self, state: Any, action: Array, rng: Rng) -> tuple[Any, Step]: ...


def where_games[Tree](condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """Choose between two pytrees, game by game."""

    def choose(first: Array, second: Array) -> Array:
        return jnp.where(condition.reshape(condition.shape + (1,) * (first.ndim - condition.ndim)), first, second)

    return jax.tree.map(choose, if_true, if_false)
