"""The report: one self-contained page, with its figures and tables as files beside it."""

import base64
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from swingy_jax.analysis import figures, tables
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.digest import warnings_of
from swingy_jax.analysis.statistics import Estimate
from swingy_jax.core.files import csv_text, write_bytes, write_text

_FIGURES: dict[str, Callable[[Comparison], Figure | None]] = {
    "spread-final": functools.partial(figures.spread, final=True),
    "spread-training": functools.partial(figures.spread, final=False),
    "heat-map": figures.heat_map,
    "curves-by-game": functools.partial(figures.training_curves, unit="games"),
    "curves-by-tick": functools.partial(figures.training_curves, unit="ticks"),
    "curves-greedy": figures.greedy_curves,
    "causes": figures.causes,
}


def _matrices(comparison: Comparison, pairs: list[dict[str, Any]]) -> dict[str, dict[tuple[str, str], dict[str, str]]]:
    matrices: dict[str, dict[tuple[str, str], dict[str, str]]] = {measure.title: {} for measure in comparison.measures}
    for pair in (pair for pair in pairs if pair["chance"] is not None):
        chance = Estimate(*(pair[name] for name in ("chance", "low", "high") if pair[name] is not None))
        reverse = Estimate(1 - chance.value, 1 - chance.high, 1 - chance.low)
        for key, own in (((pair["variant"], pair["against"]), chance), ((pair["against"], pair["variant"]), reverse)):
            verdict = "better" if own.low > 0.5 else "worse" if own.high < 0.5 else "unclear"
            interval = "too few seeds" if pair["low"] is None else f"{own.low:.0%} to {own.high:.0%}"
            matrices[pair["measure"]][key] = {
                "text": f"{100 * own.value:.0f}",
                "verdict": verdict,
                "interval": interval,
            }
    return matrices


def write_report(comparison: Comparison, page: Path, folder: Path) -> None:
    """Write the page, and the figures and tables into `folder`."""
    images = {}
    for name, draw in _FIGURES.items():
        if image := figures.png(functools.partial(draw, comparison)):
            write_bytes(folder / f"{name}.png", image)
            images[name] = base64.b64encode(image).decode()
    overview, pairs = tables.overview(comparison, comparison.measures), tables.pair_rows(comparison)
    write_text(folder / "table.csv", csv_text(tables.statistics_rows(comparison)))
    write_text(folder / "table.md", tables.markdown(overview))
    write_text(folder / "table.tex", tables.latex(overview))
    if pairs:
        write_text(folder / "pairs.csv", csv_text(pairs))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    html = environment.get_template("report.html").render(
        title=", ".join(dict.fromkeys(run.study.name for run in comparison.runs)),
        runs=comparison.runs,
        entries=comparison.entries,
        compared=[entry.name for entry in comparison.best(tables.MOST_COMPARED)],
        most_coloured=figures.MOST_COLOURED,
        warnings=warnings_of(comparison),
        images=images,
        overview=overview,
        bookkeeping=tables.bookkeeping(comparison),
        details={measure.title: tables.detail(comparison, measure) for measure in comparison.measures},
        matrices=_matrices(comparison, pairs) if pairs else {},
    )
    write_text(page, html)
