"""The lecture's table of what matters in DQN: a network alone, with a fixed target, with replay, and with both."""

import numpy as np
from layout import slide

import swingy_jax as sj
from swingy_jax.analysis.statistics import mean_of

FORMULAS = [r"replay: $(s,a,r,s') \sim \mathcal{D}$", r"fixed target: $r + \gamma\, \max_{a'}\, \hat{Q}(s',a';w^-)$"]


def ablate(period, batch_size, **settings):
    """Each variant's mean score in training, for each seed."""
    # A target that is copied after every tick isn't fixed at all, and it shares a compilation with one that is.
    fixed, replay = {"target_period": period}, {"replay": True, "batch_size": batch_size, "replay_size": 50_000}
    variants = {"neither": {}, "fixed target": fixed, "replay": replay, "both": fixed | replay}
    run = sj.sweep({"model": "network", "target_period": 1, "eval_games": 1}, variants=variants, **settings)
    return {name: run.results(name).mean_score for name in variants}


def draw_scores(scores, title, draw_world, claims, label):
    method = f"A dot for each of {len(scores['both'])} seeds, and their mean with its 95% interval."
    figure, plot = slide(title, draw_world, FORMULAS, claims, method)
    axes = plot.subplots()
    for place, seeds in enumerate(scores.values()):
        axes.scatter(place + np.linspace(-0.3, 0.3, len(seeds)), seeds, s=45, color=f"C{place}", alpha=0.55)
        mean, low, high = mean_of(seeds)
        axes.errorbar(place, mean, [[mean - low], [high - mean]], fmt="D", color="black", capsize=10, markersize=8)
    axes.set_xticks(range(len(scores)), scores)
    axes.set(xlabel="what the network has", ylabel=label)
    axes.grid(axis="y", alpha=0.25)
    return figure
