"""JAX's own random numbers, with the very same draws. On a CPU, JAX makes each in a loop that isn't vectorised."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr

from swingy_jax.compiler.xla import compute_once

_NAME = "threefry2x32"
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_FEW_DRAWS = 8
_PARITY = np.uint32(0x1BD11BDA)


@jax.jit
def _hash(first_key: Array, second_key: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Threefry-2x32 with 20 rounds (Salmon et al. 2011)."""
    keys = first_key, second_key, first_key ^ second_key ^ _PARITY
    x, y = x + keys[0], y + keys[1]
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            x = x + y
            y = x ^ ((y << np.uint32(bits)) | (y >> np.uint32(32 - bits)))
        x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + np.uint32(group)
    return x, y


def _for_each_draw(keys: Array, shape: tuple[int, ...], draw: Callable[[Array, Array], Array]) -> Array:
    """`draw` of the two words that are the hash of each place in `shape`, on axes after those of `keys`."""
    words, count, zero = jnp.unstack(jax.random.key_data(keys), axis=-1), math.prod(shape), np.uint32(0)
    if count <= _FEW_DRAWS:  # one at a time, so that vectors are filled with runs and not with these few
        drawn = jnp.stack([draw(*_hash(*words, zero, np.uint32(place))) for place in range(count)], axis=keys.ndim)
    else:
        places = jax.lax.broadcasted_iota(np.uint32, (*keys.shape, count), keys.ndim)
        drawn = draw(*_hash(*(word[..., None] for word in words), zero, places))
    return drawn.reshape(keys.shape + shape)


def _as_key(first: Array, second: Array) -> Array:
    return jax.random.wrap_key_data(jnp.stack(compute_once((first, second)), axis=-1), impl=_NAME)


def _split(keys: Array, *, shape: tuple[int, ...], **_: Any) -> Array:
    return _for_each_draw(keys, shape, _as_key)


def _bits(keys: Array, *, shape: tuple[int, ...], **_: Any) -> Array:
    return _for_each_draw(keys, shape, lambda first, second: compute_once(first ^ second))


def _fold_in(keys: Array, data: Array) -> Array:
    return _as_key(*_hash(*jnp.unstack(jax.random.key_data(keys), axis=-1), np.uint32(0), data))


EXPANSIONS: dict[str, Callable[..., Array]] = {"random_split": _split, "random_fold_in": _fold_in, "random_bits": _bits}


def expanded(name: str, operands: Sequence[Array], parameters: dict[str, Any]) -> ClosedJaxpr | None:
    """A primitive of keys as plain arithmetic, for JAX's default kind of key and draws of 32 bits."""
    usual = (
        operands[0].dtype == jax.random.key_dtype(_NAME)
        and jax.config.jax_threefry_partitionable  # type: ignore[attr-defined]
        and (parameters.get("bit_width", 32), parameters.get("num_streams", 1)) == (32, 1)
        and 0 < math.prod(parameters.get("shape", ())) < 2**32
    )
    return jax.make_jaxpr(functools.partial(EXPANSIONS[name], **parameters))(*operands) if usual else None
