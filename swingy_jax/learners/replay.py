"""Learning from batches drawn from a buffer of past transitions (Mnih et al. 2015; Schaul et al. 2016)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.learners import n_step, priorities
from swingy_jax.learners.agent import Learner
from swingy_jax.learners.online import flatten
from swingy_jax.learners.targets import one_step
from swingy_jax.learners.types import Knowledge, LearnerState, Moment, Transition

_LEAST_ERROR = 1e-3


class Buffer(NamedTuple):
    """A ring. Frames are drawn from it on demand, and never stored."""

    stored: Transition
    cursor: Array
    seen: Array  # transitions so far, up to the most that any setting asks about
    backlog: Transition | None
    tree: priorities.Tree | None
    highest_priority: Array


class Replay(Learner):
    @property
    def capacity(self) -> int:
        """`replay_size`, rounded up to whole rounds so that a write never wraps."""
        s = self.agent.settings
        return -(-s.replay_size // s.round_ticks) * s.round_ticks

    def init(self, example: Transition, rng: Rng) -> LearnerState:
        s = self.agent.settings
        stored = jax.tree.map(lambda field: jnp.zeros((self.capacity, *field.shape[1:]), field.dtype), example)
        tree = priorities.empty(self.capacity) if s.prioritised else None
        backlog = n_step.no_backlog(example, s.n_step)
        return LearnerState(
            self.agent.init(rng), Buffer(stored, jnp.int32(0), jnp.int32(0), backlog, tree, jnp.float32(1))
        )

    def update(self, state: LearnerState, transitions: Transition, moment: Moment) -> LearnerState:
        s = self.agent.settings
        buffer = self._store(state.experience, transitions)
        started = buffer.seen >= s.replay_start

        def learn(number: Array, carry: tuple[Knowledge, priorities.Tree | None, Array]) -> tuple:
            knowledge, tree, highest = carry
            now = moment._replace(rng=moment.rng.at(number))
            index, importance = self._draw(buffer._replace(tree=tree), now)
            batch = jax.tree.map(lambda field: field.at[index].get(mode="promise_in_bounds"), buffer.stored)
            real = batch.weight > 0
            batch = batch._replace(weight=batch.weight * importance * started)
            worth = self.agent.look_ahead(knowledge, batch.next_inputs, now).worth
            knowledge, errors = self.agent.learn(knowledge, batch, one_step(batch.reward, batch.discount, worth), now)
            if tree is not None:
                priority = real * (jnp.abs(errors) + _LEAST_ERROR) ** s.priority_exponent
                tree, highest = priorities.assign(tree, index, priority), jnp.maximum(highest, priority.max())
            return knowledge, tree, highest

        knowledge, tree, highest = jax.lax.fori_loop(
            0, s.updates, learn, (state.knowledge, buffer.tree, buffer.highest_priority)
        )
        return LearnerState(self.agent.end_round(knowledge), buffer._replace(tree=tree, highest_priority=highest))

    def _store(self, buffer: Buffer, transitions: Transition) -> Buffer:
        backlog, steps = n_step.join(buffer.backlog, transitions)
        steps, count, tree = flatten(steps), self.agent.settings.round_ticks, buffer.tree
        stored = jax.tree.map(
            lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, buffer.cursor, 0), buffer.stored, steps
        )
        if tree is not None:
            tree = priorities.assign(
                tree, buffer.cursor + jnp.arange(count), buffer.highest_priority * (steps.weight > 0)
            )
        cursor, seen = (buffer.cursor + count) % self.capacity, jnp.minimum(buffer.seen + count, 2**30)
        return Buffer(stored, cursor, seen, backlog, tree, buffer.highest_priority)

    def _draw(self, buffer: Buffer, moment: Moment) -> tuple[Array, Array | float]:
        """Indices, and importance weights (N P(i))^−β scaled so that the batch's largest is 1."""
        s = self.agent.settings
        rng = moment.rng.spread(s.batch_size)
        if buffer.tree is None:
            filled = jnp.minimum(buffer.seen, self.capacity).astype(jnp.uint32)
            return (rng.bits(Purpose.REPLAY) % filled).astype(jnp.int32), 1.0
        index = priorities.draw(buffer.tree, rng.uniform(Purpose.REPLAY))
        priority = jnp.maximum(buffer.tree[0][index], _LEAST_ERROR)
        exponent = s.importance_exponent + (1 - s.importance_exponent) * moment.progress
        return index, (priority.min() / priority) ** exponent
