"""One game in plain Python, on the same rules as the JAX game."""

from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from swingy_jax.envs.swingy.luck import Luck, NumpyLuck
from swingy_jax.envs.swingy.rules import (
    LAST_OBSERVED_AGE,
    MIN_SPACING,
    Draws,
    Rules,
    fly,
    judge,
    new_game,
    observe,
    turn_to_next_tree,
)

if TYPE_CHECKING:
    from swingy_render.recording import Recording
    from swingy_render.scene import Scene

_TICKS_ON_SCREEN = 8


class PythonGame:
    """`luck` may be a NumPy generator or `numpy.random`. Unless told to `remember`, it keeps only enough to draw."""

    def __init__(self, rules: Rules, luck: Luck | Any, remember: bool = False) -> None:
        self.rules, self.luck = rules, luck if isinstance(luck, Luck) else NumpyLuck(luck)
        self.game = new_game(self.luck.gravity(rules), 0)
        self.cause = self.ticks = self.trees = 0
        self.spacing = 0  # ticks from the observed tree to the next; 0 until there is a tree
        self.next_tree: tuple[int, int] | None = None  # its gap and its own spacing, once it has appeared
        self.past: deque[tuple[Any, bool]] = deque(maxlen=None if remember else _TICKS_ON_SCREEN)

    def plant(self) -> None:
        """The start of a tick: a tree that is due appears."""
        if self.game.age != self.spacing or self.next_tree or self.cause:
            return
        gap_bot, own_spacing = self.luck.tree(self.rules, self.trees)
        self.trees += 1
        if self.spacing < MIN_SPACING:
            self.game, self.spacing = self.game._replace(gap_bot=gap_bot), own_spacing
        else:
            self.next_tree = gap_bot, own_spacing
            self._turn()

    def _turn(self) -> None:
        if self.next_tree and self.game.age > LAST_OBSERVED_AGE:
            self.game = turn_to_next_tree(self.game, Draws(0, self.next_tree[0], self.spacing), self.cause > 0)
            self.spacing, self.next_tree = self.next_tree[1], None

    def move(self, jump: bool) -> float:
        """The rest of a tick, which gives its reward."""
        self.past.append((self.game, jump))
        self.game = fly(self.game, jump, self.luck.jump(self.rules, self.ticks) if jump else 0)
        self.ticks += 1
        reward, self.cause = judge(self.rules, self.game)
        if self.next_tree:
            self._turn()
        return reward + 0.0  # never −0.0

    def step(self, jump: bool) -> float:
        """Move, and start the next tick."""
        reward = self.move(jump)
        self.plant()
        return reward

    def recording(self, label: str = "", ticks: int | None = None) -> "Recording":
        """All the ticks that are remembered, or the last few."""
        from swingy_jax.viewing.recordings import track_of
        from swingy_render.recording import Recording

        past = (
            list(self.past)
            if ticks is None
            else [self.past[-back] for back in range(min(ticks, len(self.past)), 0, -1)]
        )
        observations = np.array([observe(self.rules, game) for game in [*(game for game, _ in past), self.game]])
        actions = np.array([jump for _, jump in past])
        return Recording([track_of(label, int(self.game.gravity), observations, actions, self.cause)])

    def scene(self, label: str = "", share: float = 1) -> "Scene":
        """The screen now, or only `share` of the way through the latest tick."""
        from swingy_render.scene import Film

        film = Film(self.recording(label, _TICKS_ON_SCREEN))
        scene = film.scene(film.ticks - 1 + share)
        # The scenery scrolls with time, which the short film has lost count of.
        ticks = self.ticks - (1 - share) * bool(self.ticks)
        return scene._replace(time=ticks, monkeys=[scene.monkeys[0]._replace(score=self.game.score)])
