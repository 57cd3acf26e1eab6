"""A network alone fails on Mountain Car, where every tick costs 1 until the goal is found. This needs gymnax."""

import sys

import worlds
from ablation import ablate, draw_scores
from claims import FIRST_SEED, exceeds
from command import main

CAR = {"env": "gymnax:MountainCar-v0", "max_ticks": 1000, "hidden": [32, 32], "alpha": 0.003, "epsilon": 0.02}


def study(ticks=160_000, seeds=64, seed=FIRST_SEED):
    return ablate(1600, 32, ticks=ticks, parallel_games=8, seeds=seeds, seed=seed, **CAR)


def claims(scores):
    return [
        exceeds("A fixed target raises a plain network's return by {}.", scores["fixed target"], scores["neither"]),
        exceeds("Replay raises it by {}.", scores["replay"], scores["neither"]),
        exceeds(
            "They don't add up here: together they earn {} less than a fixed target alone.",
            scores["fixed target"],
            scores["both"],
        ),
    ]


def draw(scores):
    title = "On Mountain Car, a fixed target or replay lets a network learn"
    return draw_scores(scores, title, worlds.mountain_car, claims(scores), "mean return of a training game")


if __name__ == "__main__":
    main(sys.modules[__name__])
