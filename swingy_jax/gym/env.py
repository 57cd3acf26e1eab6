"""One game as a Gymnasium environment, in plain Python: a call into JAX costs more than a whole tick."""

import time
from typing import Any

import gymnasium
import numpy as np

from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import OBSERVATION_HIGH, OBSERVATION_LOW, Cause, Rules, observe
from swingy_render.scene import TICKS_A_SECOND

RENDER_MODES = ["human", "rgb_array"]


def spaces() -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Discrete]:
    low, high = np.array([OBSERVATION_LOW, OBSERVATION_HIGH], np.float32)
    return gymnasium.spaces.Box(low, high), gymnasium.spaces.Discrete(2)


class SwingyMonkeyEnv(gymnasium.Env):
    """Keyword arguments change the `Rules`. `info` has the `score`, the `gravity` and any `cause` of death."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": TICKS_A_SECOND}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **rules: Any) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise SwingyError(unknown("render mode", render_mode, RENDER_MODES))
        self.render_mode, self.rules = render_mode, Rules.of(rules)
        self.observation_space, self.action_space = spaces()
        self._window: Any = None

    def _observe(self) -> np.ndarray:
        if self.render_mode == "human":
            self.render()
        return np.array(observe(self.rules, self._solo.game), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._solo = PythonGame(self.rules, self.np_random)
        self._solo.plant()
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        solo = self._solo
        if action != 0 and action != 1:
            raise SwingyError(f"an action is 0 to swing or 1 to jump, not {action!r}")
        reward = 0.0 if solo.cause else solo.step(bool(action))
        died = solo.cause > 0
        cut_off = not died and solo.game.score >= self.rules.max_trees
        info = {
            "score": solo.game.score,
            "gravity": solo.game.gravity,
            "cause": Cause(solo.cause) if died else Cause.NONE,
        }
        return self._observe(), reward, died, cut_off, info

    def render(self) -> Any:
        from swingy_jax.viewing.live import scene_of
        from swingy_jax.viewing.recordings import render_errors
        from swingy_render.painter import picture
        from swingy_render.window import LiveWindow

        if self.render_mode == "rgb_array":
            return picture(scene_of(self._solo), ("gravity", "cause"))
        if self.render_mode == "human":
            with render_errors("; use render_mode='rgb_array'"):
                self._window = self._window or LiveWindow(needs_keys=False)
            self._window.pressed()  # keeps the window answering
            self._window.show(scene_of(self._solo))
            time.sleep(1 / TICKS_A_SECOND)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
