"""Playing fresh games to their ends, with a compiled policy.

Games are numbered, and a game's draws depend on its number alone. Whether a game counts depends only on the games
before it, so short ones are not favoured, and no result depends on how many are played at once.
"""

from collections.abc import Callable, Generator
from types import EllipsisType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.xla import any_run, bounded_jit, compute_once, on_cpu
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.struct import Struct, static
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.interface import Step, VecEnv, where_games
from swingy_jax.envs.swingy.rules import MIN_SPACING, Cause
from swingy_jax.policies.kinds import Policy
from swingy_jax.training.chunks import ChunkSize
from swingy_jax.training.evaluation_bound import EvaluationBound

COUNTS = ("games", "trees", "trees_squared", "trees_of_dead", *(cause.name.lower() for cause in Cause if cause))
"""The last axis of `count`: sums over games, then deaths by cause."""
FEWEST_GAMES = 32
"""A bound on an evaluation's ticks never cuts it shorter than this."""
NOT_COUNTED = -1
"""In place of a cause of death, for a game that has not ended or that came after the bound on ticks."""

type EnvState = Any
"""A pytree, whose form only its environment knows."""
type _Ticks = tuple[Array, Array, Step]
"""What was seen, what was done, and what came of it."""

_CHUNK_TICKS, _FIRST_TICKS = 1024, 16 * MIN_SPACING
_BATCH_GAMES, _MOST_STORED_GAMES = 2048, 2**23


