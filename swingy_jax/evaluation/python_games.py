"""The games that compiled policies are judged on, for a player in plain Python: the same trees and the same jumps."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.rng import Rng
from swingy_jax.envs.swingy.draws import draw_game, draw_tick, jump_table
from swingy_jax.envs.swingy.game_rng import GameRng
from swingy_jax.envs.swingy.rules import Game, Rules, turn_to_next_tree
from swingy_jax.training import episodes

_CHUNK_TICKS = 256


class _EmptyCourse(NamedTuple):
    """An environment with trees and no monkey. A step tells the draws that any monkey would have met."""

    rules: Rules
    jumps: Any

    def reset(self, rng: Rng) -> Game:
        return draw_game(self.rules, rng)

    def observe(self, game: Game) -> Array:
        return game.age

    def step(self, game: Game, action: Array, rng: Rng) -> tuple[Game, Array]:
        draws = draw_tick(self.rules, self.jumps, game, rng)
        after = turn_to_next_tree(game._replace(age=game.age + 1), draws, False)
        return after, jnp.concatenate([draws.jump, game.gap_bot, game.age + 1 - after.age])


@jax.jit
def _draws(course: Any, rng: Rng, number: Array, game: Game | None, start: Array) -> tuple[Game, Array]:
    """For each tick: the jump, the observed tree's gap, and its spacing if the next tree takes over."""
    any_policy: Any = jnp.zeros_like

    def tick(game: Game, count: Array) -> tuple[Game, Any]:
        return episodes.play_tick(course, any_policy, rng, number, game, count)[:2]

    first = episodes.start_games(course, rng, number) if game is None else game
    return jax.lax.scan(tick, first, start + jnp.arange(_CHUNK_TICKS))


class EvaluationRng(GameRng):
    """That of game `number` of `episodes.play_games`, under rules with one gravity. It is asked in order."""

    def __init__(self, rules: Rules, rng: Rng, number: int) -> None:
        self._place = _EmptyCourse(rules, jump_table(rules.jump_mean)), rng, np.array([number], np.uint32)
        self._game: Game | None = None
        self._jumps: list[int] = []
        self._trees: list[tuple[int, int]] = []

    def _draw_more(self) -> None:
        self._game, drawn = _draws(*self._place, self._game, np.int32(len(self._jumps)))
        jumps, gaps, spacings = np.asarray(drawn).T.tolist()
        self._jumps += jumps
        self._trees += [tree for tree in zip(gaps, spacings, strict=True) if tree[1]]

    def gravity(self, rules: Rules) -> int:
        return rules.gravities[0]

    def tree(self, rules: Rules, number: int) -> tuple[int, int]:
        while number >= len(self._trees):
            self._draw_more()
        return self._trees[number]

    def jump(self, rules: Rules, tick: int) -> int:
        return self._jumps[tick]  # drawn already, since a tree's spacing is known only after its last tick
