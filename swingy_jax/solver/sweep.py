"""One backward sweep through a tree's ages, for every gap. Call all of this in double precision.

A value is kept in two parts, as gain + worth × (1 − risk): `gain` is what is earned up to the horizon, `risk`
the chance of not reaching it (with the discount counted as risk), and `worth` what reaching it is worth.
Neither part is ever a small difference of large numbers, so a risk of 10⁻¹⁰ a tree loses no precision.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler.xla import compute_once, tuned_jit
from swingy_jax.core import devices
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.rules import LAST_OBSERVED_AGE, SCORING_AGE, SWING
from swingy_jax.solver.problem import AGES, ENTRY_AGES, HEIGHTS, Problem, onward_probabilities

# Each device holds a copy of the policy's actions.
_MOST_DEVICES = 8


class Value(NamedTuple):
    gain: Array
    risk: Array

    def total(self, worth: Array | float) -> Array:
        return self.gain + worth * (1 - self.risk)


class Swept(NamedTuple):
    entry: Value  # [ENTRY_AGES, velocities, heights], as a new tree comes into view, averaged over its gap
    first_tick: Value  # [gaps, actions], at the start of a game
    jumps: Array  # [gaps, velocities, heights]: bit `age` is set where jumping is the better action


class _Stage(NamedTuple):
    value: Value
    jumps: Array


def _action_values(problem: Problem, age: Array | int, gap_bot: Array, later: Value) -> tuple[Value, Value]:
    """Swinging's value on the whole grid, and jumping's at each height."""
    before = problem.games(age, gap_bot)
    after = game_rules.fly(before, SWING, 0)
    reward, cause = game_rules.outcome(problem.rules, after)
    reward, gamma = (after.score - before.score, 1.0) if problem.gamma is None else (reward, problem.gamma)
    place = problem.place(after.vel, after.bot)
    gain, risk = (part.ravel().at[place].get(mode="promise_in_bounds", wrap_negative_indices=False) for part in later)
    swing = Value(reward + jnp.where(cause > 0, 0, gamma * gain), jnp.where(cause > 0, 1, (1 - gamma) + gamma * risk))
    swing = compute_once(swing)
    # A jump only replaces the velocity, so its value is a mean of the values of swinging at each speed.
    gain, risk = (problem.jump_probabilities @ part[-len(problem.jump_probabilities) :] for part in swing)
    return swing, Value(gain, risk + problem.wild_jump_chance)


def _onward(age: Array | int, entry: Value, same_tree: Value) -> Value:
    first, second, same = jnp.asarray(onward_probabilities())[age]
    return jax.tree.map(lambda new, old: first * new[0] + second * new[1] + same * old, entry, same_tree)


def _earlier(
    problem: Problem, worth: Array, gap_bot: Array, follow: Array | None, age: Array | int, later: _Stage
) -> _Stage:
    swing, jump = _action_values(problem, age, gap_bot, later.value)
    better = compute_once(jump.gain[None] - swing.gain > worth * (jump.risk[None] - swing.risk))
    bit = jnp.int32(1) << jnp.int32(age)
    jumping = better if follow is None else (follow & bit) != 0
    value = jax.tree.map(lambda swing, jump: jnp.where(jumping, jump[None], swing), swing, jump)
    return _Stage(value, later.jumps | jnp.where(better, bit, 0))


def _past_the_tree(problem: Problem, worth: Array, gap_bot: Array, follow: Array | None, entry: Value) -> _Stage:
    """The stage at the scoring age."""

    def earlier(done: Array, stage: _Stage) -> _Stage:
        age = AGES - 1 - done
        return _earlier(problem, worth, gap_bot, follow, age, stage._replace(value=_onward(age, entry, stage.value)))

    stage = _Stage(jax.tree.map(lambda part: part[0], entry), jnp.zeros(entry.gain.shape[1:], jnp.int32))
    stage = jax.lax.fori_loop(0, AGES - LAST_OBSERVED_AGE, earlier, stage)
    return _through(problem, worth, gap_bot, follow, stage, LAST_OBSERVED_AGE, SCORING_AGE)


def _through(
    problem: Problem, worth: Array, gap_bot: Array, follow: Array | None, stage: _Stage, start: int, end: int
) -> _Stage:
    """From the stage at age `start` back to the one at age `end`."""
    return jax.lax.fori_loop(
        0, start - end, lambda done, stage: _earlier(problem, worth, gap_bot, follow, start - 1 - done, stage), stage
    )


@functools.partial(tuned_jit, static_argnums=0)
def sweep(problem: Problem, entry: Value, worth: Array, follow: Array | None, probabilities: Array) -> Swept:
    """Move the horizon one tree further off, taking the better action, or else the actions in `follow`.

    Each gap has its share of `probabilities`, and those that have none are skipped.
    """
    # A passed tree's gap matters only to a policy that looks at it.
    shared = _past_the_tree(problem, worth, jnp.int32(0), None, entry) if follow is None else None
    order = jnp.argsort(probabilities == 0)

    def one_gap(done: Array, swept: Swept) -> Swept:
        index = order[done]
        gap_bot, actions = jnp.asarray(problem.gaps)[index], None if follow is None else follow[index]
        passed = shared or _past_the_tree(problem, worth, gap_bot, actions, entry)
        second = _through(problem, worth, gap_bot, actions, passed, SCORING_AGE, 1)
        first = _earlier(problem, worth, gap_bot, actions, 0, second)
        return Swept(
            jax.tree.map(
                lambda total, *stages: total + probabilities[index] * jnp.stack(stages),
                swept.entry,
                first.value,
                second.value,
            ),
            jax.tree.map(
                lambda table, swing, jump: table.at[index].set(
                    jnp.stack([swing[problem.start], jump[problem.start[1]]])
                ),
                swept.first_tick,
                *_action_values(problem, 0, gap_bot, second.value),
            ),
            swept.jumps.at[index].set(first.jumps),
        )

    blank = jnp.zeros((len(probabilities), 2))
    empty = Swept(
        horizon(problem), Value(blank, blank), jnp.zeros((len(probabilities), *entry.gain.shape[1:]), jnp.int32)
    )
    return jax.lax.fori_loop(0, jnp.count_nonzero(probabilities), one_gap, empty)


@functools.lru_cache(maxsize=16)
def _sweep_in_shares(problem: Problem, sharding: jax.sharding.NamedSharding) -> Callable[..., Swept]:
    def values_alone(_: None, probabilities: Array, shared: tuple[Value, Array, Array]) -> tuple[Value, Value]:
        return sweep(problem, *shared, probabilities)[:2]

    return devices.over_runs(values_alone, sharding)


def evaluating_sweep(problem: Problem, follow: np.ndarray) -> Callable[[Value, ArrayLike, np.ndarray], Swept]:
    """`sweep` for fixed actions, with the gaps shared between devices. It looks for no better `jumps`."""
    sharding = devices.by_run(devices.local_devices()[:_MOST_DEVICES])
    actions, count = jax.device_put(follow, sharding.update(spec=jax.P())), sharding.num_devices

    def one_sweep(entry: Value, worth: ArrayLike, probabilities: np.ndarray) -> Swept:
        shares = probabilities * (np.cumsum(probabilities > 0) % count == np.arange(count)[:, None])
        parts = _sweep_in_shares(problem, sharding)(None, shares, (entry, worth, actions))
        entry, first_tick = jax.tree.map(lambda part: np.asarray(part).sum(axis=0), parts)
        return Swept(entry, first_tick, actions)

    return one_sweep


def horizon(problem: Problem) -> Value:
    zeros = jnp.zeros((ENTRY_AGES, len(problem.velocities), HEIGHTS), jnp.float64)
    return Value(zeros, zeros)


@functools.partial(tuned_jit, static_argnums=0)
def action_values_at_gap(problem: Problem, entry: Value, worth: Array, gap_bot: Array, follow: Array | None) -> Array:
    """[ages, velocities, heights, actions], with the better action from then on, or else those in `follow`."""

    def earlier(stage: _Stage, age: Array) -> tuple[_Stage, Array]:
        later = stage._replace(value=_onward(age, entry, stage.value))
        swing, jump = (value.total(worth) for value in _action_values(problem, age, gap_bot, later.value))
        both = jnp.stack([swing, jnp.broadcast_to(jump, swing.shape)], axis=-1)
        return _earlier(problem, worth, gap_bot, follow, age, later), both

    last = _Stage(jax.tree.map(lambda part: part[0], entry), jnp.zeros(entry.gain.shape[1:], jnp.int32))
    return jax.lax.scan(earlier, last, jnp.arange(AGES, dtype=jnp.int32), reverse=True)[1]
