"""Monte Carlo control reaches Q* if it is greedy in the limit with infinite exploration (GLIE)."""

import sys

import worlds
from claims import FIRST_SEED, exceeds
from command import main
from layout import draw_curves, slide
from measuring import decades, rms, values_after

import swingy_jax as sj


class OverCubeRoot(sj.parts.Schedule):
    def __call__(self, ctx):
        return ctx.game ** (-1 / 3)


VARIANTS = {
    "cube root": {"epsilon": OverCubeRoot()},
    "one over k": {"epsilon": 1, "epsilon_decay": "glie"},
    "constant": {"epsilon": 0.3},
    "greedy": {"epsilon": 0},
}
LABELS = [
    r"$\varepsilon = 1/k^{1/3}$: GLIE",
    r"$\varepsilon = 1/k$: GLIE, but far too slow",
    r"$\varepsilon = 0.3$: never greedy",
    r"$\varepsilon = 0$: never explores",
]
FORMULAS = [
    r"$Q(s,a) \leftarrow Q(s,a) + \dfrac{G - Q(s,a)}{N(s,a)}$",
    r"GLIE: $N(s,a) \to \infty$ and $\varepsilon \to 0$",
]
# The lecture's algorithm: first visits, and a step of 1/N(s, a).
MONTE_CARLO = {"target": "monte-carlo-first", "alpha": 1, "alpha_decay": "visits", "horizon": 256}


def study(games=100_000, seeds=32, seed=FIRST_SEED):
    budgets, exact = decades(10, games), sj.solve(env="mars-rover").q
    settings = MONTE_CARLO | {"env": "mars-rover", "seeds": seeds, "seed": seed}
    learned = values_after(budgets, "games", len(exact), VARIANTS, **settings)
    return budgets, {name: rms(q - exact) for name, q in learned.items()}


def claims(results):
    _, errors = results
    final, a_tenth = errors["cube root"][:, -1], errors["cube root"][:, -3]
    return [
        exceeds("With $ε = 1/k^{1/3}$ the error still falls, by {} over the last factor of ten.", a_tenth, final),
        exceeds("With $ε = 0.3$ it ends higher by {}.", errors["constant"][:, -1], final),
        exceeds("With the lecture's $ε = 1/k$ it ends higher by {}.", errors["one over k"][:, -1], final),
    ]


def draw(results):
    budgets, errors = results
    method = f"First-visit Monte Carlo. Means over {len(errors['greedy'])} seeds, with 95% bands."
    title = "With GLIE exploration, Monte Carlo control nears Q*"
    figure, plot = slide(title, worlds.mars_rover, FORMULAS, claims(results), method)
    axes, curves = plot.subplots(), dict(zip(LABELS, errors.values(), strict=True))
    draw_curves(axes, budgets, curves, xscale="log", yscale="log", xlabel="games $k$", ylabel="RMS error of $Q$")
    axes.set_yticks([0.1, 0.3, 1, 3, 10])
    axes.legend(loc="lower left")
    return figure


if __name__ == "__main__":
    main(sys.modules[__name__])
