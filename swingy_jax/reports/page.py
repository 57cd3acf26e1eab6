"""The report: one self-contained page, with its figures and tables as files to go beside it."""

import base64
import functools
import re
from collections.abc import Callable
from typing import Any

import jinja2
from matplotlib.figure import Figure

from swingy_jax.analysis import curves, tables
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.statistics import Estimate
from swingy_jax.analysis.verdict import answer, too_many_to_name, warnings_of
from swingy_jax.core.files import csv_text
from swingy_jax.core.waiting import progress_bar
from swingy_jax.plots import curve_figures, drawing, result_figures

Drawing = Callable[[Comparison], Figure | None]


def _curves(metric: str, unit: str) -> Drawing:
    return functools.partial(curve_figures.metric_curves, metric=metric, unit=unit)


def _result_figures(comparison: Comparison) -> dict[str, Drawing]:
    each = [entry.settings for entry in comparison.entries]
    in_games = any(settings.games for settings in each)
    drawings: dict[str, Drawing] = {
        "spread-final": functools.partial(result_figures.spread, final=True),
        "spread-training": functools.partial(result_figures.spread, final=False),
        "heat-map": result_figures.heat_map,
        "score-by-game": curve_figures.score_by_game,
        "curves-by-tick": _curves(curves.TRAINING_SCORE if in_games else curves.TRAINING_RATE, "ticks"),
        "causes": result_figures.causes,
    }
    if in_games:
        drawings["curves-by-game"] = _curves(curves.TRAINING_SCORE, "games")
    if any(settings.evaluations and settings.ticks for settings in each):
        drawings["curves-greedy"] = _curves(curves.GREEDY, "ticks")
    return drawings


def _metric_files(comparison: Comparison) -> dict[str, str]:
    """Each further metric, by the name of its figure. A learner's own may be called anything."""
    files: dict[str, str] = {}
    for metric in dict.fromkeys(name for entry in comparison.entries for name in curves.metrics_of(entry)):
        if metric not in curves.SCORES:
            name = "metric-" + re.sub(r"[^a-z0-9]+", "-", metric.lower())[:60]
            files[name + f"-{len(files)}" * (name in files)] = metric
    return files


def _matrices(pairs: list[dict[str, Any]]) -> dict[str, dict[tuple[str, str], dict[str, str]]]:
    matrices: dict[str, dict[tuple[str, str], dict[str, str]]] = {}
    for pair in (pair for pair in pairs if pair["chance"] is not None):
        chance = Estimate(*(pair[name] for name in ("chance", "low", "high") if pair[name] is not None))
        reverse = Estimate(1 - chance.value, 1 - chance.high, 1 - chance.low)
        for key, own in (((pair["variant"], pair["against"]), chance), ((pair["against"], pair["variant"]), reverse)):
            verdict = "better" if own.low > 0.5 else "worse" if own.high < 0.5 else "unclear"
            interval = "too few seeds" if pair["low"] is None else f"{own.low:.0%} to {own.high:.0%}"
            cell = {"text": f"{100 * own.value:.0f}", "verdict": verdict, "interval": interval}
            matrices.setdefault(pair["measure"], {})[key] = cell
    return matrices


def build_report(comparison: Comparison) -> tuple[bytes, dict[str, bytes]]:
    """The page, and the files that go with it."""
    files, images, metrics = dict[str, bytes](), {}, _metric_files(comparison)
    unit = "games" if comparison.by_game else "ticks"
    drawings = _result_figures(comparison) | {name: _curves(metric, unit) for name, metric in metrics.items()}
    for name, draw in progress_bar("drawing the report", "figures", drawings.items()):
        with drawing.style():
            figure = draw(comparison)
        if figure is not None:
            files |= {f"{name}.{kind}": content for kind, content in drawing.in_every_format(figure).items()}
            images[name] = base64.b64encode(files[f"{name}.png"]).decode()
    overview, homework = tables.overview(comparison, comparison.measures), tables.homework(comparison)
    pairs = tables.pair_rows(comparison)
    texts = {"pairs.csv": csv_text(pairs)} if pairs else {}
    for name, table, rows in (
        ("table", overview, tables.statistics_rows),
        ("homework", homework, tables.homework_rows),
    ):
        if table:
            texts[f"{name}.csv"] = csv_text(rows(comparison))
            texts |= {f"{name}.md": tables.markdown(table), f"{name}.tex": tables.latex(table)}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html").render(
        title=", ".join(dict.fromkeys(run.study.name for run in comparison.runs)),
        comparison=comparison,
        compared=[entry.name for entry in comparison.best(tables.MOST_COMPARED)],
        most_coloured=curve_figures.MOST_COLOURED,
        most_banded=curve_figures.MOST_BANDED,
        pass_mark=tables.PASS_MARK,
        answer=answer(comparison),
        close_to_best=too_many_to_name(comparison),
        warnings=warnings_of(comparison),
        images=images,
        metrics=metrics,
        html=tables.html,
        overview=overview,
        homework=homework,
        bookkeeping=tables.bookkeeping(comparison),
        details={measure.title: tables.detail(comparison, measure) for measure in comparison.measures},
        matrices=_matrices(pairs),
    )
    return page.encode(), files | {name: text.encode() for name, text in texts.items()}
