"""The cost of sweeping a learner in plain Python, beside the bare class, and the memory that grading takes.

python experiments/course.py [speed | memory]. It needs Linux, to choose cores.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import swingy_jax as sj
from swingy_jax.classic import SwingyMonkey
from swingy_jax.course.loading import load_learner

GAMES, SEEDS, MAX_TREES = 20_000, 16, 1000
TRIVIAL = """
import numpy.random as npr

class Learner:
    def action_callback(self, state):
        return npr.rand() < 0.1

    def reward_callback(self, reward):
        self.last_reward = reward

    def reset(self):
        self.last_reward = None
"""


def bare_speed(learner_class: type) -> float:
    np.random.seed(0)
    learner, ticks, began = learner_class(), 0, time.perf_counter()
    for _ in range(4 * GAMES):
        game = SwingyMonkey(action_callback=learner.action_callback, reward_callback=learner.reward_callback)
        ticks += 1
        while game.game_loop():
            ticks += 1
        learner.reset()
    return ticks / (time.perf_counter() - began)


def sweep_speed(learner_class: type, cores: list[int]) -> float:
    """Training ticks alone, over a time that includes starting the workers and the final evaluation."""
    os.sched_setaffinity(0, cores)
    began = time.perf_counter()
    run = sj.sweep(learner=learner_class, games=GAMES, seeds=SEEDS, max_trees=MAX_TREES)
    return run.results().ticks.sum() / (time.perf_counter() - began)


def speed(folder: Path) -> None:
    (folder / "trivial.py").write_text(TRIVIAL)
    learner, cores = load_learner(folder / "trivial.py"), sorted(os.sched_getaffinity(0))
    sj.sweep(learner=learner, games=1, seeds=1)  # the imports
    bare, one, two = bare_speed(learner), sweep_speed(learner, cores[:1]), sweep_speed(learner, cores[:2])
    print(f"ticks a second: the bare class {bare:,.0f}; a sweep on one core {one:,.0f}, and on two {two:,.0f}")
    print(f"one core / bare: {one / bare:.2f}; two cores / one: {two / one:.2f}")


def memory(folder: Path) -> None:
    for count in (3, 6, 30):
        (files := folder / str(count)).mkdir()
        for number in range(count):
            (files / f"student-{number}.py").write_text(TRIVIAL)
        command = [sys.executable, "-m", "swingy_jax", "grade", str(files), "--out", str(files / "grades")]
        process, total, largest = psutil.Popen(command, stdout=subprocess.DEVNULL), 0, 0
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                sizes = [member.memory_info().rss for member in [process, *process.children(True)]]
                total, largest = max(total, sum(sizes)), max(largest, *sizes)
            time.sleep(0.02)
        print(f"{count} files of 20 seeds: at most {total / 1e6:.0f} MB in all, {largest / 1e6:.0f} MB in one process")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (memory, speed):
            if measure.__name__ in (sys.argv[1:] or ["memory", "speed"]):
                measure(Path(scratch))
