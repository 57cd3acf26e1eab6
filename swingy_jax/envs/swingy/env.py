"""The game as an environment with the calling convention of gymnax 1.0."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.rng import Rng
from swingy_jax.envs.swingy.packing import Packed, unpack
from swingy_jax.envs.swingy.rules import OBSERVATION_HIGH, OBSERVATION_LOW, Rules
from swingy_jax.envs.swingy.vec_env import SwingyEnv


@dataclasses.dataclass(frozen=True)
class Discrete:
    n: int
    shape = ()
    dtype = np.int32

    def sample(self, key: Array) -> Array:
        return jax.random.randint(key, (), 0, self.n, self.dtype)

    def contains(self, value: Array) -> Array:
        return (value >= 0) & (value < self.n)


@dataclasses.dataclass(frozen=True, eq=False)
class Box:
    low: np.ndarray
    high: np.ndarray
    dtype = np.float32

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    def sample(self, key: Array) -> Array:
        return jax.random.uniform(key, self.shape, self.dtype, self.low, self.high)

    def contains(self, value: Array) -> Array:
        return jnp.all((value >= self.low) & (value <= self.high))


class Env:
    """One game, for your own `jit`, `vmap` and `scan`. Keyword arguments change the default `Rules`."""

    name = "SwingyMonkey-v0"
    num_actions = SwingyEnv.num_actions

    def __init__(self, **rules: Any) -> None:
        self.default_params = Rules.of(rules)

    def reset(self, key: Array, params: Rules | None = None) -> tuple[Array, Packed]:
        """The first observation and the state of a new game."""
        return _reset(key, params or self.default_params)

    def step(
        self, key: Array, state: Packed, action: ArrayLike, params: Rules | None = None
    ) -> tuple[Array, Packed, Array, Array, Array, dict[str, Array]]:
        """Play a tick: (observation, state, reward, terminated, truncated, info).

        When the monkey dies (`terminated`) or reaches `params.max_trees` (`truncated`), the observation
        and the state are a new game's. `info` speaks of the game that was played: its
        `final_observation`, `score`, `gravity` and `cause` of death.
        """
        return _step(key, state, action, params or self.default_params)

    def action_space(self, params: Rules | None = None) -> Discrete:
        return Discrete(self.num_actions)

    def observation_space(self, params: Rules | None = None) -> Box:
        return Box(np.array(OBSERVATION_LOW, np.float32), np.array(OBSERVATION_HIGH, np.float32))


@jax.jit
def _reset(key: Array, rules: Rules) -> tuple[Array, Packed]:
    env = SwingyEnv.of(rules)
    # Apart from `_step`'s draws, so that a caller who reuses a key doesn't get one game twice.
    state = env.reset(Rng.from_key(key).at(0))
    return env.observe(state), state


@jax.jit
def _step(
    key: Array, before: Packed, action: Array, rules: Rules
) -> tuple[Array, Packed, Array, Array, Array, dict[str, Array]]:
    env = SwingyEnv.of(rules)
    state, step = env.step(before, action, Rng.from_key(key))
    info = {name: getattr(step, name) for name in ("final_observation", "terminated", "truncated", "score", "cause")}
    info["gravity"] = unpack(before).gravity
    return env.observe(state), state, step.reward, step.terminated, step.truncated, info
