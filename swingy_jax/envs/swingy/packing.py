"""A game in two 32-bit words, which is how the loops carry it.

XLA's CPU back end compiles a loop for each output array, and works out again in each whatever they
share. So a tick that writes six fields costs six ticks, and one that writes a single word costs one.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.envs.swingy.rules import OBSERVATION_LOW, Game

# Five bits hold an age to 31. A tree that late has a chance of 4 × 10⁻²⁰.
_AGE_BITS, _GAP_BITS, _BOT_BITS, _GRAVITY_BITS = 5, 8, 10, 4
_DEAD_SHIFT = _AGE_BITS + _GAP_BITS
_BOT_SHIFT = _DEAD_SHIFT + 1
_VEL_SHIFT = _BOT_SHIFT + _BOT_BITS
_LOWEST_BOT = OBSERVATION_LOW[5]


class Packed(NamedTuple):
    flight: Array  # from the top: velocity (signed), height, death, gap, age
    record: Array  # score, gravity

    @property
    def dead(self) -> Array:
        return (self.flight & (1 << _DEAD_SHIFT)) != 0


def _field(word: Array, shift: int, bits: int) -> Array:
    return (word >> shift) & (2**bits - 1)


def pack(game: Game, dead: ArrayLike = False) -> Packed:
    gravity, score, age, gap_bot, bot, vel = (jnp.asarray(field, jnp.int32) for field in game)
    flight = (vel << _VEL_SHIFT) | ((bot - _LOWEST_BOT) << _BOT_SHIFT) | (gap_bot << _AGE_BITS) | age
    return Packed(jnp.where(dead, flight | (1 << _DEAD_SHIFT), flight), (score << _GRAVITY_BITS) | gravity)


def unpack(packed: Packed) -> Game:
    flight, record = packed
    return Game(
        gravity=_field(record, 0, _GRAVITY_BITS),
        score=record >> _GRAVITY_BITS,
        age=_field(flight, 0, _AGE_BITS),
        gap_bot=_field(flight, _AGE_BITS, _GAP_BITS),
        bot=_field(flight, _BOT_SHIFT, _BOT_BITS) + _LOWEST_BOT,
        vel=flight >> _VEL_SHIFT,
    )
