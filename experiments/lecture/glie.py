"""Monte Carlo control reaches Q* if it is greedy in the limit with infinite exploration (GLIE)."""

from slides import decades, draw_curves, main, rms, show_means, slide, values_after

import swingy_jax as sj


class OverCubeRoot(sj.parts.Schedule):
    def __call__(self, ctx):
        return ctx.game ** (-1 / 3)


VARIANTS = {
    "ε = 1/∛k: GLIE": {"epsilon": OverCubeRoot()},
    "ε = 1/k: GLIE, but far too slowly": {"epsilon": 1, "epsilon_decay": "glie"},
    "ε = 0.3: never greedy": {"epsilon": 0.3},
    "ε = 0: never explores": {"epsilon": 0},
}
# The lecture's algorithm: first visits, and a step of 1/N(s, a).
MONTE_CARLO = {"target": "monte-carlo-first", "alpha": 1, "alpha_decay": "visits", "horizon": 256}


def study(games=100_000, seeds=16):
    budgets, exact = decades(10, games), sj.solve(env="mars-rover").q
    learned = values_after(budgets, "games", len(exact), VARIANTS, env="mars-rover", seeds=seeds, **MONTE_CARLO)
    errors = {name: rms(q - exact) for name, q in learned.items()}
    show_means("Error of Q at the end", {name: own[:, -1] for name, own in errors.items()})
    return budgets, errors


def draw(results):
    figure = slide("GLIE Monte Carlo control converges to Q* on the Mars rover")
    axes = figure.subplots()
    draw_curves(axes, *results, xscale="log", yscale="log", xlabel="games, k", ylabel="RMS error of Q against Q*")
    axes.legend(loc="lower left")
    return figure


if __name__ == "__main__":
    main(__file__, study, draw)
