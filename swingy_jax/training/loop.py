"""The one training loop, written for a single run with many games. It knows a learner only by the protocol."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.compiler.xla import any_run, compute_once, in_one_kernel, occasionally, repeat, repeat_until
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.struct import named_arrays
from swingy_jax.envs.interface import Step
from swingy_jax.envs.swingy.rules import SWING
from swingy_jax.learners.contract import action_and_extras
from swingy_jax.learners.protocol import Context, Transition
from swingy_jax.training.experiment import Experiment
from swingy_jax.training.metrics import COLUMNS, DIVERGED_NORM, ByGame, ByTick, MetricLog, lowest, weight_norm
from swingy_jax.training.timetable import FLUSH_ROUNDS, Stretches

NEVER = 2**31 - 1
THREADED_TICKS = 2**16
"""A round of so many ticks is long enough to be split between a CPU's threads."""
# Under a budget in games, runs pass their points at different times, and each time all of a device's are measured.
_PROBED_WEIGHTS, _FEWEST_PROBES = 2**16, 8


class Clock(NamedTuple):
    """Rounds played, in 64 bits."""

    high: Array
    low: Array

    def after(self, rounds: Array) -> Clock:
        low = self.low + rounds.astype(jnp.uint32)
        return Clock(self.high + (low < self.low), low)


class Games(NamedTuple):
    env: Any
    finished: Array | None  # games that each of the parallel ones has finished, where something needs that
    fresh: Array | None  # whether it is on its first tick, for `swing_first`

    @property
    def played(self) -> Array:
        return jnp.int32(0) if self.finished is None else self.finished.sum(dtype=jnp.int32)


class RunState(NamedTuple):
    clock: Clock
    games: Games
    learner: Any
    healthy: Array  # False from the first sign of divergence
    log: MetricLog
    in_play: Array  # for each group, the scores of the games in play when the log was last flushed


class Report(NamedTuple):
    """What one call of the loop adds."""

    curve: Array  # [stretches or curve points, groups, COLUMNS]
    best: Array
    active: Array
    healthy: Array
    rounds: Array


Counts = ByTick | ByGame


