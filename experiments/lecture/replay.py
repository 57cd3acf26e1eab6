"""Replay matters when a network learns from one game, whose ticks are much alike."""

import sys

import worlds
from ablation import ablate, draw_scores
from claims import FIRST_SEED, exceeds
from command import main

SWINGY = {"features": "state", "gravities": 4, "hidden": [16, 16], "alpha": 0.003, "epsilon": 0.01}


def study(ticks=60_000, seeds=32, seed=FIRST_SEED):
    return ablate(200, 16, ticks=ticks, seeds=seeds, seed=seed, **SWINGY)


def claims(scores):
    return [
        exceeds("Replay adds {} trees a game to a plain network.", scores["replay"], scores["neither"]),
        exceeds("It adds {} to one with a fixed target.", scores["both"], scores["fixed target"]),
    ]


def draw(scores):
    title = "On Swingy Monkey, replay helps a network learn"
    return draw_scores(scores, title, worlds.swingy_monkey, claims(scores), "mean training score at gravity 4")


if __name__ == "__main__":
    main(sys.modules[__name__])
