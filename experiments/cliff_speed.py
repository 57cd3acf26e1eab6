"""256 separate tables on the cliff, beside the same on Swingy Monkey: ticks in a second of one core's time."""

import os
import statistics
import time

import swingy_jax as sj

SEEDS, TICKS, TURNS = 256, 400_000, 5
SETTINGS = {"alpha": 0.3, "gamma": 1, "epsilon": 0.1, "eval_games": 1, "evaluations": 0}


def rate(env):
    began = time.process_time()
    sj.train(SETTINGS, env=env, seeds=SEEDS, ticks=TICKS)
    return SEEDS * TICKS / (time.process_time() - began)


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    envs = ("swingy", "cliff-walk")
    turns = [[rate(env) for env in envs] for _ in range(1 + TURNS)][1:]  # the first compiles
    for env, rates in zip(envs, zip(*turns, strict=True), strict=True):
        print(f"{env}: {statistics.median(rates) / 1e6:.0f} million")
