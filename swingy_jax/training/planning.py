"""How many runs to train at once, and on how many devices. No result depends on either."""

from typing import NamedTuple

from swingy_jax.compiler.xla import on_cpu, platform
from swingy_jax.core import devices
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.resources import free_host_memory
from swingy_jax.core.struct import bytes_of
from swingy_jax.training.experiment import Config
from swingy_jax.training.loop import THREADED_TICKS
from swingy_jax.training.program import state_shapes

# Games in flight on a device. A core needs just enough to fill its vectors, and more would push tables out
# of its cache. An accelerator needs enough to hide the start of each kernel.
_CPU_GAMES, _ACCELERATOR_GAMES = 32, 2**18
_SMALL_RUN, _FEWEST_ACCELERATOR_RUNS = 2**21, 1024  # bytes; runs


class Plan(NamedTuple):
    platform: str
    devices: int
    width: int  # runs on each device at a time
    threads: bool  # whether kernels are long enough to be split between a CPU's threads


def memory_per_run(config: Config) -> int:
    """A generous estimate: the state, its copies on the way to a checkpoint, and a round's scratch space."""
    experiment = config.blank
    return 3 * bytes_of(state_shapes(config)) + experiment.description.work.scratch_bytes + 256 * experiment.round_ticks


def check_memory(config: Config) -> None:
    needed, free = memory_per_run(config), devices.free_device_memory()
    if needed > free:
        raise SwingyError(
            f"one run needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free; "
            "use fewer parallel games, fewer bins, a smaller buffer or a smaller network"
        )


def plan(config: Config, runs: int, brief: bool = False) -> Plan:
    """Several runs that are `brief` get the widest plan, since spare lanes then cost less than compiling again."""
    experiment, needed = config.blank, memory_per_run(config)
    if brief and runs > 1 and needed < _SMALL_RUN:
        runs = 2**30 if on_cpu() else max(runs, _FEWEST_ACCELERATOR_RUNS)
    # A checkpoint passes through the host, whichever device the runs are on.
    description, on_host = experiment.description, max(free_host_memory() // needed, 1)
    count = min(len(devices.local_devices()), runs, on_host)
    fitting = min(devices.free_device_memory() // needed, on_host // count)
    if on_cpu():
        # Tiles fill the vectors with fewer games. A loop over just 32 scalars is unrolled, and then not vectorised.
        games = _CPU_GAMES * (1 + description.scalars) // min(max(description.tilings, 1), 4)
        wanted = 1 if description.work.stands_alone else games // experiment.parallel_games
    else:
        wanted = _ACCELERATOR_GAMES // experiment.parallel_games
    indexable = 2**31 // max(map(bytes_of, state_shapes(config).values()))
    width = max(1, min(wanted, fitting, indexable, 1 << (-(-runs // count) - 1).bit_length()))
    long_kernels = description.work.large_products or experiment.round_ticks >= THREADED_TICKS
    return Plan(platform(), count, width, threads=count == 1 and long_kernels)
