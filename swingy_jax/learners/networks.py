"""Flax modules from a batch of encoded observations to a value for each output."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array


def linear(outputs: int) -> nn.Module:
    return nn.Dense(outputs, kernel_init=nn.initializers.zeros)


class Network(nn.Module):
    """ReLU layers, after two convolutions if the input is images. Dueling heads are Wang et al.'s (2016)."""

    outputs: int
    hidden: tuple[int, ...]
    layer_norm: bool = False
    dueling: bool = False

    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        x = inputs
        if x.ndim == 4:
            x = nn.relu(nn.Conv(16, (4, 4), strides=4, padding="VALID")(x))
            x = nn.relu(nn.Conv(32, (2, 2), strides=2, padding="VALID")(x))
            x = x.reshape(len(x), -1)
        for width in self.hidden:
            x = nn.Dense(width)(x)
            x = nn.relu(nn.LayerNorm()(x) if self.layer_norm else x)
        if not self.dueling:
            return nn.Dense(self.outputs)(x)
        value, advantages = jnp.split(nn.Dense(1 + self.outputs)(x), [1], axis=-1)
        return value + advantages - advantages.mean(axis=-1, keepdims=True)
