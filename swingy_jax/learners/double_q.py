"""Double Q-learning (van Hasselt 2010). A coin picks a twin, A, to learn, and the other, B, values its choice.

    A(s, a) ← A(s, a) + α (r + γ B(s', argmax A(s', ·)) − A(s, a))

It acts on the twins' mean. They are the two halves of one model's outputs.
"""

import jax.numpy as jnp
from jax import Array

from swingy_jax.core.rng import Purpose
from swingy_jax.learners.parts.actions import best_action, value_of
from swingy_jax.learners.parts.schedules import value_at
from swingy_jax.learners.parts.targets import one_step
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.value_learner import Acted, Bootstrap, TrainState, ValueLearner


def _mean_of_twins(outputs: Array) -> Array:
    first, second = jnp.split(outputs, 2, axis=-1)
    return (first + second) / 2


class DoubleQ(ValueLearner):
    def init(self, key: Array, spec: Spec) -> TrainState:
        return TrainState(self.model.init(key, spec, outputs=2 * spec.num_actions))

    def values(self, state: TrainState, obs: Array) -> Array:
        return _mean_of_twins(state.model(obs))

    def explore(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        inputs = state.model.encode(obs)
        outputs = state.model.at(inputs)
        return self.exploration.sample(_mean_of_twins(outputs), ctx), Acted(inputs, outputs)

    act = explore

    def bootstrap(self, online: Array, fixed: Array, ctx: Context) -> Bootstrap:
        """From both twins' values of the next states. With a twin at hand, there is no `fixed` target."""
        first, second = jnp.split(online, 2, axis=-1)
        second_learns = ctx.rng.spread(len(online)).uniform(Purpose.TWIN) < 0.5
        learner = jnp.where(second_learns[:, None], second, first)
        judge = jnp.where(second_learns[:, None], first, second)
        value, mean = value_of(judge, best_action(learner)), _mean_of_twins(online)
        return Bootstrap(value, self.exploration.sample(mean, ctx), best_action(mean), second_learns * mean.shape[-1])

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        inputs, outputs = Acted.of(step, state.model)
        next_outputs = state.model(step.next_obs)
        after = self.bootstrap(next_outputs, next_outputs, ctx)
        target, taught = one_step(step.reward, self.discount(step), after.value), after.twin + step.action
        model, fit = state.model.update(inputs, taught, target, value_at(self.alpha, ctx), step.valid, outputs)
        return TrainState(model), fit.metrics
