"""What is on the screen at one instant, read from a recording. Heights are pixels above the floor."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swingy_render import RenderError
from swingy_render.track import BAD_LUCK, Track, Tracks
from swingy_render.words import percent

WIDTH, HEIGHT = 600, 400
MONKEY_LEFT, MONKEY_WIDTH, MONKEY_HEIGHT = 269, 62, 57
TREE_WIDTH, TREE_SPEED = 115, 25
TICKS_A_SECOND = 10
# A passed tree is no longer the observed one for its last few ticks on the screen.
_LINGER = math.ceil(TREE_WIDTH / TREE_SPEED)
_FADE_TICKS = 16
_REMARK_TICKS, _TICKS_BEFORE_A_MARK = 6, 10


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


class Remark(NamedTuple):
    """What a review says of the first monkey's latest marked tick."""

    words: str
    fresh: bool  # whether that is this very tick


class Scene(NamedTuple):
    time: float  # in ticks, which is how far the scenery has scrolled
    trees: list[Tree]
    monkeys: list[Monkey]
    remark: Remark | None = None


class Film:
    """A recording, ready to give its scene at any time, between ticks too, without reading what came before."""

    def __init__(self, recording: Tracks) -> None:
        self.tracks = recording.tracks
        self.scores = [track.scores for track in self.tracks]
        self.course = max(self.tracks, key=lambda track: track.ticks)
        self.ticks, self.marks = self.course.ticks, self.tracks[0].marks
        self.risks = self.marks.risks if self.marks else np.zeros(0)
        self.marked = self.marks.mistakes if self.marks else np.zeros(0, int)
        """The ticks of the first monkey's mistakes, and the one that lost its game."""
        if self.marks and self.marks.lost_at is not None:
            self.marked = np.union1d(self.marked, [self.marks.lost_at])

    def stretch(self, start: int, ticks: int | None = None) -> range:
        """Up to `ticks` ticks from `start`, which counts from the end if it is negative."""
        if start > self.ticks:
            raise RenderError(f"the game has {self.ticks:,} ticks, so it can't start at {start:,}")
        if ticks is not None and ticks < 0:
            raise RenderError(f"ticks can't be negative, as {ticks} is")
        start = max(self.ticks + start, 0) if start < 0 else start
        return range(start, (self.ticks if ticks is None else min(start + ticks, self.ticks)) + 1)

    def excerpt(self, ticks: int) -> Sequence[int]:
        """Up to `ticks` ticks: those that lead up to the first monkey's death, or else its mistakes, or the start."""
        lead = self.tracks[0]
        if lead.cause:
            return self.stretch(max(lead.ticks - ticks, 0), ticks)
        if lead.ticks > ticks and len(self.marked):
            return self.highlights(0, ticks)
        return self.stretch(0, ticks)

    def describe(self, shown: Sequence[int]) -> str:
        """Which part of which game these ticks are."""
        lead = self.tracks[0]
        game = lead.story
        if self.marks and self.marks.lost_at is not None:
            game += f" (lost at tick {self.marks.lost_at:,}: {self.marks.verdict})"
        if len(shown) > self.ticks:
            return game
        if len(shown) == 1:
            return f"tick {shown[0]:,} of {game}"
        if len(shown) <= shown[-1] - shown[0]:
            return f"{len(shown):,} ticks around the mistakes of {game}"
        return f"ticks {shown[0]:,} to {shown[-1]:,} of {game}"

    def highlights(self, start: int, ticks: int | None) -> list[int]:
        """The marked ticks from `start` on, each with the moments around it: the gravest that fit into `ticks`."""
        marked = self.marked[self.marked >= self.stretch(start, ticks).start]
        if not (self.marks and len(marked)):
            where = f" from tick {start:,} on" if start else ""
            raise RenderError(f"this game has no mistakes to show{where}")
        lost_at = self.marks.lost_at
        gravest = marked[np.lexsort((-self.risks[marked], marked != lost_at))].tolist()
        shown = {gravest[0]}
        for tick in gravest:
            last = self.tracks[0].ticks if tick == lost_at else min(tick + _REMARK_TICKS, self.ticks)
            more = set(range(max(tick - _TICKS_BEFORE_A_MARK, 0), last + 1)) - shown
            if ticks is not None and len(shown) + len(more) > ticks + 1:
                break
            shown |= more
        return sorted(shown)

    def scene(self, time: float) -> Scene:
        time = min(max(time, 0), self.ticks)
        monkeys = [self._monkey(track, scores, time) for track, scores in zip(self.tracks, self.scores, strict=True)]
        return Scene(time, self._trees(time), monkeys, self.remark(int(time)))

    def remark(self, now: int) -> Remark | None:
        latest = np.searchsorted(self.marked, now, "right") - 1
        if not self.marks or latest < 0 or (tick := int(self.marked[latest])) < now - _REMARK_TICKS:
            return None
        jumped, lost = self.tracks[0].column("action")[tick], tick == self.marks.lost_at
        if lost and self.marks.verdict == BAD_LUCK:
            words = f"lost by bad luck, in {'the speed of this jump' if jumped else 'the place of the next gap'}"
        else:
            words = f"{'jumping' if jumped else 'not jumping'} {'lost the game' if lost else 'was a mistake'}"
            words += f" (+{percent(self.risks[tick])} risk of death)"
        return Remark(f"Tick {tick:,}: {words}", tick == now)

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
        left = MONKEY_LEFT - TREE_SPEED * min(time - tick, _FADE_TICKS) if over else MONKEY_LEFT
        cause = track.cause if over else ""
        values = None if track.values is None or over else tuple(track.values[tick].tolist())
        return Monkey(track.label, left, bot, vel, bool(action), int(scores[tick]), track.gravity, cause, values)
