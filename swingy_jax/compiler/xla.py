"""Compiling with options that suit the device, and the hints that models, environments and the loop give XLA."""

import functools
import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental import xla_metadata

from swingy_jax.compiler.profile import digest_of

BLOCK = 16
"""Turns that an accelerator makes between two looks at a loop's condition."""
# A larger batch's activations outgrow a core's cache.
_CPU_BATCH = 8192


def platform() -> str:
    """Where work goes: JAX's default, unless `jax.default_device` says otherwise."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return getattr(chosen, "platform", chosen) or jax.default_backend()


def on_cpu() -> bool:
    return platform() == "cpu"


@functools.cache
def _accepts(option: str, value: Any) -> bool:
    """XLA's options come and go, and one that it doesn't know is fatal."""
    try:
        jax.jit(lambda x: x, compiler_options={option: value}).lower(0).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def _cpu_options(threads: bool) -> dict[str, Any]:
    wanted: dict[str, int | str] = {"xla_cpu_prefer_vector_width": 512}  # ignored where no vectors are so wide
    if not threads:
        wanted["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    return {option: value for option, value in wanted.items() if _accepts(option, value)}


def outermost_jit(function: Callable[..., Any], threads: bool = False, **settings: Any) -> Any:
    """`jax.jit` with options that suit the device. JAX forbids those inside another `jit`.

    Unless `threads`, no kernel is split between threads: a tick's are so short that this only slows them.
    """
    options = _cpu_options(threads) if on_cpu() else None
    return jax.jit(function, compiler_options=options, **settings)


def _tracing() -> bool:
    return isinstance(jax.device_put(0), jax.core.Tracer)


def _recall(cache: OrderedDict[Any, Any], key: Hashable, make: Callable[[], Any], most: int) -> Any:
    cache[key] = found = cache.pop(key, None) or make()
    if len(cache) > most:
        cache.popitem(last=False)
    return found


_executables: OrderedDict[Any, Any] = OrderedDict()


def bounded_jit(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """`tuned_jit` for arguments that hold users' functions, which may be new objects on every call.

    `jax.jit` would compile for each, and keep it for ever. This keeps a few, and compiles only code that is new.
    """
    recent: OrderedDict[Any, Any] = OrderedDict()

    def compiled(structures: tuple[Any, ...], leaves: tuple[list[Any], ...]) -> Any:
        def flat(*leaves: list[Any]) -> Any:
            return function(*map(jax.tree.unflatten, structures, leaves, strict=True))

        flat.__name__ = function.__name__
        traced = outermost_jit(flat, keep_unused=True, **settings).trace(*leaves)
        lowered = traced.lower()
        if "callback" in (text := lowered.as_text()):  # the text doesn't say which Python function is called
            return lowered.compile()
        digest = hashlib.sha256(text.encode()).digest()
        if "jax.const" in text:  # nor what is in the arrays that the function closes over
            if (contents := digest_of(traced.jaxpr)) is None:
                return lowered.compile()
            digest += contents
        key = digest, platform(), repr(settings), lowered.in_tree, lowered.out_tree
        return _recall(_executables, key, lowered.compile, 96)

    def call(*arguments: Any) -> Any:
        if _tracing():
            return function(*arguments)
        leaves, structures = zip(*map(jax.tree.flatten, arguments), strict=True)
        types = tuple(jax.typeof(leaf) for group in leaves for leaf in group)
        key = structures, types, platform(), jax.config.jax_enable_x64  # type: ignore[attr-defined]
        return _recall(recent, key, lambda: compiled(structures, leaves), 32)(*leaves)

    return call


def tuned_jit(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """`outermost_jit` where that is allowed, and else `jax.jit`. It starts no device until it is called."""
    tuned, plain = functools.cache(lambda _: outermost_jit(function, **settings)), jax.jit(function, **settings)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return (plain if _tracing() else tuned(platform()))(*arguments)

    return call


def compute_once[Tree](tree: Tree) -> Tree:
    """Keep XLA from working `tree` out again inside each thing that uses it."""
    return jax.lax.optimization_barrier(tree)


def used_after(earlier: Array, index: Array) -> Array:
    """`index` itself, but made to wait for `earlier`.

    Given a second core, XLA makes one kernel of a whole loop only if each use of a large array waits for the last.
    It is up to ten times slower otherwise.
    """
    value = jnp.real(earlier.ravel()[-1]).astype(jnp.float32)
    return jnp.where(value < value, 0, index)  # never true, which XLA can't tell and LLVM can


def in_cache_sized_blocks(apply: Callable[[Array], Array], batch: Array) -> Array:
    """`apply(batch)`, for a function that treats each row alone."""
    if len(batch) <= _CPU_BATCH or not on_cpu():
        return apply(batch)
    return jax.lax.map(jax.checkpoint(lambda row: apply(row[None])[0]), batch, batch_size=_CPU_BATCH // 8)


def in_one_kernel(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `loop` whole on a CPU, with the mark that XLA itself gives to loops of fewer arrays.

    It must hold only arithmetic, gathers and scatters.
    """
    if not on_cpu():
        return loop
    return xla_metadata.xla_metadata_call(loop, xla_cpu_small_call="true", inlineable="false")


