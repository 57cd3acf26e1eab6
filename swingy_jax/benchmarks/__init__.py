"""`bench`: this machine's speed, each figure beside a baseline that is timed in the same run."""

import dataclasses
import json
import os
import subprocess
import sys
from typing import Any

import numpy as np
from tqdm import tqdm

from swingy_jax.core import waiting
from swingy_jax.core.errors import SwingyError

# name, the case that is timed, and the case that it is held against
_ROWS = [
    ("sj.rollout, 4,096 games", "rollout", "C simulation"),
    ("sj.train, 256 tabular seeds", "separate tables", "C learners"),
    ("sj.train, one table for 1,024 games", "shared table", "C learners"),
    ("sj.train, one seed, one game", "one game", "C learners"),
    ("the same 256 seeds on every core", "separate tables, all cores", "separate tables"),
    ("sj.train, seeds of double Q", "double", "C learners"),
    ("sj.train, seeds of a linear model", "linear", "C learners"),
    ("sj.train, seeds of 8 tilings", "tiles", "C tiles"),
    ("sj.train, seeds of Monte Carlo", "monte carlo", "C Monte Carlo"),
    ("sj.train, the default preset", "default preset", None),
    ("256 tabular seeds, with only AVX2", "separate tables, AVX2", "C learners, AVX2"),
    ("8 tilings, with only AVX2", "tiles, AVX2", "C tiles, AVX2"),
    ("the default preset, with only AVX2", "default preset, AVX2", "default preset"),
    ("sj.train, seeds of a small network", "small network", None),
    ("env.step under vmap and scan", "env.step", None),
    ("sj.train, DQN", "dqn", None),
    ("sj.train, λ-returns with a network", "best", None),
    ("the course's class", "course's class", "C simulation"),
    ("gymnasium.make", "gymnasium", "CartPole"),
    ("gymnasium.make_vec, 4,096 games", "gymnasium vector", "vector CartPole"),
    ("GIF export", "gif", "real time"),
    ("MP4 export", "mp4", "real time"),
    ("sj.rollout, 2²⁰ games on the GPU", "wide rollout", "C simulation"),
    ("sj.train, one table for 2¹⁸ games on the GPU", "wide table", "C learners"),
]


@dataclasses.dataclass(frozen=True)
class Benchmark:
    machine: dict[str, Any]
    results: list[dict[str, Any]]

    def to_json(self) -> dict[str, Any]:
        return self.machine | {"results": self.results}

    def __str__(self) -> str:
        from swingy_jax.analysis.tables import number, plain

        def rate(value: float | None) -> str:
            return "" if value is None else tqdm.format_sizeof(value)

        table = [["ticks a second on one core", "rate", "compile", "baseline", "its rate", "ratio"]]
        for row in self.results:
            compiling = "" if row["compile_seconds"] is None else f"{row['compile_seconds']:.1f} s"
            table.append(
                [
                    row["name"],
                    rate(row["ticks_per_second"]),
                    compiling,
                    row["baseline"] or "",
                    rate(row["baseline_ticks_per_second"]),
                    "" if row["ratio"] is None else number(row["ratio"]),
                ]
            )
        hardware, versions = self.machine["hardware"], self.machine["versions"]
        lines = [
            f"{hardware['processor']}, {hardware['cores']} cores, {hardware['system']}; devices: {hardware['devices']}"
        ]
        lines += [", ".join(f"{name} {version}" for name, version in versions.items()), "", plain(table)]
        if any(row["baseline"] and row["ratio"] is None for row in self.results):
            lines.append("The C baselines need a C compiler, `cc`.")
        return "\n".join(lines)


def _has_avx512() -> bool:
    """Few laptops do, so a machine that has it is also timed without it."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    return "X86_V4" in [*extensions.get("baseline", ()), *extensions.get("found", ())]


def _measure(group: str, bar: tqdm) -> dict[str, Any]:
    """In a process of its own, since JAX fixes its devices, threads and instructions when it starts."""
    found: dict[str, Any] = {}
    command = [sys.executable, "-m", "swingy_jax.benchmarks", group]
    variables = dict(os.environ)
    if group != "gpu":  # one game would take a GPU many minutes
        variables["JAX_PLATFORMS"] = "cpu"
    if group == "avx2":
        variables["XLA_FLAGS"] = variables.get("XLA_FLAGS", "") + " --xla_cpu_max_isa=AVX2"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as worker:
        for line in worker.stdout or ():
            found |= json.loads(line)
            bar.update()
    if worker.returncode:
        raise SwingyError(f"the benchmark stopped with code {worker.returncode}")
    return found


def bench(progress: bool = False) -> Benchmark:
    """Time this machine, beside plain C loops and Gymnasium's CartPole. It takes several minutes."""
    with waiting.bar("timing", unit="case", disable=not progress, leave=False) as bar:
        found = _measure("one", bar) | _measure("all", bar) | _measure("gpu", bar)
        if _has_avx512():
            found |= _measure("avx2", bar)
    results = []
    for name, case, baseline in (row for row in _ROWS if row[1] in found):
        (rate, compiling), (against, _) = found[case], found.get(baseline or "", (None, None))
        row = {"name": name, "ticks_per_second": rate, "compile_seconds": compiling, "baseline": baseline}
        results.append(row | {"baseline_ticks_per_second": against, "ratio": against and rate / against})
    return Benchmark(found["machine"], results)
