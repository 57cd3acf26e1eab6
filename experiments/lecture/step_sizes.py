"""Robbins and Monro's conditions: step sizes must add up to infinity, and their squares must not."""

import sys

import worlds
from claims import FIRST_SEED, exceeds
from command import main
from layout import draw_curves, slide
from measuring import decades, rms, values_after

import swingy_jax as sj

BY_VISITS = {"alpha": 1, "alpha_decay": "visits"}
STEPS = {
    "power": BY_VISITS | {"alpha_power": 0.7},
    "average": BY_VISITS,
    "constant": {"alpha": 0.1},
    "square": BY_VISITS | {"alpha_power": 2},
}
STEP_LABELS = [
    r"$\alpha = 1/n^{0.7}$ meets both",
    r"$\alpha = 1/n$ meets both",
    r"$\alpha = 0.1$ fails the second",
    r"$\alpha = 1/n^2$ fails the first",
]
BY_TICK = {"target": "sarsa", "epsilon": 1, "epsilon_decay": "per-tick"}
LEARNERS = {"Q-learning": {"epsilon": 0.5}, "ample SARSA": BY_TICK | {"epsilon_halving": 1000}, "scant SARSA": BY_TICK}
TITLES = ["Q-learning\n$\\varepsilon = 0.5$", "SARSA\n$\\varepsilon \\approx 1000/t$", "SARSA\n$\\varepsilon = 1/t$"]
FORMULAS = [r"$\sum_n\ \alpha_n = \infty$   and   $\sum_n\ \alpha_n^2 < \infty$", "$n$ counts the visits to $(s,a)$"]


def study(ticks=1_000_000, seeds=32, seed=FIRST_SEED):
    budgets, exact = decades(100, ticks), sj.solve(env="mars-rover").q
    variants = {f"{learner}; {step}": LEARNERS[learner] | STEPS[step] for learner in LEARNERS for step in STEPS}
    learned = values_after(budgets, "ticks", len(exact), variants, env="mars-rover", seeds=seeds, seed=seed)
    errors = {learner: {step: rms(learned[f"{learner}; {step}"] - exact) for step in STEPS} for learner in LEARNERS}
    return budgets, errors


def claims(results):
    _, errors = results

    def final(learner, step):
        return errors[learner][step][:, -1]

    best = final("Q-learning", "power")
    return [
        exceeds(
            "In Q-learning, $α = 0.1$ ends with more error than $α = 1/n^{0.7}$, by {}.",
            final("Q-learning", "constant"),
            best,
        ),
        exceeds("So does $α = 1/n^2$, by {}.", final("Q-learning", "square"), best),
        exceeds(
            "With $α = 1/n^{0.7}$, SARSA ends with more error at $ε = 1/t$ than at $ε ≈ 1000/t$, by {}.",
            final("scant SARSA", "power"),
            final("ample SARSA", "power"),
        ),
    ]


def draw(results):
    budgets, errors = results
    method = "α = 1/n is slow because it gives early, wrong targets their full weight."
    method += f" Means over {len(errors['Q-learning']['power'])} seeds, with 95% bands."
    title = "Q* needs the right step sizes, and enough exploration"
    figure, plot = slide(title, worlds.mars_rover, FORMULAS, claims(results), method, world_width=0.33)
    panels = plot.subplots(1, len(errors), sharey=True)
    for axes, heading, curves in zip(panels, TITLES, errors.values(), strict=True):
        draw_curves(axes, budgets, curves, xscale="log", yscale="log", title=heading, xticks=budgets[::4])
    panels[0].set_ylabel("RMS error of $Q$")
    panels[1].set_xlabel("ticks $t$")
    plot.legend(panels[0].lines, STEP_LABELS, loc="outside lower center", ncols=2)
    return figure


if __name__ == "__main__":
    main(sys.modules[__name__])
