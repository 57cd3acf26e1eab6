"""Every command, at a usual size and at ten times that: python experiments/commands.py

The usual size is timed with an empty cache of compiled programs, and again with a full one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUB = """
class Learner:
    def action_callback(self, state):
        return state["monkey"]["bot"] + state["monkey"]["vel"] < state["tree"]["bot"] + 18

    def reward_callback(self, reward):
        pass
"""
SEARCH = 'preset = "first-100"\nmax_trees = 100\n[search]\nalpha = {low = 0.01, high = 1, log = true}\n'
# Each has {size} where the usual number goes, and {run} where each call needs a name of its own.
COMMANDS = {
    "train tabular --ticks {size} --out table-{run}": 10_000_000,
    "train first-100 --seeds {size} --out first-{run}": 32,
    "sweep first-100 --grid alpha=0.1,0.2,0.3 --max-trees 100 --seeds {size} --out sweep-{run}": 32,
    "sweep --learner stub.py --seeds {size} --out python-{run}": 8,
    "tune search.toml --trials {size} --out tuned-{run}": 16,
    "report sweep-{run} --out report-{run}": 1,
    "eval table-0 --games {size}": 2048,
    "eval table-0 --exact": None,
    "solve": None,
    "map table-0 --out map-{run}.png": None,
    "review table-0 --games {size}": 16,
    "replay optimal --gravity 4 --ticks {size} --out game-{run}.html": 100,
    "replay optimal --gravity 4 --ticks {size} --out game-{run}.gif": 100,
    "grade class-of-{size} --max-trees 60 --out grades-{run}": 3,
}


def cost(command, folder):
    began = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-m", "swingy_jax", *command.split()],
        cwd=folder,
        env=os.environ | {"SWINGY_CACHE": str(folder / "cache")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    complaints = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, complaints
    return f"{time.monotonic() - began:.1f} s, {usage.ru_maxrss / 1000:.0f} MB"


def lay_out(folder):
    (folder / "stub.py").write_text(STUB)
    (folder / "search.toml").write_text(SEARCH)
    for students in (3, 30):
        (folder / f"class-of-{students}").mkdir()
        for number in range(students):
            (folder / f"class-of-{students}" / f"student{number}.py").write_text(STUB.replace("18", str(number)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        lay_out(folder := Path(name))
        for command, size in COMMANDS.items():
            shutil.rmtree(folder / "cache" / "compiled", ignore_errors=True)
            sizes = {"cold": size, "warm": size} | ({"ten times": 10 * size} if size else {})
            costs = [
                f"{label}: {cost(command.format(size=count, run=run), folder)}"
                for run, (label, count) in enumerate(sizes.items())
            ]
            print(command.format(size=size, run=0), *costs, sep="  |  ", flush=True)
