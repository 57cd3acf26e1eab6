"""Gymnasium's render modes."""

import time
from typing import Any

import numpy as np

from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_render.scene import TICKS_A_SECOND

METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": TICKS_A_SECOND}


class Screen:
    def __init__(self, mode: str | None) -> None:
        if mode not in (None, *METADATA["render_modes"]):
            raise SwingyError(unknown("render mode", mode, METADATA["render_modes"]))
        self.mode = mode
        self._window: Any = None

    def render(self, game: PythonGame) -> np.ndarray | None:
        """The game's picture, or None once it is shown in a window."""
        # pygame takes a while to import.
        from swingy_jax.viewing.live import scene_of
        from swingy_jax.viewing.recordings import render_errors
        from swingy_render.painter import picture
        from swingy_render.window import LiveWindow

        if self.mode == "rgb_array":
            return picture(scene_of(game), ("gravity", "cause"))
        with render_errors("; use render_mode='rgb_array'"):
            self._window = self._window or LiveWindow(needs_keys=False)
        self._window.pressed()  # keeps the window answering
        self._window.show(scene_of(game))
        time.sleep(1 / TICKS_A_SECOND)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