class Loop:
    def __init__(self, experiment: Experiment, seed: Array) -> None:
        self.experiment, self.seed = experiment, seed
        self.env, self.learner = experiment.training_env, experiment.learner
        self.width, self.rng = experiment.parallel_games, Rng.from_seed(seed).at(Purpose.TRAINING)

    def start(self) -> RunState:
        e = self.experiment
        games = Games(
            self.env.reset(Rng.from_seed(self.seed).at(Purpose.FIRST_GAMES).spread(self.width)),
            finished=jnp.zeros(self.width, jnp.int32) if e.counts_games or e.games is not None else None,
            fresh=jnp.ones(self.width, bool) if e.swing_first else None,
        )
        clock, log = Clock(jnp.uint32(0), jnp.uint32(0)), MetricLog.empty(e.description.metrics, e.curve_points)
        in_play = jnp.zeros(self.env.groups, self.env.score_dtype)
        return RunState(clock, games, e.first_state(self.seed), jnp.bool(True), log, in_play)

    def play_stretches(self, state: RunState, stretches: Stretches, count: Array | int) -> tuple[RunState, Report]:
        """For a budget in ticks: play the first `count` of `stretches`, each of which gets a row of counts."""
        groups, score = self.env.groups, jnp.zeros(self.width, self.env.score_dtype)

        def play(index: Array, carry: tuple[RunState, Array, Array]) -> tuple[RunState, Array, Array]:
            (before, curve, best), (rounds, point, flush, probe) = carry, (field[index] for field in stretches)
            # Elsewhere, rewards may be costs, and an unfinished game would then pass for the best.
            closing = (point == self.experiment.curve_points) & self.experiment.on_swingy
            start = before, ByTick.empty(groups, score)

            def play_rounds(start: tuple[RunState, ByTick]) -> tuple[RunState, ByTick]:
                return repeat(rounds, lambda _, carry: self.play_round(carry[0], carry[1], closing), start)

            state, counts = self._tuned(play_rounds)(start)
            ticks = (state.clock.low - before.clock.low).astype(jnp.int32) * self.experiment.round_ticks
            scores, group = self.env.scores(state.games.env)
            in_play = jnp.stack([jnp.where((group == place) & ~closing, scores, 0).sum() for place in range(groups)])
            in_play = jnp.where(flush & state.healthy, in_play.astype(score.dtype), state.in_play)
            curve = curve.at[index].set(counts.point(ticks, in_play - state.in_play))
            state = state._replace(log=state.log.flush(point, flush | ~state.healthy), in_play=in_play)
            return self._probe(state, point, probe), curve, jnp.maximum(best, counts.best.max())

        curve = jnp.zeros((len(stretches.rounds), groups, len(COLUMNS)), score.dtype)
        state, curve, best = jax.lax.fori_loop(0, count, play, (state, curve, jnp.array(lowest(score), score.dtype)))
        return state, Report(curve, best, state.healthy, state.healthy, jnp.int32(0))

    def play_games(self, state: RunState, rounds: Array, pause_at: Array) -> tuple[RunState, Report]:
        """For a budget in games: play `rounds`, or until any run on the device has played its `pause_at` games."""
        e, groups = self.experiment, self.env.groups
        weights = self.weight_count(state)
        probe_every = -(-e.curve_points // max(_PROBED_WEIGHTS // max(weights, 1), _FEWEST_PROBES))

        def to_next_point(carry: tuple[Array, RunState, Counts]) -> tuple[Array, RunState, Counts]:
            done, state, counts = carry
            was_active, point = self.active(state), state.games.played // self._games_a_point
            point_end = jnp.where(was_active, jnp.minimum((point + 1) * self._games_a_point, self.game_budget), NEVER)
            flush_round = (state.clock.low | (FLUSH_ROUNDS - 1)) + 1

            def arrived(state: RunState) -> Array:
                return (state.games.played >= point_end) | (state.clock.low == flush_round)

            def stop(carry: tuple[RunState, Counts]) -> Array:
                return was_active & (arrived(carry[0]) | (carry[0].games.played >= pause_at))

            def play_round(carry: tuple[RunState, Counts]) -> tuple[RunState, Counts]:
                return self.play_round(*carry, closing=jnp.bool(False))

            def play_rounds(start: tuple[RunState, Counts]) -> tuple[Array, tuple[RunState, Counts]]:
                return repeat_until(rounds - done, stop, play_round, start, e.pauses)

            played, (state, counts) = self._tuned(play_rounds)((state, counts))
            state = state._replace(log=state.log.flush(point, arrived(state) | ~state.healthy))
            due = (state.games.played >= point_end) & ((point % probe_every == 0) | ~self.active(state))
            return done + played, self._probe(state, point, due), counts

        def going(carry: tuple[Array, RunState, Counts]) -> Array:
            done, state, _ = carry
            return (done < rounds) & any_run(self.active(state)) & ~any_run(state.games.played >= pause_at)

        counts: Any = ByGame.empty(e.curve_points * groups, jnp.zeros(self.width, self.env.score_dtype))
        done, state, counts = jax.lax.while_loop(going, to_next_point, (jnp.int32(0), state, counts))
        return state, Report(counts.curve(groups), counts.best.max(), self.active(state), state.healthy, done)

    def _tuned[Carry, Result](self, loop: Callable[[Carry], Result]) -> Callable[[Carry], Result]:
        """XLA leaves a loop of very many arrays in pieces. Only pieces can be split between threads."""
        whole = self.experiment.trace.calls_no_library and self.experiment.round_ticks < THREADED_TICKS
        return in_one_kernel(loop) if whole else loop

    def active(self, state: RunState) -> Array:
        return state.healthy if self.experiment.games is None else self._live(state).any()

    def weight_count(self, state: RunState) -> int:
        return sum(array.size for array in self._policy_arrays(state))

    def _policy_arrays(self, state: RunState) -> list[Array]:
        arrays = named_arrays(state.learner)
        return [arrays[name] for name in self.experiment.description.policy_arrays]

    def _probe(self, state: RunState, point: Array, due: Array) -> RunState:
        """Measure the weights. That also shows divergence, in a learner that reports no TD error."""
        norm = occasionally(due, lambda: weight_norm(self._policy_arrays(state)), jnp.float32(0))
        healthy = state.healthy & (~due | (norm < DIVERGED_NORM))
        return state._replace(healthy=healthy, log=state.log.with_norm(point, norm, due & healthy))

    @property
    def game_budget(self) -> int | Array:
        assert self.experiment.games is not None
        return self.experiment.games

    @property
    def _games_a_point(self) -> int | Array:
        return (self.game_budget + self.experiment.curve_points - 1) // self.experiment.curve_points

    def _game_numbers(self, games: Games) -> Array:
        """Parallel game j plays numbers j, j + n, j + 2n, …, so which games count doesn't depend on their lengths."""
        assert games.finished is not None
        return games.finished * self.width + jnp.arange(self.width, dtype=jnp.int32)

    def _live(self, state: RunState) -> Array:
        if self.experiment.games is None:
            return jnp.broadcast_to(state.healthy, self.width)
        return state.healthy & (self._game_numbers(state.games) < self.experiment.games)

    def _context(self, state: RunState) -> Context:
        (high, low), finished = state.clock, state.games.finished
        played = jnp.float32(0) if finished is None else finished.astype(jnp.float32).sum()
        rounds = high.astype(jnp.float32) * 2.0**32 + low.astype(jnp.float32)
        progress = (rounds if self.experiment.games is None else played) / self.experiment.budget
        return Context(compute_once(self.rng.at(high).at(low)), progress, 1 + played / self.width, rounds)

    def play_round(self, state: RunState, counts: Counts, closing: Array) -> tuple[RunState, Counts]:
        return self.experiment.sped_up(self._play_round)(state, counts, closing)

    def _play_round(self, state: RunState, counts: Counts, closing: Array) -> tuple[RunState, Counts]:
        ctx, active, window = self._context(state), self.active(state), self.learner.window
        if window == 1:
            games, counts, step = self._tick(state, counts, ctx, closing)
        else:

            def tick(carry: tuple[Games, Counts], number: Array) -> tuple[tuple[Games, Counts], Transition]:
                now = ctx.replace(rng=ctx.rng.at(Purpose.TRAINING).at(number))
                last = closing & (number == window - 1)
                games, counts, step = self._tick(state._replace(games=carry[0]), carry[1], now, last)
                return (games, counts), step

            (games, counts), step = jax.lax.scan(tick, (state.games, counts), jnp.arange(window))
        learner, metrics = self.learner.update(state.learner, step, ctx.for_update())
        log, sane = state.log.add(metrics, active)
        return RunState(state.clock.after(active), games, learner, state.healthy & sane, log, state.in_play), counts

    def _tick(self, state: RunState, counts: Counts, ctx: Context, last: Array) -> tuple[Games, Counts, Transition]:
        e, games, live = self.experiment, state.games, self._live(state)
        obs = self.env.observe(games.env)
        action, extras = action_and_extras(self.learner.act(state.learner, obs, ctx))
        action = compute_once(action if games.fresh is None else jnp.where(games.fresh, SWING, action))
        env, step = self.env.step(games.env, action, ctx.rng.spread(self.width))
        ended = step.terminated | step.truncated
        counts = self._count(counts, games, step, live, last)
        finished = None if games.finished is None else jnp.minimum(games.finished + (live & ended), 2**30)
        # A run that has diverged may learn on, since nothing of it is kept. A constant mask costs nothing.
        valid = jnp.ones_like(live) if e.games is None else live
        seen = Transition(
            obs, action, step.reward, step.final_observation, step.terminated, step.truncated, valid, extras
        )
        if e.shaping:  # the counts above are of the true game
            seen = seen._replace(reward=jnp.asarray(e.shaping(seen), jnp.float32))
        if e.bootstrap_from_death:
            seen = seen._replace(terminated=jnp.zeros_like(ended), truncated=ended)
        return Games(env, finished, None if games.fresh is None else ended), counts, seen

    def _count(self, counts: Counts, games: Games, step: Step, live: Array, last: Array) -> Counts:
        ended = step.terminated | step.truncated
        if isinstance(counts, ByTick):
            return counts.add(step, live & (ended | last))
        # In floats, since whole division isn't vectorised.
        point = ((self._game_numbers(games) + 0.5) / self._games_a_point).astype(jnp.int32)
        row = jnp.minimum(point, self.experiment.curve_points - 1) * self.env.groups + step.group
        return counts.add(step, live & ended, live, row)
