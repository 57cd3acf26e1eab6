"""One game in plain Python, on the same rules as the JAX game."""

from collections import deque
from typing import Any

from swingy_jax.envs.swingy.game_rng import GameRng, NumpyRng
from swingy_jax.envs.swingy.rules import (
    LAST_OBSERVED_AGE,
    MIN_SPACING,
    Draws,
    Game,
    Rules,
    fly,
    new_game,
    outcome,
    turn_to_next_tree,
)

_TICKS_ON_SCREEN = 8


class PythonGame:
    """`rng` may be a NumPy generator or `numpy.random`. Unless told to `remember`, it keeps only enough to draw."""

    def __init__(self, rules: Rules, rng: GameRng | Any, remember: bool = False) -> None:
        self.rules, self.rng = rules, rng if isinstance(rng, GameRng) else NumpyRng(rng)
        self.game = new_game(self.rng.gravity(rules), 0)
        self.cause = self.ticks = self.trees = 0
        self.spacing = 0  # ticks from the observed tree to the next; 0 until there is a tree
        self.next_tree: tuple[int, int] | None = None  # its gap and its own spacing, once it has appeared
        self.past: deque[tuple[Game, bool]] = deque(maxlen=None if remember else _TICKS_ON_SCREEN)

    def plant(self) -> None:
        """The start of a tick: a tree that is due appears."""
        if self.game.age != self.spacing or self.next_tree or self.cause:
            return
        gap_bot, its_spacing = self.rng.tree(self.rules, self.trees)
        self.trees += 1
        if self.spacing < MIN_SPACING:
            self.game, self.spacing = self.game._replace(gap_bot=gap_bot), its_spacing
        else:
            self.next_tree = gap_bot, its_spacing
            self._turn()

    def _turn(self) -> None:
        if self.next_tree and self.game.age > LAST_OBSERVED_AGE:
            self.game = turn_to_next_tree(self.game, Draws(0, self.next_tree[0], self.spacing), self.cause > 0)
            self.spacing, self.next_tree = self.next_tree[1], None

    def move(self, jump: bool) -> float:
        """The rest of a tick, which gives its reward."""
        self.past.append((self.game, jump))
        self.game = fly(self.game, jump, self.rng.jump(self.rules, self.ticks) if jump else 0)
        self.ticks += 1
        reward, self.cause = outcome(self.rules, self.game)
        if self.next_tree:
            self._turn()
        return reward + 0.0  # never −0.0

    def step(self, jump: bool) -> float:
        """Move, and start the next tick."""
        reward = self.move(jump)
        self.plant()
        return reward
