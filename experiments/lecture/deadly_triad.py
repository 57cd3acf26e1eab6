"""Function approximation, bootstrapping and off-policy learning diverge together. Take any one away, and they don't.

Every variant plays Baird's counterexample at random, so all see the same data. Every return there is 0, so
Monte Carlo's targets are those of any policy, with no need of importance sampling.
"""

import numpy as np
from slides import draw_curves, main, rms, show_means, slide

import swingy_jax as sj

VARIANTS = {
    "no approximation: Q-learning with a table": {"model": "table", "alpha": 0.3},  # a cell learns only when visited
    "all three: linear Q-learning": {},
    "no bootstrapping: linear Monte Carlo": {"target": "monte-carlo"},
    "not off-policy: linear SARSA": {"target": "sarsa"},
}
STAGES = 30


def study(ticks=60_000, seeds=8):
    run = sj.sweep(env="baird", variants=VARIANTS, ticks=ticks, snapshots=STAGES, seeds=seeds, eval_games=1)
    states = sj.solve(env="baird").mdp.observations
    errors = {name: np.full((seeds, STAGES + 1), np.nan) for name in VARIANTS}
    for name, own in errors.items():
        own[:, 0] = abs(run.variant(name).settings.initial_value)
        for seed, tick, policy in run.snapshots(name):
            own[seed, round(tick / ticks * STAGES)] = rms(np.asarray(policy.values(states), float))
    show_means("Error of Q at the end", {name: own[:, -1] for name, own in errors.items()})
    return np.linspace(0, ticks, STAGES + 1), errors


def draw(results):
    ticks, errors = results
    figure = slide("The deadly triad on Baird's counterexample")
    axes = figure.subplots()
    draw_curves(axes, ticks, {}, yscale="log", xlabel="ticks", ylabel="RMS error of Q, a line for each seed")
    for number, (name, seeds) in enumerate(errors.items()):
        axes.plot(ticks, seeds.T, color=f"C{number}", linewidth=1.5)[0].set_label(name)
    axes.set_ylim(bottom=1e-4)
    axes.legend(loc="upper left")
    return figure


if __name__ == "__main__":
    main(__file__, study, draw)
