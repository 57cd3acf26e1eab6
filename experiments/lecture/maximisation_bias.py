"""The largest of several noisy estimates is too high, so Q-learning keeps choosing the worse way. Double Q doesn't."""

import numpy as np
from slides import draw_curves, main, show_means, slide

import swingy_jax as sj

VARIANTS = {"Q-learning": {}, "double Q-learning": {"target": "double"}}
GAMES = 1000


def study(seeds=1000):
    run = sj.sweep(env="maximisation-bias", variants=VARIANTS, games=GAMES, seeds=seeds, eval_games=1)
    left = {}
    for name in VARIANTS:
        ticks, games = (run.results(name).training(column)[:, :-1, 0] for column in ("ticks", "games"))
        left[name] = 100 * (ticks / games - 1)  # a game has a second tick only if it goes left
    show_means("Games that went left, in %", {name: own.mean(axis=1) for name, own in left.items()})
    return left


def draw(left):
    figure = slide("Maximisation bias: going left loses 0.1, but looks good to Q-learning")
    axes, points = figure.subplots(), left["Q-learning"].shape[1]
    games = (np.arange(points) + 0.5) * GAMES / points
    draw_curves(axes, games, left, xlabel="games", ylabel="games that go left, %", ylim=(0, 100))
    axes.axhline(5, color="black", linestyle="--", linewidth=1.5, label="the best with ε = 0.1")
    axes.legend()
    return figure


if __name__ == "__main__":
    main(__file__, study, draw)
