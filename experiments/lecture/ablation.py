"""The lecture's table of what matters in DQN: a network alone, with a fixed target, with replay, and with both."""

import numpy as np
from slides import show_means, slide

import swingy_jax as sj

FIRST_SEED = 100  # the settings were chosen on seeds from 0


def ablate(period, batch_size, seeds, **settings):
    """Each variant's mean score in training, for each seed."""
    # A target that is copied after every tick isn't fixed at all, and it shares a compilation with one that is.
    fixed, replay = {"target_period": period}, {"replay": True, "batch_size": batch_size, "replay_size": 50_000}
    variants = {"network": {}, "with a fixed target": fixed, "with replay": replay, "with both": fixed | replay}
    shared = {"model": "network", "target_period": 1, "eval_games": 1} | settings
    run = sj.sweep(shared, variants=variants, seed=FIRST_SEED, seeds=seeds)
    scores = {name: run.results(name).mean_score for name in variants}
    show_means("Mean score in training", scores)
    return scores


def draw_scores(scores, title, label):
    figure = slide(title)
    axes = figure.subplots()
    for place, seeds in enumerate(scores.values()):
        axes.hlines(seeds.mean(), place - 0.3, place + 0.3, color=f"C{place}", linewidth=5)
        axes.scatter(place + np.linspace(-0.2, 0.2, len(seeds)), seeds, s=90, color=f"C{place}", alpha=0.6)
    axes.set_xticks(range(len(scores)), scores)
    axes.set(ylabel=label, xlabel="a dot for each seed, and a line at their mean")
    axes.grid(axis="y", alpha=0.25)
    return figure
