"""Fitting axes to what is drawn on them. Neighbouring panels get the same kind of scale."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, NullLocator

from swingy_jax.analysis.tables import number
from swingy_jax.plots.drawing import Look

type Side = Literal["x", "y"]


class Scaled(NamedTuple):
    axes: Axes
    values: np.ndarray  # all that must be in sight
    optimum: float | None = None
    telling: np.ndarray | None = None  # those values that decide the kind of scale, if not all


def plain_number(value: float, _: float | None = None) -> str:
    size = number(abs(round(value, 12)))
    return f"−{size}" if round(value, 12) < 0 else size


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _optimum_in_sight(panel: Scaled) -> float | None:
    near = panel.optimum is not None and panel.optimum < 1000 * np.abs(_finite(panel.values)).max(initial=0.1)
    return panel.optimum if near else None


def _spans_much(panel: Scaled) -> bool:
    """Whether a linear axis would flatten some of the values."""
    values = _finite(panel.values if panel.telling is None else panel.telling)
    if not len(values):
        return False
    low, high, sizes = values.min(), values.max(), np.abs(values)
    if low < 0:
        return bool((high < 0 and -low > 8 * np.median(sizes)) or sizes.max() > 1000 * np.quantile(sizes, 0.25) > 1000)
    return bool((_optimum_in_sight(panel) or 0) > 5 * high > 0 or high > 30 * max(low, high / 1e3, 1e-12))


def _mark_optimum(axes: Axes, side: Side, optimum: float) -> None:
    text = f"optimum {plain_number(optimum)}"
    if side == "y":
        axes.axhline(optimum, color="black", linestyle="--", linewidth=0.8)
        place: Look = {"xy": (0.02, optimum), "xycoords": ("axes fraction", "data"), "xytext": (0, 2)}
    else:
        axes.axvline(optimum, color="black", linestyle="--", linewidth=0.8)
        place = {"xy": (optimum, 0.03), "xycoords": ("data", "axes fraction"), "xytext": (2, 0), "rotation": 90}
    axes.annotate(text, textcoords="offset points", size=7, in_layout=False, **place)


def fit_scales(panels: Sequence[Scaled], side: Side, logarithmic: bool = False) -> None:
    """Fit each axis to its values and its optimum, which is drawn. If one needs logarithms, they all get them."""
    shown = []
    for panel in panels:
        values = _finite(panel.values)
        if (optimum := _optimum_in_sight(panel)) is not None:
            _mark_optimum(panel.axes, side, optimum)
            values = np.append(values, optimum)
        shown.append(values)
    everything = np.concatenate(shown)
    sizes = np.abs(everything[everything != 0])
    logarithmic = len(sizes) > 0 and (logarithmic or any(map(_spans_much, panels)))
    # Where values reach 0 or nearly, the scale is linear up to here.
    least = 10 ** np.floor(np.log10(max(sizes.min(), min(sizes.max() / 100, 0.1)))) if logarithmic else 0
    for panel, values in zip(panels, shown, strict=True):
        axis = panel.axes.xaxis if side == "x" else panel.axes.yaxis
        low, high = (values.min(), values.max()) if len(values) else (least, least)
        limits: tuple[float, float] | None
        if not logarithmic:
            limits = (0, high * 1.12) if low >= 0 and high > 0 else None
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        elif everything.min() >= least:
            panel.axes.set(**{f"{side}scale": "log"})
            limits = min(low * 0.7, high / 5), high * 1.5 * (high / low) ** 0.04
            axis.set_minor_locator(LogLocator(subs=(2, 5)) if high <= 30 * low else NullLocator())
            axis.set_minor_formatter(plain_number)
        else:
            getattr(panel.axes, f"set_{side}scale")("symlog", linthresh=least, linscale=0.5)
            limits = 1.5 * min(low, 0), max(2 * high, least) if high >= 0 else high / 2
            axis.set_minor_formatter(NullFormatter())
        if limits:
            panel.axes.set(**{f"{side}lim": limits})
        axis.set_major_formatter(plain_number)
