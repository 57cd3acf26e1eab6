"""What a report, and the command, say about learners that played several tasks."""

import base64
import contextlib
import math
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, Estimate
from swingy_jax.analysis.tables import Table, html, latex, number
from swingy_jax.analysis.tasks import Scoreboard, Task
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.core.files import csv_text
from swingy_jax.studies.run import Run
from swingy_jax.studies.variant_results import Results

_MOST_SOLVED_UNASKED = 16


def scoreboard_of(run: Run, names: Sequence[str] = ()) -> Scoreboard:
    """Of the whole run, or of some `names`: either learners, on all their tasks, or single variants."""
    if names and set(names) <= set(run.variants):
        return Scoreboard.of({name: run.results(name) for name in names}, run.study.name)
    board = Scoreboard.of({name: run.results(name) for name in run.variants}, run.study.name)
    if strangers := [name for name in names if name not in board.results]:
        raise SwingyError(unknown("learner", strangers[0], board.results))
    return Scoreboard(board.tasks, {name: board.results[name] for name in names or board.results})


def _worth_showing(variants: Mapping[str, Results], study_name: str) -> Scoreboard | None:
    """None unless there are several tasks, each with a known optimum, and every learner played them all."""
    with contextlib.suppress(SwingyError):
        board = Scoreboard.of(variants, study_name)
        if len(board.tasks) > 1 and (board.is_suite or len(board.tasks) <= _MOST_SOLVED_UNASKED) and board.optima:
            return board
    return None


def _percent(share: float) -> str:
    return f"{number(100 * share)}%"


def percent_with_interval(estimate: Estimate) -> str:
    value, low, high = map(_percent, estimate)
    return value if math.isnan(estimate.low) else f"{value} ({low} to {high})"


def overall_table(board: Scoreboard) -> Table:
    best, *others = board.leaders
    table = [["learner", "share of the optimum", f"chance that {best} beats it"]]
    for learner, mean in board.interquartile_means.items():
        table.append(
            [
                learner,
                percent_with_interval(mean),
                percent_with_interval(board.chances[best, learner]) if learner in others else "",
            ]
        )
    return table if others else [row[:2] for row in table]


def task_table(board: Scoreboard) -> Table:
    """Each leader's median share on each task."""
    table = [["task", "optimum", *board.leaders]]
    for column, (task, optimum) in enumerate(zip(board.tasks, board.optima, strict=True)):
        medians = [float(np.median(board.scores[learner][:, column])) for learner in board.leaders]
        table.append([task.name, number(optimum), *map(_percent, medians)])
    return table


def chance_table(board: Scoreboard) -> Table:
    """For each two leaders, the chance that the row's beats the column's."""
    rows, columns = board.leaders[:-1], board.leaders[1:]
    cells = {pair: percent_with_interval(chance) for pair, chance in board.chances.items()}
    return [["", *columns], *([row, *(cells.get((row, column), "") for column in columns)] for row in rows)]


def share_rows(board: Scoreboard) -> list[dict[str, object]]:
    """A row for each learner, task and seed."""
    return [
        {"learner": learner, "task": task.name, "seed": int(seed), "optimum": optimum, "share_of_optimum": float(share)}
        for learner, on_tasks in board.results.items()
        for task, optimum, results, shares in zip(
            board.tasks, board.optima, on_tasks, board.scores[learner].T, strict=True
        )
        for seed, share in zip(results.seed, shares, strict=True)
    ]


def cautions(board: Scoreboard) -> list[str]:
    every = [results for on_tasks in board.results.values() for results in on_tasks]
    diverged = sum(int(results.diverged.sum()) for results in every)
    deathless = sum(
        int((results.sound().evaluated("deaths")[:, -1, 0] == 0).sum())
        for results in every
        if results.variant.settings.on_swingy
    )
    lines = []
    if min(len(results.seed) for results in every) < ENOUGH_SEEDS:
        lines.append(f"There are too few seeds for intervals, which need {ENOUGH_SEEDS}.")
    if diverged:
        lines.append(f"A run that diverged has a share of 0: {diverged:,} here.")
    if deathless:
        lines.append(f"A run that never died in evaluation counts as if it had died once: {deathless:,} here.")
    if any(len(task.settings.gravities) > 1 and task.settings.on_swingy for task in board.tasks):
        lines.append("A task with several gravities is judged at its lowest.")
    return lines


def _overall_note(board: Scoreboard) -> str:
    return f"A share is the interquartile mean over seeds and {len(board.tasks)} tasks. Brackets hold 95% intervals."


_TASK_NOTE = "On each task, a share is the median seed's final greedy figure over the exact optimum."


def suite_parts(run: Run) -> list[Table | str] | None:
    """What is printed of a run over a suite, and None for any other."""
    if not all(Task.of(variant).in_suite for variant in run.study.variants):
        return None
    board = _worth_showing({name: run.results(name) for name in run.variants}, run.study.name)
    if board is None:
        return None
    return [overall_table(board), _overall_note(board), "", task_table(board), _TASK_NOTE, *cautions(board)]


def task_section(comparison: Comparison) -> tuple[str, dict[str, bytes]]:
    """A report's HTML on its tasks, and the files that go with it. Both are empty if it has only one task."""
    from swingy_jax.plots.drawing import in_every_format  # Matplotlib takes a while to import
    from swingy_jax.plots.task_figures import plot_tasks

    board = _worth_showing(
        {entry.name: entry.everything for entry in comparison.entries}, comparison.runs[0].study.name
    )
    if board is None:
        return "", {}
    files = {f"tasks.{kind}": content for kind, content in in_every_format(plot_tasks(board)).items()}
    files["tasks.csv"], files["tasks.tex"] = csv_text(share_rows(board)).encode(), latex(task_table(board)).encode()
    caption = "The final greedy policies over all tasks, with 95% intervals from the stratified bootstrap."
    if len(board.leaders) < len(board.results):
        caption += f" Only the best {len(board.leaders)} learners are shown."
    picture = base64.b64encode(files["tasks.png"]).decode()

    def noted(table: Table, note: str) -> str:
        return f'<div class="wide">{html(table)}</div>\n<p class="note">{escape(note)}</p>'

    pieces = [
        "<h2>Over all tasks</h2>",
        f'<figure><img src="data:image/png;base64,{picture}" alt="{caption}">',
        f"<figcaption>{caption}</figcaption></figure>",
        noted(overall_table(board), " ".join([_overall_note(board), *cautions(board)])),
        noted(task_table(board), _TASK_NOTE),
    ]
    if len(board.leaders) > 2:
        pieces.append(
            noted(chance_table(board), "The chance that a seed of the row's learner beats one of the column's.")
        )
    return "\n".join(pieces), files
