"""DQN: learning from batches drawn from a buffer of past transitions (Mnih et al. 2015).

    minimise (r + γ max Q⁻(s', ·) − Q(s, a))² over a batch, where Q⁻ is a copy of Q from up to `target_period` ticks ago

The target rule `double` makes it double DQN (van Hasselt et al. 2016). With `prioritised`, rows with large errors
are drawn more often, and importance weights correct for that by a β that rises to 1 (Schaul et al. 2016).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.struct import static
from swingy_jax.learners import fixed_target
from swingy_jax.learners.extension import Extension
from swingy_jax.learners.parts import n_step
from swingy_jax.learners.parts.batches import flatten, summed
from swingy_jax.learners.parts.buffers import PrioritisedBuffer, ReplayBuffer
from swingy_jax.learners.parts.model import Model
from swingy_jax.learners.parts.schedules import value_at
from swingy_jax.learners.parts.targets import Batch, one_step
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.value_learner import Acted, TrainState


class Memory(NamedTuple):
    buffer: ReplayBuffer
    backlog: Batch | None
    valid_backlog: Array | None  # which rows of the backlog were valid, where any may not be


class DQN(Extension):
    """Learns from batches drawn from a buffer of past transitions."""

    window: int = static(1)
    updates: int = static(1)
    """Batches learned from in each round."""
    n_step: int = static(1)
    replay_size: int = static(100_000)
    replay_start: ArrayLike = 1000
    batch_size: int = static(256)
    prioritised: bool = False
    priority_exponent: ArrayLike = 0.6
    importance_exponent: ArrayLike = 0.4

    def init(self, key: Array, spec: Spec) -> TrainState:
        state, games = self.first_state(key, spec, max(self.batch_size, 2)), spec.parallel_games
        kind = PrioritisedBuffer if self.prioritised else ReplayBuffer
        buffer = kind.create(self.blank_batch(state, spec, self.window * games), self.replay_size)
        backlog = n_step.no_backlog(self.blank_batch(state, spec, games), self.n_step)
        valid = None if spec.always_valid else jnp.ones((self.n_step - 1, games), bool)
        return state._replace(memory=Memory(buffer, backlog, valid))

    def act(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        action, acted = super().act(state, obs, ctx)
        return action, Acted(acted.inputs)

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        memory = self._remember(state.memory, self.batch_of(state, step, ctx), step)
        learning = (memory.buffer.seen >= self.replay_start) & jnp.any(step.valid)
        beta = self.importance_exponent + (1 - self.importance_exponent) * ctx.progress

        def learn(carry: tuple[Model, ReplayBuffer], number: Array) -> tuple[tuple[Model, ReplayBuffer], Metrics]:
            (model, buffer), now = carry, ctx.replace(rng=ctx.rng.at(number))
            if isinstance(buffer, PrioritisedBuffer):
                index, importance = buffer.draw(now, self.batch_size, beta)
                batch = buffer.at(index)
                weight = batch.weight * importance * learning
            else:
                batch = buffer.sample(now, self.batch_size)
                weight = batch.weight * learning
            after = self.bootstrap(state._replace(model=model), batch.next_inputs, now)
            target = one_step(batch.reward, batch.discount, after.value)
            output = self.output_of(batch.action, after.twin)
            model, fit = model.update(batch.inputs, output, target, value_at(self.alpha, now), weight)
            if isinstance(buffer, PrioritisedBuffer):
                buffer = buffer.prioritise(index, fit.errors, self.priority_exponent, drawn=batch.weight > 0)
            return (model, buffer), fit.metrics

        numbers = jnp.arange(self.updates, dtype=jnp.int32)
        (model, buffer), metrics = jax.lax.scan(learn, (state.model, memory.buffer), numbers)
        state = state._replace(model=model, memory=memory._replace(buffer=buffer))
        return fixed_target.kept_up(state, step, self.target_period), summed(metrics)

    def _remember(self, memory: Memory, latest: Batch, step: Transition) -> Memory:
        backlog, rows = n_step.join(memory.backlog, latest)
        rows, valid, valid_backlog = flatten(rows), None, None
        if memory.valid_backlog is not None:  # an n-step row is as valid as its first tick
            now = jnp.broadcast_to(step.valid, step.action.shape).reshape(self.window, -1)
            stream = jnp.concatenate([memory.valid_backlog, now])
            valid, valid_backlog = stream[: self.window].ravel(), stream[self.window :]
        if isinstance(memory.buffer, PrioritisedBuffer):
            return Memory(memory.buffer.add(rows, valid, drawn=rows.weight > 0), backlog, valid_backlog)
        return Memory(memory.buffer.add(rows, valid), backlog, valid_backlog)
