"""What is on the screen at one instant, read from a recording. Heights are pixels above the floor."""

import math
from typing import NamedTuple

import numpy as np

from swingy_render import RenderError
from swingy_render.recording import Recording, Track

WIDTH, HEIGHT = 600, 400
MONKEY_LEFT, MONKEY_WIDTH, MONKEY_HEIGHT = 269, 62, 57
TREE_WIDTH, TREE_SPEED = 115, 25
TICKS_A_SECOND = 10
# A passed tree is no longer the observed one for its last few ticks on the screen.
_LINGER = math.ceil(TREE_WIDTH / TREE_SPEED)
_FADE_TICKS = 16


class Tree(NamedTuple):
    left: float
    gap_bot: int
    gap: int


class Monkey(NamedTuple):
    label: str
    left: float
    bot: float
    vel: int
    jumping: bool
    score: int
    gravity: int
    cause: str  # empty while it lives
    values: tuple[float, float] | None


class Scene(NamedTuple):
    time: float  # in ticks
    trees: list[Tree]
    monkeys: list[Monkey]


class Film:
    """A recording, ready to give its scene at any time, between ticks too, without reading what came before."""

    def __init__(self, recording: Recording) -> None:
        self.tracks, self.ticks = recording.tracks, recording.ticks
        self.scores = [track.scores for track in self.tracks]
        self.course = max(self.tracks, key=lambda track: track.ticks)

    def stretch(self, start: int, ticks: int | None = None) -> range:
        """Up to `ticks` ticks from `start`, which counts from the end if it is negative."""
        if start > self.ticks:
            raise RenderError(f"the game has {self.ticks:,} ticks, so it can't start at {start:,}")
        if ticks is not None and ticks < 0:
            raise RenderError(f"ticks can't be negative, as {ticks} is")
        start = max(self.ticks + start, 0) if start < 0 else start
        return range(start, (self.ticks if ticks is None else min(start + ticks, self.ticks)) + 1)

    def scene(self, time: float) -> Scene:
        time = min(max(time, 0), self.ticks)
        monkeys = [self._monkey(track, scores, time) for track, scores in zip(self.tracks, self.scores, strict=True)]
        return Scene(time, self._trees(time), monkeys)

    def _trees(self, time: float) -> list[Tree]:
        latest, trees = math.ceil(time), {}
        for tick in range(max(latest - _LINGER - 1, 0), latest + 1):
            left, gap_bot = self.course.states[tick, :2].tolist()
            trees[left + TREE_SPEED * tick] = Tree(left - TREE_SPEED * (time - tick), gap_bot, self.course.gap)
        return list(trees.values())

    @staticmethod
    def _monkey(track: Track, scores: np.ndarray, time: float) -> Monkey:
        tick = min(int(time), track.ticks)
        _, _, bot, vel, action = track.states[tick].tolist()
        over = tick == track.ticks
        if not over:
            bot += (time - tick) * (int(track.column("bot")[tick + 1]) - bot)
        # One whose game is over stays with the scenery, and so slides out of view.
        left = MONKEY_LEFT - TREE_SPEED * min(time - tick, _FADE_TICKS) * over
        values = None if track.values is None or over else tuple(track.values[tick].tolist())
        return Monkey(
            track.label, left, bot, vel, bool(action), int(scores[tick]), track.gravity, track.cause * over, values
        )
