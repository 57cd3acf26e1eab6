"""What every slide has: a title, its world and formulas on the left, its plot on the right, and its claims below."""

import io

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from swingy_jax.analysis.statistics import band
from swingy_jax.plots.drawing import COLOURS

STYLE = {
    "font.size": 14,
    "axes.titlesize": 14,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": mpl.cycler(color=COLOURS),
    "lines.linewidth": 2.5,
    "legend.frameon": False,
    "mathtext.fontset": "cm",
    "pdf.fonttype": 42,  # text stays text
}


def slide(title, draw_world, formulas, claims, method, world_width=0.36):
    """The figure, and the part of it that is left for the plot."""
    figure = Figure(figsize=(12.8, 7.2), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.06)
    figure.suptitle(title, size=21, weight="bold")
    body, footer = figure.subfigures(2, height_ratios=(5.3, 1.3))
    side, plot = body.subfigures(1, 2, width_ratios=(world_width, 1 - world_width))
    world, below = side.subplots(2, height_ratios=(3, 1.3))
    world.set_axis_off()
    below.set_axis_off()
    draw_world(world)
    for line, formula in enumerate(formulas):
        height = 1 - (line + 0.5) / len(formulas)
        below.text(0.5, height, formula, size=16, ha="center", va="center", in_layout=False)
    for line, claim in enumerate(claims):
        footer.text(0.02, 0.82 - 0.22 * line, f"• {claim}", va="center", color="black" if claim.holds else "firebrick")
    footer.text(0.02, 0.12, f"{method} Brackets hold 95% intervals.", va="center", size=11, color="dimgrey")
    return figure, plot


def draw_curves(axes, x, curves, **settings):
    """Each of `curves` is [seeds, points], and is drawn as its mean with a 95% band."""
    for name, seeds in curves.items():
        mean, low, high = band(np.asarray(seeds, float))
        (line,) = axes.plot(x, mean, label=name)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set(**settings)
    axes.grid(alpha=0.25)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_formatter(lambda value, _: f"{value:g}" if value < 1 else EngFormatter(sep="")(value))
            axis.set_minor_formatter(NullFormatter())


def png(draw, results):
    file = io.BytesIO()
    with mpl.rc_context(STYLE):
        draw(results).savefig(file, format="png")
    return file.getvalue()
