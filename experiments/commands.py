"""Whole commands: python experiments/commands.py

Each is timed with an empty cache and again with a full one. Then pairs that differ in one thing are compared.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PAPER = Path(__file__).resolve().with_name("paper-tabular.toml")
COMMANDS = [
    ["--help"],
    ["train"],
    ["train", "quick"],
    ["train", "first-100", "--seeds", "1000"],
    ["train", "dqn", "--ticks", "1e6"],
    ["sweep", PAPER],
    ["report", "runs/paper-tabular-1"],
    ["eval", "runs/tabular-1"],
    ["eval", "runs/tabular-1", "--exact"],
    ["solve"],
    ["map", "runs/tabular-1"],
    ["replay", "runs/tabular-1", "--out", "game.gif"],
]
SWINGY = [sys.executable, "-m", "swingy_jax"]
TWO_SEEDS = [*SWINGY, "train", "--seeds", "2"]
IN_PYTHON = "import swingy_jax as sj; sj.train('tabular', {})"
PAIRS = {
    "one core, against all": (["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *TWO_SEEDS], TWO_SEEDS),
    "checkpoints and evaluations on the way, against neither": (
        [sys.executable, "-c", IN_PYTHON.format("out=True, pictures=False")],
        [sys.executable, "-c", IN_PYTHON.format("evaluations=0")],
    ),
    "ten times the ticks": ([*SWINGY, "train"], [*SWINGY, "train", "tabular", "--ticks", "1.25e8"]),
    "ten times the seeds": ([*SWINGY, "sweep", PAPER, "--seeds", "1280"], [*SWINGY, "sweep", PAPER]),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak
    first_progress: float = 0  # seconds until the progress bar has counted some ticks

    def __str__(self):
        progress = f", progress at {self.first_progress:.1f} s" if self.first_progress else ""
        return f"{self.seconds:.2f} s{progress}, {self.megabytes:.0f} MB"


def run(command, folder, cache):
    began, first_progress = time.monotonic(), 0
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"SWINGY_CACHE": cache},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    while text := process.stderr.read1():
        if not first_progress and b" ticks" in text:
            first_progress = time.monotonic() - began
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return Cost(time.monotonic() - began, usage.ru_maxrss / 1000, first_progress)


def medians(pair, folder, cache):
    """Of three turns each, of which only the first can compile."""
    turns = [[run(command, folder, cache) for command in pair] for _ in range(3)]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*turns, strict=True)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for arguments in COMMANDS:
            with tempfile.TemporaryDirectory() as cache:
                cold, warm = (run([*SWINGY, *arguments], folder, cache) for _ in range(2))
            print("swingy", *arguments, f" |  cold: {cold}  |  warm: {warm}", flush=True)
        for name, pair in PAIRS.items():
            with tempfile.TemporaryDirectory() as cache:
                first, second = medians(pair, folder, cache)
            print(f"{name}  |  {first}  |  {second}  |  ratio {first.seconds / second.seconds:.2f}", flush=True)
