"""`play`: a person at the keyboard."""

import itertools
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pygame

from swingy_jax.core.errors import SwingyError, whole_number
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.viewing.live import recording_of, scene_of
from swingy_jax.viewing.recordings import check_suffix, render_errors, write
from swingy_render.recording import SUFFIX
from swingy_render.scene import TICKS_A_SECOND
from swingy_render.window import FRAMES_A_SECOND, LiveWindow

_JUMP_KEYS = {pygame.K_SPACE, pygame.K_UP}


def play(
    out: str | os.PathLike[str] | None = None,
    *,
    rules: Rules | Mapping[str, object] | None = None,
    seed: int | None = None,
    full_screen: bool = False,
) -> list[int]:
    """Play until the window is closed, and return the scores. S saves a game; `out` gets the best one."""
    rules = Rules.of(rules)
    if out is not None:
        check_suffix(Path(out))
        if Path(out).exists():
            raise SwingyError(f"{out} already exists")
    random = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0, 2**32 - 1))
    with render_errors():
        window = LiveWindow(needs_keys=True, full_screen=full_screen)
    games: list[PythonGame] = []
    try:
        while not window.closed:
            game = PythonGame(rules, random, remember=True)
            game.plant()
            if _wait(window, game, "SPACE jumps, and starts the game.  ESC quits."):
                games.append(game)
                _play(window, game)
                _wait(window, game, "ENTER plays again.  S saves this game.  ESC quits.", over=True)
    finally:
        window.close()
        if out is not None and games:
            _keep(max(games, key=lambda game: game.game.score), Path(out))
    return [game.game.score for game in games]


def _save(game: PythonGame) -> Path:
    path = next(path for number in itertools.count(1) if not (path := Path(f"game-{number}{SUFFIX}")).exists())
    write(recording_of(game, "player"), path)
    return path


def _keep(game: PythonGame, out: Path) -> None:
    """A person's game can't be played again, so it is saved somewhere, and nothing may draw over it later."""
    try:
        write(recording_of(game, "player"), out, redrawable=False)
    except SwingyError as error:
        raise SwingyError(f"{error}. Your best game is in {_save(game)} instead") from None


def _wait(window: LiveWindow, game: PythonGame, message: str, over: bool = False) -> bool:
    """Show the game as it stands until a key moves on. False if the window is closed instead."""
    clock, scene = pygame.time.Clock(), scene_of(game)
    while not window.closed:
        window.show(scene, message)
        keys = set(window.pressed())
        if keys & ({pygame.K_RETURN} if over else _JUMP_KEYS):
            return True
        if over and pygame.K_s in keys:
            try:
                message = f"Saved {_save(game)}.  ENTER plays again.  ESC quits."
            except SwingyError as error:
                message = str(error)
        if pygame.K_f in keys:
            window.display.toggle_full_screen()
        clock.tick(FRAMES_A_SECOND)
    return False


def _play(window: LiveWindow, game: PythonGame) -> None:
    clock, frames = pygame.time.Clock(), FRAMES_A_SECOND // TICKS_A_SECOND
    while not (game.cause or window.closed):
        game.step(bool(_JUMP_KEYS.intersection(window.pressed())))
        for frame in range(1, frames + 1):
            window.show(scene_of(game, share=frame / frames))
            clock.tick(FRAMES_A_SECOND)
