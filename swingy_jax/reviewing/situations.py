"""Kinds of situation, in a player's words, and what each of them costs."""

import itertools

import numpy as np

from swingy_jax.envs.swingy.rules import FIRST_TRUNK_AGE, MONKEY_HEIGHT, SCORING_AGE, SCREEN_HEIGHT, Game
from swingy_jax.reviewing.results import Situation

_NEAR_AGE = 5
_BY_THE_GAP = ("below the gap", "low in the gap", "high in the gap", "above the gap")
_ON_THE_SCREEN = ("near the floor", "in the lower half", "in the upper half", "near the ceiling")
_PLACES = [
    *itertools.product(("far from the tree", "nearing the tree", "between the trunks"), _BY_THE_GAP),
    *itertools.product(["past the tree"], _ON_THE_SCREEN),
]
_KINDS = list(itertools.product(_PLACES, ("falling", "rising"), ("swing", "jump")))


def _kinds(games: Game, gap: int, better: np.ndarray) -> np.ndarray:
    """Each state's place in `_KINDS`."""
    # A tick's action is judged where it takes the monkey, at the next age.
    phase = np.digitize(games.age, [_NEAR_AGE, FIRST_TRUNK_AGE - 1, SCORING_AGE - 1])
    room, screen = gap - MONKEY_HEIGHT, SCREEN_HEIGHT - MONKEY_HEIGHT
    by_gap = np.digitize(games.bot - games.gap_bot, [0, room / 2, room + 1])
    height = np.where(phase == 3, np.digitize(games.bot, screen * np.array([0.25, 0.5, 0.75])), by_gap)
    return np.ravel_multi_index((phase, height, games.vel > 0, better), (4, len(_BY_THE_GAP), 2, 2))


class SituationCosts:
    """Adds up games, as they come."""

    def __init__(self) -> None:
        self.games = 0
        self.ticks, self.wrong, self.price = np.zeros((3, len(_KINDS)))

    def add(self, games: Game, gap: int, better: np.ndarray, prices: np.ndarray) -> None:
        """`games` and the `better` action have a row more than `prices`, for the end."""
        kinds = _kinds(games, gap, better)[:-1]
        self.games += 1
        for total, weights in ((self.ticks, None), (self.wrong, prices > 0), (self.price, prices)):
            total += np.bincount(kinds, weights, len(_KINDS))

    def rows(self) -> list[Situation]:
        """The situations that cost anything, the costliest first."""
        rows: list[Situation] = []
        for kind in np.argsort(-self.price, kind="stable")[: np.count_nonzero(self.price)]:
            place, motion, better = _KINDS[kind]
            rows.append(
                {
                    "situation": ", ".join([*place, motion]),
                    "better_action": better,
                    "ticks_per_game": float(self.ticks[kind] / self.games),
                    "share_wrong": float(self.wrong[kind] / self.ticks[kind]),
                    "price_per_game": float(self.price[kind] / self.games),
                    "share_of_price": float(self.price[kind] / self.price.sum()),
                }
            )
        return rows
