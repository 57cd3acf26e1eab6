"""Where the 2019 report's published scores fall among our seeds.

python experiments/report_figures.py RUN OUT.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import swingy_jax as sj

# Saleh, Hathout and O'Leary (2019), tables 1 and 2: the mean and the maximum score of one run.
PUBLISHED = {
    "table1-row1": (4.54, 69),
    "table2-row1": (17.79, 293),
    "table2-row2": (2.91, 46),
    "table2-row3": (51.35, 931),
    "table2-row4": (103.24, 1389),
    "table2-row5": (9.18, 296),
}


def published_among_seeds(table):
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    jitter = np.random.default_rng(0)
    panels = zip(figure.subplots(1, 2, sharey=True), ("mean_score", "max_score"), strict=True)
    for place, (axes, column) in enumerate(panels):
        for row, (name, published) in enumerate(PUBLISHED.items()):
            ours, theirs = table[table.variant == name][column], published[place]
            print(f"{name}: the published {column}, {theirs}, is above {np.mean(ours < theirs):.0%} of our seeds")
            dots = axes.scatter(ours, row + jitter.uniform(-0.3, 0.3, len(ours)), 7, "#0072b2", alpha=0.5, linewidths=0)
            diamond = axes.scatter(theirs, row, 30, "#d55e00", marker="D")
        axes.set(xscale="log", xlabel=column.replace("_", " training "), ylim=(len(PUBLISHED) - 0.5, -0.5))
        axes.set_yticks(range(len(PUBLISHED)), PUBLISHED)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend([dots, diamond], ["our seeds", "the published run"], loc="outside lower center", ncols=2)
    return figure


if __name__ == "__main__":
    folder, out = sys.argv[1:]
    published_among_seeds(sj.load_run(folder).table()).savefig(out, dpi=130)
