"""With function approximation, TD(0) has less variance than Monte Carlo, but settles further from the true values.

The world is a smaller form of Sutton and Barto's example 9.1: a random walk of up to 10 places a tick along a row of
100, which pays −1 for leaving on the left and 1 on the right. Each ten neighbours share one weight.
"""

import numpy as np
from slides import decades, draw_curves, main, rms, show_means, slide, values_after

import swingy_jax as sj

STATES, GROUP, REACH = 100, 10, 10
VARIANTS = {
    "Monte Carlo, α from 0.001": {"target": "monte-carlo", "alpha": 0.001},
    "TD(0), α from 0.01": {"alpha": 0.01},
}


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


def study(games=30_000, seeds=16):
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
    learned = values_after(budgets, "games", STATES, VARIANTS, env=world, seeds=seeds, **settings)
    errors = {name: rms(values - exact) for name, values in learned.items()}
    final = {name: values[:, -1, :, 0] for name, values in learned.items()}
    show_means("Error of V at the end", {name: own[:, -1] for name, own in errors.items()})
    for name, own in final.items():
        bias, spread = rms(own.mean(axis=0)[:, None] - exact), np.sqrt(own.var(axis=0, ddof=1).mean())
        print(f"{name}: the mean over seeds is off by {bias:.3f}, and seeds spread around it by {spread:.3f}")
    return budgets, errors, final, exact[:, 0]


def draw(results):
    budgets, errors, final, exact = results
    figure = slide("With shared weights, Monte Carlo is noisy and TD(0) is biased")
    left, right = figure.subplots(1, 2)
    draw_curves(
        left,
        budgets,
        errors,
        xscale="log",
        xlabel="games in a run, over which α falls to 0",
        ylabel="RMS error of V",
        ylim=(0, None),
    )
    for line, values in zip(left.lines, final.values(), strict=True):
        low, high = np.quantile(values, [0.05, 0.95], axis=0)
        right.fill_between(range(STATES), low, high, step="mid", color=line.get_color(), alpha=0.25, linewidth=0)
        right.step(range(STATES), values.mean(axis=0), where="mid", color=line.get_color(), label=line.get_label())
    right.plot(exact, "k--", label="true values")
    right.set(xlabel="place in the random walk", ylabel="value at the end: the mean, and 90% of seeds")
    right.legend()
    return figure


if __name__ == "__main__":
    main(__file__, study, draw)
