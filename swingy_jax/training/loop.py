"""The one training loop, written for a single run with many games. The pool maps it over runs."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.xla import repeat
from swingy_jax.envs.swingy.rules import SWING
from swingy_jax.learners.types import LearnerState, Moment, Transition
from swingy_jax.training.recipe import Numbers, Recipe
from swingy_jax.training.tally import COLUMNS, ByGame, ByTick, lowest

MAX_STRETCHES = 256


class Clock(NamedTuple):
    """Rounds played, in 64 bits."""

    high: Array
    low: Array

    def after(self, rounds: Array) -> "Clock":
        low = self.low + rounds.astype(jnp.uint32)
        return Clock(self.high + (low < self.low), low)


class Games(NamedTuple):
    world: Any
    finished: Array | None  # games that each of the parallel ones has finished, where something needs that
    fresh: Array | None  # whether it is on its first tick, for `swing_first`


class RunState(NamedTuple):
    clock: Clock
    games: Games
    learner: LearnerState


class Report(NamedTuple):
    """What one call of `advance` adds."""

    curve: Array  # [stretches or curve points, groups, COLUMNS]
    best: Array
    active: Array
    healthy: Array


Tally = ByTick | ByGame


class Loop:
    def __init__(self, recipe: Recipe, numbers: Numbers, seed: Array) -> None:
        self.settings, self.world, self.learner = recipe.fill(numbers), recipe.world(numbers), recipe.learner(numbers)
        self.budget, self.seed = numbers["budget"], seed

    def _example(self, world: Any) -> Transition:
        """Zeros in the shapes of one tick's transitions."""
        seen = jax.eval_shape(lambda: self.learner.agent.encode(self.world.observe(world)))
        inputs, zeros = (jnp.zeros(seen.shape, seen.dtype), jnp.zeros(self.settings.parallel_games, jnp.float32))
        return Transition(inputs, zeros.astype(jnp.int32), zeros, zeros, inputs, zeros.astype(bool), zeros)

    def start(self) -> RunState:
        s, rng = self.settings, Rng.from_seed(self.seed)
        world = self.world.reset(rng.at(Purpose.FIRST_GAMES).spread(s.parallel_games))
        counting = s.games is not None or s.epsilon_decay == "glie"
        games = Games(
            world,
            finished=jnp.zeros(s.parallel_games, jnp.int32) if counting else None,
            fresh=jnp.ones(s.parallel_games, bool) if s.swing_first else None,
        )
        return RunState(Clock(jnp.uint32(0), jnp.uint32(0)), games, self.learner.init(self._example(world), rng))

    def advance(self, state: RunState, stretches: Array, count: Array, closing: Array) -> tuple[RunState, Report]:
        """Play the first `count` of `stretches`, which are numbers of rounds.

        Under a budget in ticks each stretch gets its own row of counts. Stretch number `closing` is the run's
        last round, in which games that are still in play count as cut off.
        """
        s, groups = self.settings, self.world.groups
        score = jnp.zeros(s.parallel_games, self.world.score_dtype)
        rng = Rng.from_seed(self.seed).at(Purpose.TRAINING)

        def play(state: RunState, tally: Tally, index: Array) -> tuple[RunState, Any]:
            def round_(_: Array, carry: tuple[RunState, Tally]) -> tuple[RunState, Tally]:
                return self._round(*carry, rng, index == closing)

            return repeat(stretches[index], round_, (state, tally))

        def play_stretch(index: Array, carry: tuple[RunState, Array, Array]) -> tuple[RunState, Array, Array]:
            before, curve, best = carry
            state, tally = play(before, ByTick.empty(groups, score), index)
            ticks = (state.clock.low - before.clock.low).astype(jnp.int32) * s.round_ticks
            return state, curve.at[index].set(tally.point(ticks)), jnp.maximum(best, tally.best.max())

        if s.games is None:
            empty = (
                jnp.zeros((MAX_STRETCHES, groups, len(COLUMNS)), score.dtype),
                jnp.array(lowest(score), score.dtype),
            )
            state, curve, best = jax.lax.fori_loop(0, count, play_stretch, (state, *empty))
        else:
            state, tally = play(state, ByGame.empty(s.curve_points * groups, score), jnp.int32(0))
            curve, best = (jnp.stack(tally.columns, axis=-1).reshape(s.curve_points, groups, -1), tally.best.max())
        healthy = state.learner.knowledge.healthy
        return state, Report(curve, best, self._live(state.games, healthy).any(), healthy)

    def _game_numbers(self, games: Games) -> Array:
        """Parallel game j plays numbers j, j + n, j + 2n, …, so which games count doesn't depend on their lengths."""
        assert games.finished is not None
        return games.finished * len(games.finished) + jnp.arange(len(games.finished))

    def _live(self, games: Games, healthy: Array) -> Array:
        if self.settings.games is None:
            return jnp.broadcast_to(healthy, self.settings.parallel_games)
        return healthy & (self._game_numbers(games) < self.settings.games)

    def _moment(self, state: RunState, rng: Rng) -> Moment:
        clock, finished, healthy = state.clock, state.games.finished, state.learner.knowledge.healthy
        rng = jax.lax.optimization_barrier(rng.at(clock.high).at(clock.low))
        played = jnp.float32(0) if finished is None else finished.astype(jnp.float32).sum()
        game = 1 + played / self.settings.parallel_games
        if self.settings.games is None:
            rounds = clock.high.astype(jnp.float32) * 2.0**32 + clock.low.astype(jnp.float32)
            return Moment(rounds / self.budget, game, healthy, rng)
        return Moment(played / self.budget, game, self._live(state.games, healthy).any(), rng)

    def _round(self, state: RunState, tally: Tally, rng: Rng, closing: Array) -> tuple[RunState, Tally]:
        moment, window = self._moment(state, rng), self.settings.window
        if window == 1:
            games, tally, transition = self._tick(state, tally, moment, closing)
            transitions = jax.tree.map(lambda field: field[None], transition)
        else:

            def tick(carry: tuple[Games, Tally], number: Array) -> tuple[tuple[Games, Tally], Transition]:
                now = moment._replace(rng=moment.rng.at(Purpose.TRAINING).at(number))
                last = closing & (number == window - 1)
                games, tally, transition = self._tick(state._replace(games=carry[0]), carry[1], now, last)
                return (games, tally), transition

            (games, tally), transitions = jax.lax.scan(tick, (state.games, tally), jnp.arange(window))
        learner = self.learner.update(state.learner, transitions, moment)
        return RunState(state.clock.after(moment.active), games, learner), tally

    def _tick(self, state: RunState, tally: Tally, moment: Moment, last: Array) -> tuple[Games, Tally, Transition]:
        s, games = self.settings, state.games
        live = self._live(games, state.learner.knowledge.healthy)
        inputs, action, weight, values = self.learner.act(state.learner, self.world.observe(games.world), moment)
        if games.fresh is not None:
            action = jnp.where(games.fresh, SWING, action)
        action = jax.lax.optimization_barrier(action)
        world, step = self.world.step(games.world, action, moment.rng.spread(s.parallel_games))
        ended = step.terminated | step.truncated
        if isinstance(tally, ByTick):
            tally = tally.add(step, live & (ended | last))
        else:
            assert s.games is not None
            games_a_point = (s.games + s.curve_points - 1) // s.curve_points
            # In floats, since whole division isn't vectorised.
            point = ((self._game_numbers(games) + 0.5) / games_a_point).astype(jnp.int32)
            row = jnp.minimum(point, s.curve_points - 1) * self.world.groups + step.group
            tally = tally.add(step, live & ended, live, row)
        finished = None if games.finished is None else jnp.minimum(games.finished + (live & ended), 2**30)
        fresh = None if games.fresh is None else ended
        discount = jnp.where(step.terminated & (not s.bootstrap_from_death), 0, s.gamma).astype(jnp.float32)
        next_inputs = self.learner.agent.encode(step.final_observation)
        weight = jnp.where(live, weight, 0)
        transition = Transition(inputs, action, step.reward, discount, next_inputs, ended, weight, values)
        return Games(world, finished, fresh), tally, transition