@jax.custom_batching.custom_vmap
def any_run(flag: Array) -> Array:
    """`flag`, or under `vmap` whether any run's is set.

    A loop whose condition differs between runs would copy all of its state at each turn. This one never does.
    """
    return flag


@any_run.def_vmap
def _any_of_the_runs(size: int, batched: list[bool], flag: Array) -> tuple[Array, bool]:
    return any_run(flag.any(axis=0) if batched[0] else flag), False


def occasionally[Tree](due: Array, costly: Callable[[], Tree], otherwise: Tree) -> Tree:
    """`costly()` if `due`. Under `vmap` a plain `cond` would pay for it every time; this pays when any run is due."""

    def where_due() -> Tree:
        return jax.tree.map(lambda new, old: jnp.where(due, new, old), costly(), otherwise)

    return jax.lax.cond(any_run(due), where_due, lambda: otherwise)


def in_own_loop(array: Array) -> Array:
    """Compute `array` apart from what uses it, on a CPU.

    A core overlaps the turns of a short loop, but not those of a long chain of multiplications and gathers.
    """
    return jax.lax.optimization_barrier(array) if on_cpu() else array


def repeat(count: Any, body: Callable[[Any, Any], Any], carry: Any) -> Any:
    """`fori_loop` from 0 to a traced `count`.

    On an accelerator the host reads such a loop's condition at every turn, so there it runs in fixed blocks.
    """
    done = 0
    if not on_cpu():

        def block(number: Any, carry: Any) -> Any:
            return jax.lax.fori_loop(0, BLOCK, lambda turn, carry: body(number * BLOCK + turn, carry), carry)

        carry, done = jax.lax.fori_loop(0, count // BLOCK, block, carry), count // BLOCK * BLOCK
    return jax.lax.fori_loop(done, count, body, carry)


def repeat_until(
    count: Array, stop: Callable[[Any], Array], body: Callable[[Any], Any], carry: Any, exact: bool
) -> tuple[Array, Any]:
    """Apply `body` `count` times, or until `stop` holds for any run. Gives the number of turns, and the carry.

    Unless `exact`, an accelerator looks at `stop` only between blocks of turns.
    """

    def turn(both: tuple[Array, Any]) -> tuple[Array, Any]:
        if exact or on_cpu():
            return both[0] + 1, body(both[1])
        turns = jnp.minimum(count - both[0], BLOCK)
        return both[0] + turns, repeat(turns, lambda _, carry: body(carry), both[1])

    return jax.lax.while_loop(lambda both: (both[0] < count) & ~any_run(stop(both[1])), turn, (jnp.int32(0), carry))
