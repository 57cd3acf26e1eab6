"""A linear model of a few features, for one game at a time. Each weight is a number of its own, and not in an array.

Many seeds then fill a CPU's vectors, weight by weight, which rows of a few features would not.
"""

from typing import Self

import jax.numpy as jnp
from jax import Array

from swingy_jax.compiler.xla import compute_once
from swingy_jax.core.struct import Scalars
from swingy_jax.learners.parts.gradient_model import GradientModel
from swingy_jax.learners.protocol import Spec

MOST_WEIGHTS = 32


class SmallLinear(GradientModel):
    """The weights are each output's bias, and then each feature's weight for each output."""

    def init(self, key: Array, spec: Spec, outputs: int | None = None, batch_size: int | None = None) -> Self:
        self = self.replace(features=self._features(spec), outputs=outputs or spec.num_actions)
        feature_count = self.encode(jnp.zeros((1, *spec.observation_shape), jnp.float32)).shape[-1]
        weights = Scalars(jnp.zeros((1 + feature_count) * self.outputs, jnp.float32))
        return self.replace(weights=weights, opt_state=self._transformation(1.0).init(weights))

    def encode(self, obs: Array) -> Array:
        features = jnp.unstack(getattr(self.features, self.encoding)(obs), axis=-1)
        return jnp.stack(compute_once(features), axis=-1)

    def _sums(self, inputs: Array) -> list[Array]:
        features = (1.0, *jnp.unstack(inputs, axis=-1))
        terms = (zip(features, self.weights[output :: self.outputs], strict=True) for output in range(self.outputs))
        return [jnp.asarray(sum(feature * weight for feature, weight in pairs)) for pairs in terms]

    def apply(self, inputs: Array) -> Array:
        return jnp.stack(self._sums(inputs), axis=-1)

    def at(self, inputs: Array) -> Array:
        return jnp.stack([self.loss.values(total) for total in self._sums(inputs)], axis=-1)
