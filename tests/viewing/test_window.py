"""The window's logic everywhere, and real windows with real key presses where Xvfb and xdotool are installed."""

import dataclasses
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pygame
import pytest
from PIL import ImageGrab

import swingy_jax as sj
from helpers import DATA, SWINGY
from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.viewing.play import _keep
from swingy_render.painter import picture
from swingy_render.recording import Recording, load
from swingy_render.scene import Film
from swingy_render.track import Marks
from swingy_render.window import Viewer

GAME = DATA / "format-1" / "game.swingy"


def test_a_driver_that_starts_but_can_open_no_window_is_no_display(monkeypatch):
    """As on Windows with no desktop."""

    def fail(*args, **kwargs):
        raise pygame.error("Couldn't create window")

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(pygame, "Window", fail)
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "windows")
    with pytest.raises(SwingyError, match=r"no display .*create window.*--out"):
        sj.replay(GAME)


def test_keys_and_the_timeline():
    viewer = Viewer(load(GAME))

    def press(*keys):
        for key in keys:
            viewer.handle(pygame.event.Event(pygame.KEYDOWN, key=key))
        viewer.pass_time(0.25)
        return viewer.time

    assert press() == 2.5
    assert press(pygame.K_UP) == 7.5
    assert press(pygame.K_SPACE) == 7
    assert press(pygame.K_LEFT, pygame.K_LEFT, pygame.K_RIGHT) == 6
    assert press(pygame.K_d) == viewer.film.tracks[0].ticks
    assert press(pygame.K_HOME, pygame.K_LEFT, pygame.K_b, pygame.K_v) == 0
    assert viewer.overlays == {"boxes", "action", "gravity", "cause", "mistakes"}
    viewer.handle(pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=(300, 414)))
    assert viewer.time == round(viewer.film.ticks / 2)
    viewer.handle(pygame.event.Event(pygame.MOUSEMOTION, pos=(5000, 0)))
    assert viewer.time == viewer.film.ticks


def test_keys_jump_to_mistakes_and_to_the_tick_that_lost_the_game():
    lead = load(GAME).tracks[0]
    prices = np.zeros(lead.ticks)
    prices[[10, 20, 40]] = 5, 0.1, 1  # the second adds too little risk to be marked
    viewer = Viewer(Recording([dataclasses.replace(lead, marks=Marks(prices, 20, "bad luck", 96))]))
    visited = []
    for key in "nnnnpppl":
        viewer.handle(pygame.event.Event(pygame.KEYDOWN, key=ord(key)))
        visited.append(viewer.time)
    assert visited == [10, 40, 96, 96, 40, 10, 10, 96]
    assert viewer.paused


def test_a_persons_game_is_kept_when_its_file_has_been_taken_meanwhile():
    game = PythonGame(Rules(), np.random.default_rng(0), remember=True)
    game.plant()
    game.step(True)
    Path("best.swingy").write_text("another's")
    with pytest.raises(SwingyError, match=r"is in game-1\.swingy instead"):
        _keep(game, Path("best.swingy"))
    assert (Path("best.swingy").read_text(), load("game-1.swingy").ticks) == ("another's", 1)


class Screen:
    def __init__(self, name):
        self.name, self.environment, self.process = (
            name,
            os.environ | {"DISPLAY": name, "SDL_VIDEO_WINDOW_POS": "0,0"},
            None,
        )

    def start(self, *command):
        self.process = subprocess.Popen(
            list(map(str, command)), env=self.environment, stdout=subprocess.PIPE, text=True
        )
        self.wait(lambda: self.grab().any())
        self.do("mousemove", 300, 200)

    def do(self, *words):
        return subprocess.check_output(["xdotool", *map(str, words)], env=self.environment, text=True)

    def grab(self, box=(0, 0, 600, 400)):
        return np.array(ImageGrab.grab(box, xdisplay=self.name))

    @staticmethod
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def finish(self):
        printed = self.process.communicate(timeout=60)[0]
        assert self.process.returncode == 0
        return printed


@pytest.fixture
def screen():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x960x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        screen = Screen(f":{server.stdout.readline().strip()}")
        yield screen
        if screen.process:
            screen.process.kill()
        server.terminate()


def test_a_real_window_shows_what_its_keys_ask_for(screen):
    film = Film(load(GAME))
    screen.start(*SWINGY, "replay", GAME)
    screen.do("key", "d", "Left", "Left", "b", "g")
    wanted = picture(film.scene(film.tracks[0].ticks - 2), {"values", "action", "cause", "boxes"})
    screen.wait(lambda: np.array_equal(screen.grab(), wanted))

    def shows_doubled():
        return np.abs(screen.grab((0, 0, 1200, 800))[::2, ::2] - wanted.astype(int)).mean() < 5

    screen.do("windowsize", screen.do("getmouselocation").split("window:")[1].strip(), 1200, 960)
    screen.wait(shows_doubled)
    screen.do("mousemove", 2 * 12, 2 * 420, "click", 1)  # the start of the timeline
    wanted = picture(film.scene(0), {"values", "action", "cause", "boxes"})
    screen.wait(shows_doubled)
    screen.do("key", "f")
    screen.wait(lambda: screen.grab((1220, 0, 1260, 400)).all() and not screen.grab((0, 0, 100, 400)).any())
    screen.do("key", "q")
    assert screen.finish().startswith("Showed")


def test_a_person_plays_and_saves(screen):
    screen.start(*SWINGY, "play", "--gravity", 1, "--seed", 0, "--out", "best.swingy")

    def jump_until_saved():
        screen.do("key", "space", "s")
        return Path("game-1.swingy").exists()

    screen.wait(jump_until_saved)
    screen.do("key", "Escape")
    assert screen.finish().startswith("Scores: ")
    (saved,), (best,) = load("game-1.swingy").tracks, load("best.swingy").tracks
    assert saved.cause
    assert saved.column("action").any()
    assert np.array_equal(saved.states, best.states)


def test_the_courses_class_lets_a_person_play_even_after_pygame_quit(screen):
    program = (
        "import pygame; from swingy_jax.classic import SwingyMonkey\n"
        "for _ in range(2):\n"
        "    game = SwingyMonkey(record=True, tick_length=60); game.gravity = 1\n"
        "    while game.game_loop(): pass\n"
        "    pygame.quit()\n"
        "print(game.recording().tracks[0].column('action').any())"
    )
    screen.start(sys.executable, "-c", program)
    screen.wait(lambda: screen.do("key", "x") or screen.process.poll() is not None)
    assert screen.finish().endswith("True\n")
