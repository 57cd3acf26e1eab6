"""The cost of sweeping a learner in plain Python, beside the bare class, and the cost of grading.

python experiments/course.py [speed | grading]. It needs Linux, to choose cores.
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
SUBMISSIONS = int(os.environ.get("SUBMISSIONS", 300))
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
OWN_LOOP = """
import pygame as pg
from SwingyMonkeyNoAnimation import SwingyMonkey

if __name__ == "__main__":
    agent = Learner()
    for _ in range(100):
        game = SwingyMonkey(action_callback=agent.action_callback, reward_callback=agent.reward_callback)
        while game.game_loop():
            pass
        agent.reset()
    pg.quit()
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


def grading(folder: Path) -> None:
    """Workers are reaped by their parents, so the children's times add up to the whole."""
    (files := folder / "handed in").mkdir()
    for number in range(SUBMISSIONS):
        (files / f"student-{number}.py").write_text(TRIVIAL + OWN_LOOP if number % 2 else TRIVIAL)
    command = [sys.executable, "-m", "swingy_jax", "grade", str(files), "--out", str(folder / "grades")]
    before = os.times()
    process, memory = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            memory = max(memory, sum(member.memory_info().rss for member in [process, *process.children(True)]))
        time.sleep(0.2)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    disk = sum(path.stat().st_size for path in (folder / "grades").rglob("*") if path.is_file())
    print(f"{SUBMISSIONS} files: {cpu:.0f} s of CPU, {disk / 1e6:.1f} MB on disk, {memory / 1e6:.0f} MB of memory")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (grading, speed):
            if measure.__name__ in (sys.argv[1:] or ["grading", "speed"]):
                measure(Path(scratch))
