"""What all figures share: the style, panels, legends and saving. Pyplot and its global state are not used."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from swingy_jax.core.errors import SwingyError

type Look = dict[str, Any]
"""Matplotlib's keyword arguments for a line."""
type UsersAxes = Axes | Sequence[Axes] | np.ndarray | None

PANEL_WIDTH, PANEL_HEIGHT = 3.5, 2.6  # inches. One panel fills a column of a paper, and two its width
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c510a", "#333333", "#9aaa00")
_STYLE = {
    "text.parse_math": False,  # a $ in a name is a $
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "axes.titley": 1.0,  # or Matplotlib measures every tick label to place a title
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "swingy",  # the same figure gives the same file
}
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"dpi": 150, "pil_kwargs": {"compress_level": 3}},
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


def png(draw: Callable[[], Figure]) -> bytes:
    with style():
        return saved(draw(), "png")


def axes_in(ax: UsersAxes) -> list[Axes]:
    given = list(np.ravel(np.array(ax, object)))
    if not given or not all(isinstance(axes, Axes) for axes in given):
        raise SwingyError(f"ax must be a Matplotlib Axes, or several, not {ax!r:.60}")
    return given


def panels(
    count: int, across: int = 2, ax: UsersAxes = None, width: float = PANEL_WIDTH, height: float = PANEL_HEIGHT
) -> tuple[Figure, list[Axes]]:
    """A new figure with that many panels, or else the user's own."""
    if ax is not None:
        given = axes_in(ax)
        if len(given) < count:
            raise SwingyError(f"this figure has {count} panels, so ax must hold {count} Axes; or draw fewer variants")
        return given[0].get_figure(root=True), given[:count]  # type: ignore[return-value]
    across = min(count, across)
    down = -(-count // across)
    figure = Plot(figsize=(max(width * across, 4.4), height * down), layout="constrained")
    all_axes = list(figure.subplots(down, across, squeeze=False).flat)
    for spare in all_axes[count:]:
        spare.remove()
    return figure, all_axes[:count]


def legend(figure: Figure, all_axes: Sequence[Axes], looks: Mapping[str, Look]) -> None:
    """Below a figure of ours, which grows to make room. In the user's own, it goes inside the first panel."""
    if not looks:
        return
    handles = [Line2D([], [], **look) for look in looks.values()]
    # The space keeps a name that starts with an underscore, which a legend would take for a hidden line.
    labels = [f" {short(label)}" for label in looks]
    if not isinstance(figure, Plot):
        all_axes[0].legend(handles, labels)
        return
    most_across = max(int(figure.get_figwidth() * 15 / (max(map(len, labels)) + 9)), 1)
    rows = -(-len(labels) // most_across)
    figure.legend(handles, labels, loc="outside lower center", ncols=-(-len(labels) // rows), handlelength=2.4)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.17 * rows)
