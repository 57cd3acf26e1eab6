"""Values from a Flax module."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from swingy_jax.compiler.xla import compute_once, in_cache_sized_blocks, on_cpu
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import static
from swingy_jax.features.encodings import Images
from swingy_jax.learners.parts import modules
from swingy_jax.learners.parts.gradient_model import GradientModel
from swingy_jax.learners.parts.optimizers import adam
from swingy_jax.learners.parts.schedules import StepSize
from swingy_jax.learners.parts.small_linear import MOST_WEIGHTS, SmallLinear
from swingy_jax.learners.protocol import Spec


class Network(GradientModel):
    """A network or a linear model, with its optimiser."""

    module: Any = static("dense")
    """A Flax module, "linear", or "dense": layers of the `hidden` widths, after convolutions for images."""
    hidden: tuple[int, ...] = static((64, 64))
    activation: str = "relu"
    """The name of a function in `jax.nn`."""
    layer_norm: bool = False
    dueling: bool = False
    unravel: Callable[[Array], Any] = static(None)
    """From the flat weights to the module's variables. `init` sets it."""

    @property
    def _module(self) -> Any:
        if not isinstance(self.module, str):
            return modules.as_module(self.module)
        if self.module == "linear":
            return modules.Linear(self.outputs)
        return modules.MLP(self.outputs, self.hidden, self.layer_norm, self.dueling, self.activation)

    @property
    def _treats_weights_alike(self) -> bool:
        """Whether the optimiser can step the flat vector, in one loop."""
        return self.optimizer is adam or self.optimizer is optax.sgd

    def init(  # type: ignore[override]
        self, key: Array, spec: Spec, outputs: int | None = None, batch_size: int | None = None
    ) -> GradientModel:
        self = self.replace(features=self._features(spec), outputs=outputs or spec.num_actions)
        inputs = self.encode(jnp.zeros((1, *spec.observation_shape), jnp.float32))
        variables = self._module.init(key, self._expanded(inputs))
        if set(variables) != {"params"}:
            raise SwingyError(f"the network may have params alone, not {', '.join(variables) or 'nothing'}")
        weights, unravel = ravel_pytree(jax.tree.map(lambda leaf: leaf.astype(jnp.float32), variables))
        is_small = self.module == "linear" and weights.size <= MOST_WEIGHTS and self._treats_weights_alike
        if is_small and (batch_size or spec.parallel_games) == 1 and on_cpu():
            settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(SmallLinear)}
            return SmallLinear(**settings).init(key, spec, outputs)
        self = self.replace(weights=weights, unravel=unravel)
        if not isinstance(self.module, str):
            self._check_outputs(inputs)
        parameters = weights if self._treats_weights_alike else unravel(weights)["params"]
        return self.replace(opt_state=self._transformation(1.0).init(parameters))

    def _check_outputs(self, inputs: Array) -> None:
        shape = jax.eval_shape(self.apply, inputs).shape
        if shape != (1, self.outputs):
            raise SwingyError(f"the network must give {self.outputs} values for each observation, not {shape[1:]}")

    def encode(self, obs: Array) -> Array:
        return compute_once(obs if isinstance(self.features, Images) else getattr(self.features, self.encoding)(obs))

    def _expanded(self, inputs: Array) -> Array:
        """Frames are too large to keep in a buffer, so they are drawn only here."""
        return self.features.draw(inputs) if isinstance(self.features, Images) else inputs

    def apply(self, inputs: Array) -> Array:
        """The module's own outputs, which `loss` turns into values."""

        def apply(batch: Array) -> Array:
            return jnp.asarray(self._module.apply(self.unravel(self.weights), self._expanded(batch)), jnp.float32)

        return apply(inputs) if self.module == "linear" else in_cache_sized_blocks(apply, inputs)

    def at(self, inputs: Array) -> Array:
        return self.loss.values(self.apply(inputs))

    def _change(self, gradient: Array, alpha: StepSize) -> tuple[Array, optax.OptState]:
        if self._treats_weights_alike:
            return super()._change(gradient, alpha)
        slopes, parameters = (self.unravel(flat)["params"] for flat in (gradient, self.weights))
        change, opt_state = self._transformation(alpha).update(slopes, self.opt_state, parameters)
        return ravel_pytree(change)[0], opt_state
