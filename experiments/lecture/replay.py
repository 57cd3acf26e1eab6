"""Replay matters when a network learns from one game, whose ticks are much alike."""

from ablation import ablate, draw_scores
from slides import main

SWINGY = {"features": "state", "gravities": 4, "hidden": [16, 16], "alpha": 0.003, "epsilon": 0.01}


def study(ticks=60_000, seeds=8):
    return ablate(200, 16, seeds, ticks=ticks, **SWINGY)


def draw(scores):
    return draw_scores(scores, "On Swingy Monkey, replay is what matters", "trees in a training game, at gravity 4")


if __name__ == "__main__":
    main(__file__, study, draw)
