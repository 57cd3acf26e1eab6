"""Learning from a batch in several steps."""

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.learners.parts.model import Model
from swingy_jax.learners.parts.schedules import StepSize
from swingy_jax.learners.parts.targets import Batch
from swingy_jax.learners.protocol import Metrics


def flatten[Tree](tree: Tree) -> Tree:
    """[window, games, ...] as one batch axis."""
    return jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), tree)


def summed(metrics: Metrics) -> Metrics:
    """The `Average`s of several steps, stacked on the first axis, as one."""
    return jax.tree.map(lambda field: field.sum(axis=0), metrics)


def fit_in_minibatches(
    model: Model, batch: Batch, output: Array, target: Array, alpha: StepSize, count: int, values: Array | None = None
) -> tuple[Model, Metrics]:
    """`model.update` on `count` slices in turn. The games are independent, so slices mix as well as shuffled rows."""
    if count == 1:
        model, fit = model.update(batch.inputs, output, target, alpha, batch.weight, values)
        return model, fit.metrics
    size = -(-len(target) // count)

    def split(field: Array) -> Array:
        padding = [(0, count * size - len(field))] + [(0, 0)] * (field.ndim - 1)
        return jnp.pad(field, padding).reshape(count, size, *field.shape[1:])

    def step(model: Model, minibatch: tuple[Array, ...]) -> tuple[Model, Metrics]:
        inputs, output, target, weight = minibatch
        model, fit = model.update(inputs, output, target, alpha, weight)
        return model, fit.metrics

    model, metrics = jax.lax.scan(step, model, tuple(map(split, (batch.inputs, output, target, batch.weight))))
    return model, summed(metrics)
