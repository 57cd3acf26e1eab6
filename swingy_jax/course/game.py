"""The course's `SwingyMonkey` class, and trained policies as its callbacks."""

import os
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import FIRST_DIST, SCREEN_HEIGHT, SCREEN_WIDTH, TREE_SPEED, Rules, observe

if TYPE_CHECKING:
    from swingy_render.recording import Recording
    from swingy_render.window import LiveWindow

State = dict[str, Any]
_COURSE_RULES = Rules()


class SwingyMonkey:
    """One game, played by calling `game_loop` until it returns False. Draws come from `numpy.random`.

    A window opens, and `tick_length` milliseconds pass between ticks, only with `window=True` or when there
    is no `action_callback` and so a person plays. `record` is a file to save the game in when it ends, or
    True to keep it for `recording()`. There is no sound.
    """

    screen_width, screen_height, horz_speed = SCREEN_WIDTH, SCREEN_HEIGHT, TREE_SPEED

    def __init__(
        self,
        sound: bool = True,
        text: str | None = None,
        action_callback: Callable[[State], Any] | None = None,
        reward_callback: Callable[[float], Any] | None = None,
        tick_length: float = 100,
        *,
        window: bool = False,
        record: bool | str | os.PathLike[str] = False,
        rules: Rules = _COURSE_RULES,
    ) -> None:
        self.sound, self.text, self.tick_length = sound, text, tick_length
        self.action_fn, self.reward_fn = action_callback, reward_callback
        self._record, self._over = record, False
        self._solo = PythonGame(rules, np.random, remember=bool(record))
        self._window = self._open_window() if window or action_callback is None else None
        if not isinstance(record, bool):
            from swingy_jax.viewing.recordings import check_suffix

            check_suffix(Path(record))

    def _open_window(self) -> "LiveWindow":
        from swingy_jax.viewing.recordings import render_errors
        from swingy_render.window import LiveWindow

        with render_errors(", so nobody can play; give an action_callback"):
            return LiveWindow(needs_keys=self.action_fn is None)

    @property
    def score(self) -> int:
        return self._solo.game.score

    @property
    def gravity(self) -> int:
        return self._solo.game.gravity

    @gravity.setter
    def gravity(self, gravity: int) -> None:
        self._solo.game = self._solo.game._replace(gravity=Rules(gravities=(gravity,)).gravities[0])

    def get_state(self) -> State:
        solo = self._solo
        if not solo.spacing:
            solo.plant()
        dist, tree_top, tree_bot, vel, top, bot, _ = observe(solo.rules, solo.game)
        return {
            "score": solo.game.score,
            "tree": {"dist": float(dist), "top": tree_top, "bot": tree_bot},
            "monkey": {"vel": vel, "top": float(top), "bot": float(bot)},
        }

    def game_loop(self) -> bool:
        """Play one tick. False once the game has ended."""
        if self._over:
            return False
        solo = self._solo
        solo.plant()
        pressed = self._window is not None and bool(self._window.pressed())
        reward = solo.move(pressed if self.action_fn is None else bool(self.action_fn(self.get_state())))
        if self._window is not None:
            self._show(self._window)
        if self.reward_fn is not None:
            self.reward_fn(reward)
        if solo.cause or solo.game.score >= solo.rules.max_trees:
            self._end()
        return not self._over

    def _show(self, window: "LiveWindow") -> None:
        if window.closed:
            window.close()
            raise SystemExit  # or the caller's loop would open the next game's window at once
        window.show(self._solo.scene(str(self.text or "")))
        time.sleep(self.tick_length / 1000)

    def _end(self) -> None:
        self._over = True
        if self.action_fn is not None:
            self.action_fn(self.get_state())
        if not isinstance(self._record, bool):
            from swingy_jax.viewing.recordings import write

            write(self.recording(), Path(self._record))

    def recording(self) -> "Recording":
        if not self._record:
            raise SwingyError("this game was not recorded; make it with record=True")
        return self._solo.recording(str(self.text or ""))


def as_callback(policy: Callable[[Any], Any]) -> Callable[[State], bool]:
    """A policy as an `action_callback`, for any number of games in turn. It works gravity out from the first tick."""
    import jax

    history = getattr(policy, "history", 1)
    act, seen = jax.jit(lambda observation: policy(observation)), deque[list[float]](maxlen=history)

    def callback(state: State) -> bool:
        tree, monkey = state["tree"], state["monkey"]
        fresh = not seen or (state["score"] == 0 and tree["dist"] == FIRST_DIST)
        gravity = 0 if fresh else monkey["bot"] - seen[-1][5] - monkey["vel"]
        observation = [tree["dist"], tree["top"], tree["bot"], monkey["vel"], monkey["top"], monkey["bot"], gravity]
        seen.extend([observation] * (history if fresh else 1))
        return bool(act(np.array(seen if history > 1 else observation, np.float32)))

    return callback
