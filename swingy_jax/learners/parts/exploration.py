"""Exploration: from action values, [games, actions], to the actions that training takes."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import Struct, static
from swingy_jax.learners.parts.actions import best_action
from swingy_jax.learners.parts.schedules import Scheduled, value_at
from swingy_jax.learners.protocol import Context


class Exploration(Struct):
    """A way of exploring. A subclass defines `probabilities`."""

    def probabilities(self, values: Array, ctx: Context) -> Array:
        """[games, actions]"""
        raise NotImplementedError

    def sample(self, values: Array, ctx: Context) -> Array:
        """An action for each game, drawn by `probabilities`."""
        uniform = ctx.rng.spread(len(values)).uniform(ctx.purpose)
        reached = jnp.cumsum(self.probabilities(values, ctx), axis=-1)
        return jnp.sum(uniform[:, None] * reached[:, -1:] >= reached[:, :-1], axis=-1, dtype=jnp.int32)


class EpsilonGreedy(Exploration):
    """With probability `epsilon`, a number or a schedule, any action at random. Otherwise the best."""

    epsilon: Scheduled = 0.0

    def probabilities(self, values: Array, ctx: Context) -> Array:
        best, epsilon, count = best_action(values), value_at(self.epsilon, ctx), values.shape[-1]
        return jnp.stack([epsilon / count + jnp.where(best == a, 1 - epsilon, 0) for a in range(count)], axis=-1)

    def sample(self, values: Array, ctx: Context) -> Array:
        rng = ctx.rng.spread(len(values))
        random = (rng.bits(ctx.purpose) % np.uint32(values.shape[-1])).astype(jnp.int32)
        return jnp.where(rng.uniform(ctx.purpose) < value_at(self.epsilon, ctx), random, best_action(values))


class Boltzmann(Exploration):
    """π(a) ∝ exp(Q(a) / `temperature`), which is a number or a schedule (Sutton and Barto, section 2.8)."""

    temperature: Scheduled = 1.0

    def probabilities(self, values: Array, ctx: Context) -> Array:
        shortfall = values - values.max(axis=-1, keepdims=True)
        return jax.nn.softmax(shortfall / jnp.maximum(value_at(self.temperature, ctx), 1e-30))


class ExplorationRule(Exploration):
    """A plain function, `rule(values, ctx)`, that gives each action's probability or any multiple of it."""

    rule: Callable[[Array, Context], Array] = static()

    def probabilities(self, values: Array, ctx: Context) -> Array:
        weights = jnp.asarray(self.rule(values, ctx), jnp.float32)
        if weights.shape != values.shape:
            raise SwingyError(f"an exploration rule must give each action's probability, not shape {weights.shape}")
        return weights / weights.sum(axis=-1, keepdims=True)
