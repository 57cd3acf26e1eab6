"""Values from a Flax module, fitted by semi-gradient steps with Optax."""

from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from swingy_jax.compiler.xla import compute_once, in_cache_sized_blocks, scalars_are_fast
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import Scalars, constant, static
from swingy_jax.envs.interface import where_games
from swingy_jax.features.encodings import Images
from swingy_jax.learners.parts import modules
from swingy_jax.learners.parts.actions import value_of
from swingy_jax.learners.parts.losses import Regression
from swingy_jax.learners.parts.model import Fit, Model, td_error_of
from swingy_jax.learners.parts.optimizers import adam
from swingy_jax.learners.protocol import Average, Spec

# These treat every weight alike, so they can step the flat vector, in one loop.
_ELEMENTWISE = (adam, optax.sgd)
_FEW_WEIGHTS = 32


class Network(Model):
    """A network or a linear model, with its optimiser."""

    module: Any = static("dense")
    """A Flax module, "linear", or "dense": layers of the `hidden` widths, after convolutions for images."""
    hidden: tuple[int, ...] = static((64, 64))
    activation: str = "relu"
    """The name of a function in `jax.nn`."""
    layer_norm: bool = False
    dueling: bool = False
    encoding: str = "scaled"
    """Features go in "scaled" to the range from −1 to 1, or "raw"."""
    optimizer: Any = static(adam)
    """A function of the step size, such as `optax.rmsprop`, or a whole optimiser, which ignores `alpha`."""
    max_grad_norm: Any = constant(None)
    loss: Any = constant(Regression())
    sum_losses: bool = False
    """Step down the sum of a batch's losses, and not their mean."""
    opt_state: Any = None
    unravel: Any = static(None)

    @property
    def _module(self) -> Any:
        if not isinstance(self.module, str):
            return modules.as_module(self.module)
        if self.module == "linear":
            return modules.Linear(self.outputs)
        return modules.MLP(self.outputs, self.hidden, self.layer_norm, self.dueling, self.activation)

    def _transformation(self, alpha: Any) -> optax.GradientTransformation:
        clipping = [] if self.max_grad_norm is None else [optax.clip_by_global_norm(self.max_grad_norm)]
        return optax.chain(*clipping, self.optimizer(alpha) if callable(self.optimizer) else self.optimizer)

    @property
    def _elementwise(self) -> bool:
        return any(self.optimizer is known for known in _ELEMENTWISE)

    def _as_optimised(self, flat: Array) -> Any:
        return flat if self._elementwise else self.unravel(flat)["params"]

    def init(self, key: Array, spec: Spec, outputs: int | None = None, batch_size: int | None = None) -> Self:
        self = self.replace(features=self._features(spec), outputs=outputs or spec.num_actions)
        inputs = self.encode(jnp.zeros((1, *spec.observation_shape), jnp.float32))
        variables = self._module.init(key, self._expanded(inputs))
        if set(variables) != {"params"}:
            raise SwingyError(f"the network may have params alone, not {', '.join(variables) or 'nothing'}")
        weights: Any
        weights, unravel = ravel_pytree(jax.tree.map(lambda leaf: leaf.astype(jnp.float32), variables))
        alone = (batch_size or spec.parallel_games) == 1 and scalars_are_fast()
        if self.module == "linear" and self._elementwise and weights.size <= _FEW_WEIGHTS and alone:
            weights = Scalars(weights)
        self = self.replace(weights=weights, unravel=unravel)
        if not isinstance(self.module, str) and (shape := jax.eval_shape(self.apply, inputs).shape) != (
            1,
            self.outputs,
        ):
            raise SwingyError(f"the network must give {self.outputs} values for each observation, not {shape[1:]}")
        return self.replace(opt_state=self._transformation(1.0).init(self._as_optimised(weights)))

    def encode(self, obs: Array) -> Array:
        inputs = obs if isinstance(self.features, Images) else getattr(self.features, self.encoding)(obs)
        if isinstance(self.weights, Scalars):
            return jnp.stack(compute_once(jnp.unstack(inputs, axis=-1)), axis=-1)
        return compute_once(inputs)

    def _expanded(self, inputs: Array) -> Array:
        """Frames are too large to keep in a buffer, so they are drawn only here."""
        return self.features.draw(inputs) if isinstance(self.features, Images) else inputs

    def apply(self, inputs: Array) -> Array:
        """The module's own outputs, which `loss` turns into values."""

        def apply(batch: Array) -> Array:
            return jnp.asarray(self._module.apply(self.unravel(self.weights), self._expanded(batch)), jnp.float32)

        if isinstance(self.weights, Scalars):  # the biases, then each feature's weights
            columns = (1.0, *jnp.unstack(inputs, axis=-1))
            rows = (zip(columns, self.weights[own :: self.outputs], strict=True) for own in range(self.outputs))
            sums = [sum(column * weight for column, weight in row) for row in rows]
            return jnp.stack(sums, axis=-1)
        return apply(inputs) if self.module == "linear" else in_cache_sized_blocks(apply, inputs)

    def at(self, inputs: Array) -> Array:
        if isinstance(self.weights, Scalars):
            return jnp.stack([self.loss.values(own) for own in jnp.unstack(self.apply(inputs), axis=-1)], axis=-1)
        return self.loss.values(self.apply(inputs))

    def minimise(
        self, loss: Callable[[Self], tuple[Array, Any]], alpha: Any, when: Any = True
    ) -> tuple[Self, Any, Any]:
        """One step down `loss(network)`, which gives (loss, anything). Gives (network, loss, that anything).

        Unless `when`, nothing moves, not even the optimiser's averages.
        """
        (value, extras), gradient = jax.value_and_grad(lambda flat: loss(self.replace(weights=flat)), has_aux=True)(
            self.weights
        )
        gradient, weights = self._as_optimised(gradient), self._as_optimised(self.weights)
        change, opt_state = self._transformation(alpha).update(gradient, self.opt_state, weights)
        stepped = optax.apply_updates(self.weights, change if self._elementwise else ravel_pytree(change)[0]), opt_state
        weights, opt_state = where_games(jnp.asarray(when), stepped, (self.weights, self.opt_state))
        return self.replace(weights=weights, opt_state=opt_state), value, extras

    def _update(
        self, inputs: Array, output: Array, target: Array, alpha: Any, weight: Array, values: Array | None
    ) -> tuple[Self, Fit]:
        target = compute_once(target)

        def loss(network: Self) -> tuple[Array, tuple[Array, Array]]:
            outputs = compute_once(value_of(network.apply(inputs), output))
            losses = self.loss(outputs, target)
            # Never over the number of rows that have weight: a row would then count for more in a sparse batch.
            total = jnp.sum(weight * losses) / (1 if self.sum_losses else len(weight))
            return total, (losses, target - self.loss.values(outputs))

        network, _, (losses, errors) = self.minimise(loss, alpha, when=(weight > 0).any())
        return network, Fit(errors, td_error_of(errors, weight) | {"loss": Average.of(losses, weight > 0)})
