"""Flax modules from a batch of encoded observations to a value for each output."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.signatures import parameters_of

_FEW_FEATURES = 32


class Linear(nn.Module):
    """`nn.Dense` from zeros. A few features are summed one by one, which vectorises over games and seeds."""

    outputs: int

    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        kernel = self.param("kernel", nn.initializers.zeros, (inputs.shape[-1], self.outputs), jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, (self.outputs,), jnp.float32)
        if len(kernel) > _FEW_FEATURES:
            return inputs @ kernel + bias[None]
        return sum((inputs[:, feature, None] * row[None] for feature, row in enumerate(kernel)), bias[None])


class Convolution(nn.Module):
    """`nn.Conv` with no padding, as one matrix product, which on a CPU is many times faster."""

    channels: int
    size: int
    stride: int | None = None  # 1, or by default the kernel's size

    @nn.compact
    def __call__(self, images: Array) -> Array:
        batch, rows, columns, _ = images.shape
        if self.stride == 1:
            grid = (rows - self.size + 1, columns - self.size + 1)
            offsets = [(down, across) for down in range(self.size) for across in range(self.size)]
            patches = jnp.concatenate([images[:, y : y + grid[0], x : x + grid[1]] for y, x in offsets], axis=-1)
        else:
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


class MLP(nn.Module):
    """Dense layers, after convolutions if the input is images. Dueling heads are Wang et al.'s (2016)."""

    outputs: int
    hidden: tuple[int, ...] = (64, 64)
    layer_norm: bool = False
    dueling: bool = False
    activation: str = "relu"

    def _activated(self, x: Array, normalised: bool = False) -> Array:
        return getattr(jax.nn, self.activation)(nn.LayerNorm()(x) if normalised else x)

    def _convolved(self, images: Array) -> Array:
        rows, columns = images.shape[1:3]
        if rows % 8 == columns % 8 == 0 and min(rows, columns) >= 16:
            return self._activated(Convolution(32, 2)(self._activated(Convolution(16, 4)(images))))
        # In a small image every pixel is a thing of its own, so this is MinAtar's layer (Young and Tian 2019).
        return self._activated(Convolution(16, min(3, rows, columns), stride=1)(images), self.layer_norm)

    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        x = inputs
        if x.ndim == 4:
            x = self._convolved(x).reshape(len(x), -1)
        fused = self.layer_norm and self.activation == "relu"
        for width in self.hidden:
            x = NormalisedLayer(width)(x) if fused else self._activated(nn.Dense(width)(x), self.layer_norm)
        if not self.dueling:
            return nn.Dense(self.outputs)(x)
        value, advantages = jnp.split(nn.Dense(1 + self.outputs)(x), [1], axis=-1)
        return value + advantages - advantages.mean(axis=-1, keepdims=True)


@dataclasses.dataclass(frozen=True)
class FromNnx:
    """An NNX module with the `init` and `apply` of a Linen one. `make(rngs=...)` builds it."""

    make: Callable[..., Any]

    def _split(self, key: Array) -> tuple[Any, Any]:
        from flax import nnx

        graph, parameters, *others = nnx.split(self.make(rngs=nnx.Rngs(key)), nnx.Param, ...)
        if jax.tree.leaves(others):
            raise SwingyError("the network may have parameters alone, so no batch norm or dropout")
        return graph, parameters

    def init(self, key: Array, inputs: Array) -> Any:
        return {"params": self._split(key)[1]}

    def apply(self, variables: Any, inputs: Array) -> Array:
        from flax import nnx

        return nnx.merge(self._split(jax.random.key(0))[0], variables["params"])(inputs)


def as_module(network: Any) -> Any:
    """Something with Linen's `init` and `apply`, from a Linen or NNX module, its class, or a function of `rngs`."""
    nnx = sys.modules.get("flax.nnx")  # whoever wrote an NNX module has imported it
    if nnx and isinstance(network, nnx.Module):
        return FromNnx(lambda rngs: nnx.clone(network))
    if isinstance(network, type) and issubclass(network, nn.Module):
        return network()
    if hasattr(network, "init") and hasattr(network, "apply"):
        return network
    if callable(network) and "rngs" in parameters_of(network):
        return FromNnx(network)
    raise SwingyError(f"a network is a Flax module, or a function of `rngs` that makes an NNX one, not {network!r:.60}")
