"""How a network's outputs stand for values, and the loss of missing a target."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.struct import Struct, static


class Regression(Struct):
    """An output is a value, less the initial one. The loss is a function of the error, such as Optax's Huber loss."""

    of_error: Callable[[Array], Array] = static(optax.losses.l2_loss)
    initial_value: ArrayLike = 0.0

    def values(self, outputs: Array) -> Array:
        return outputs + self.initial_value

    def __call__(self, outputs: Array, targets: Array) -> Array:
        return self.of_error(targets - self.values(outputs))


class CrossEntropy(Struct):
    """An output is the logit of how far its value lies from `highest` toward `lowest`.

    Like a squared error, this is least at the targets' mean. Unlike it, it tells a risk of one in a million from
    one in a thousand, and no value can grow without bound.
    """

    lowest: ArrayLike
    highest: ArrayLike

    @property
    def _span(self) -> Array:
        return jnp.maximum(jnp.subtract(self.highest, self.lowest), 1e-9)

    def values(self, outputs: Array) -> Array:
        # Measured from the top, where floats are finest when only deaths are rewarded.
        return jnp.subtract(self.highest, self._span * jax.nn.sigmoid(outputs))

    def __call__(self, outputs: Array, targets: Array) -> Array:
        return optax.losses.sigmoid_binary_cross_entropy(outputs, jnp.clip((self.highest - targets) / self._span, 0, 1))


OF_ERROR = {"squared": optax.losses.l2_loss, "huber": optax.losses.huber_loss}
