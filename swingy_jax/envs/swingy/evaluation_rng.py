"""The games that compiled policies are judged on, for a player in plain Python: the same trees and the same jumps.

Workers don't import JAX, so this does the arithmetic of core/rng.py and draws.py on Python's integers.
"""

from collections.abc import Sequence
from typing import NamedTuple

from swingy_jax.envs.swingy.game_rng import GameRng
from swingy_jax.envs.swingy.rules import (
    LAST_OBSERVED_AGE,
    LATE_TREE_CHANCE,
    Rules,
    earliest_spacing,
    gap_bottom,
    gap_places,
)

_GOLDEN_RATIO, _32_BITS = 0x9E3779B9, 2**32 - 1
_LATE_BELOW = [round(LATE_TREE_CHANCE**ticks * 2**32) for ticks in (1, 2)]


class GameSet(NamedTuple):
    """All that fixes a set of numbered games. `evaluation_games.game_set` makes one."""

    rules: Rules  # with one gravity
    rng: tuple[int, int]  # the two words of an `Rng`
    purposes: tuple[int, int, int, int, int]  # of the games' beginnings, their ticks, a start, a tree and a jump
    jump_table: Sequence[int]


def _mix(word: int) -> int:
    word = (word ^ word >> 16) * 0x21F0AAAD & _32_BITS
    word = (word ^ word >> 15) * 0x735A2D97 & _32_BITS
    return word ^ word >> 15


def _at(rng: tuple[int, int], counter: int) -> tuple[int, int]:
    far = _mix(rng[0] + counter * _GOLDEN_RATIO & _32_BITS)
    return _mix(rng[1] ^ far), far


class EvaluationRng(GameRng):
    """That of game `number` of a set. Its trees are asked for in order."""

    def __init__(self, games: GameSet, number: int) -> None:
        beginnings, ticks, start, self._tree_purpose, self._jump_purpose = games.purposes
        self._number, self._ticks, self._jump_table = number, _at(games.rng, ticks), games.jump_table
        # Of the next tree to be asked for:
        self._gap_bits, self._appears_at = self._bits(_at(games.rng, beginnings), start), 0

    def _bits(self, rng: tuple[int, int], purpose: int) -> int:
        near, far = rng
        return _mix(near + self._number * (far | 1) + purpose * _GOLDEN_RATIO & _32_BITS)

    def gravity(self, rules: Rules) -> int:
        return rules.gravities[0]

    def tree(self, rules: Rules, number: int) -> tuple[int, int]:
        places = gap_places(rules.gap)
        gap_bot = gap_bottom(rules.gap, self._gap_bits * places >> 32)
        age = LAST_OBSERVED_AGE
        while True:  # the compiled game draws the next tree on each tick, until the one that it draws is due
            self._gap_bits = self._bits(_at(self._ticks, self._appears_at + age), self._tree_purpose)
            leftover = self._gap_bits * places & _32_BITS
            spacing = earliest_spacing(age) + sum(leftover < bound for bound in _LATE_BELOW)
            age += 1
            if age >= spacing:
                self._appears_at += spacing
                return gap_bot, spacing

    def jump(self, rules: Rules, tick: int) -> int:
        bits, last = self._bits(_at(self._ticks, tick), self._jump_purpose), len(self._jump_table) - 1
        entry = self._jump_table[bits & last]
        return bits & last if bits < entry & ~last else entry & last
