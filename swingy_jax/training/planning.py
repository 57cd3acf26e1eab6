"""How many runs to train at once, and on how many devices. No result depends on either."""

from typing import NamedTuple

import jax

from swingy_jax.core import devices
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import bytes_of
from swingy_jax.core.xla import COMPILES_WHOLE_LOOPS, on_cpu
from swingy_jax.training.experiment import Config
from swingy_jax.training.program import state_shapes

# Games in flight on a device. A core needs just enough to fill its vectors, and more would push tables out
# of its cache. An accelerator needs enough to hide the start of each kernel.
_CPU_GAMES, _ACCELERATOR_GAMES = 32 if COMPILES_WHOLE_LOOPS else 256, 2**18


class Plan(NamedTuple):
    devices: int
    width: int  # runs on each device at a time
    threads: bool  # whether kernels are long enough to be split between a CPU's threads


def memory_per_run(config: Config) -> int:
    """A generous estimate: the state, its copies on the way to a checkpoint, and a round's scratch space."""
    experiment = config.blank()
    return 3 * bytes_of(state_shapes(config)) + experiment.description.work.scratch_bytes + 256 * experiment.round_ticks


def check_memory(config: Config) -> None:
    needed, free = memory_per_run(config), devices.free_device_memory()
    if needed > free:
        raise SwingyError(
            f"one run needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free; "
            "use fewer parallel games, fewer bins, a smaller buffer or a smaller network"
        )


def plan(config: Config, runs: int) -> Plan:
    experiment, count = config.blank(), min(jax.local_device_count(), runs)
    work, needed = experiment.description.work, memory_per_run(config)
    fitting = max(min(devices.free_device_memory(), devices.free_host_memory()) // needed, 1)
    if on_cpu():
        count = min(count, fitting)
        fitting //= count
        wanted = 1 if work.stands_alone else _CPU_GAMES // experiment.parallel_games
    else:
        wanted = _ACCELERATOR_GAMES // experiment.parallel_games
    indexable = 2**31 // max(map(bytes_of, state_shapes(config).values()))
    width = max(1, min(wanted, fitting, indexable, 1 << (-(-runs // count) - 1).bit_length()))
    return Plan(count, width, count == 1 and (work.large_products or experiment.round_ticks >= 2**16))
