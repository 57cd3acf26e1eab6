"""A whole run as a pure function of its seed, with no host in the loop."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler.xla import any_run, bounded_jit
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import named_arrays
from swingy_jax.envs.interface import where_games
from swingy_jax.learners.contract import action_and_extras, in_window
from swingy_jax.learners.protocol import Context, Transition
from swingy_jax.training.experiment import Experiment
from swingy_jax.training.loop import NEVER, Loop, RunState
from swingy_jax.training.metrics import COLUMNS, means
from swingy_jax.training.timetable import Timetable

MOST_STRETCHES = 2**20


def check_length(timetable: Timetable) -> None:
    if timetable.rounds and timetable.rounds > (most := MOST_STRETCHES * timetable.longest_stretch):
        raise SwingyError(f"make_train takes at most {most * timetable.round_ticks:,} ticks here; use sj.train")


def train(experiment: Experiment, timetable: Timetable, seed: ArrayLike) -> tuple[Any, dict[str, Array]]:
    """The learner's last state, and arrays with a row for each of the curve's points."""
    experiment = experiment.config.structure.unflatten(map(jnp.asarray, experiment.hyperparameters))
    loop = Loop(experiment, jnp.asarray(seed).astype(jnp.uint32))
    state, curve = _by_games(loop, timetable) if timetable.games else _by_ticks(loop, timetable)
    used = timetable.games and -(-timetable.games // -(-timetable.games // timetable.curve_points))
    used = used or max(len(timetable.point_ends), 1)
    ticks, games, deaths, _, trees = jnp.unstack(curve[:used], axis=-1)
    metrics = {name: means(points[:used]) for name, points in state.log.points.items()}
    counts = {"games": games, "deaths": deaths, "trees": trees}
    counts["training_score"] = means(jnp.stack([trees, games], axis=-1))
    return state.learner, metrics | counts | {"tick": ticks.sum(axis=-1).cumsum(), "diverged": ~state.healthy}


def _by_ticks(loop: Loop, timetable: Timetable) -> tuple[RunState, Array]:
    state = loop.start()
    stretches = timetable.stretches(0, timetable.budget, loop.weight_count(state))
    state, report = loop.play_stretches(state, jax.tree.map(jnp.asarray, stretches), len(stretches.rounds))
    last = max(len(timetable.point_ends) - 1, 0)  # which also takes the games that the budget cuts off
    return state, jax.ops.segment_sum(report.curve.astype(jnp.float32), stretches.point.clip(max=last), last + 1)


def _by_games(loop: Loop, timetable: Timetable) -> tuple[RunState, Array]:
    """A run that has ended plays on beside the others, so its state is kept as it was then."""

    def play(carry: tuple[RunState, Any, Array]) -> tuple[RunState, Any, Array]:
        before, kept, curve = carry
        active = loop.active(before)
        pause_at = jnp.where(active, loop.game_budget, NEVER)
        state, report = loop.play_games(before, jnp.int32(timetable.longest_stretch), pause_at)
        return state, where_games(active, state.learner, kept), curve + report.curve.astype(jnp.float32)

    state = loop.start()
    curve = jnp.zeros((timetable.curve_points, loop.env.groups, len(COLUMNS)), jnp.float32)
    state, kept, curve = jax.lax.while_loop(
        lambda carry: any_run(loop.active(carry[0])), play, (state, state.learner, curve)
    )
    return state._replace(learner=kept), curve


def try_out(experiment: Experiment, timetable: Timetable) -> None:
    """What tracing can't show of a learner with a budget in games, by training it twice."""
    name, learner = type(experiment.learner).__name__, experiment.learner

    def run(seed: Array) -> tuple[Any, Any, Array]:
        state, _ = train(experiment, timetable, seed)
        loop = Loop(experiment, seed)
        obs = loop.env.observe(loop.start().games.env)
        ctx, flags = Context.from_seed(0, progress=1.0), jnp.zeros(len(obs), bool)
        action, extras = action_and_extras(learner.act(state, obs, ctx))
        step = Transition(obs, action, jnp.ones(len(obs), jnp.float32), obs, ~flags, flags, flags, extras)
        idle, _ = learner.update(state, in_window(step, learner.window), ctx.for_update())
        return named_arrays(state), named_arrays(idle), jnp.stack([action, learner.greedy(state, obs)])

    # Through a new function each time, so that what is drawn or counted while tracing shows as a difference.
    (state, idle, actions), again = (jax.device_get(bounded_jit(run)(jnp.uint32(1))) for _ in range(2))
    if not all(np.array_equal(array, again[0][path], equal_nan=True) for path, array in state.items()):
        raise SwingyError(
            f"{name} doesn't repeat with the same seed; draw from ctx.key, and keep all else in the state"
        )
    if any(np.isnan(array).any() for array in state.values()):
        raise SwingyError(f"{name}'s state holds NaN after {timetable.games} games")
    if actions.min() < 0 or actions.max() >= experiment.env.num_actions:
        raise SwingyError(f"{name} takes actions outside 0 to {experiment.env.num_actions - 1}")
    if learner.uses_valid and not all(np.array_equal(state[p], idle[p]) for p in experiment.description.policy_arrays):
        raise SwingyError(f"{name} says that it uses_valid, but learns from rows that aren't valid")
