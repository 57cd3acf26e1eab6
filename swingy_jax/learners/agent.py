"""A value function, a target, exploration and a step size, joined. Where experience comes from is left open."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.learners import schedules
from swingy_jax.learners.exploration import chances, explore, greedy, value_of
from swingy_jax.learners.targets import RULES, NextState, q_learning
from swingy_jax.learners.types import Choice, Knowledge, LearnerState, Lesson, Moment, Transition, ValueFunction
from swingy_jax.studies.settings import Settings

DIVERGED_ERROR = 1e9


class Outlook(NamedTuple):
    """Of a batch of next states."""

    worth: Array  # by the target rule
    action: Array  # the one that the exploring policy picks
    preferred: Array


def has_twins(settings: Settings) -> bool:
    """Double learning needs a second estimate. Without a fixed target, that is a second set of outputs."""
    return settings.target == "double" and not settings.uses("target_period")


def output_count(settings: Settings, actions: int) -> int:
    return 1 if settings.follow is not None else actions * (1 + has_twins(settings))


@dataclasses.dataclass(frozen=True)
class Agent:
    """With a policy to `follow`, it learns that policy's state values. Otherwise it learns to act."""

    settings: Settings
    function: ValueFunction
    actions: int
    follow: Callable[[Array], Array] | None = None

    def init(self, rng: Rng) -> Knowledge:
        weights = self.function.init(rng.at(Purpose.WEIGHTS))
        if self.settings.uses("target_period"):
            return Knowledge(weights, weights.parameters, jnp.int32(0), jnp.bool(True))
        return Knowledge(weights, None, None, jnp.bool(True))

    def _merged(self, outputs: Array) -> Array:
        return (outputs[:, : self.actions] + outputs[:, self.actions :]) / 2 if has_twins(self.settings) else outputs

    def encode(self, observations: Array) -> Array:
        return jax.lax.optimization_barrier(self.function.encode(observations))

    def values(self, parameters: Array, observations: Array) -> Array:
        return self._merged(self.function.values(parameters, self.encode(observations)))

    def preferred(self, parameters: Array, observations: Array) -> Array:
        if self.follow:
            return jnp.broadcast_to(self.follow(observations), len(observations)).astype(jnp.int32)
        return greedy(self.values(parameters, observations))

    def _explore(self, preferred: Array, moment: Moment, purpose: int) -> Array:
        epsilon = schedules.epsilon(self.settings, moment)
        return explore(preferred, self.actions, epsilon, moment.rng.spread(len(preferred)), purpose)

    def act(self, knowledge: Knowledge, observations: Array, moment: Moment) -> Choice:
        inputs, parameters = self.encode(observations), knowledge.weights.parameters
        if not self.follow:
            values = self.function.values(parameters, inputs)
            action = self._explore(greedy(self._merged(values)), moment, Purpose.EXPLORE)
            return Choice(inputs, action, jnp.ones(action.shape, jnp.float32), values)
        followed = self.preferred(parameters, observations)
        action = self._explore(followed, moment, Purpose.EXPLORE)
        # Weighed by π(a) / b(a), so that exploring doesn't change whose values are learned.
        chance = value_of(chances(followed, self.actions, schedules.epsilon(self.settings, moment)), followed)
        return Choice(inputs, action, (action == followed) / chance)

    def _second_twin(self, moment: Moment, count: int) -> Array:
        return moment.rng.spread(count).uniform(Purpose.TWIN) < 0.5

    def look_ahead(self, knowledge: Knowledge, inputs: Array, moment: Moment, online: Array | None = None) -> Outlook:
        """`online` is the current values of `inputs`, if they are at hand."""
        if online is None:
            online = self.function.values(knowledge.weights.parameters, inputs)
        values = online if knowledge.fixed is None else self.function.values(knowledge.fixed, inputs)
        preferred = greedy(self._merged(online))
        if self.follow:
            return Outlook(values[:, 0], preferred, preferred)
        if has_twins(self.settings):
            second = self._second_twin(moment, len(online))[:, None]
            one, other = jnp.split(online, 2, axis=-1)
            online, values = jnp.where(second, other, one), jnp.where(second, one, other)
        action = self._explore(preferred, moment, Purpose.EXPLORE_NEXT)
        policy = chances(preferred, self.actions, schedules.epsilon(self.settings, moment))
        target = self.settings.target
        rule = RULES.get(target, q_learning) if isinstance(target, str) else target
        worth = rule(NextState(values, online, action, policy))
        if jnp.shape(worth) != action.shape:
            raise SwingyError(f"a target rule must give one value for each state, not shape {jnp.shape(worth)}")
        return Outlook(worth, action, preferred)

    def learn(self, knowledge: Knowledge, steps: Transition, targets: Array, moment: Moment) -> tuple[Knowledge, Array]:
        """One step toward `targets` for a batch of transitions. Also gives their errors."""
        output = jnp.zeros_like(steps.action) if self.follow else steps.action
        if has_twins(self.settings):
            output += self.actions * self._second_twin(moment, len(output))
        weights, errors = self.function.fit(
            knowledge.weights, Lesson(steps.inputs, output, targets, steps.weight), moment
        )
        sane = jnp.all((jnp.abs(errors) < DIVERGED_ERROR) | (steps.weight == 0)) | ~moment.active
        return knowledge._replace(weights=weights, healthy=knowledge.healthy & sane), errors

    def end_round(self, knowledge: Knowledge) -> Knowledge:
        """Copy to the fixed target whenever the run's ticks pass a multiple of the period."""
        if knowledge.fixed is None or knowledge.ticks_since_fixed is None:
            return knowledge
        ticks, period = knowledge.ticks_since_fixed + self.settings.round_ticks, self.settings.target_period
        fixed = jnp.where(ticks >= period, knowledge.weights.parameters, knowledge.fixed)
        return knowledge._replace(fixed=fixed, ticks_since_fixed=ticks % period)


@dataclasses.dataclass(frozen=True)
class Learner:
    """An agent with a source of experience. Its methods are pure functions of a `LearnerState`."""

    agent: Agent

    def init(self, example: Transition, rng: Rng) -> LearnerState:
        """`example` gives the shapes of one tick's transitions."""
        raise NotImplementedError

    def act(self, state: LearnerState, observations: Array, moment: Moment) -> Choice:
        return self.agent.act(state.knowledge, observations, moment)._replace(values=None)

    def update(self, state: LearnerState, transitions: Transition, moment: Moment) -> LearnerState:
        """Learn from one round's transitions, [window, games, ...]."""
        raise NotImplementedError
