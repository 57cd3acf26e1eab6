"""The cores and the memory that this process may use. Nothing here imports JAX."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _control_groups(controller: str, root: Path, membership: Path) -> Iterator[Path]:
    """The folders of the groups that hold this process, from the innermost out, in either version of cgroups."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, place = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            for folder in (Path(place), *Path(place).parents):
                yield root / controllers / folder.relative_to("/")


def _cpu_quotas(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> Iterator[int]:
    """A container's limits, in cores. Under one, all of the host's cores can be seen, but not used."""
    for group in _control_groups("cpu", root, membership):
        with contextlib.suppress(OSError, ValueError):  # there is no limit at this level
            if (group / "cpu.max").exists():
                quota, period = map(int, (group / "cpu.max").read_text().split())
            else:
                quota, period = (int((group / f"cpu.cfs_{name}_us").read_text()) for name in ("quota", "period"))
            if quota > 0:
                yield math.ceil(quota / period)


def core_count() -> int:
    return min([os.process_cpu_count() or 1, *_cpu_quotas()])


def _memory_left_in_control_groups(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> Iterator[int]:
    """Under a container's or Slurm's limits. Files that are only cached count as free."""
    for group in _control_groups("memory", root, membership):
        for limit, used in (("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss")):
            with contextlib.suppress(OSError, ValueError, KeyError):  # there is no limit at this level
                statistics = dict(row.split() for row in (group / "memory.stat").read_text().splitlines())
                yield int((group / limit).read_text()) - int(statistics[used])


def _slurm_tasks_on_this_node() -> int:
    """Slurm lists the count for each node of a step. "4(x2),1" is four on each of two nodes, and one on a third."""
    counts = []
    for count, nodes in re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")):
        counts += [int(count)] * int(nodes or 1)
    node = int(os.environ.get("SLURM_NODEID", 0))
    return counts[node] if node < len(counts) else 1


def _slurm_share() -> int:
    """This task's bytes of what its job has on this node, or 0. Slurm may watch them without a control group."""
    by_cpu = int(os.environ.get("SLURM_MEM_PER_CPU", 0)) * int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    megabytes = int(os.environ.get("SLURM_MEM_PER_NODE", by_cpu))
    return megabytes * 2**20 // _slurm_tasks_on_this_node()


def free_host_memory() -> int:
    process = psutil.Process()
    free = [psutil.virtual_memory().available, *_memory_left_in_control_groups()]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(limit - process.memory_info().vms)  # ulimit -v
    if share := _slurm_share():
        free.append(share - process.memory_info().rss)
    return max(min(free), 0)
