"""One monkey's game, tick by tick."""

import dataclasses
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from swingy_render.words import counted

COLUMNS = ("tree_left", "gap_bot", "bot", "vel", "action")
CAUSES = ("", "floor", "ceiling", "lower trunk", "upper trunk")
MISTAKE, BAD_LUCK = "mistake", "bad luck"
SCORING_LEFT = 151
"""The score goes up when a tree's left side gets here."""
MARKED_RISK = 0.01
"""An action is marked as a mistake if it adds this chance of death."""


@dataclasses.dataclass(frozen=True, eq=False)
class Marks:
    """What a review found in a game."""

    prices: np.ndarray  # [ticks]: the expected trees that each action gave up
    stake: float  # the expected trees that a death gives up
    verdict: str = ""  # MISTAKE or BAD_LUCK; empty if the game was cut off
    lost_at: int | None = None  # the tick that lost the game

    @property
    def risks(self) -> np.ndarray:
        """The chance of death that each action added."""
        return np.minimum(self.prices / self.stake, 1)

    @property
    def mistakes(self) -> np.ndarray:
        """Their ticks."""
        return np.flatnonzero(self.risks >= MARKED_RISK)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Track:
    """One game. Row t of `states` is the game after t ticks, with the action then taken (0 in the last row)."""

    label: str
    gravity: int
    gap: int
    cause: str  # one of CAUSES; empty if the game was cut off
    states: np.ndarray  # [ticks + 1, COLUMNS], int16; the tree is the observed one
    values: np.ndarray | None = None  # [ticks + 1, 2], float32: of swinging and of jumping
    jump_mean: float | None = None  # format 1 did not keep it
    marks: Marks | None = None

    @property
    def ticks(self) -> int:
        return len(self.states) - 1

    @property
    def scores(self) -> np.ndarray:
        return np.cumsum(self.column("tree_left") == SCORING_LEFT)

    @property
    def score(self) -> int:
        return int(self.scores[-1])

    def column(self, name: str) -> np.ndarray:
        return self.states[:, COLUMNS.index(name)]

    @property
    def story(self) -> str:
        ending = f"hit the {self.cause}" if self.cause else "was cut off"
        trees, ticks = counted(self.score, "tree"), counted(self.ticks, "tick")
        return f"a game of {trees} and {ticks} at gravity {self.gravity}, which {ending}"

    def __repr__(self) -> str:
        return f"<Track {self.label!r}: {self.story}>"


class Tracks(Protocol):
    """What drawing needs of a recording, which in turn needs drawing to show itself in a notebook."""

    @property
    def tracks(self) -> Sequence[Track]: ...
