"""Robbins and Monro's conditions: step sizes must add up to infinity, and their squares must not."""

from slides import decades, draw_curves, main, rms, show_means, slide, values_after

import swingy_jax as sj

BY_VISITS = {"alpha": 1, "alpha_decay": "visits"}
STEPS = {
    "α = 1/n^0.7: meets both": BY_VISITS | {"alpha_power": 0.7},
    "α = 1/n: meets both": BY_VISITS,
    "α = 0.1: Σα² is infinite": {"alpha": 0.1},
    "α = 1/n²: Σα is finite": BY_VISITS | {"alpha_power": 2},
}
BY_TICK = {"target": "sarsa", "epsilon": 1, "epsilon_decay": "per-tick"}
LEARNERS = {
    "Q-learning, ε = 0.5": {"epsilon": 0.5},
    "SARSA, ε ≈ 1000/t": BY_TICK | {"epsilon_halving": 1000},
    "SARSA, the lecture's ε = 1/t": BY_TICK,
}


def study(ticks=1_000_000, seeds=16):
    budgets, exact = decades(100, ticks), sj.solve(env="mars-rover").q
    variants = {f"{learner}; {step}": LEARNERS[learner] | STEPS[step] for learner in LEARNERS for step in STEPS}
    learned = values_after(budgets, "ticks", len(exact), variants, env="mars-rover", seeds=seeds)
    errors = {name: rms(q - exact) for name, q in learned.items()}
    show_means("Error of Q at the end", {name: own[:, -1] for name, own in errors.items()})
    return budgets, {learner: {step: errors[f"{learner}; {step}"] for step in STEPS} for learner in LEARNERS}


def draw(results):
    budgets, errors = results
    figure = slide("Q* needs the right step sizes, and enough exploration")
    panels = figure.subplots(1, len(errors), sharey=True)
    for axes, (learner, curves) in zip(panels, errors.items(), strict=True):
        draw_curves(axes, budgets, curves, xscale="log", yscale="log", xlabel="ticks, t", title=learner)
    panels[0].set_ylabel("RMS error of Q against Q* on the Mars rover")
    panels[-1].legend(loc="lower center", title="n counts visits to (s, a)")
    return figure


if __name__ == "__main__":
    main(__file__, study, draw)
