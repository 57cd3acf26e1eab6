"""Where a game in plain Python gets its random draws."""

import bisect
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from swingy_jax.envs.swingy.rules import SPACING_EXTRA_CHANCE, Rules, gap_bottom, gap_places, spacing

_GOLDEN_RATIO, _64_BITS = 0x9E3779B97F4A7C15, 2**64 - 1
_START, _SPACING, _GAP, _JUMP = range(4)
_LOG_NO_TREE = math.log(1 - SPACING_EXTRA_CHANCE)


class GameRng:
    """One game's draws."""

    def gravity(self, rules: Rules) -> int:
        raise NotImplementedError

    def tree(self, rules: Rules, number: int) -> tuple[int, int]:
        """The bottom of a tree's gap, and the ticks from its appearance to the next tree's."""
        raise NotImplementedError

    def jump(self, rules: Rules, tick: int) -> int:
        raise NotImplementedError


class NumpyRng(GameRng):
    """Draws from a NumPy generator or `numpy.random`, in the original's order."""

    def __init__(self, random: Any) -> None:
        self.random = random

    def gravity(self, rules: Rules) -> int:
        return int(self.random.choice(rules.gravities))

    def tree(self, rules: Rules, number: int) -> tuple[int, int]:
        ticks_to_next = spacing(int(self.random.geometric(SPACING_EXTRA_CHANCE)))
        return gap_bottom(rules.gap, int(self.random.random() * gap_places(rules.gap))), ticks_to_next

    def jump(self, rules: Rules, tick: int) -> int:
        return int(self.random.poisson(rules.jump_mean))


def _mix(word: int) -> int:
    """SplitMix64's output function (Steele, Lea and Flood 2014)."""
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _64_BITS
    word = (word ^ word >> 27) * 0x94D049BB133111EB & _64_BITS
    return word ^ word >> 31


def hashed(numbers: Sequence[int]) -> int:
    """64 bits that stand for these numbers in this order."""
    word = 0
    for number in numbers:
        word = _mix(_mix(word + _GOLDEN_RATIO & _64_BITS) ^ number)
    return word


@functools.cache
def _poisson_thresholds(mean: float) -> list[float]:
    probabilities = itertools.accumulate(range(1, 127), lambda last, k: last * mean / k, initial=math.exp(-mean))
    return list(itertools.accumulate(probabilities))


class SeededRng(GameRng):
    """Each draw is a hash of the `key` and of the tree's number or the tick, so no player can shift another.

    Making a NumPy generator would cost as much as playing a beginner's whole game.
    """

    def __init__(self, *key: int) -> None:
        self.word = hashed(key)

    def _uniform(self, purpose: int, counter: int) -> float:
        return (_mix(self.word + (4 * counter + purpose) * _GOLDEN_RATIO & _64_BITS) >> 11) * 2.0**-53

    def gravity(self, rules: Rules) -> int:
        return rules.gravities[int(self._uniform(_START, 0) * len(rules.gravities))]

    def tree(self, rules: Rules, number: int) -> tuple[int, int]:
        extra = 1 + int(math.log(1 - self._uniform(_SPACING, number)) / _LOG_NO_TREE)
        return gap_bottom(rules.gap, int(self._uniform(_GAP, number) * gap_places(rules.gap))), spacing(extra)

    def jump(self, rules: Rules, tick: int) -> int:
        return bisect.bisect(_poisson_thresholds(rules.jump_mean), self._uniform(_JUMP, tick))
