"""What the built-in algorithms share: acting on a model's values, bootstrapping from them, and stepping them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Purpose
from swingy_jax.core.struct import static
from swingy_jax.envs.interface import where_games
from swingy_jax.learners.field_checks import above_zero, check_ranges, explores
from swingy_jax.learners.parts import n_step, targets
from swingy_jax.learners.parts.actions import best_action, value_of
from swingy_jax.learners.parts.exploration import EpsilonGreedy, Exploration
from swingy_jax.learners.parts.model import Fit, Model
from swingy_jax.learners.parts.schedules import ByVisits, value_at
from swingy_jax.learners.parts.table import Table
from swingy_jax.learners.parts.targets import Batch, NextState, TargetRule
from swingy_jax.learners.protocol import Context, Learner, Metrics, Spec, Transition


class TrainState(NamedTuple):
    model: Any
    target_params: Array | None  # the fixed target's weights
    ticks_since_target: Array | None
    memory: Any = None  # what the algorithm keeps between updates


class Acted(NamedTuple):
    """What `act` worked out, so that `update` needn't."""

    inputs: Array
    values: Array | None = None


class Bootstrap(NamedTuple):
    """Of a batch of next states."""

    value: Array  # by the target rule
    action: Array  # the one that exploration picks
    greedy: Array
    twin: Array | int = 0  # in double learning: the first output of the twin that this value is to teach


def flatten(tree: Any) -> Any:
    """[window, games, ...] as one batch axis."""
    return jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), tree)


def summed(metrics: Metrics) -> Metrics:
    """The `Average`s of several steps, stacked on the first axis, as one."""
    return jax.tree.map(lambda field: field.sum(axis=0), metrics)


