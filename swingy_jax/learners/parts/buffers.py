"""Replay buffers: rings of rows of any pytree, drawn from evenly or by priority."""

from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.rng import Purpose
from swingy_jax.core.struct import Struct
from swingy_jax.learners.parts import priorities
from swingy_jax.learners.protocol import Context

_LEAST_ERROR = 1e-3


class ReplayBuffer(Struct):
    """The latest rows that were added (Lin 1992)."""

    rows: Any
    cursor: Array
    seen: Array
    """Rows added so far, up to 2³⁰."""

    @classmethod
    def create(cls, example: Any, size: int) -> ReplayBuffer:
        """`example` has the shapes of what each `add` gets. `size` is rounded up to a whole number of those."""
        count = len(jax.tree.leaves(example)[0])
        capacity = -(-size // count) * count
        rows = jax.tree.map(lambda field: jnp.zeros((capacity, *field.shape[1:]), field.dtype), example)
        return ReplayBuffer(rows, jnp.int32(0), jnp.int32(0))

    @property
    def capacity(self) -> int:
        return len(jax.tree.leaves(self.rows)[0])

    def _places(self, count: int, valid: Array | None) -> Array:
        """Where new rows go. One that isn't valid goes past the end, and so nowhere."""
        if valid is None:
            return self.cursor + jnp.arange(count, dtype=jnp.int32)
        return jnp.where(valid, (self.cursor + jnp.cumsum(valid, dtype=jnp.int32) - 1) % self.capacity, 2**31 - 1)

    def add(self, rows: Any, valid: Array | None = None) -> Self:
        """Keep the `valid` rows. Give `valid` on every call or on none; with none, writing is faster."""
        count: Any = len(jax.tree.leaves(rows)[0])

        def write(old: Array, new: Array) -> Array:
            if valid is None:  # whole writes never wrap
                return jax.lax.dynamic_update_slice_in_dim(old, new.astype(old.dtype), self.cursor, 0)
            return old.at[self._places(len(new), valid)].set(new.astype(old.dtype), mode="drop")

        count = count if valid is None else valid.sum(dtype=jnp.int32)
        return self.replace(
            rows=jax.tree.map(write, self.rows, rows),
            cursor=(self.cursor + count) % self.capacity,
            seen=jnp.minimum(self.seen + count, 2**30),
        )

    def at(self, index: Array) -> Any:
        return jax.tree.map(lambda field: field.at[index].get(mode="promise_in_bounds"), self.rows)

    def sample(self, ctx: Context, count: int) -> Any:
        """`count` rows, each as likely as any other."""
        filled = jnp.clip(self.seen, 1, self.capacity).astype(jnp.uint32)
        return self.at((ctx.rng.spread(count).bits(Purpose.REPLAY) % filled).astype(jnp.int32))


class PrioritisedBuffer(ReplayBuffer):
    """Draws row i with probability P(i) ∝ |its last error| ^ exponent (Schaul et al. 2016)."""

    tree: priorities.Tree
    highest_priority: Array

    @classmethod
    def create(cls, example: Any, size: int) -> PrioritisedBuffer:
        ring = ReplayBuffer.create(example, size)
        return cls(ring.rows, ring.cursor, ring.seen, priorities.empty(ring.capacity), jnp.float32(1))

    def add(self, rows: Any, valid: Array | None = None, drawn: ArrayLike = True) -> Self:
        """A new row gets the highest priority so far, so that it is drawn soon, unless it is never to be `drawn`."""
        places = self._places(len(jax.tree.leaves(rows)[0]), valid)
        tree = priorities.assign(self.tree, places, jnp.broadcast_to(self.highest_priority * drawn, places.shape))
        return super().add(rows, valid).replace(tree=tree)

    def draw(self, ctx: Context, count: int, beta: ArrayLike) -> tuple[Array, Array]:
        """Indices for `at`, and importance weights (N P(i)) ^ −β, scaled so that the largest is 1."""
        index = priorities.draw(self.tree, ctx.rng.spread(count).uniform(Purpose.REPLAY))
        priority = jnp.maximum(self.tree[0][index], _LEAST_ERROR)
        return index, (priority.min() / priority) ** beta

    def prioritise(self, index: Array, errors: Array, exponent: ArrayLike, drawn: ArrayLike = True) -> Self:
        priority = jnp.multiply(drawn, (jnp.abs(errors) + _LEAST_ERROR) ** exponent)
        return self.replace(
            tree=priorities.assign(self.tree, index, priority),
            highest_priority=jnp.maximum(self.highest_priority, priority.max()),
        )
