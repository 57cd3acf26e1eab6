"""Function approximation, bootstrapping and off-policy learning diverge together. Take any one away, and they don't.

Every variant plays Baird's counterexample at random, so all see the same data. Every return there is 0, so
Monte Carlo's targets are those of any policy, with no need of importance sampling.
"""

import sys

import numpy as np
import worlds
from claims import FIRST_SEED, exceeds
from command import main
from layout import slide
from measuring import rms

import swingy_jax as sj

ALL_THREE = "all three: linear Q-learning"
VARIANTS = {
    "no approximation: Q-learning with a table": {"model": "table", "alpha": 0.3},  # a cell learns only when visited
    ALL_THREE: {},
    "no bootstrapping: linear Monte Carlo": {"target": "monte-carlo"},
    "not off-policy: linear SARSA": {"target": "sarsa"},
}
FORMULAS = [
    r"$\Delta w = \alpha\, \delta\, \nabla_w \hat{Q}(s,a;w)$",
    r"$\delta = r + \gamma\, \max_{a'}\, \hat{Q}(s',a';w) - \hat{Q}(s,a;w)$",
]
STAGES = 30


def study(ticks=60_000, seeds=16, seed=FIRST_SEED):
    run = sj.sweep(env="baird", variants=VARIANTS, ticks=ticks, snapshots=STAGES, seeds=seeds, seed=seed, eval_games=1)
    states = sj.solve(env="baird").mdp.observations
    errors = {name: np.full((seeds, STAGES + 1), np.nan) for name in VARIANTS}
    for name, error in errors.items():
        error[:, 0] = abs(run.variant(name).settings.initial_value)
        for number, tick, policy in run.snapshots(name):
            error[number - seed, round(tick / ticks * STAGES)] = rms(np.asarray(policy.values(states), float))
    return np.linspace(0, ticks, STAGES + 1), errors


def claims(results):
    _, errors = results
    growth = {name: np.log10(error[:, -1] / error[:, 0]) for name, error in errors.items()}
    worst_of_the_rest = np.max([powers for name, powers in growth.items() if name != ALL_THREE], axis=0)
    return [
        exceeds("With all three, the error grows by {} powers of ten.", growth[ALL_THREE], 0),
        exceeds("With any one taken away, it shrinks: even the slowest by {} powers of ten.", 0, worst_of_the_rest),
    ]


def draw(results):
    ticks, errors = results
    method = f"All play at random, and every true value is 0. A line for each of {len(errors[ALL_THREE])} seeds."
    title = "The deadly triad: approximation, bootstrapping and off-policy learning"
    figure, plot = slide(title, worlds.baird, FORMULAS, claims(results), method)
    axes = plot.subplots()
    for number, (name, seeds) in enumerate(errors.items()):
        axes.plot(ticks, seeds.T, color=f"C{number}", linewidth=1.5)[0].set_label(name)
    axes.set(yscale="log", xlabel="ticks", ylabel="RMS error of $Q$", ylim=(1e-4, 1e10))
    axes.grid(alpha=0.25)
    axes.legend(loc="upper left")
    return figure


if __name__ == "__main__":
    main(sys.modules[__name__])
