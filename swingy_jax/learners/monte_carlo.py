"""Monte Carlo: when a game ends, each of its steps learns from the return that followed (Sutton and Barto, chapter 5).

    Q(s_t, a_t) ← Q(s_t, a_t) + α (r_t + γ r_{t+1} + γ² r_{t+2} + … − Q(s_t, a_t))

A game that is cut off, by the cap or by `horizon`, has no known return. Dropping it would hide the best
games, and scoring it as over would call it a death. So its return is finished with the current estimate of
the state where it stopped. Games still in play when the budget runs out are not learned from.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import static
from swingy_jax.learners.extension import Extension
from swingy_jax.learners.parts.batches import flatten
from swingy_jax.learners.parts.model import Learned
from swingy_jax.learners.parts.schedules import value_at
from swingy_jax.learners.parts.targets import Batch, double, lambda_returns
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.value_learner import TrainState

# Games differ in length, so each is learned from in as many minibatches of this size as it needs.
_MINIBATCH = 16


class Episodes(NamedTuple):
    """Each parallel game so far."""

    inputs: Array  # [games, horizon, ...], as are the next two
    action: Array
    reward: Array
    length: Array

    def extended(self, last: Batch) -> Episodes:
        end = jnp.arange(len(self.length), dtype=jnp.int32), self.length
        inputs, action, reward = (column.at[end].set(entry) for column, entry in zip(self[:3], last[:3], strict=True))
        return Episodes(inputs, action, reward, self.length + 1)


class MonteCarlo(Extension):
    """Learns from each game's returns, once it has ended."""

    first_visit: bool = False
    horizon: int = static(4096)

    looks_past_next_action = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target is double or self.target_period is not None:
            raise SwingyError("Monte Carlo learns from whole returns, so it takes neither double nor a target_period")

    def init(self, key: Array, spec: Spec) -> TrainState:
        state, games = self.first_state(key, spec, _MINIBATCH), spec.parallel_games
        room = -(-self.horizon // _MINIBATCH) * _MINIBATCH
        blank = self.blank_batch(state, spec, games * room)
        inputs, action, reward = (column.reshape(games, room, *column.shape[1:]) for column in blank[:3])
        return state._replace(memory=Episodes(inputs, action, reward, length=jnp.zeros(games, jnp.int32)))

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        last = flatten(self.batch_of(state, step, ctx))
        episodes = state.memory.extended(last)
        over = last.ended | (episodes.length >= self.horizon)
        model, metrics = state.model.learn_from_each(over & (last.weight > 0), _learn, (episodes, last), (self, ctx))
        return TrainState(model, memory=episodes._replace(length=jnp.where(over, 0, episodes.length))), metrics

    def minibatch(self, episodes: Episodes, game: Array, number: Array) -> Batch:
        """Steps `number` × `_MINIBATCH` onward. Those past the game's end have no weight, and pass a return through."""
        real = number * _MINIBATCH + jnp.arange(_MINIBATCH) < episodes.length[game]

        def cut(column: Array) -> Array:
            start = (game, number * _MINIBATCH) + (jnp.int32(0),) * (column.ndim - 2)
            return jax.lax.dynamic_slice(column, start, (1, _MINIBATCH, *column.shape[2:]))[0]

        inputs, action, reward = map(cut, episodes[:3])
        discount = jnp.where(real, self.gamma, 1.0).astype(jnp.float32)
        return Batch(inputs, action, reward * real, discount, inputs, jnp.zeros_like(real), real)

    def seen_before(self, episodes: Episodes, game: Array, number: Array) -> Array:
        """Which of a minibatch's steps repeat an earlier one of the game, as far as the model can tell."""

        def situations(minibatch: Array) -> Array:
            steps = self.minibatch(episodes, game, minibatch)
            inputs = steps.inputs.reshape(_MINIBATCH, -1)
            return jnp.concatenate([inputs, self.output_of(steps.action)[:, None].astype(inputs.dtype)], axis=1)

        latest, offsets = situations(number), jnp.arange(_MINIBATCH)

        def compare(minibatch: Array, seen: Array) -> Array:
            earlier = (minibatch * _MINIBATCH + offsets)[None] < (number * _MINIBATCH + offsets)[:, None]
            return seen | (earlier & (latest[:, None] == situations(minibatch)[None]).all(axis=-1)).any(axis=1)

        return jax.lax.fori_loop(jnp.int32(0), number + 1, compare, jnp.zeros(_MINIBATCH, bool))


def _learn(learned: Learned, games: tuple[Episodes, Batch], game: Array, given: tuple[MonteCarlo, Context]) -> Learned:
    """From one game that is over, going back from its last step."""
    (episodes, last), (learner, ctx) = games, given
    estimate = learner.bootstrap(TrainState(learned.model), last.next_inputs[game][None], ctx).value[0]
    rest_of_game = jnp.where(last.discount[game] > 0, estimate, 0)
    count = -(-episodes.length[game] // _MINIBATCH)

    def learn_earlier(done: Array, carry: tuple[Learned, Array]) -> tuple[Learned, Array]:
        (learned, later_return), number = carry, count - 1 - done
        steps = learner.minibatch(episodes, game, number)
        returns = lambda_returns(steps, jnp.zeros_like(steps.reward), 1.0, later_return)
        counted = steps.weight & ~learner.seen_before(episodes, game, number) if learner.first_visit else steps.weight
        output, alpha = learner.output_of(steps.action), value_at(learner.alpha, ctx)
        model, fit = learned.model.update(steps.inputs, output, returns, alpha, counted)
        return Learned(model, jax.tree.map(jnp.add, learned.metrics, fit.metrics)), returns[0]

    return jax.lax.fori_loop(jnp.int32(0), count, learn_earlier, (learned, rest_of_game))[0]
