"""What each preset and kind of learner would ask of an H100: kernel launches, and reads by the host.

    pip install . jax-cuda13-plugin nvidia-cuda-nvcc    # in an environment of its own; no GPU is needed
    python experiments/launches.py [NAME ...]

The training loop is compiled for the card, and its loops are counted. A count is no timing, but a GPU needs a few
microseconds for each launch, one after another, and far more for each read.
"""

import os
import re
import sys

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import numpy as np
from jax.experimental import topologies

from swingy_jax.compiler import xla
from swingy_jax.config.grids import load_study
from swingy_jax.config.sources import PRESETS
from swingy_jax.core.struct import named_arrays, with_arrays
from swingy_jax.studies import building
from swingy_jax.training.loop import Loop
from swingy_jax.training.metrics import ByTick
from swingy_jax.training.program import state_shapes

H100 = {
    "cuda_compute_capability": "{major: 9}",
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 65535,
    "block_dim_limit_z": 65535,
    "registers_per_core_limit": 65536,
    "registers_per_block_limit": 65536,
    "shared_memory_per_block": 49152,
    "shared_memory_per_block_optin": 232448,
    "shared_memory_per_core": 233472,
    "l2_cache_size": 50 * 2**20,
    "device_memory_size": 84929347584,
    "memory_bandwidth": 3352320000000,
}
FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier"}
FAMILIES = {
    "table": {},
    "double Q": {"target": "double"},
    "traces": {"td_lambda": 0.8},
    "tiles": {"model": "linear", "encoding": "tiles"},
    "linear model": {"model": "linear"},
    "network": {"model": "network"},
    "Monte Carlo": {"target": "monte-carlo"},
}
CASES = {name: ({"preset": name}, 1) for name in PRESETS if name != "first-100"}
CASES |= {name: (settings | {"ticks": 20_000}, 1024) for name, settings in FAMILIES.items()}


def computations(experiment, seeds):
    """The optimised HLO of a block of rounds, as the lines of each computation; the entry is under None."""
    card = " ".join(f"{name}: {value}" for name, value in H100.items())
    target = (
        f'platform_name: "CUDA" runtime_version {{major: 13}} dnn_version_info {{major: 9}} gpu_device_info {{{card}}}'
    )
    (device,) = topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1").devices

    def block(arrays, hyperparameters, seed):
        loop = Loop(experiment.config.structure.unflatten(hyperparameters), seed)
        counts = ByTick.empty(loop.env.groups, jax.numpy.zeros(loop.width, loop.env.score_dtype))
        start = with_arrays(loop.start(), arrays), counts
        state, counts = jax.lax.fori_loop(0, xla.BLOCK, lambda _, both: loop.play_round(*both, seed == 1), start)
        return named_arrays(state), counts

    placed = jax.sharding.NamedSharding(jax.sharding.Mesh([device], "card"), jax.P())
    arguments = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct((seeds,) * (seeds > 1) + leaf.shape, leaf.dtype, sharding=placed),
        (state_shapes(experiment.config), experiment.hyperparameters, np.uint32(0)),
    )
    text = jax.jit(jax.vmap(block) if seeds > 1 else block, donate_argnums=0).lower(*arguments).compile().as_text()
    found, lines = {}, []
    for line in text.splitlines():
        if header := re.match(r"(ENTRY )?%(\S+) .*\{$", line):
            lines = found.setdefault(None if header[1] else header[2], [])
        elif " = " in line:
            lines.append(line)
    return found


def cost(found, name=None):
    """Launches and host reads. A loop whose length only the data knows is counted for one turn, so both are least."""
    total = np.zeros(2)
    for line in found[name]:
        operation = re.search(r"[\])}] ([a-z-]+)\(", line)[1]
        if operation == "while":
            turns = re.search(r'known_trip_count":\{"n":"(\d+)', line)
            body = cost(found, re.search(r"body=%([\w.-]+)", line)[1])
            total += int(turns[1]) * body if turns else np.add(body, (0, 1))
        elif operation == "call":
            total += cost(found, re.search(r"to_apply=%([\w.-]+)", line)[1])
        else:
            total += operation not in FREE, operation == "conditional"
    return total


def main(names):
    jax.devices()  # loads the plug-in
    jax.default_backend = lambda: "gpu"  # so that the library takes its accelerator's branches
    print(f"{'':14}{'seeds':>6}{'rounds':>11}{'launches a round':>18}{'launches':>12}{'host reads':>12}")
    for name in names:
        settings, seeds = CASES[name]
        (variant,) = load_study(settings).variants
        timetable = building.timetable_of(variant)
        launches, reads = cost(computations(building.experiment_of(variant, object()), seeds)) / xla.BLOCK
        # The host also looks at the loop after each block, after each round left over, and a few times a stretch.
        lengths = timetable.stretches(0, timetable.rounds, 1).rounds.astype(np.int64)
        looks = (lengths // xla.BLOCK + lengths % xla.BLOCK + 4).sum()
        rounds = timetable.rounds
        print(
            f"{name:14}{seeds:6,}{rounds:11,}{launches:18.0f}{launches * rounds:12,.0f}{reads * rounds + looks:12,.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
