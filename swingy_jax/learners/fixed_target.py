"""A fixed target: a copy of the weights from a while ago, to bootstrap from (Mnih et al. 2015)."""

import jax.numpy as jnp
from jax.typing import ArrayLike

from swingy_jax.envs.interface import where_games
from swingy_jax.learners.parts.model import Model
from swingy_jax.learners.protocol import Transition
from swingy_jax.learners.value_learner import TrainState


def attached(state: TrainState) -> TrainState:
    return state._replace(target_params=state.model.weights, ticks_since_target=jnp.int32(0))


def model_of(state: TrainState) -> Model:
    return state.model.replace(weights=state.target_params)


def kept_up(state: TrainState, step: Transition, period: ArrayLike | None) -> TrainState:
    """Copy the weights whenever the run's ticks pass a multiple of the `period`, if there is one."""
    if period is None or state.ticks_since_target is None:
        return state
    ticks = state.ticks_since_target + jnp.broadcast_to(step.valid, step.action.shape).sum(dtype=jnp.int32)
    copied = where_games(ticks >= period, state.model.weights, state.target_params)
    return state._replace(target_params=copied, ticks_since_target=ticks % period)
