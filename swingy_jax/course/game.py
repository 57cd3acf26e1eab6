"""The course's `SwingyMonkey` class, and trained policies as its callbacks."""

import os
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swingy_jax.core.errors import SwingyError, whole_number
from swingy_jax.envs.swingy.callbacks import CallbackGame, State
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.envs.swingy.rules import FIRST_DIST, SCREEN_HEIGHT, SCREEN_WIDTH, TREE_SPEED, Rules

if TYPE_CHECKING:
    from swingy_render.recording import Recording
    from swingy_render.window import LiveWindow

_COURSE_RULES = Rules()


def _rng_of(seed: Any) -> SeededRng:
    key = seed if isinstance(seed, tuple | list) else (seed, 0)
    if len(key) != 2:
        raise SwingyError(f"seed must be a whole number or a pair (seed, game), not {seed!r:.60}")
    return SeededRng(*(whole_number("seed", number, 0, 2**53) for number in key))


class SwingyMonkey:
    """One game, played by calling `game_loop` until it returns False.

    Draws come from `numpy.random`, as in the original. With `seed=(s, k)` the game is instead game k of seed s
    in a sweep or in grading, whatever else draws; `seed=s` is game 0.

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
        rules: Rules | Mapping[str, Any] | None = _COURSE_RULES,
        seed: int | tuple[int, int] | None = None,
    ) -> None:
        self.sound, self.text, self.tick_length = sound, text, tick_length
        self.action_fn, self.reward_fn = action_callback, reward_callback
        self._record = record
        self._game = CallbackGame(Rules.of(rules), np.random if seed is None else _rng_of(seed), remember=bool(record))
        self._window = self._open_window() if window or action_callback is None else None
        if not isinstance(record, bool):
            from swingy_jax.viewing.recordings import check_suffix

            check_suffix(Path(record))

    def _open_window(self) -> LiveWindow:
        from swingy_jax.viewing.recordings import render_errors
        from swingy_render.window import LiveWindow

        with render_errors(", so nobody can play; give an action_callback"):
            return LiveWindow(needs_keys=self.action_fn is None)

    @property
    def score(self) -> int:
        return self._game.game.score

    @property
    def gravity(self) -> int:
        return self._game.game.gravity

    @gravity.setter
    def gravity(self, gravity: int) -> None:
        self._game.game = self._game.game._replace(gravity=Rules(gravities=(gravity,)).gravities[0])

    def get_state(self) -> State:
        return self._game.state()

    def game_loop(self) -> bool:
        """Play one tick. False once the game has ended."""
        playing = self._game
        if playing.over:
            return False
        if self._window is None:
            assert self.action_fn is not None, "a person plays in a window"
            playing.tick(self.action_fn, self.reward_fn)
        else:
            self._tick_in(self._window)
        if playing.over and not isinstance(self._record, bool):
            from swingy_jax.viewing.recordings import write

            write(self.recording(), Path(self._record), replace=True)
        return not playing.over

    def _tick_in(self, window: LiveWindow) -> None:
        pressed = bool(window.pressed())

        def show_and_reward(reward: float) -> None:
            self._show(window)
            if self.reward_fn is not None:
                self.reward_fn(reward)

        self._game.tick(self.action_fn or (lambda state: pressed), show_and_reward)

    def _show(self, window: LiveWindow) -> None:
        from swingy_jax.viewing.live import scene_of

        if window.closed:
            window.close()
            raise SystemExit  # or the caller's loop would open the next game's window at once
        window.show(scene_of(self._game, str(self.text or "")))
        time.sleep(self.tick_length / 1000)

    def recording(self) -> Recording:
        if not self._record:
            raise SwingyError("this game was not recorded; make it with record=True")
        from swingy_jax.viewing.live import recording_of

        return recording_of(self._game, str(self.text or ""))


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
