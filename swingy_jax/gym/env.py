"""One game as a Gymnasium environment, in plain Python: a call into JAX costs more than a whole tick."""

from typing import Any

import gymnasium
import numpy as np

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import JUMP, OBSERVATION_HIGH, OBSERVATION_LOW, Cause, Rules, observe
from swingy_jax.gym.screen import METADATA, Screen


def spaces() -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Discrete]:
    low, high = np.array([OBSERVATION_LOW, OBSERVATION_HIGH], np.float32)
    return gymnasium.spaces.Box(low, high), gymnasium.spaces.Discrete(2)


class SwingyMonkeyEnv(gymnasium.Env):
    """Keyword arguments change the `Rules`. `info` has the `score`, the `gravity` and any `cause` of death."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **rules: Any) -> None:
        self.render_mode, self.rules = render_mode, Rules.of(rules)
        self.observation_space, self.action_space = spaces()
        self._screen = Screen(render_mode)

    def _observe(self) -> np.ndarray:
        if self.render_mode == "human":
            self.render()
        return np.array(observe(self.rules, self._game.game), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._game = PythonGame(self.rules, self.np_random)
        self._game.plant()
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        playing = self._game
        if action != 0 and action != 1:
            raise SwingyError(f"an action is 0 to swing or 1 to jump, not {action!r}")
        reward = 0.0 if playing.cause else playing.step(bool(action))
        died = playing.cause > 0
        cut_off = not died and playing.game.score >= self.rules.max_trees
        info = {
            "score": playing.game.score,
            "gravity": playing.game.gravity,
            "cause": Cause(playing.cause) if died else Cause.NONE,
        }
        return self._observe(), reward, died, cut_off, info

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """For `gymnasium.utils.play`: the space bar jumps."""
        return {(ord(" "),): JUMP}

    def render(self) -> Any:
        return self._screen.render(self._game) if self.render_mode else None

    def close(self) -> None:
        self._screen.close()
