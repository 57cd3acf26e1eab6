"""Monte Carlo: when a game ends, each of its steps learns from the return that followed (Sutton and Barto, chapter 5).

    Q(s_t, a_t) ← Q(s_t, a_t) + α (r_t + γ r_{t+1} + γ² r_{t+2} + … − Q(s_t, a_t))

A game that is cut off, by the cap or by `horizon`, has no known return. Dropping it would hide the best
games, and scoring it as over would call it a death. So its return is finished with the current estimate of
the state where it stopped. Games still in play when the budget runs out are not learned from.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.compiler.indexing import for_each_chosen, write
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import named_arrays, static, with_arrays
from swingy_jax.learners.parts.table import Table
from swingy_jax.learners.parts.targets import Batch, double, lambda_returns
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.value_learner import TrainState, ValueLearner, flatten

# Games differ in length, so each is learned from in as many minibatches of this size as it needs.
_MINIBATCH = 16

Learned = tuple[TrainState, Metrics]


class EpisodeBuffer(NamedTuple):
    inputs: Array  # [games, horizon, ...], as are the next two
    action: Array
    reward: Array
    length: Array


class MonteCarlo(ValueLearner):
    first_visit: bool = False
    horizon: int = static(4096)

    looks_past_next_action = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target is double or self.target_period is not None:
            raise SwingyError("Monte Carlo learns from whole returns, so it takes neither double nor a target_period")

    def init(self, key: Array, spec: Spec) -> TrainState:
        state, room = self.init_values(key, spec, _MINIBATCH), -(-self.horizon // _MINIBATCH) * _MINIBATCH
        blank = self.blank_batch(state, spec, spec.parallel_games)
        columns = (jnp.zeros((len(field), room, *field.shape[1:]), field.dtype) for field in blank[:3])
        return state._replace(memory=EpisodeBuffer(*columns, blank.action))  # type: ignore[call-arg]

    def update(self, state: TrainState, step: Transition, ctx: Context) -> Learned:
        last, games = flatten(self.batch_of(state, step, ctx)), state.memory
        ticks = games.action.shape[1] * jnp.arange(len(games.length), dtype=jnp.int32) + games.length
        columns = (_written(column, ticks, entry) for column, entry in zip(games[:3], last[:3], strict=True))
        games = EpisodeBuffer(*columns, games.length + 1)  # type: ignore[call-arg]
        over = last.ended | (games.length >= self.horizon)

        one, arrays = jax.tree.map(lambda field: field[:1], last), named_arrays(state.model)
        metrics = jax.eval_shape(lambda: self.fit(state, one, one.action, one.reward, ctx)[1].metrics)
        arrays, metrics = for_each_chosen(
            _learn_game,
            over & (last.weight > 0),
            flat=arrays,
            totals=jax.tree.map(jnp.zeros_like, metrics),
            rows=(games, last),
            shared=(self, with_arrays(state.model, dict.fromkeys(arrays, 0)), ctx, arrays["weights"].size),
            joined=isinstance(state.model, Table),
        )
        memory = games._replace(length=jnp.where(over, 0, games.length))
        return state._replace(model=with_arrays(state.model, arrays), memory=memory), metrics

    def learn_game(
        self, learned: Learned, games: EpisodeBuffer, game: Array, final: Batch, ctx: Context, first_cell: Any
    ) -> Learned:
        """From the game's last step back."""
        count = -(-games.length[game] // _MINIBATCH)
        rest = jnp.where(final.discount > 0, self.bootstrap(learned[0], final.next_inputs + first_cell, ctx).value, 0)[
            0
        ]

        def learn_earlier(done: Array, carry: tuple[Learned, Array]) -> tuple[Learned, Array]:
            ((state, metrics), later), number = carry, count - 1 - done
            steps = self._minibatch(games, game, number)
            returns = lambda_returns(steps, jnp.zeros_like(steps.reward), 1.0, later)
            if self.first_visit:
                steps = steps._replace(weight=steps.weight & ~self._seen_before(games, game, number))
            state, fit = self.fit(
                state, steps._replace(inputs=steps.inputs + first_cell), self.output_of(steps), returns, ctx
            )
            return (state, jax.tree.map(jnp.add, metrics, fit.metrics)), returns[0]

        return jax.lax.fori_loop(jnp.int32(0), count, learn_earlier, (learned, rest))[0]

    def _minibatch(self, games: EpisodeBuffer, game: Array, number: Array) -> Batch:
        """Steps `number` × `_MINIBATCH` onward. Those past the game's end have no weight, and pass a return through."""
        real = number * _MINIBATCH + jnp.arange(_MINIBATCH) < games.length[game]

        def cut(column: Array) -> Array:
            start = (game, number * _MINIBATCH) + (jnp.int32(0),) * (column.ndim - 2)
            return jax.lax.dynamic_slice(column, start, (1, _MINIBATCH, *column.shape[2:]))[0]

        inputs, action, reward = map(cut, games[:3])
        discount = jnp.where(real, self.gamma, 1.0).astype(jnp.float32)
        return Batch(inputs, action, reward * real, discount, inputs, jnp.zeros_like(real), real)

    def _seen_before(self, games: EpisodeBuffer, game: Array, number: Array) -> Array:
        """Which of a minibatch's steps repeat an earlier one of the game, as far as the model can tell."""

        def situations(minibatch: Array) -> Array:
            steps = self._minibatch(games, game, minibatch)
            inputs = steps.inputs.reshape(_MINIBATCH, -1)
            return jnp.concatenate([inputs, self.output_of(steps)[:, None].astype(inputs.dtype)], axis=1)

        own, offsets = situations(number), jnp.arange(_MINIBATCH)

        def compare(minibatch: Array, seen: Array) -> Array:
            earlier = (minibatch * _MINIBATCH + offsets)[None] < (number * _MINIBATCH + offsets)[:, None]
            return seen | (earlier & (own[:, None] == situations(minibatch)[None]).all(axis=-1)).any(axis=1)

        return jax.lax.fori_loop(jnp.int32(0), number + 1, compare, jnp.zeros(_MINIBATCH, bool))


def _written(column: Array, ticks: Array, entries: Array) -> Array:
    size = entries.size // len(entries)
    index = ticks[:, None] * size + jnp.arange(size, dtype=jnp.int32)[None]
    return write(column.ravel(), index, entries.reshape(index.shape)).reshape(column.shape)


def _learn_game(arrays: Any, metrics: Metrics, rows: Any, game: Array, shared: Any, run: Any) -> tuple[Any, Metrics]:
    (games, last), (learner, model, ctx, cells) = rows, shared
    state, final = (
        TrainState(with_arrays(model, arrays), None, None),
        jax.tree.map(lambda field: field[game][None], last),
    )
    state, metrics = learner.learn_game((state, metrics), games, game, final, ctx, run * cells.astype(jnp.int32))
    return named_arrays(state.model), metrics
