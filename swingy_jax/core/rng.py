"""Random bits as a hash of where they are needed: (seed, tick, game, purpose).

Threefry costs more than the rest of a tick. Hashed counters are cheap, carry no state, and give a game
the same draws however games are batched, chunked or spread over devices.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler.xla import in_own_loop

_GOLDEN_RATIO = 0x9E3779B9


def _mix(word: Array) -> Array:
    """A bijection of uint32 in which every input bit flips every output bit half of the time."""
    word = (word ^ (word >> 16)) * np.uint32(0x21F0AAAD)
    word = (word ^ (word >> 15)) * np.uint32(0x735A2D97)
    return word ^ (word >> 15)


class Rng(NamedTuple):
    """64 bits that stand for one place in a random process, or an array of such places."""

    near: Array
    far: Array

    @classmethod
    def from_seed(cls, seed: ArrayLike) -> Rng:
        return cls(jnp.uint32(0x243F6A88), jnp.uint32(0x85A308D3)).at(seed)

    @classmethod
    def from_key(cls, key: Array) -> Rng:
        rng = cls.from_seed(0)
        for word in jnp.unstack(jax.random.key_data(key), axis=-1):
            rng = rng.at(word)
        return rng

    def at(self, counter: ArrayLike) -> Rng:
        """An independent `Rng` for each value of a 32-bit counter."""
        far = _mix(self.near + jnp.asarray(counter, jnp.uint32) * np.uint32(_GOLDEN_RATIO))
        return Rng(_mix(self.far ^ far), far)

    def spread(self, count: int) -> Rng:
        """Rng for the first `count` games."""
        return self.for_games(jnp.arange(count, dtype=jnp.uint32))

    def for_games(self, numbers: Array) -> Rng:
        """An independent `Rng` for each of the numbered games, at less cost than `at`.

        As in SplitMix, they are strides of a random odd length, which `bits` then mixes.
        """
        near = self.near + numbers.astype(jnp.uint32) * (self.far | 1)
        return Rng(near, jnp.broadcast_to(self.far, near.shape))

    def bits(self, purpose: int) -> Array:
        """A uniform uint32, independent for each `Purpose`."""
        return in_own_loop(_mix(self.near + np.uint32(purpose * _GOLDEN_RATIO % 2**32)))

    def uniform(self, purpose: int) -> Array:
        """A float32 in [0, 1)."""
        return (self.bits(purpose) >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24

    def key(self) -> Array:
        """A JAX key, for code that wants one."""
        return jax.random.wrap_key_data(jnp.stack([self.near, self.far], axis=-1), impl="threefry2x32")


class Purpose:
    """What random bits are for. Listed in one place so that no two uses share a number."""

    JUMP, TREE, START, EXPLORE, EXPLORE_NEXT, TWIN, REPLAY = range(1, 8)
    WEIGHTS, FIRST_GAMES, TRAINING, UPDATE, EVALUATION = range(8, 13)
    LEARNER = 16  # and all above it


def below(bits: Array, count: ArrayLike) -> tuple[Array, Array]:
    """Split uniform bits into a whole number below `count`, which is under 2¹⁶, and leftover uniform bits."""
    count = jnp.asarray(count, jnp.uint32)
    # The top half of the 64-bit product.
    top = ((bits >> 16) * count + ((bits & 0xFFFF) * count >> 16)) >> 16
    return top.astype(jnp.int32), bits * count
