"""JAX's devices, and spreading runs over them."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from swingy_jax.compiler.xla import bounded_jit, on_cpu
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.core.resources import core_count, free_host_memory

KINDS = ("cpu", "gpu")


def use_all_cores() -> None:
    """Make each core a device, before any other use of JAX. Training does so itself if it is that first use."""
    try:
        jax.config.update("jax_num_cpu_devices", core_count())
    except RuntimeError:
        raise SwingyError("use_all_cores must be called before anything else uses JAX") from None


def use_all_cores_unless_set_up() -> None:
    """Once JAX has started, or been told how many devices to have, it is the user's."""
    told = jax.config.jax_num_cpu_devices > 0 or "host_platform_device_count" in os.environ.get("XLA_FLAGS", "")  # type: ignore[attr-defined]
    if not told:
        with contextlib.suppress(SwingyError):
            use_all_cores()


def local_devices() -> list[jax.Device]:
    """Those of the platform that work goes to."""
    return jax.local_devices(backend="cpu") if on_cpu() else jax.local_devices()


@contextlib.contextmanager
def working_on(device: str | None) -> Iterator[None]:
    """`device` is one of `KINDS`, or None for JAX's default."""
    if device not in (None, *KINDS):
        raise SwingyError(unknown("device", device, KINDS))
    try:
        first = device and jax.local_devices(backend=device)[0]
    except RuntimeError:
        raise SwingyError(f"JAX finds no {device} here; for an NVIDIA card, install the extra [cuda]") from None
    with jax.default_device(first) if first else contextlib.nullcontext():
        yield


def describe_devices(count: int | None = None) -> str:
    """`count` of this process's devices, or all."""
    devices = local_devices()
    kind = "CPU core" if on_cpu() else devices[0].device_kind
    shared = f" in each of {jax.process_count()} processes" if jax.process_count() > 1 else ""
    return f"{count or len(devices)} × {kind}{shared}"


def free_device_memory() -> int:
    """What one device can use. On a CPU that is shared between all of them."""
    stats = None if on_cpu() else local_devices()[0].memory_stats()
    return stats["bytes_limit"] - stats["bytes_in_use"] if stats else free_host_memory()


def by_run(devices: Sequence[jax.Device]) -> NamedSharding:
    return NamedSharding(Mesh(np.array(devices), ("runs",)), PartitionSpec("runs"))


def over_runs(
    function: Callable[..., Any], sharding: NamedSharding, in_turn: bool = False, **jit_settings: Any
) -> Callable[..., Any]:
    """`function(state, per_run, shared)` for a pool: all but `shared` get a first axis of runs, split over devices.

    A device works on all of its runs at once, or else on each `in_turn`.
    """

    def on_device(state: Any, per_run: Any, shared: Any) -> Any:
        several = len(jax.tree.leaves(per_run)[0]) > 1
        if several and in_turn:
            return jax.lax.map(lambda run: function(*run, shared), (state, per_run))
        if several:
            return jax.vmap(function, (0, 0, None))(state, per_run, shared)
        # Not vmap, under which a loop whose length depends on the run would copy all of its state at each turn.
        result = function(*jax.tree.map(lambda leaf: leaf[0], (state, per_run)), shared)
        return jax.tree.map(lambda leaf: leaf[None], result)

    specs = (sharding.spec, sharding.spec, PartitionSpec())
    mapped = jax.shard_map(on_device, mesh=sharding.mesh, in_specs=specs, out_specs=sharding.spec, check_vma=False)
    everywhere = NamedSharding(sharding.mesh, PartitionSpec())
    mapped.__name__ = function.__name__
    return bounded_jit(mapped, in_shardings=(sharding, sharding, everywhere), out_shardings=sharding, **jit_settings)
