"""Temporal-difference learning from each tick as it is played: Q-learning, SARSA, Expected SARSA and double Q.

    Q(s, a) ← Q(s, a) + α (r + γ V(s') − Q(s, a))

The target rule gives V(s'), and is all that sets the four apart; parts/targets.py has each with its paper. With
`n_step`, n rewards are added up before it. With a policy to follow, this is TD(0) (Sutton 1988).
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from swingy_jax.core.struct import static
from swingy_jax.learners.parts import n_step, targets
from swingy_jax.learners.parts.targets import Batch
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.value_learner import Acted, TrainState, ValueLearner, flatten

UNDECIDED = -1


class Pending(NamedTuple):
    backlog: Batch | None
    next_action: Array | None  # the one that the last update counted on


def keep_to(next_action: Array | None, action: Array) -> Array:
    """SARSA must go on to take the action that it bootstrapped from."""
    return action if next_action is None else jnp.where(next_action == UNDECIDED, action, next_action)


class TD(ValueLearner):
    n_step: int = static(1)
    updates: int = static(1)
    """Minibatches that a tick's transitions are cut into."""

    def init(self, key: Array, spec: Spec) -> TrainState:
        state, games = self.init_values(key, spec, spec.parallel_games), spec.parallel_games
        ignores_action = self.target in (targets.q_learning, targets.expected_sarsa, targets.double)
        next_action = None if ignores_action else jnp.full(games, UNDECIDED, jnp.int32)
        backlog = n_step.no_backlog(self.blank_batch(state, spec, games), self.n_step)
        return state._replace(memory=Pending(backlog, next_action))

    def act(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        action, acted = super().act(state, obs, ctx)
        return keep_to(state.memory.next_action, action), acted

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        backlog, batch = self.n_step_batch(state.memory.backlog, state, step, ctx)
        batch = flatten(batch)
        after = self.bootstrap(state, batch.next_inputs, ctx)
        target = targets.one_step(batch.reward, batch.discount, after.value)
        output = self.output_of(batch, after.twin)
        seen = step.extras.values if step.extras and self.n_step == 1 else None
        state, metrics = self.fit_in_minibatches(state, batch, output, target, ctx, self.updates, seen)
        next_action = None if state.memory.next_action is None else jnp.where(batch.ended, UNDECIDED, after.action)
        return self.sync_target(state, step)._replace(memory=Pending(backlog, next_action)), metrics
