"""Flax modules from a batch of encoded observations to a value for each output."""

import flax.linen as nn
import jax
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


@jax.custom_vjp
def _rescaled(centred: Array, scale: Array, offset: Array) -> Array:
    return _rescale(centred, scale, offset)[0]


def _rescale(centred: Array, scale: Array, offset: Array) -> tuple[Array, tuple[Array, ...]]:
    factor = jax.lax.rsqrt(jnp.mean(centred * centred, axis=-1, keepdims=True) + 1e-6)
    outputs = nn.relu(centred * factor * scale + offset)
    return outputs, (centred, factor, scale, outputs)


def _rescale_backward(kept: tuple[Array, ...], gradient: Array) -> tuple[Array, Array, Array]:
    centred, factor, scale, outputs = kept
    gradient, normal = jnp.where(outputs > 0, gradient, 0), centred * factor
    along = (gradient * normal) @ scale.T / scale.size
    for_scale, for_offset = (part.sum(axis=0, keepdims=True) for part in (gradient * normal, gradient))
    return (gradient * scale - normal * along) * factor, for_scale, for_offset


_rescaled.defvjp(_rescale, _rescale_backward)


class NormalisedLayer(nn.Module):
    """`nn.Dense`, `nn.LayerNorm` and ReLU, with fewer passes over the batch.

    Centring the weights centres every row of outputs at once.
    """

    width: int

    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (inputs.shape[-1], self.width))
        bias, offset = (self.param(name, nn.initializers.zeros, (1, self.width)) for name in ("bias", "offset"))
        centred = inputs @ (kernel - kernel.mean(axis=-1, keepdims=True)) + (bias - bias.mean())
        return _rescaled(centred, self.param("scale", nn.initializers.ones, (1, self.width)), offset)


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
            x = NormalisedLayer(width)(x) if self.layer_norm else nn.relu(nn.Dense(width)(x))
        if not self.dueling:
            return nn.Dense(self.outputs)(x)
        value, advantages = jnp.split(nn.Dense(1 + self.outputs)(x), [1], axis=-1)
        return value + advantages - advantages.mean(axis=-1, keepdims=True)
