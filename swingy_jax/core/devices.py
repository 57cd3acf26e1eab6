"""A machine's cores, devices and memory, and spreading runs over them."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import psutil
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from swingy_jax.compiler.xla import bounded_jit, on_cpu
from swingy_jax.core.errors import SwingyError, unknown

KINDS = ("cpu", "gpu")


def core_count() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1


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


def local_devices() -> list[Any]:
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
    shared = f" in each of {jax.process_count()} processes" * (jax.process_count() > 1)
    return f"{count or len(devices)} × {kind}{shared}"


def _left_in_control_groups(
    root: Path = Path("/sys/fs/cgroup"), own: Path = Path("/proc/self/cgroup")
) -> Iterator[int]:
    """A container's or Slurm's limits, in either version of cgroups. Files that are only cached count as free."""
    for line in own.read_text().splitlines() if own.exists() else ():
        _, controller, place = line.split(":", 2)
        limit, used = ("memory.limit_in_bytes", "total_rss") if controller else ("memory.max", "anon")
        for folder in (Path(place), *Path(place).parents) if controller in ("", "memory") else ():
            group = root / controller / folder.relative_to("/")
            with contextlib.suppress(OSError, ValueError, KeyError):  # there is no limit at this level
                statistics = dict(row.split() for row in (group / "memory.stat").read_text().splitlines())
                yield int((group / limit).read_text()) - int(statistics[used])


def free_host_memory() -> int:
    free, process = [psutil.virtual_memory().available, *_left_in_control_groups()], psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(limit - process.memory_info().vms)  # ulimit -v
    by_cpu = int(os.environ.get("SLURM_MEM_PER_CPU", 0)) * int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", by_cpu)):  # Slurm may watch it without a cgroup
        free.append(megabytes * 2**20 - process.memory_info().rss)
    return max(min(free), 0)


def free_device_memory() -> int:
    """What one device can use. On a CPU that is shared between all of them."""
    stats = None if on_cpu() else local_devices()[0].memory_stats()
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
    mapped.__name__ = function.__name__
    return bounded_jit(mapped, in_shardings=(sharding, sharding, everywhere), out_shardings=sharding, **jit_settings)
