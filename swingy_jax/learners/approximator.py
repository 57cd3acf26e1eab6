"""Values from a Flax module, fitted by semi-gradient steps with Optax."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Rng
from swingy_jax.envs.interface import where_games
from swingy_jax.learners.exploration import value_of
from swingy_jax.learners.losses import Loss
from swingy_jax.learners.schedules import step_size
from swingy_jax.learners.types import Lesson, Moment, Weights
from swingy_jax.studies.settings import Settings

# A larger batch's activations outgrow a core's cache, so it goes through the network in blocks.
_CPU_BATCH = 8192


@dataclasses.dataclass(frozen=True)
class Approximator:
    """The module's parameters are kept as one flat vector, so the optimiser's step is one loop."""

    settings: Settings
    module: nn.Module
    loss: Loss
    encode: Callable[[Array], Array]
    expand: Callable[[Array], Array]  # from inputs, which may be stored, to what is too large to store: frames
    observation_shape: tuple[int, ...]
    outputs: int

    def _init_module(self, key: Array) -> tuple[Array, Any]:
        return self.module.init_with_output(key, self.expand(self.encode(jnp.zeros((1, *self.observation_shape)))))

    @functools.cached_property
    def _shapes(self) -> Any:
        output, variables = jax.eval_shape(lambda: self._init_module(jax.random.key(0)))
        if output.shape != (1, self.outputs):
            raise SwingyError(
                f"the network must give {self.outputs} values for each observation, not {output.shape[1:]}"
            )
        if set(variables) != {"params"}:
            raise SwingyError(f"the network may have params alone, not {', '.join(variables) or 'nothing'}")
        return variables

    def variables(self, parameters: Array) -> Any:
        """The flat vector as the pytree that the module's `apply` takes."""
        shapes, structure = jax.tree.flatten(self._shapes)
        pieces = jnp.split(parameters, np.cumsum([math.prod(leaf.shape) for leaf in shapes])[:-1])
        return jax.tree.unflatten(
            structure, (piece.reshape(leaf.shape) for piece, leaf in zip(pieces, shapes, strict=True))
        )

    @property
    def _optimizer(self) -> optax.GradientTransformation:
        return optax.scale_by_adam() if self.settings.optimizer == "adam" else optax.identity()

    def init(self, rng: Rng) -> Weights:
        _ = self._shapes  # a faulty module is refused here, before any work
        leaves = jax.tree.leaves(self._init_module(rng.key())[1])
        parameters = jnp.concatenate([leaf.ravel() for leaf in leaves]).astype(jnp.float32)
        return Weights(parameters, self._optimizer.init(parameters))

    def _outputs(self, parameters: Array, inputs: Array) -> Array:
        def apply(batch: Array) -> Array:
            return jnp.asarray(self.module.apply(self.variables(parameters), self.expand(batch)))

        if len(inputs) <= _CPU_BATCH or self.settings.model == "linear" or jax.default_backend() != "cpu":
            return apply(inputs)
        return jax.lax.map(jax.checkpoint(lambda row: apply(row[None])[0]), inputs, batch_size=_CPU_BATCH // 8)

    def values(self, parameters: Array, inputs: Array) -> Array:
        return self.loss.values(self._outputs(parameters, inputs))

    def fit(self, weights: Weights, lesson: Lesson, moment: Moment) -> tuple[Weights, Array]:
        """One step down the mean loss, or its sum for Monte Carlo."""
        # Never the number of lessons that have weight: Monte Carlo would then learn more from short games.
        count = 1 if self.settings.monte_carlo else len(lesson.weight)

        def loss(parameters: Array) -> tuple[Array, Array]:
            outputs = value_of(self._outputs(parameters, lesson.inputs), lesson.output)
            total = jnp.sum(lesson.weight * self.loss(outputs, lesson.target))
            return total / count, lesson.target - self.loss.values(outputs)

        gradient, errors = jax.grad(loss, has_aux=True)(weights.parameters)
        if self.settings.uses("max_grad_norm"):
            gradient, _ = optax.clip_by_global_norm(self.settings.max_grad_norm).update(gradient, optax.EmptyState())
        direction, statistics = self._optimizer.update(gradient, weights.statistics)
        stepped = Weights(weights.parameters - step_size(self.settings, moment) * direction, statistics)
        # A batch with nothing to learn from must not move Adam's averages either.
        return where_games((lesson.weight > 0).any(), stepped, weights), errors