def evaluation_lanes(runs: int, games: int) -> int:
    """How many of each run's games to play at once. No result depends on it."""
    most = max((128 if on_cpu() else 2**18) // runs, FEWEST_GAMES)
    return min(most, max(1 << (games - 1).bit_length(), FEWEST_GAMES))


class Batch(Struct):
    """The games from number `first` on. No more are started once they have reached the `bound`."""

    first: np.uint32
    games: np.int32
    bound: EvaluationBound
    lanes: int = static()
    capacity: int = static()  # the most games that a batch of this shape can hold


class Played(NamedTuple):
    """The last axis of each field is the game."""

    score: Array
    cause: Array  # Cause.NONE for a game that was cut off
    ticks: Array


class Playing(NamedTuple):
    """A batch under way. A lane whose game ends takes the next game that nobody has started."""

    env: EnvState
    place: Array  # of each lane's game in the batch
    lanes: Played  # each lane's game so far
    ended: Played  # by place in the batch
    started: Array  # the number of games
    spent: Array  # the ticks of the games that have ended
    deaths: Array  # among those
    going: Array


def evaluation_rng(seed: Array | int, occasion: Array | int, gravity: Array | int) -> Rng:
    return Rng.from_seed(seed).at(Purpose.EVALUATION).at(occasion).at(gravity)


def start_games(env: VecEnv, rng: Rng, numbers: Array) -> EnvState:
    return env.reset(rng.at(Purpose.FIRST_GAMES).for_games(numbers))


def play_tick(
    env: VecEnv, policy: Policy, rng: Rng, numbers: Array, state: EnvState, tick: Array
) -> tuple[EnvState, Step, Array]:
    """`tick` counts from the start of each game."""
    action = compute_once(policy(env.observe(state)))
    now = compute_once(rng.at(Purpose.EVALUATION).at(tick))
    return *env.step(state, action, now.for_games(numbers)), action


def _unplayed(env: VecEnv, games: int) -> Played:
    zeros = jnp.zeros(games, jnp.int32)
    return Played(zeros.astype(env.score_dtype), zeros + NOT_COUNTED, zeros)


def begin(env: VecEnv, rng: Rng, batch: Batch) -> Playing:
    place = jnp.arange(batch.lanes, dtype=jnp.int32)
    lanes = _unplayed(env, batch.lanes)._replace(cause=jnp.where(place < batch.games, NOT_COUNTED, jnp.int32(0)))
    state = start_games(env, rng, batch.first + place.astype(jnp.uint32))
    started = jnp.minimum(batch.lanes, batch.games)
    ended = _unplayed(env, batch.capacity)
    return Playing(state, place, lanes, ended, started, jnp.float32(0), jnp.int32(0), jnp.bool(True))


def _refill(env: VecEnv, rng: Rng, batch: Batch, now: Playing) -> Playing:
    over = now.lanes.cause != NOT_COUNTED
    nowhere = batch.capacity
    storing = over & (now.place < batch.games)
    places = jnp.where(storing, now.place, nowhere)
    ended = jax.tree.map(lambda stored, field: stored.at[places].set(field, mode="drop"), now.ended, now.lanes)
    ticks = now.lanes.ticks.astype(jnp.float32)
    spent = now.spent + jnp.where(storing, ticks, 0).sum()
    deaths = now.deaths + (storing & (now.lanes.cause > 0)).sum(dtype=jnp.int32)

    following = now.started + jnp.cumsum(over, dtype=jnp.int32) - 1
    in_time = batch.bound.allows_more(spent + jnp.where(over, 0, ticks).sum(), deaths)
    refilled = over & (following < batch.games) & (in_time | (following < FEWEST_GAMES))
    place = jnp.where(refilled, following, jnp.where(over, nowhere, now.place))
    fresh = start_games(env, rng, batch.first + place.astype(jnp.uint32)), _unplayed(env, batch.lanes)
    state, lanes = where_games(refilled, fresh, (now.env, now.lanes))
    started = now.started + refilled.sum(dtype=jnp.int32)
    return Playing(state, place, lanes, ended, started, spent, deaths, (refilled | ~over).any())


def play_on(env: VecEnv, policy: Policy, rng: Rng, batch: Batch, playing: Playing, ticks: Array) -> Playing:
    """Play about `ticks` more ticks, or until the batch is over."""

    def play_a_while(carry: tuple[Array, Playing]) -> tuple[Array, Playing]:
        done, now = carry
        numbers = batch.first + now.place.astype(jnp.uint32)

        def tick(_: Array, games: tuple[EnvState, Played]) -> tuple[EnvState, Played]:
            state, lanes = games
            state, step, _ = play_tick(env, policy, rng, numbers, state, lanes.ticks)
            going = lanes.cause == NOT_COUNTED
            cause = jnp.where(going & (step.terminated | step.truncated), step.cause.astype(jnp.int32), lanes.cause)
            return state, Played(jnp.where(going, step.score, lanes.score), cause, lanes.ticks + going)

        state, lanes = jax.lax.fori_loop(0, MIN_SPACING, tick, (now.env, now.lanes))
        return done + MIN_SPACING, _refill(env, rng, batch, now._replace(env=state, lanes=lanes))

    def unfinished(carry: tuple[Array, Playing]) -> Array:
        return any_run(carry[1].going) & (carry[0] < ticks)

    return jax.lax.while_loop(unfinished, play_a_while, (jnp.int32(0), playing))[1]


compiled_rng = jax.jit(evaluation_rng)
_compiled_start = bounded_jit(start_games)
_compiled_begin = bounded_jit(begin)
_compiled_play_on = bounded_jit(play_on)


def _for_the_device(bound: EvaluationBound, spent: np.ndarray, deaths: np.ndarray) -> EvaluationBound:
    """The most that any run has left. The device adds up ticks in float32, so it is told to play a little further."""
    left = bound.left_after(spent, deaths).scaled(1.01)
    by_run = (np.reshape(field, (-1, *np.shape(bound.ticks))) for field in left)
    return EvaluationBound(*(field.max(axis=0).astype(np.float32) for field in by_run))


def play_batches(
    begin_batch: Callable[[Batch], Playing],
    continue_batch: Callable[[Batch, Playing, int], Playing],
    *,
    runs: int,
    lanes: int,
    games: int,
    bound: EvaluationBound,
    wanted: np.ndarray | EllipsisType = ...,
) -> Generator[float, None, tuple[np.ndarray, np.ndarray]]:
    """Drive compiled forms of `begin` and `play_on`, which may add leading axes for `runs` and their gravities.

    It yields the share that is done after each compiled call, and returns the games' scores and causes of death.
    A game counts if those before it were within the `bound`, whose fields have any axis for gravities.
    Only the `wanted` runs are looked at.
    """
    capacity = max(lanes, min(_BATCH_GAMES, _MOST_STORED_GAMES // runs))
    scores, causes = [], []
    spent = deaths = np.zeros((), np.int64)  # for each run, once there has been a batch
    for first in range(0, games, capacity):
        size = min(capacity, games - first)
        batch = Batch(np.uint32(first), np.int32(size), _for_the_device(bound, spent, deaths), lanes, capacity)
        playing, going = begin_batch(batch), True
        chunk = ChunkSize(_FIRST_TICKS, most=2**30)  # each batch's own, since calls get cheaper as its runs end
        while going:
            with chunk.timed():
                playing = continue_batch(batch, playing, chunk.size)
                going = bool(np.asarray(playing.going).any())
            if going:
                chunk.adjust()
                by_games = (first + np.maximum(np.asarray(playing.started)[wanted] - lanes, 0)) / games
                by_ticks = (spent + np.asarray(playing.spent)[wanted]) / bound.ticks
                yield float(np.maximum(by_games, by_ticks).clip(max=1).mean())
        score, cause, ticks = (np.asarray(field)[wanted][..., :size] for field in playing.ended)
        died = cause > 0
        ticks_before = spent[..., None] + ticks.cumsum(axis=-1, dtype=np.int64) - ticks
        deaths_before = deaths[..., None] + died.cumsum(axis=-1) - died
        by_game = EvaluationBound(*(np.expand_dims(field, -1) for field in bound))
        counted = by_game.allows_more(ticks_before, deaths_before) | (np.arange(first, first + size) < FEWEST_GAMES)
        scores.append(score)
        causes.append(np.where(counted, cause, NOT_COUNTED))
        spent, deaths = spent + ticks.sum(axis=-1, dtype=np.int64), deaths + died.sum(axis=-1)
        if not np.any(bound.allows_more(spent, deaths)) and first + size >= FEWEST_GAMES:
            break
        yield (first + size) / games
    return np.concatenate(scores, axis=-1), np.concatenate(causes, axis=-1)


def count(score: np.ndarray, cause: np.ndarray) -> np.ndarray:
    """The `COUNTS` of the games on the last axis."""
    counted = cause != NOT_COUNTED
    trees = np.where(counted, score, 0).astype(np.float64)
    columns = [counted, trees, trees**2, trees * (cause > 0), *(cause == kind for kind in Cause if kind)]
    return np.stack([column.sum(axis=-1) for column in columns], axis=-1)


def play_games(
    env: VecEnv, policy: Policy, rng: Rng, games: int, progress: Callable[[float], object] = lambda games: None
) -> tuple[np.ndarray, np.ndarray]:
    """The scores and causes of death of games 0 to `games` − 1. `progress` is told how many more have been played."""
    steps = play_batches(
        lambda batch: _compiled_begin(env, rng, batch),
        lambda batch, playing, ticks: _compiled_play_on(env, policy, rng, batch, playing, np.int32(ticks)),
        runs=1,
        lanes=evaluation_lanes(1, games),
        games=games,
        bound=EvaluationBound(),
    )
    told = 0
    while True:
        try:
            done = round(next(steps) * games)
        except StopIteration as finished:
            return finished.value
        progress(done - told)
        told = done


@bounded_jit
def _play_chunk(
    env: VecEnv, policy: Policy, rng: Rng, number: Array, state: EnvState, start: Array
) -> tuple[EnvState, _Ticks]:
    def tick(state: EnvState, count: Array) -> tuple[EnvState, _Ticks]:
        after, step, action = play_tick(env, policy, rng, number, state, count)
        return after, (env.observe(state), action, step)

    return jax.lax.scan(tick, state, start + jnp.arange(_CHUNK_TICKS))


def play_one(env: VecEnv, policy: Policy, rng: Rng, number: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Game `number` of `play_games`: its observations with the final one, its actions, and its cause of death."""
    numbers, seen, actions = np.array([number], np.uint32), list[np.ndarray](), list[np.ndarray]()
    state = _compiled_start(env, rng, numbers)
    with progress_bar("playing", "ticks") as bar:
        while True:
            state, played = _play_chunk(env, policy, rng, numbers, state, np.int32(len(seen) * _CHUNK_TICKS))
            observations, action, step = jax.tree.map(lambda field: np.asarray(field)[:, 0], played)
            ends = np.flatnonzero(step.terminated | step.truncated)
            length = ends[0] + 1 if len(ends) else _CHUNK_TICKS
            seen.append(observations[:length])
            actions.append(action[:length])
            bar.update(length)
            if len(ends):
                seen.append(step.final_observation[length - 1][None])
                return np.concatenate(seen), np.concatenate(actions), int(step.cause[length - 1])
