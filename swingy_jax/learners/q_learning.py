"""Q-learning (Watkins 1989), SARSA (Rummery and Niranjan 1994) and Expected SARSA (van Seijen et al. 2009).

    Q(s, a) ← Q(s, a) + α (r + γ V(s') − Q(s, a))

Only the target rule sets them apart. V(s') is max Q(s', ·), or Q(s', a'), or Σ π(a | s') Q(s', a).
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import static
from swingy_jax.learners.parts import targets
from swingy_jax.learners.parts.actions import best_action
from swingy_jax.learners.parts.schedules import value_at
from swingy_jax.learners.parts.targets import Batch, NextState, TargetRule, one_step
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.value_learner import Acted, Bootstrap, TrainState, ValueLearner

UNDECIDED = -1


class Pending(NamedTuple):
    backlog: Batch | None  # for n-step returns: the ticks whose rewards are still being added up
    next_action: Array | None  # the a' that the last update counted on, if the target rule may use one

    @classmethod
    def first(cls, target: TargetRule, games: int) -> Pending:
        ignores_action = target in (targets.q_learning, targets.expected_sarsa, targets.double)
        return cls(None, None if ignores_action else jnp.full(games, UNDECIDED, jnp.int32))

    def committed_to(self, action: Array, ended: Array) -> Pending:
        return self if self.next_action is None else self._replace(next_action=jnp.where(ended, UNDECIDED, action))


def keep_to(next_action: Array | None, action: Array) -> Array:
    """SARSA must go on to take the action that it bootstrapped from."""
    return action if next_action is None else jnp.where(next_action == UNDECIDED, action, next_action)


class QLearning(ValueLearner):
    target: TargetRule = static(targets.q_learning)

    def init(self, key: Array, spec: Spec) -> TrainState:
        return TrainState(self.model.init(key, spec), memory=Pending.first(self.target, spec.parallel_games))

    def values(self, state: TrainState, obs: Array) -> Array:
        return state.model(obs)

    def explore(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        inputs = state.model.encode(obs)
        values = state.model.at(inputs)
        return self.exploration.sample(values, ctx), Acted(inputs, values)

    def act(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        action, acted = self.explore(state, obs, ctx)
        return keep_to(state.memory.next_action, action), acted

    def bootstrap(self, online: Array, fixed: Array, ctx: Context) -> Bootstrap:
        """From the next states' values, now and by a fixed target. Without one, those are the same."""
        action = self.exploration.sample(online, ctx)
        value = self.target(NextState(fixed, online, action, self.exploration.probabilities(online, ctx)))
        if jnp.shape(value) != action.shape:
            raise SwingyError(f"a target rule must give one value for each state, not shape {jnp.shape(value)}")
        return Bootstrap(value.astype(jnp.float32), action, best_action(online))

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        inputs, values = Acted.of(step, state.model)
        next_values = state.model(step.next_obs)
        after = self.bootstrap(next_values, next_values, ctx)
        target = one_step(step.reward, self.discount(step), after.value)
        model, fit = state.model.update(inputs, step.action, target, value_at(self.alpha, ctx), step.valid, values)
        return TrainState(model, memory=state.memory.committed_to(after.action, step.ended)), fit.metrics
