"""Optax optimisers of our own. Each is a function of the step size."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from swingy_jax.compiler.xla import compute_once, occasionally

# A longer side of a matrix is left unrotated, since its eigenvectors would cost more than the rest of training.
_LONGEST_ROTATED = 512


def _corrections(count: Array, *decays: float) -> list[Array]:
    """1 / (1 − decay^count), without the powers, which a CPU takes one seed at a time at more than a model's cost."""
    return compute_once([-1 / jnp.expm1(math.log(decay) * count.astype(jnp.float32)) for decay in decays])


def adam(alpha: float | Array, b1: float = 0.9, b2: float = 0.999) -> optax.GradientTransformation:
    """`optax.adam`, but faster for small models."""

    def update(gradient: Array, state: Any, params: Any = None) -> tuple[Array, Any]:
        count = optax.safe_increment(state.count)
        mu = optax.tree.update_moment(gradient, state.mu, b1, 1)
        nu = optax.tree.update_moment(gradient, state.nu, b2, 2)
        first, second = _corrections(count, b1, b2)
        step = jax.tree.map(lambda m, v: -alpha * first * m / (jnp.sqrt(second * v) + 1e-8), mu, nu)
        return step, optax.ScaleByAdamState(count, mu, nu)

    return optax.GradientTransformation(optax.scale_by_adam().init, update)


class SoapState(NamedTuple):
    steps: Array
    mu: Any
    nu: Any  # in the rotated coordinates
    covariances: Any  # for each array of weights: a matrix for each axis that is rotated, by the axis's number
    bases: Any  # their eigenvectors


def _rotated(array: Array, bases: dict[int, Array], back: bool = False) -> Array:
    for axis, basis in bases.items():
        basis = basis.T if back else basis
        array = array @ basis if axis else basis.T @ array
    return array


def soap(alpha: float | Array, b1: float = 0.9, b2: float = 0.99, period: int = 40) -> optax.GradientTransformation:
    """SOAP (Vyas et al. 2025): Adam for Uᵀ G V, where G is a matrix's gradient, and U and V are the eigenvectors of
    the running means of G Gᵀ and Gᵀ G, found again every `period` steps. Other arrays get plain Adam.
    """

    def identities(weights: Array) -> dict[int, Array]:
        sides = enumerate(weights.shape) if weights.ndim == 2 else ()
        return {axis: jnp.eye(size, dtype=weights.dtype) for axis, size in sides if 1 < size <= _LONGEST_ROTATED}

    def init(params: Any) -> SoapState:
        zeros, bases = optax.tree.zeros_like(params), jax.tree.map(identities, params)
        return SoapState(jnp.int32(0), zeros, zeros, optax.tree.zeros_like(bases), bases)

    def update(gradient: Any, state: Any, params: Any = None) -> tuple[Any, SoapState]:
        count = optax.safe_increment(state.steps)
        products = jax.tree.map(lambda g, axes: {a: g.T @ g if a else g @ g.T for a in axes}, gradient, state.bases)
        covariances = optax.tree.update_moment(products, state.covariances, b2, 1)
        bases = occasionally(
            state.steps % period == 0, lambda: jax.tree.map(lambda c: jnp.linalg.eigh(c)[1], covariances), state.bases
        )
        mu = optax.tree.update_moment(gradient, state.mu, b1, 1)
        nu = optax.tree.update_moment(jax.tree.map(_rotated, gradient, bases), state.nu, b2, 2)
        first, second = _corrections(count, b1, b2)

        def step(m: Array, v: Array, basis: dict[int, Array]) -> Array:
            return -alpha * _rotated(first * _rotated(m, basis) / (jnp.sqrt(second * v) + 1e-8), basis, back=True)

        return jax.tree.map(step, mu, nu, bases), SoapState(count, mu, nu, covariances, bases)

    return optax.GradientTransformation(init, update)
