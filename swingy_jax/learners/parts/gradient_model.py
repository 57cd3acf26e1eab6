"""What networks and linear models share: they are fitted by semi-gradient steps, with Optax."""

from collections.abc import Callable
from typing import Any, Literal, Self

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler.xla import compute_once
from swingy_jax.core.struct import constant, static
from swingy_jax.envs.interface import where_games
from swingy_jax.learners.parts.actions import value_of
from swingy_jax.learners.parts.losses import CrossEntropy, Regression
from swingy_jax.learners.parts.model import Fit, Model, td_error_of
from swingy_jax.learners.parts.optimizers import adam
from swingy_jax.learners.parts.schedules import StepSize
from swingy_jax.learners.protocol import Average


class GradientModel(Model):
    encoding: Literal["scaled", "raw"] = "scaled"
    """Features go in "scaled" to the range from −1 to 1, or "raw"."""
    optimizer: Callable[..., optax.GradientTransformation] | optax.GradientTransformation = static(adam)
    """A function of the step size, such as `optax.rmsprop`, or a whole optimiser, which ignores `alpha`."""
    max_grad_norm: ArrayLike | None = constant(None)
    loss: Regression | CrossEntropy = constant(Regression())
    sum_losses: bool = False
    """Step down the sum of a batch's losses, and not their mean."""
    opt_state: optax.OptState = None

    metric_names = ("loss", "td_error")

    def apply(self, inputs: Array) -> Array:
        """The model's own outputs, which `loss` turns into values."""
        raise NotImplementedError

    def _transformation(self, alpha: StepSize) -> optax.GradientTransformation:
        clipping = [] if self.max_grad_norm is None else [optax.clip_by_global_norm(self.max_grad_norm)]
        return optax.chain(*clipping, self.optimizer(alpha) if callable(self.optimizer) else self.optimizer)

    def _change(self, gradient: Any, alpha: StepSize) -> tuple[Any, optax.OptState]:
        return self._transformation(alpha).update(gradient, self.opt_state, self.weights)

    def minimise[Extras](
        self, loss: Callable[[Self], tuple[Array, Extras]], alpha: StepSize, when: ArrayLike = True
    ) -> tuple[Self, Array, Extras]:
        """One step down `loss(network)`, which gives (loss, anything). Gives (network, loss, that anything).

        Unless `when`, nothing moves, not even the optimiser's averages.
        """
        differentiate = jax.value_and_grad(lambda weights: loss(self.replace(weights=weights)), has_aux=True)
        (value, extras), gradient = differentiate(self.weights)
        change, opt_state = self._change(gradient, alpha)
        stepped = optax.apply_updates(self.weights, change), opt_state
        weights, opt_state = where_games(jnp.asarray(when), stepped, (self.weights, self.opt_state))
        return self.replace(weights=weights, opt_state=opt_state), value, extras

    def _update(
        self, inputs: Array, output: Array, target: Array, alpha: StepSize, weight: Array, values: Array | None
    ) -> tuple[Self, Fit]:
        target = compute_once(target)

        def loss(model: Self) -> tuple[Array, tuple[Array, Array]]:
            outputs = compute_once(value_of(model.apply(inputs), output))
            losses = self.loss(outputs, target)
            # Never over the number of rows that have weight: a row would then count for more in a sparse batch.
            total = jnp.sum(weight * losses) / (1 if self.sum_losses else len(weight))
            return total, (losses, target - self.loss.values(outputs))

        model, _, (losses, errors) = self.minimise(loss, alpha, when=(weight > 0).any())
        return model, Fit(errors, td_error_of(errors, weight) | {"loss": Average.of(losses, weight > 0)})
