"""Compiling the hot loops."""

import functools
from collections.abc import Callable
from typing import Any

import jax

# XLA stops at 256-bit vectors unless asked. Processors that have no wider ones ignore this.
_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


def wide_jit(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """`jax.jit` with the processor's widest vectors, except inside another `jit`, where JAX forbids options."""
    outermost, nested = jax.jit(function, compiler_options=_OPTIONS, **settings), jax.jit(function, **settings)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        tracing = isinstance(jax.device_put(0), jax.core.Tracer)
        return (nested if tracing else outermost)(*arguments)

    return call
