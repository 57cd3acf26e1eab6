"""What tables and networks have in common: they give outputs for observations, and step toward targets."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler.joining import for_each_chosen
from swingy_jax.compiler.rewriting import rewritten
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.core.struct import Struct, named_arrays, static, with_arrays
from swingy_jax.features.encodings import Features, Images
from swingy_jax.features.swingy import SETS
from swingy_jax.learners.parts.schedules import StepSize
from swingy_jax.learners.protocol import Average, Metrics, Spec


class Fit(NamedTuple):
    """What an update found."""

    errors: Array  # target − value for each row, from before the step
    metrics: Metrics


class Learned(NamedTuple):
    """A model after some updates, and the sum of their metrics."""

    model: Model
    metrics: Metrics


def td_error_of(errors: Array, weight: Array) -> Metrics:
    return {"td_error": Average.of(jnp.abs(errors), weight > 0)}


class Model(Struct):
    """A value function. `init` gives a copy with weights, which is, or is part of, a learner's state."""

    features: Any = static(None)
    """An `sj.Features` or a built-in set's name. By default, those of the study's settings."""
    outputs: int = static(0)
    weights: Any = None
    """Flat. A copy of the model with older ones, `model.replace(weights=...)`, is a fixed target."""

    metric_names: ClassVar[tuple[str, ...]] = ("td_error",)  # of an update

    def _features(self, spec: Spec) -> Features | Images:
        if isinstance(self.features, str):
            if self.features not in SETS:
                raise SwingyError(unknown("features", self.features, SETS))
            return SETS[self.features]
        if not isinstance(self.features, Features | Images | None):
            raise SwingyError("a model's features need their ranges: write sj.Features(function, low, high, bins)")
        return self.features or spec.features

    def init(self, key: Array, spec: Spec, outputs: int | None = None, batch_size: int | None = None) -> Self:
        """By default it has an output for each action, and is updated with a row for each parallel game."""
        raise NotImplementedError

    def encode(self, obs: Array) -> Array:
        """The inputs for a batch of observations. Two that the model can't tell apart get equal ones."""
        raise NotImplementedError

    def at(self, inputs: Array) -> Array:
        """[batch, outputs], for inputs from `encode`."""
        raise NotImplementedError

    def __call__(self, obs: Array) -> Array:
        """[batch, outputs], for observations."""
        return self.at(self.encode(obs))

    def update(
        self,
        inputs: Array,
        output: Array,
        target: Array,
        alpha: StepSize,
        weight: ArrayLike = True,
        values: Array | None = None,
    ) -> tuple[Self, Fit]:
        """Move one `output` of each row of `inputs` toward its `target`, by the step size `alpha`.

        `weight` is a mask, or each row's importance. `values` spares a table from reading `self.at(inputs)` again.
        """
        return self._update(inputs, output, target, alpha, jnp.broadcast_to(weight, jnp.shape(target)), values)

    def _update(
        self, inputs: Array, output: Array, target: Array, alpha: StepSize, weight: Array, values: Array | None
    ) -> tuple[Self, Fit]:
        raise NotImplementedError

    def learn_from_each[Rows, Given](
        self, chosen: Array, learn: Callable[[Learned, Rows, Array, Given], Learned], rows: Rows, given: Given
    ) -> Learned:
        """`learned = learn(learned, rows, row, given)` for each `chosen` row, in order, at no cost for the others.

        `learn` must get all its arrays from its arguments, and read only that one row of `rows`.
        """
        arrays, learn_from = named_arrays(self), rewritten(learn) if self._can_be_joined else learn

        def step(arrays: Any, metrics: Metrics, rows: Rows, row: Array, shared: Any, run: Array) -> tuple[Any, Metrics]:
            hollow, given = shared
            model = self._within_pool(with_arrays(hollow, arrays), run)
            model, metrics = learn_from(Learned(model, metrics), rows, row, given)
            return named_arrays(model), metrics

        nothing = dict.fromkeys(self.metric_names, Average(jnp.float32(0), jnp.float32(0)))
        shared = with_arrays(self, dict.fromkeys(arrays, 0)), given
        arrays, metrics = for_each_chosen(step, chosen, arrays, nothing, rows, shared, joined=self._can_be_joined)
        return Learned(with_arrays(self, arrays), metrics)

    _can_be_joined = False  # whether it can work on its own part of many runs' arrays, laid end to end

    def _within_pool(self, joined: Self, run: Array) -> Self:
        """`joined` is this model, but with the arrays of all the runs."""
        return joined
