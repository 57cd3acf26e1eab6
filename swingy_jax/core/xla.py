"""Compiling the hot loops."""

import functools
from collections.abc import Callable
from typing import Any

import jax

COMPILES_WHOLE_LOOPS = jax.__version_info__ >= (0, 12)
"""Whether XLA makes one CPU kernel of a loop. Before that, each array that a tick writes costs a call."""

_BLOCK = 128


def _cpu_options(threads: bool) -> dict[str, Any]:
    skipped = [] if threads else ["cpu-parallel-task-assigner"]
    if not COMPILES_WHOLE_LOOPS:
        # Older XLA drops optimization barriers before it fuses, and so repeats the tick for each output. Its way
        # of compiling the smallest loops whole can't cope with the barriers once they are kept.
        skipped += ["cse_barrier_expander", "small-while-loop-hoisting"]
    return {
        "xla_cpu_prefer_vector_width": 512,  # processors that have no vectors so wide ignore this
        "xla_cpu_enable_concurrency_optimized_scheduler": False,
        **({"xla_disable_hlo_passes": ",".join(skipped)} if skipped else {}),
    }


def outermost_jit(function: Callable[..., Any], threads: bool = False, **settings: Any) -> Callable[..., Any]:
    """`jax.jit` with options that suit the device. JAX forbids those inside another `jit`.

    Unless `threads`, no kernel is split between threads: a tick's are so short that this only slows them.
    """
    options = _cpu_options(threads) if jax.default_backend() == "cpu" else None
    return jax.jit(function, compiler_options=options, **settings)


def tuned_jit(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """`outermost_jit` where that is allowed, and else `jax.jit`. It starts no device until it is called."""
    tuned, plain = functools.cache(lambda: outermost_jit(function, **settings)), jax.jit(function, **settings)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        tracing = isinstance(jax.device_put(0), jax.core.Tracer)
        return (plain if tracing else tuned())(*arguments)

    return call


def in_own_loop(array: jax.Array) -> jax.Array:
    """Compute `array` apart from what uses it, on a CPU whose loops compile whole.

    A core overlaps the turns of a short loop, but not those of a long chain of multiplications and gathers.
    """
    return jax.lax.optimization_barrier(array) if COMPILES_WHOLE_LOOPS and jax.default_backend() == "cpu" else array


def repeat(count: Any, body: Callable[[Any, Any], Any], carry: Any) -> Any:
    """`fori_loop` from 0 to a traced `count`.

    On an accelerator the host reads such a loop's condition at every turn, so there it runs in fixed blocks.
    """
    done = 0
    if jax.default_backend() != "cpu":

        def block(number: Any, carry: Any) -> Any:
            return jax.lax.fori_loop(0, _BLOCK, lambda turn, carry: body(number * _BLOCK + turn, carry), carry)

        carry, done = jax.lax.fori_loop(0, count // _BLOCK, block, carry), count // _BLOCK * _BLOCK
    return jax.lax.fori_loop(done, count, body, carry)