class ValueLearner(Learner):
    """A model of action values or, with a policy to `follow`, of that policy's state values."""

    model: Model = Table()
    alpha: Any = 0.1
    gamma: Any = 0.99
    exploration: Exploration = EpsilonGreedy()
    target: TargetRule = static(targets.q_learning)
    target_period: Any = None
    """Ticks between copies to a fixed target, if there is one."""
    follow: Callable[[Array], Array] | None = static(None)
    num_actions: int = static(2)
    """Needed only to `follow`, since state values don't show it."""

    uses_valid = True

    def __post_init__(self) -> None:
        name = type(self).__name__
        if not isinstance(self.model, Model):
            raise SwingyError(f"{name}.model must be a model, such as sj.parts.Table(), not {self.model!r:.40}")
        if not isinstance(self.exploration, Exploration):
            raise SwingyError(f"{name}.exploration must be such as sj.parts.EpsilonGreedy(0.1)")
        if not callable(self.target):
            raise SwingyError(f"{name}.target must be a function, such as sj.parts.sarsa, not {self.target!r:.40}")
        check_ranges(self, name)
        if isinstance(self.alpha, ByVisits) and not isinstance(self.model, Table):
            raise SwingyError(f"{name} needs a table for a step size by visits")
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

    def init_values(self, key: Array, spec: Spec, batch_size: int) -> TrainState:
        if self.follow and self.num_actions != spec.num_actions:
            raise SwingyError(f"to follow a policy here, {type(self).__name__} needs num_actions={spec.num_actions}")
        outputs = 1 if self.follow else spec.num_actions * (1 + self.has_twins)
        model = self.model.init(key, spec, outputs, batch_size)
        if self.target_period is None:
            return TrainState(model, None, None)
        return TrainState(model, model.weights, jnp.int32(0))

    def warm_start(self, state: TrainState) -> TrainState:
        return state if state.target_params is None else state._replace(target_params=state.model.weights)

    def _merged(self, outputs: Array) -> Array:
        return sum(jnp.split(outputs, 2, axis=-1)) / 2 if self.has_twins else outputs  # type: ignore[return-value]

    def values(self, state: TrainState, obs: Array) -> Array:
        return self._merged(state.model(obs))

    def greedy(self, state: TrainState, obs: Array) -> Array:
        if self.follow:
            return jnp.broadcast_to(self.follow(obs), len(obs)).astype(jnp.int32)
        return best_action(self.values(state, obs))

    def _followed(self, state: TrainState, obs: Array) -> Array:
        return jax.nn.one_hot(self.greedy(state, obs), self.num_actions)

    def act(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        inputs = state.model.encode(obs)
        if self.follow:
            return self.exploration.sample(self._followed(state, obs), ctx), Acted(inputs)
        values = state.model.at(inputs)
        return self.exploration.sample(self._merged(values), ctx), Acted(inputs, values)

    def batch_of(self, state: TrainState, step: Transition, ctx: Context) -> Batch:
        """[window, games, ...], even for a window of 1."""
        step = step._replace(valid=jnp.broadcast_to(step.valid, step.action.shape))
        step = flatten(step) if self.window > 1 else step
        inputs, weight = step.extras.inputs if step.extras else state.model.encode(step.obs), step.valid
        if self.follow:  # π(a) / b(a), so that exploring doesn't change whose values are learned
            followed = self._followed(state, step.obs)
            behaviour = value_of(self.exploration.probabilities(followed, ctx), best_action(followed))
            weight = jnp.where(weight, value_of(followed, step.action) / behaviour, 0).astype(jnp.float32)
        discount = jnp.where(step.terminated, 0, self.gamma).astype(jnp.float32)
        next_inputs = state.model.encode(step.next_obs)
        batch = Batch(inputs, step.action, step.reward, discount, next_inputs, step.ended, weight)
        return jax.tree.map(lambda field: field.reshape(self.window, -1, *field.shape[1:]), batch)

    def n_step_batch(
        self, backlog: Batch | None, state: TrainState, step: Transition, ctx: Context
    ) -> tuple[Any, Batch]:
        """The new backlog, and `batch_of` with its rewards added up. What is left when the run ends teaches nothing."""
        backlog, batch = n_step.join(backlog, self.batch_of(state, step, ctx))
        return backlog, batch if backlog is None else batch._replace(weight=batch.weight * jnp.any(step.valid))

    def blank_batch(self, state: TrainState, spec: Spec, rows: int) -> Batch:
        """Zeros in the shapes of a batch, which have no weight."""
        seen = jax.eval_shape(state.model.encode, jnp.zeros((1, *spec.observation_shape), jnp.float32))
        inputs, zeros = jnp.zeros((rows, *seen.shape[1:]), seen.dtype), jnp.zeros(rows, jnp.float32)
        weight = zeros if self.follow else zeros.astype(bool)
        return Batch(inputs, zeros.astype(jnp.int32), zeros, zeros, inputs, zeros.astype(bool), weight)

    def bootstrap(self, state: TrainState, inputs: Array, ctx: Context, online: Array | None = None) -> Bootstrap:
        """`online` is the model's current values of `inputs`, if they are at hand."""
        online = state.model.at(inputs) if online is None else online
        values = online if state.target_params is None else state.model.replace(weights=state.target_params).at(inputs)
        merged, twin = self._merged(online), 0
        if self.follow:
            return Bootstrap(values[:, 0], best_action(merged), best_action(merged))
        if self.has_twins:  # a coin picks the twin to teach, and the other one values its choice
            second = ctx.rng.spread(len(online)).uniform(Purpose.TWIN) < 0.5
            one, other = jnp.split(online, 2, axis=-1)
            online, values = jnp.where(second[:, None], other, one), jnp.where(second[:, None], one, other)
            twin = second * merged.shape[-1]  # type: ignore[assignment]
        action = self.exploration.sample(merged, ctx)
        value = self.target(NextState(values, online, action, self.exploration.probabilities(merged, ctx)))
        if jnp.shape(value) != action.shape:
            raise SwingyError(f"a target rule must give one value for each state, not shape {jnp.shape(value)}")
        return Bootstrap(value.astype(jnp.float32), action, best_action(merged), twin)

    def output_of(self, batch: Batch, twin: Array | int = 0) -> Array:
        """Which of the model's outputs each row teaches."""
        return jnp.zeros_like(batch.action) if self.follow else batch.action + twin

    def fit(
        self, state: TrainState, batch: Batch, output: Array, target: Array, ctx: Context, values: Array | None = None
    ) -> tuple[TrainState, Fit]:
        model, fit = state.model.update(batch.inputs, output, target, value_at(self.alpha, ctx), batch.weight, values)
        return state._replace(model=model), fit

    def fit_in_minibatches(
        self,
        state: TrainState,
        batch: Batch,
        output: Array,
        target: Array,
        ctx: Context,
        count: int,
        values: Array | None = None,
    ) -> tuple[TrainState, Metrics]:
        """The games are independent, so consecutive slices mix as well as shuffled ones, and cost nothing."""
        size = -(-len(target) // count)

        def split(field: Array) -> Array:
            padding = [(0, count * size - len(field))] + [(0, 0)] * (field.ndim - 1)
            return jnp.pad(field, padding).reshape(count, size, *field.shape[1:])

        def step(state: TrainState, minibatch: tuple[Batch, Array, Array]) -> tuple[TrainState, Metrics]:
            state, fit = self.fit(state, *minibatch, ctx)
            return state, fit.metrics

        if count == 1:
            state, fit = self.fit(state, batch, output, target, ctx, values)
            return state, fit.metrics
        state, metrics = jax.lax.scan(step, state, jax.tree.map(split, (batch, output, target)))
        return state, summed(metrics)

    def sync_target(self, state: TrainState, step: Transition) -> TrainState:
        """Copy to the fixed target whenever the run's ticks pass a multiple of the period."""
        if state.target_params is None or state.ticks_since_target is None:
            return state
        ticks = state.ticks_since_target + jnp.broadcast_to(step.valid, step.action.shape).sum(dtype=jnp.int32)
        copied = where_games(ticks >= self.target_period, state.model.weights, state.target_params)
        return state._replace(target_params=copied, ticks_since_target=ticks % self.target_period)
