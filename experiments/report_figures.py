"""The 2019 report's two figures with bands, and where its published means fall among our seeds.

python experiments/report_figures.py TABULAR_RUN APPROXIMATE_RUN OUT_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import swingy_jax as sj
from swingy_jax.analysis.statistics import band
from swingy_jax.plots.drawing import COLOURS

# Saleh, Hathout and O'Leary (2019), tables 1 and 2: each the mean score of one run.
PUBLISHED = {
    "table1-row1": 4.54,
    "table2-row1": 17.79,
    "table2-row2": 2.91,
    "table2-row3": 51.35,
    "table2-row4": 103.24,
}
PUBLISHED |= {"table2-row5": 9.18, "table1-row2": 0.04, "table1-row3": 0.03, "table1-row4": 0.51, "table1-row5": 0.01}
PUBLISHED |= {"table1-row6": 0.98, "table1-row7": 0.02}
PUBLISHED_MAXIMA = dict(zip(PUBLISHED, (69, 293, 46, 931, 1389, 296, 18, 2, 24, 2, 36, 1), strict=True))
FIGURES = {
    "Figure 1: the best of each kind": {"table": "table2-row4", "linear": "table1-row2", "deep": "table1-row6"},
    "Figure 2: the table's step size": {"α = 0.1": "table2-row3", "α = 0.3": "table2-row4", "α = 0.4": "table2-row5"},
}


def published_among_seeds(results):
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    axes = figure.subplots()
    for row, (name, published) in enumerate(PUBLISHED.items()):
        means = results[name].mean_score
        error = means.std(ddof=1) / len(means) ** 0.5
        print(f"{name}: {means.mean():.3g} ± {error:.2g}, sd {means.std(ddof=1):.3g}", end="; ")
        print(f"the published {published} is above {np.mean(means < published):.0%} of {len(means)} seeds")
        best = PUBLISHED_MAXIMA[name]
        print(f"  the published maximum, {best}, is above {np.mean(results[name].best < best):.0%} of them")
        axes.plot(
            means, row + np.random.default_rng(0).uniform(-0.3, 0.3, len(means)), ".", color=COLOURS[0], alpha=0.4
        )
        axes.plot(published, row, "D", color=COLOURS[1])
    axes.set_xscale("symlog", linthresh=0.01)
    axes.set_yticks(range(len(PUBLISHED)), PUBLISHED)
    axes.set(
        xlabel="mean training score", title="Our seeds (dots), and the published run (diamond)", xlim=(-0.001, 250)
    )
    axes.invert_yaxis()
    return figure


def redrawn(results):
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, 2), FIGURES.items(), strict=True):
        for colour, (label, name) in zip(COLOURS, lines.items(), strict=False):
            games, score = (
                results[name].training(column)[:, :-1].sum(axis=-1).reshape(-1, 50, 4).sum(-1)
                for column in ("games", "score")
            )
            (mean, low, high), x = band(score / games), games[0].cumsum()
            axes.plot(x, mean, color=colour, label=label)
            axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        axes.set(title=title, xlabel="game", ylabel="mean score, with its 95% interval")
        if "table" in lines:
            axes.set_yscale("symlog", linthresh=0.01)
        axes.legend()
    return figure


if __name__ == "__main__":
    *folders, out = sys.argv[1:]
    everything = {name: run.results(name).sound() for run in map(sj.load_run, folders) for name in run.variants}
    published_among_seeds(everything).savefig(Path(out) / "paper-seeds.png", dpi=110)
    redrawn(everything).savefig(Path(out) / "paper-figures.png", dpi=110)
