"""The report: one self-contained page, with its figures and tables as files to go beside it."""

import base64
import functools
import logging
import math
import re
from collections.abc import Callable

import jinja2
from matplotlib.figure import Figure

from swingy_jax.analysis import curves, tables
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry
from swingy_jax.analysis.verdict import answer, warnings_of
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import csv_text
from swingy_jax.core.waiting import progress_bar
from swingy_jax.plots import curve_figures, drawing, result_figures, setting_figures
from swingy_jax.plots.layout import MOST_ENTRIES, Layout
from swingy_jax.reports import result_tables
from swingy_jax.reports.tasks import task_section
from swingy_jax.viewing.record import record
from swingy_jax.viewing.recordings import render_errors
from swingy_render.page import embedded

type Drawing = Callable[[Layout], Figure | None]
_REPLAY_TICKS = 150
_TABLE_NOTE = (
    "Brackets hold 95% intervals over seeds. Final figures are medians, and those of training are means.\n"
    "The best is bold, and those that can't be told from it are in italics."
)


def _metric_files(comparison: Comparison) -> dict[str, str]:
    """Each further metric, by the name of its figure. A learner's own may be called anything."""
    files: dict[str, str] = {}
    for metric in dict.fromkeys(name for entry in comparison.entries for name in curves.metrics_of(entry)):
        if metric not in curves.SCORES:
            name = "metric-" + re.sub(r"[^a-z0-9]+", "-", metric.lower())[:60]
            files[f"{name}-{len(files)}" if name in files else name] = metric
    return files


def _figures(comparison: Comparison, metrics: dict[str, str], of_suite: bool) -> dict[str, Figure]:
    """Those that have something to show."""
    unit = "games" if comparison.by_game else "ticks"
    drawings: dict[str, Drawing] = {
        "curves": functools.partial(curve_figures.learning_curves, unit=unit),
        "sensitivity": setting_figures.sensitivity,
        "heat-map": setting_figures.heat_map,
        "spread-final": result_figures.spread,
        "score-by-game": curve_figures.score_by_game,
        "causes": result_figures.causes,
    }
    for name, metric in metrics.items():
        drawings[name] = functools.partial(curve_figures.metric_curves, metric=metric, unit=unit)
    if of_suite:  # its section on tasks has the results
        drawings = {"curves": drawings["curves"]}
    figures = {}
    for name, draw in drawings.items():
        if name == "heat-map" and "sensitivity" in figures:
            continue
        with drawing.style():
            if (figure := draw(Layout(comparison))) is not None:
                figures[name] = figure
    return figures


def _replay(comparison: Comparison) -> tuple[Entry, str] | None:
    """The best variant's play. A learner in plain Python is left out, since it would have to be trained again."""
    playable = [
        entry
        for entry in comparison.entries
        if entry.settings.on_swingy and not (entry.settings.in_python or entry.everything.diverged.all())
    ]
    if not playable:
        return None
    entry = comparison.ranked(playable, comparison.finals)[0]
    run, variant, _ = entry.sources[0]
    try:
        with render_errors():
            return entry, embedded(record(run, variant=variant, games=15, max_trees=30), ticks=_REPLAY_TICKS)
    except SwingyError as error:  # its code may be absent, and its results still stand
        logging.getLogger("swingy_jax").info("the report has no replay: %s", error)
        return None


def _table_files(comparison: Comparison, overview: tables.Table, homework: tables.Table) -> dict[str, str]:
    texts = {
        "table.csv": csv_text(result_tables.statistics_rows(comparison)),
        "table.md": tables.markdown(overview),
        "table.tex": tables.latex(overview, _TABLE_NOTE),
    }
    if homework:
        texts["homework.csv"] = csv_text(result_tables.homework_rows(comparison))
        texts |= {"homework.md": tables.markdown(homework), "homework.tex": tables.latex(homework)}
    if rows := comparison.difference_rows():
        blanked = [
            {name: None if isinstance(x, float) and math.isnan(x) else x for name, x in row.items()} for row in rows
        ]
        texts["pairs.csv"] = csv_text(blanked)
    return texts


def build_report(comparison: Comparison) -> tuple[bytes, dict[str, bytes]]:
    """The page, and the files that go with it."""
    tasks, files = task_section(comparison)
    of_suite = bool(tasks) and all(entry.task for entry in comparison.entries)
    images, metrics = {}, {} if of_suite else _metric_files(comparison)
    for name, figure in progress_bar("drawing the report", "figures", _figures(comparison, metrics, of_suite).items()):
        files |= {f"{name}.{kind}": content for kind, content in drawing.in_every_format(figure).items()}
        images[name] = base64.b64encode(files[f"{name}.png"]).decode()
    overview, homework = result_tables.overview(comparison), result_tables.homework(comparison)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html").render(
        title=", ".join(dict.fromkeys(run.study.name for run in comparison.runs)),
        comparison=comparison,
        tasks=tasks,
        of_suite=of_suite,
        most_drawn=MOST_ENTRIES,
        pass_mark=tables.PASS_MARK,
        answer=answer(comparison),
        warnings=warnings_of(comparison),
        images=images,
        metrics=metrics,
        html=tables.html,
        overview=overview,
        leads=[(outcome, result_tables.leads(outcome)) for outcome in comparison.outcomes if outcome.leads],
        homework=homework,
        replay=_replay(comparison),
        bookkeeping=result_tables.bookkeeping(comparison),
        details={measure.title: result_tables.detail(comparison, measure) for measure in comparison.measures},
    )
    texts = _table_files(comparison, overview, homework)
    return page.encode(), files | {name: text.encode() for name, text in texts.items()}
