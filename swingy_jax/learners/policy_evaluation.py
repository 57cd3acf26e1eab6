"""TD(0): learning the state values of a policy that is given (Sutton 1988).

    V(s) ← V(s) + α ρ (r + γ V(s') − V(s)),    ρ = π(a | s) / b(a | s)

π is the policy to `follow`, and b is π with exploration. ρ keeps exploring from changing whose values are learned.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.struct import static
from swingy_jax.learners.parts.actions import best_action, value_of
from swingy_jax.learners.parts.schedules import value_at
from swingy_jax.learners.parts.targets import one_step
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.value_learner import Acted, Bootstrap, TrainState, ValueLearner


class PolicyEvaluation(ValueLearner):
    follow: Callable[[Array], Array] = static(None)
    num_actions: int = static(2)

    def init(self, key: Array, spec: Spec) -> TrainState:
        return TrainState(self.model.init(key, spec, outputs=1))

    def values(self, state: TrainState, obs: Array) -> Array:
        return state.model(obs)

    def greedy(self, state: TrainState, obs: Array) -> Array:
        return jnp.broadcast_to(self.follow(obs), len(obs)).astype(jnp.int32)

    def _chances(self, state: TrainState, obs: Array) -> Array:
        """π(· | s)"""
        return jax.nn.one_hot(self.greedy(state, obs), self.num_actions)

    def explore(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        return self.exploration.sample(self._chances(state, obs), ctx), Acted(state.model.encode(obs))

    act = explore

    def importance(self, state: TrainState, step: Transition, ctx: Context) -> Array:
        """ρ, or 0 for a row that isn't valid."""
        chances = self._chances(state, step.obs)
        behaviour = value_of(self.exploration.probabilities(chances, ctx), best_action(chances))
        return jnp.where(step.valid, value_of(chances, step.action) / behaviour, 0).astype(jnp.float32)

    def bootstrap(self, online: Array, fixed: Array, ctx: Context) -> Bootstrap:
        no_choice = jnp.zeros(len(fixed), jnp.int32)
        return Bootstrap(fixed[:, 0], no_choice, no_choice)

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        inputs, only_output = Acted.of(step, state.model).inputs, jnp.zeros_like(step.action)
        target = one_step(step.reward, self.discount(step), state.model(step.next_obs)[:, 0])
        weight = self.importance(state, step, ctx)
        model, fit = state.model.update(inputs, only_output, target, value_at(self.alpha, ctx), weight)
        return TrainState(model), fit.metrics
