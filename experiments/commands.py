"""Whole commands, with an empty cache and again with a full one: python experiments/commands.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PAPER = Path(__file__).resolve().with_name("paper-tabular.toml")
COMMANDS = [
    ["--help"],
    ["train"],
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


def run(arguments, folder, cache):
    """Seconds in all, seconds until the progress bar has counted some ticks, and the peak memory in MB."""
    began, first_progress = time.monotonic(), None
    process = subprocess.Popen(
        [sys.executable, "-m", "swingy_jax", *arguments],
        cwd=folder,
        env=os.environ | {"SWINGY_CACHE": cache},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    while text := process.stderr.read1():
        if first_progress is None and b" ticks" in text:
            first_progress = time.monotonic() - began
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{arguments} failed"
    progress = f", progress at {first_progress:.1f} s" if first_progress else ""
    return f"{time.monotonic() - began:.2f} s{progress}, {usage.ru_maxrss / 1000:.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for arguments in COMMANDS:
            with tempfile.TemporaryDirectory() as cache:
                cold, warm = (run(arguments, folder, cache) for _ in range(2))
            print("swingy", *arguments, f" |  cold: {cold}  |  warm: {warm}", flush=True)
