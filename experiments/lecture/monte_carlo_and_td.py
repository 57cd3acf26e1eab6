"""With function approximation, TD(0) has less variance than Monte Carlo, but settles further from the true values.

The world is a smaller form of Sutton and Barto's example 9.1: a random walk of up to 10 places a tick along a row of
100, which pays −1 for leaving on the left and 1 on the right. Each ten neighbours share one weight.
"""

import sys

import numpy as np
import worlds
from claims import FIRST_SEED, exceeds
from command import main
from layout import draw_curves, slide
from measuring import decades, rms, values_after

import swingy_jax as sj

STATES, GROUP, REACH = 100, 10, 10
VARIANTS = {
    "Monte Carlo": {"target": "monte-carlo", "alpha": 0.001},
    "TD(0)": {"alpha": 0.01},
}
FORMULAS = [r"Monte Carlo's target: $G$", r"TD(0)'s target: $r + \gamma\, \hat{V}(s';w)$"]


def random_walk():
    moves = [move for move in range(-REACH, REACH + 1) if move]

    def outcome(state, move):
        off_the_end = not 0 <= state + move < STATES
        return 1 / len(moves), state if off_the_end else state + move, np.sign(move) * off_the_end, off_the_end

    table = [[[outcome(state, move) for move in moves]] for state in range(STATES)]
    groups = np.repeat(np.eye(STATES // GROUP), GROUP, axis=0)
    return sj.MDP.from_table(table, start=np.full(STATES, 1 / STATES), features=groups, name="random-walk")


def walk(observations):
    return 0


def study(games=30_000, seeds=32, seed=FIRST_SEED):
    world, budgets = random_walk(), decades(30, games)
    exact = sj.solve(env=world, gamma=1).values_of(walk)
    settings = {
        "model": "linear",
        "optimizer": "sgd",
        "alpha_decay": "linear",
        "gamma": 1,
        "epsilon": 0,
        "follow": walk,
    }
    learned = values_after(budgets, "games", STATES, VARIANTS, env=world, seeds=seeds, seed=seed, **settings)
    errors = {name: rms(values - exact) for name, values in learned.items()}
    final = {name: values[:, -1, :, 0] for name, values in learned.items()}
    return budgets, errors, final, exact[:, 0]


def claims(results):
    _, errors, final, _ = results
    scatter = {name: rms((values - values.mean(axis=0))[..., None]) for name, values in final.items()}
    return [
        exceeds("TD(0) settles with more error, by {}.", errors["TD(0)"][:, -1], errors["Monte Carlo"][:, -1]),
        exceeds(
            "Monte Carlo's seeds lie further from their own mean, by {}, though its steps are a tenth the size.",
            scatter["Monte Carlo"],
            scatter["TD(0)"],
        ),
    ]


def draw(results):
    budgets, errors, final, exact = results
    method = f"α falls to 0 over each run. Means over {len(final['TD(0)'])} seeds."
    method += " Bands are 95% intervals on the left, and hold 90% of seeds on the right."
    title = "With shared weights, Monte Carlo is noisy and TD(0) is biased"
    figure, plot = slide(title, worlds.random_walk, FORMULAS, claims(results), method, world_width=0.33)
    left, right = plot.subplots(1, 2)
    draw_curves(left, budgets, errors, xscale="log", xlabel="games in a run", ylabel="RMS error of $V$", ylim=(0, None))
    for line, values in zip(left.lines, final.values(), strict=True):
        low, high = np.quantile(values, [0.05, 0.95], axis=0)
        right.fill_between(range(STATES), low, high, step="mid", color=line.get_color(), alpha=0.25, linewidth=0)
        right.step(range(STATES), values.mean(axis=0), where="mid", color=line.get_color(), label=line.get_label())
    right.plot(exact, "k--", label="true values")
    right.set(xlabel="place", ylabel="final value $V$")
    right.legend()
    return figure


if __name__ == "__main__":
    main(sys.modules[__name__])
