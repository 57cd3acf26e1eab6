"""Many games as a native Gymnasium vector environment, on the JAX game."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from jax import Array

from swingy_jax.core.errors import SwingyError, whole_number
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.xla import outermost_jit
from swingy_jax.envs.interface import where_games
from swingy_jax.envs.swingy.packing import Packed
from swingy_jax.envs.swingy.rollout import MAX_GAMES, MAX_TICKS
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.gym.env import spaces

_OVER = -1


class _Games(NamedTuple):
    rng: Rng
    state: Packed
    ticks: Array  # of each game so far, or `_OVER`


class SwingyMonkeyVectorEnv(VectorEnv):
    """Resets on the next step: the step that ends a game returns its final observation, and the one after
    ignores its action and returns a new game's first, with no reward. Keyword arguments change the `Rules`.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, render_mode: None = None, **rules: Any
    ) -> None:
        if render_mode is not None:
            raise SwingyError("the native vector environment doesn't render; use vectorization_mode='sync' for that")
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        limit = whole_number("max_episode_steps", max_episode_steps or MAX_TICKS, 1, MAX_TICKS)
        self.single_observation_space, self.single_action_space = spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._reset, self._step = _compile(Rules.of(rules), self.num_envs, limit)
        self._games: _Games | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if not isinstance(seed, int | None) or options:
            raise SwingyError("the native vector environment resets all its games, from one whole-number seed")
        super().reset(seed=seed)
        self._games, observations = self._reset(self.np_random.integers(2**32, size=2, dtype=np.uint32))
        return np.array(observations), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._games is None:
            raise SwingyError("call reset before step")
        if np.shape(actions) != (self.num_envs,):
            raise SwingyError(f"expected {self.num_envs} actions, not shape {np.shape(actions)}")
        self._games, *results = self._step(self._games, np.asarray(actions, bool))
        observations, rewards, terminated, truncated = map(np.array, results)
        return observations, rewards, terminated, truncated, {}


@functools.lru_cache(maxsize=16)
def _compile(rules: Rules, count: int, limit: int) -> tuple[Any, Any]:
    env = SwingyEnv.of(rules)

    def reset(words: Array) -> tuple[_Games, Array]:
        rng = Rng(*words)
        state = env.reset(rng.at(Purpose.FIRST_GAMES).spread(count))
        return _Games(rng, state, jnp.zeros(count, jnp.int32)), env.observe(state)

    def step(games: _Games, actions: Array) -> tuple[_Games, Array, Array, Array, Array]:
        rng, resetting = games.rng.at(Purpose.TRAINING), games.ticks == _OVER
        played, step = env.play(games.state, actions.astype(jnp.int32), rng.spread(count))
        state = jax.lax.optimization_barrier(where_games(resetting, env.reset(rng.spread(count)), played))
        terminated = step.terminated & ~resetting
        truncated = (step.truncated | (games.ticks + 1 >= limit)) & ~resetting
        ticks = jnp.where(terminated | truncated, _OVER, games.ticks + 1)
        return (
            _Games(rng, state, ticks),
            env.observe(state),
            jnp.where(resetting, 0, step.reward),
            terminated,
            truncated,
        )

    return jax.jit(reset), outermost_jit(step, donate_argnums=0)
