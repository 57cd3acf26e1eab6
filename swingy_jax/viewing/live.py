"""A game that is being played in plain Python, as a recording or as what is on the screen."""

from itertools import islice

import numpy as np

from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import observe
from swingy_jax.viewing.recordings import track_of
from swingy_render.recording import Recording
from swingy_render.scene import Film, Scene

_TICKS_ON_SCREEN = 8


def recording_of(game: PythonGame, label: str = "", ticks: int | None = None) -> Recording:
    """All the ticks that the game remembers, or the last few."""
    past = list(islice(reversed(game.past), ticks))[::-1]
    observations = np.array([observe(game.rules, state) for state in [*(state for state, _ in past), game.game]])
    actions = np.array([jump for _, jump in past])
    gravity, jump_mean = int(game.game.gravity), game.rules.jump_mean
    return Recording([track_of(label, gravity, observations, actions, game.cause, jump_mean=jump_mean)])


def scene_of(game: PythonGame, label: str = "", share: float = 1) -> Scene:
    """The screen now, or only `share` of the way through the latest tick."""
    film = Film(recording_of(game, label, _TICKS_ON_SCREEN))
    scene = film.scene(film.ticks - 1 + share)
    # The scenery scrolls with time, which the short film has lost count of.
    ticks = max(game.ticks - 1 + share, 0)
    return scene._replace(time=ticks, monkeys=[scene.monkeys[0]._replace(score=game.game.score)])
