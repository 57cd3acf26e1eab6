"""Monte Carlo: when a game ends, each of its steps learns from the return that followed it.

A game that is cut off, by the cap or by `horizon`, has no known return. Dropping it would hide the best
games, and scoring it as over would call it a death. So its return is finished with the current estimate of
the state where it stopped. Games still in play when the budget runs out are not learned from.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.rng import Rng
from swingy_jax.learners.agent import Learner
from swingy_jax.learners.targets import lambda_returns
from swingy_jax.learners.types import Knowledge, LearnerState, Moment, Transition

# Games differ in length, so each is learned from in as many batches of this size as it needs.
_PIECE = 16
# Ended games are looked for among this many at a time, or the search would cost the square of the games.
_BLOCK = 64


class _Diary(NamedTuple):
    pages: list[Array]  # inputs, actions and rewards, each [games, horizon, ...]
    length: Array


class MonteCarlo(Learner):
    def init(self, example: Transition, rng: Rng) -> LearnerState:
        room = -(-self.agent.settings.horizon // _PIECE) * _PIECE
        fields = (example.inputs, example.action, example.reward)
        pages = [jnp.zeros((len(field), room, *field.shape[1:]), field.dtype) for field in fields]
        return LearnerState(self.agent.init(rng), _Diary(pages, jnp.zeros_like(example.action)))

    def update(self, state: LearnerState, transitions: Transition, moment: Moment) -> LearnerState:
        last, diary = jax.tree.map(lambda field: field[0], transitions), state.experience
        place = jnp.arange(len(diary.length)), diary.length
        pages = [
            page.at[place].set(entry)
            for page, entry in zip(diary.pages, (last.inputs, last.action, last.reward), strict=True)
        ]
        diary = _Diary(pages, diary.length + 1)
        over = last.ended | (diary.length >= self.agent.settings.horizon)

        knowledge = self._learn_games(state.knowledge, diary, over & (last.weight > 0), last, moment)
        return LearnerState(knowledge, diary._replace(length=jnp.where(over, 0, diary.length)))

    def _learn_games(
        self, knowledge: Knowledge, diary: _Diary, chosen: Array, last: Transition, moment: Moment
    ) -> Knowledge:
        def learn_block(knowledge: Knowledge, block: tuple[Any, Array]) -> tuple[Knowledge, None]:
            first, waiting = block

            def learn_next(carry: tuple[Knowledge, Array]) -> tuple[Knowledge, Array]:
                knowledge, waiting = carry
                place = jnp.argmax(waiting)
                final = jax.tree.map(lambda field: field[first + place][None], last)
                return self._learn_game(knowledge, diary, first + place, final, moment), waiting.at[place].set(False)

            return jax.lax.while_loop(lambda carry: carry[1].any(), learn_next, (knowledge, waiting))[0], None

        if len(chosen) <= _BLOCK:
            return learn_block(knowledge, (0, chosen))[0]
        blocks = jnp.pad(chosen, (0, -len(chosen) % _BLOCK)).reshape(-1, _BLOCK)
        return jax.lax.scan(learn_block, knowledge, (_BLOCK * jnp.arange(len(blocks)), blocks))[0]

    def _piece(self, diary: _Diary, game: Array, number: Array) -> Transition:
        """Steps `number` × `_PIECE` onward. Those past the game's end have no weight, and pass a return through."""
        real = number * _PIECE + jnp.arange(_PIECE) < diary.length[game]

        def cut(page: Array) -> Array:
            start = (game, number * _PIECE) + (0,) * (page.ndim - 2)
            return jax.lax.dynamic_slice(page, start, (1, _PIECE, *page.shape[2:]))[0]

        inputs, action, reward = map(cut, diary.pages)
        discount = jnp.where(real, self.agent.settings.gamma, 1.0)
        return Transition(inputs, action, reward * real, discount, inputs, jnp.zeros_like(real), 1.0 * real)

    def _learn_game(
        self, knowledge: Knowledge, diary: _Diary, game: Array, final: Transition, moment: Moment
    ) -> Knowledge:
        pieces = -(-diary.length[game] // _PIECE)
        worth = self.agent.look_ahead(knowledge, final.next_inputs, moment).worth

        def learn_piece(done: Array, carry: tuple[Knowledge, Array]) -> tuple[Knowledge, Array]:
            knowledge, later = carry
            number = pieces - 1 - done
            steps = self._piece(diary, game, number)
            returns = lambda_returns(steps, jnp.zeros(_PIECE), 1.0, later)
            if self.agent.settings.target == "monte-carlo-first":
                steps = steps._replace(weight=steps.weight * ~self._seen_before(diary, game, number))
            return self.agent.learn(knowledge, steps, returns, moment)[0], returns[0]

        return jax.lax.fori_loop(0, pieces, learn_piece, (knowledge, jnp.where(final.discount > 0, worth, 0)[0]))[0]

    def _seen_before(self, diary: _Diary, game: Array, number: Array) -> Array:
        """Which of a piece's steps repeat an earlier one of the game, as far as the value function can tell."""

        def situations(piece: Array) -> Array:
            steps = self._piece(diary, game, piece)
            inputs = steps.inputs.reshape(_PIECE, -1)
            return (
                inputs
                if self.agent.follow
                else jnp.concatenate([inputs, steps.action[:, None].astype(inputs.dtype)], 1)
            )

        own, offsets = situations(number), jnp.arange(_PIECE)

        def compare(piece: Array, seen: Array) -> Array:
            earlier = (piece * _PIECE + offsets)[None] < (number * _PIECE + offsets)[:, None]
            return seen | (earlier & (own[:, None] == situations(piece)[None]).all(axis=-1)).any(axis=1)

        return jax.lax.fori_loop(0, number + 1, compare, jnp.zeros(_PIECE, bool))
