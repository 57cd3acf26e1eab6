"""Spreading runs over cores, devices and machines."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import psutil
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.xla import outermost_jit

_A_WEEK = 7 * 24 * 3600


def core_count() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1


def use_all_cores() -> None:
    """Make each core a device, so that seeds train on all of them. Call it before any other use of JAX."""
    try:
        jax.config.update("jax_num_cpu_devices", core_count())
    except RuntimeError:
        raise SwingyError("use_all_cores must be called before anything else uses JAX") from None


def join_cluster(coordinator: str | None = None, processes: int | None = None, process_id: int | None = None) -> None:
    """Share the next study with other processes. With no arguments, Slurm or MPI says who they are."""
    try:
        jax.distributed.initialize(
            coordinator, processes, process_id, coordinator_bind_address=coordinator, shutdown_timeout_seconds=_A_WEEK
        )
    except (ValueError, RuntimeError) as error:
        raise SwingyError(f"could not join the other processes: {str(error).splitlines()[0]}") from None


def everyone_agrees(fine: bool) -> bool:
    """Wait for every process, and say whether all of them are `fine`."""
    return fine if jax.process_count() == 1 else bool(multihost_utils.process_allgather(np.bool_(fine)).all())


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def describe_devices() -> str:
    devices = jax.local_devices()
    kind = "CPU core" if on_cpu() else devices[0].device_kind
    return f"{len(devices)} × {kind}" + (
        f" in each of {jax.process_count()} processes" if jax.process_count() > 1 else ""
    )


def free_host_memory() -> int:
    free = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):  # ulimit -v
        process = psutil.Process()
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        free = min(free, math.inf if limit == psutil.RLIM_INFINITY else limit - process.memory_info().vms)
    return int(free)


def free_device_memory() -> int:
    """What one device can use. On a CPU that is shared between all of them."""
    stats = None if on_cpu() else jax.local_devices()[0].memory_stats()
    return stats["bytes_limit"] - stats["bytes_in_use"] if stats else free_host_memory()


def by_run(devices: Sequence[Any]) -> NamedSharding:
    return NamedSharding(Mesh(np.array(devices), ("runs",)), PartitionSpec("runs"))


def over_runs(function: Callable[..., Any], sharding: NamedSharding, **jit_settings: Any) -> Callable[..., Any]:
    """`function(state, own, shared)` for a pool: all but `shared` get a first axis of runs, split over devices."""

    def on_device(state: Any, own: Any, shared: Any) -> Any:
        if len(jax.tree.leaves(own)[0]) > 1:
            return jax.vmap(function, (0, 0, None))(state, own, shared)
        # Not vmap, under which a loop whose length depends on the run would copy all of its state at each turn.
        result = function(*jax.tree.map(lambda leaf: leaf[0], (state, own)), shared)
        return jax.tree.map(lambda leaf: leaf[None], result)

    specs = (sharding.spec, sharding.spec, PartitionSpec())
    mapped = jax.shard_map(on_device, mesh=sharding.mesh, in_specs=specs, out_specs=sharding.spec, check_vma=False)
    everywhere = NamedSharding(sharding.mesh, PartitionSpec())
    return outermost_jit(mapped, in_shardings=(sharding, sharding, everywhere), out_shardings=sharding, **jit_settings)
