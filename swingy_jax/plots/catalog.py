"""The figures of a comparison, by the names that `run.plot` takes."""

from collections.abc import Callable

from matplotlib.figure import Figure

from swingy_jax.analysis import curves
from swingy_jax.analysis.tables import PASS_MARK
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.plots import curve_figures, result_figures, setting_figures
from swingy_jax.plots.drawing import style
from swingy_jax.plots.layout import Layout

# Each with what it needs, if it can't always be drawn.
_FIGURES: dict[str, tuple[Callable[[Layout], Figure | None], str]] = {
    "seeds": (result_figures.spread, ""),
    "sensitivity": (setting_figures.sensitivity, "a grid over one number"),
    "heat_map": (setting_figures.heat_map, "a grid over two settings, or over one for several variants"),
    "causes": (result_figures.causes, "a run of Swingy Monkey"),
    "score_by_game": (curve_figures.score_by_game, "a run of Swingy Monkey with a budget in games"),
    "passed": (
        curve_figures.passes,
        f"a run of Swingy Monkey with a budget in games, max_trees over {PASS_MARK}, and as many curve_points as games",
    ),
}


def plot(layout: Layout, name: str | None = None, by: str | None = None) -> Figure:
    comparison = layout.comparison
    unit = {"episodes": "games", None: "games" if comparison.by_game else "ticks"}.get(by, by)
    if unit not in ("games", "ticks"):
        raise SwingyError(unknown("value of by", by, ["games", "ticks"]))
    with style():
        if name is None:
            return curve_figures.learning_curves(layout, unit)
        is_metric = isinstance(name, str) and any(curves.name_in(entry, name) for entry in comparison.entries)
        if is_metric or not isinstance(name, str) or name not in _FIGURES:
            curves.check_metric(comparison.entries, name, others=list(_FIGURES))
            return curve_figures.metric_curves(layout, name, unit)
        draw, need = _FIGURES[name]
        if (figure := draw(layout)) is None:
            raise SwingyError(f"{name} needs {need}")
        return figure
