"""The largest of several noisy estimates is too high, so Q-learning keeps choosing the worse way. Double Q doesn't."""

import sys

import numpy as np
import worlds
from claims import FIRST_SEED, exceeds
from command import main
from layout import draw_curves, slide

import swingy_jax as sj

VARIANTS = {"Q-learning": {}, "double Q-learning": {"target": "double"}}
FORMULAS = [
    r"$\mathbb{E}[\max_a\, Q(B,a)] \geq \max_a\, \mathbb{E}[Q(B,a)]$",
    r"double: $Q_2(B,\ \mathrm{argmax}_a\, Q_1(B,a))$",
]
GAMES = 1000


def study(seeds=1000, seed=FIRST_SEED):
    run = sj.sweep(env="maximisation-bias", variants=VARIANTS, games=GAMES, seeds=seeds, seed=seed, eval_games=1)
    left = {}
    for name in VARIANTS:
        ticks, games = (run.results(name).training(column)[:, :-1, 0] for column in ("ticks", "games"))
        left[name] = 100 * (ticks / games - 1)  # a game has a second tick only if it goes left
    return left


def claims(left):
    single, double = (shares.mean(axis=1) for shares in left.values())
    words = f"Q-learning goes left in {single.mean():.0f}% of games, and double Q-learning in {double.mean():.0f}%"
    return [exceeds(words + ": a gap of {} percentage points.", single, double)]


def draw(left):
    seeds, points = left["Q-learning"].shape
    method = f"Both start out going left, since ties go that way. Means over {seeds:,} seeds, with 95% bands."
    title = "Maximisation bias: the worse way looks good to Q-learning"
    figure, plot = slide(title, worlds.two_ways, FORMULAS, claims(left), method)
    axes, games = plot.subplots(), (np.arange(points) + 0.5) * GAMES / points
    draw_curves(axes, games, left, xlabel="games", ylabel="games that go left (%)", ylim=(0, 100))
    axes.axhline(5, color="black", linestyle="--", linewidth=1.5, label=r"the least possible with $\varepsilon = 0.1$")
    axes.legend()
    return figure


if __name__ == "__main__":
    main(sys.modules[__name__])
