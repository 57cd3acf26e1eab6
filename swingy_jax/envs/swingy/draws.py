"""The game's random draws, from an `Rng`. Each chance is right to about 2⁻³²."""

import functools
import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.indexing import read
from swingy_jax.core.rng import Purpose, Rng, below
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.rules import LATE_TREE_CHANCE, Draws, Game, Rules

JUMP_SPEEDS = 128
_COLUMN = 2**32 // JUMP_SPEEDS


def jump_probabilities(mean: float, speeds: int = JUMP_SPEEDS) -> np.ndarray:
    """The Poisson chance of each speed from 0 up."""
    return np.array([math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(speeds)])


@functools.cache
def jump_table(mean: float) -> np.ndarray:
    """Walker's alias table in whole 2⁻³²ths: each entry is a column's threshold above its alias's 7 bits.

    `jax.random.poisson` is a rejection loop, in which every game would wait for the slowest.
    """
    shares = np.round(jump_probabilities(mean) * 2**32).astype(np.int64)
    shares[shares.argmax()] += 2**32 - shares.sum()
    table = np.arange(JUMP_SPEEDS)
    unfilled = set(range(JUMP_SPEEDS))
    while len(unfilled) > 1:
        ranked = sorted(unfilled, key=lambda speed: (shares[speed], speed))
        poorest, richest = ranked[0], ranked[-1]
        if shares[poorest] < _COLUMN:
            table[poorest] = shares[poorest] * JUMP_SPEEDS + richest
            shares[richest] -= _COLUMN - shares[poorest]
        unfilled.remove(poorest)
    return table.astype(np.uint32)


def draw_jump(table: Array | np.ndarray, bits: Array) -> Array:
    last = np.uint32(JUMP_SPEEDS - 1)
    column = (bits & last).astype(jnp.int32)
    entry = read(jnp.asarray(table), column)
    return jnp.where(bits < (entry & ~last), column, (entry & last).astype(jnp.int32))


def _draw_gap(rules: Rules, bits: Array) -> tuple[Array, Array]:
    place, leftover = below(bits, game_rules.gap_places(rules.gap))
    return game_rules.gap_bottom(rules.gap, place), leftover


def draw_game(rules: Rules, rng: Rng) -> Game:
    gap_bot, leftover = _draw_gap(rules, rng.bits(Purpose.START))
    choice, _ = below(leftover, len(rules.gravities))
    gravity = sum((choice == index) * value for index, value in enumerate(rules.gravities))
    return game_rules.new_game(gravity, gap_bot)


def draw_tick(rules: Rules, table: Array | np.ndarray, game: Game, rng: Rng) -> Draws:
    """The draws for `game`'s next tick.

    The wait for a tree has no memory, so it isn't stored: each tick draws the spacing given that the
    tree has not been seen yet. Two ticks of lateness are all that one tick can tell apart.
    """
    gap_bot, leftover = _draw_gap(rules, rng.bits(Purpose.TREE))
    earliest = game_rules.earliest_spacing(game.age)
    late = sum(leftover < np.uint32(round(LATE_TREE_CHANCE**ticks * 2**32)) for ticks in (1, 2))
    return Draws(draw_jump(table, rng.bits(Purpose.JUMP)), gap_bot, earliest + late)
