"""What all figures share: the style, panels, scales and saving. Pyplot and its global state are not used."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, SymmetricalLogLocator

from swingy_jax.analysis.tables import number

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c510a", "#333333", "#9aaa00")
_STYLE = {
    "text.parse_math": False,  # a $ in a name is a $
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # or Matplotlib measures every tick label to place a title
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "swingy",  # the same figure gives the same file
}
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"dpi": 130, "pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}


@contextlib.contextmanager
def style() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Plot(Figure):
    """A figure that keeps its style when it is saved, and shows in a notebook without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with style():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return saved(self, "png")


def saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, **_SAVING[kind])
    return file.getvalue()


def in_every_format(figure: Figure) -> dict[str, bytes]:
    """The layout takes longer than the drawing, so it is made only once."""
    with style():
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)
    return {kind: saved(figure, kind) for kind in _SAVING}


def short(name: str, most: int = 44) -> str:
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def panels(
    count: int, height: float, most_across: int = 2, extra: float = 0, **sharing: Any
) -> tuple[Figure, list[Any]]:
    """`extra` is the height of a legend below them."""
    across = min(count, most_across)
    down = -(-count // across)
    width = 7 if count == 1 and most_across > 1 else 10
    figure = Plot(figsize=(width, height * down + extra), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def gravity_title(gravity: int | None) -> str:
    return f"Gravity {gravity}" if gravity else ""


def _plain_number(value: float, _: int) -> str:
    return number(round(value, 12) + 0.0)


def spans_much(values: np.ndarray, optimum: float | None = None) -> bool:
    """Whether a linear axis would flatten some of the values."""
    values = values[np.isfinite(values)]
    low, high = values.min(initial=np.inf), values.max(initial=0)
    dwarfed = optimum is not None and _in_sight(values, optimum) and optimum > 5 * high
    return bool(dwarfed or high > 30 * max(low, high / 1e3, 1e-12))


def _in_sight(values: np.ndarray, optimum: float) -> bool:
    return bool(optimum < 1000 * np.abs(values).max(initial=0.1))


def finish_scale(
    axes: Any, side: str, title: str, values: np.ndarray, logarithmic: bool, optimum: float | None = None
) -> str:
    """Fit an axis to `values` and the optimum, which is drawn. Returns `title` with a remark on the optimum."""
    values, axis = values[np.isfinite(values)], getattr(axes, f"{side}axis")
    set_scale, set_limits = getattr(axes, f"set_{side}scale"), getattr(axes, f"set_{side}lim")
    shown = optimum is not None and _in_sight(values, optimum)
    if shown and optimum is not None:
        (axes.axhline if side == "y" else axes.axvline)(optimum, color="black", linestyle="--", linewidth=1)
        values = np.append(values, optimum)
    axis.set_major_formatter(_plain_number)
    if len(sizes := np.abs(values[values != 0])):
        low, high = values.min(), values.max()
        least = 10 ** np.floor(np.log10(max(sizes.min(), min(sizes.max() / 100, 0.1))))
        if low >= 0 and logarithmic:
            set_scale("log") if low >= least else set_scale("symlog", linthresh=least, linscale=0.5)
            set_limits(min(low * 0.7, high / 5) if low >= least else 0, high * 1.5)
            axis.set_major_formatter(_plain_number)
            axis.set_minor_formatter(_plain_number)
            axis.set_minor_locator(LogLocator(subs=(2, 5)) if least <= low and high <= 100 * low else NullLocator())
        elif low >= 0:
            set_limits(0, high * 1.08)
        elif (high < 0 and -low > 8 * np.median(sizes)) or sizes.max() > 1000 * np.quantile(sizes, 0.25) > 1000:
            linear = 10 ** np.floor(np.log10(max(sizes.min(), 0.1)))
            set_scale("symlog", linthresh=linear, linscale=0.5)
            set_limits(low * 1.2, high * 1.2 if high > 0 else high / 1.2)
            axis.set_major_formatter(_plain_number)
            if 300 * high < low:
                axis.set_minor_locator(SymmetricalLogLocator(subs=(2, 5), linthresh=linear, base=10))
                axis.set_minor_formatter(_plain_number)
    if optimum is None:
        return title
    remark = f"optimum {number(optimum)}, {'dashed' if shown else 'off the chart'}"
    return f"{title} ({remark})" if title else remark.capitalize()
