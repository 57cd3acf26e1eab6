"""What the lecture's studies share: reading values from a run, drawing a slide, and running as a command."""

import argparse
import io
import time
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

import swingy_jax as sj
from swingy_jax.analysis.statistics import band
from swingy_jax.plots.drawing import COLOURS

STYLE = {
    "font.size": 15,
    "axes.titlesize": 15,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": mpl.cycler(color=COLOURS),
    "lines.linewidth": 2.5,
    "legend.frameon": False,
    "figure.figsize": (12.8, 7.2),
    "figure.constrained_layout.use": True,
}


def values_after(budgets, unit, states, variants, **settings):
    """For each variant, [seeds, budgets, states, actions]: what it learns from each budget in games or ticks."""
    run = sj.sweep(variants=variants, grid={unit: budgets}, eval_games=1, **settings)
    observations = np.arange(states, dtype=np.float32)[:, None]
    learned = [[own.values(observations) for _, own in sorted(run.policies(name))] for name in run.variants]
    learned = np.reshape(learned, (len(variants), len(budgets), len(run.seeds), states, -1)).swapaxes(1, 2)
    return dict(zip(variants, learned, strict=True))


def decades(first, last):
    """Whole numbers, two for each factor of ten."""
    return np.geomspace(first, last, round(2 * np.log10(last / first)) + 1).round().astype(int).tolist()


def rms(errors):
    """Over states and actions."""
    return np.sqrt(np.mean(errors**2, axis=(-2, -1)))


def slide(title):
    figure = Figure()
    figure.suptitle(title, size=21, weight="bold")
    return figure


def draw_curves(axes, x, curves, **labels):
    """Each of `curves` is [seeds, points], and is drawn as its mean with a 95% band."""
    for name, seeds in curves.items():
        mean, low, high = band(np.asarray(seeds, float))
        (line,) = axes.plot(x, mean, label=name)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set(**labels)
    axes.grid(alpha=0.25)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_formatter(lambda value, _: f"{value:g}" if value < 1 else EngFormatter(sep="")(value))
            axis.set_minor_formatter(NullFormatter())


def show_means(heading, values):
    print(heading)
    for name, seeds in values.items():
        mean, low, high = (float(end[0]) for end in band(np.asarray(seeds, float)[:, None]))
        print(f"  {name}: {mean:.3g} ({low:.3g} to {high:.3g})")


def png(draw, results):
    file = io.BytesIO()
    with mpl.rc_context(STYLE):
        draw(results).savefig(file, format="png")
    return file.getvalue()


def main(file, study, draw):
    name = Path(file).stem.replace("_", "-")
    parser = argparse.ArgumentParser(description="Run one study of the lecture, and draw its slide.")
    parser.add_argument("picture", nargs="?", type=Path, default=Path(f"reports/lecture/{name}.png"))
    picture, began = parser.parse_args().picture, time.monotonic()
    if picture.suffix.lower() != ".png":
        parser.error("the picture's name must end in .png")
    sj.use_all_cores()
    picture.parent.mkdir(parents=True, exist_ok=True)
    try:
        picture.write_bytes(png(draw, study()))
    except sj.SwingyError as error:
        parser.exit(2, f"{error}\n")
    print(f"{picture} in {time.monotonic() - began:.0f} s")
