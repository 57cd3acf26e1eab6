"""A network alone fails on Mountain Car, where every tick costs 1 until the goal is found. This needs gymnax."""

from ablation import ablate, draw_scores
from slides import main

CAR = {"env": "gymnax:MountainCar-v0", "max_ticks": 1000, "hidden": [32, 32], "alpha": 0.003, "epsilon": 0.02}


def study(ticks=160_000, seeds=6):
    return ablate(1600, 32, seeds, ticks=ticks, parallel_games=8, **CAR)


def draw(scores):
    return draw_scores(scores, "On Mountain Car, a network needs a fixed target or replay", "return in training")


if __name__ == "__main__":
    main(__file__, study, draw)
