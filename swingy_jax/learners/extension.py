"""The base of the algorithms that extend a one-step learner with longer returns, replay or a fixed target.

The one-step learner says what the model's outputs stand for, how to act on them, and what a next state is worth.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import static
from swingy_jax.learners import fixed_target
from swingy_jax.learners.double_q import DoubleQ
from swingy_jax.learners.field_checks import above_zero, explores
from swingy_jax.learners.parts import targets
from swingy_jax.learners.parts.batches import flatten
from swingy_jax.learners.parts.targets import Batch, TargetRule
from swingy_jax.learners.policy_evaluation import PolicyEvaluation
from swingy_jax.learners.protocol import Context, Spec, Transition
from swingy_jax.learners.q_learning import QLearning
from swingy_jax.learners.value_learner import Acted, Bootstrap, TrainState, ValueLearner


class Extension(ValueLearner):
    target: TargetRule = static(targets.q_learning)
    target_period: ArrayLike | None = None
    """Ticks between copies to a fixed target, if there is one."""
    follow: Callable[[Array], Array] | None = static(None)
    """A policy whose state values are to be learned, in place of action values."""
    num_actions: int = static(2)
    """Needed only to `follow`, since state values don't show it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        name = type(self).__name__
        if not callable(self.target):
            raise SwingyError(f"{name}.target must be a function, such as sj.parts.sarsa, not {self.target!r:.40}")
        if self.follow and self.target is not targets.q_learning:
            raise SwingyError(f"{name} learns state values when it has a policy to follow, so it takes no target rule")
        if self.follow and getattr(self, "cut_traces", False):
            raise SwingyError(f"{name} can't both follow a policy and cut traces")
        if self.follow and self.looks_past_next_action and explores(self.exploration):
            raise SwingyError(f"{name} can explore while it follows a policy only with returns of one step")

    @property
    def looks_past_next_action(self) -> bool:
        """Whether a target holds rewards that later actions earned."""
        return getattr(self, "n_step", 1) > 1 or above_zero(getattr(self, "td_lambda", 0))

    @property
    def has_twins(self) -> bool:
        """Double learning needs a second estimate. Without a fixed target, that is a second set of outputs."""
        return self.target is targets.double and self.target_period is None

    @property
    def one_step_learner(self) -> QLearning | DoubleQ | PolicyEvaluation:
        shared = self.model, self.alpha, self.gamma, self.exploration
        if self.follow:
            return PolicyEvaluation(*shared, self.follow, self.num_actions)
        return DoubleQ(*shared) if self.has_twins else QLearning(*shared, self.target)

    def first_state(self, key: Array, spec: Spec, batch_size: int) -> TrainState:
        """With a model that learns from `batch_size` rows at a time, and no memory."""
        if self.follow and self.num_actions != spec.num_actions:
            raise SwingyError(f"to follow a policy here, {type(self).__name__} needs num_actions={spec.num_actions}")
        model = self.one_step_learner.init(key, spec.replace(parallel_games=batch_size)).model
        return TrainState(model) if self.target_period is None else fixed_target.attached(TrainState(model))

    def warm_start(self, state: TrainState) -> TrainState:
        return state if self.target_period is None else fixed_target.attached(state)

    def values(self, state: TrainState, obs: Array) -> Array:
        return self.one_step_learner.values(state, obs)

    def greedy(self, state: TrainState, obs: Array) -> Array:
        return self.one_step_learner.greedy(state, obs) if self.follow else super().greedy(state, obs)

    def act(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        return self.one_step_learner.explore(state, obs, ctx)

    def bootstrap(self, state: TrainState, next_inputs: Array, ctx: Context, online: Array | None = None) -> Bootstrap:
        """`online` is the model's values of `next_inputs`, if they are at hand."""
        online = state.model.at(next_inputs) if online is None else online
        fixed = online if self.target_period is None else fixed_target.model_of(state).at(next_inputs)
        return self.one_step_learner.bootstrap(online, fixed, ctx)

    def output_of(self, action: Array, twin: Array | int = 0) -> Array:
        """Which of the model's outputs each row teaches."""
        return jnp.zeros_like(action) if self.follow else action + twin

    def batch_of(self, state: TrainState, step: Transition, ctx: Context) -> Batch:
        """A round as the model sees it: [window, games, ...], even for a window of 1."""
        step = step._replace(valid=jnp.broadcast_to(step.valid, step.action.shape))
        step = flatten(step) if self.window > 1 else step
        learner, weight = self.one_step_learner, jnp.asarray(step.valid)
        if isinstance(learner, PolicyEvaluation):
            weight = learner.importance(state, step, ctx)
        inputs, next_inputs = Acted.of(step, state.model).inputs, state.model.encode(step.next_obs)
        batch = Batch(inputs, step.action, step.reward, self.discount(step), next_inputs, step.ended, weight)
        return jax.tree.map(lambda field: field.reshape(self.window, -1, *field.shape[1:]), batch)

    def blank_batch(self, state: TrainState, spec: Spec, rows: int) -> Batch:
        """Zeros in the shapes of a batch, which have no weight."""
        seen = jax.eval_shape(state.model.encode, jnp.zeros((1, *spec.observation_shape), jnp.float32))
        inputs, zeros = jnp.zeros((rows, *seen.shape[1:]), seen.dtype), jnp.zeros(rows, jnp.float32)
        weight = zeros if self.follow else zeros.astype(bool)
        return Batch(inputs, zeros.astype(jnp.int32), zeros, zeros, inputs, zeros.astype(bool), weight)
