"""Flax modules from a batch of encoded observations to a value for each output."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array


def linear(outputs: int) -> nn.Module:
    return nn.Dense(outputs, kernel_init=nn.initializers.zeros)


class Convolution(nn.Module):
    """`nn.Conv` with its stride equal to its kernel, as one matrix product, which on a CPU is many times faster."""

    channels: int
    size: int

    @nn.compact
    def __call__(self, images: Array) -> Array:
        batch, rows, columns, _ = images.shape
        grid = (rows // self.size, columns // self.size)
        patches = images.reshape(batch, grid[0], self.size, grid[1], -1).swapaxes(2, 3)
        return nn.Dense(self.channels)(patches.reshape(batch * grid[0] * grid[1], -1)).reshape(batch, *grid, -1)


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
            x = nn.relu(Convolution(32, 2)(nn.relu(Convolution(16, 4)(x))))
            x = x.reshape(len(x), -1)
        for width in self.hidden:
            x = nn.Dense(width)(x)
            x = nn.relu(nn.LayerNorm()(x) if self.layer_norm else x)
        if not self.dueling:
            return nn.Dense(self.outputs)(x)
        value, advantages = jnp.split(nn.Dense(1 + self.outputs)(x), [1], axis=-1)
        return value + advantages - advantages.mean(axis=-1, keepdims=True)
