"""Several processes that share a study."""

import contextlib
import ipaddress
import sys
from collections.abc import Iterator

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from swingy_jax.core.devices import by_run
from swingy_jax.core.errors import SwingyError, first_line

_A_WEEK = 7 * 24 * 3600


def bind_address(coordinator: str | None) -> str | None:
    """None, which is every address, for a machine's name: Debian resolves its own to 127.0.1.1."""
    host = (coordinator or "").rpartition(":")[0].strip("[]")
    with contextlib.suppress(ValueError):
        return coordinator if host == "localhost" or ipaddress.ip_address(host) else None
    return None


def join_cluster(coordinator: str | None = None, processes: int | None = None, process_id: int | None = None) -> None:
    """Share the next study with other processes. With no arguments, Slurm or MPI says who they are."""
    if sys.platform == "win32":
        raise SwingyError("JAX can't share a study between processes on Windows; one process uses all of its cores")
    bound = bind_address(coordinator)
    try:
        jax.distributed.initialize(
            coordinator, processes, process_id, coordinator_bind_address=bound, shutdown_timeout_seconds=_A_WEEK
        )
    except (ValueError, RuntimeError) as error:
        raise SwingyError(f"could not join the other processes: {first_line(error)}") from None


def _everyone_agrees(fine: bool) -> bool:
    """Wait for every process. Each speaks through one device, since they may not have equally many."""
    if jax.process_count() == 1:
        return fine
    speakers = {device.process_index: device for device in jax.devices()}
    sharding = by_run(list(speakers.values()))
    votes = jax.make_array_from_callback((len(speakers),), sharding, lambda _: np.array([fine], np.int32))
    least = jax.jit(jax.numpy.min, out_shardings=NamedSharding(sharding.mesh, PartitionSpec()))(votes)
    return bool(least.addressable_data(0))


@contextlib.contextmanager
def all_or_none() -> Iterator[None]:
    """If one process fails here, all do, rather than wait for it for ever."""
    try:
        yield
    except SwingyError:
        _everyone_agrees(False)
        raise
    if not _everyone_agrees(True):
        raise SwingyError("another process could not open the run folder; its message says why")
