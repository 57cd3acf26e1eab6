"""What a report, and the command, say about learners that played several tasks."""

import math
from collections.abc import Mapping

import numpy as np

from swingy_jax.analysis.statistics import ENOUGH_SEEDS, Estimate
from swingy_jax.analysis.tables import Table, number
from swingy_jax.analysis.tasks import Scoreboard
from swingy_jax.core.errors import SwingyError
from swingy_jax.studies.variant_results import Results

_MOST_SOLVED_UNASKED = 16


def scoreboard_to_report(variants: Mapping[str, Results], study_name: str) -> Scoreboard | None:
    """None unless there are several tasks, each with a known optimum, and every learner played them all."""
    try:
        board = Scoreboard.of(variants, study_name)
        if len(board.tasks) > 1 and (board.is_suite or len(board.tasks) <= _MOST_SOLVED_UNASKED) and board.optima:
            return board
    except SwingyError:
        pass
    return None


def _percent(share: float) -> str:
    return f"{number(100 * share)}%"


def _with_interval(estimate: Estimate) -> str:
    value, low, high = map(_percent, estimate)
    return value if math.isnan(estimate.low) else f"{value} ({low} to {high})"


def overall_table(board: Scoreboard) -> Table:
    best, *others = board.leaders
    table = [["learner", "share of the optimum", f"chance that {best} beats it"]]
    for learner, mean in board.interquartile_means.items():
        table.append(
            [learner, _with_interval(mean), _with_interval(board.chances[best, learner]) if learner in others else ""]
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
    cells = {pair: _with_interval(chance) for pair, chance in board.chances.items()}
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
        lines.append(f"Runs that diverged have a share of 0. There are {diverged:,} of them.")
    if deathless:
        lines.append(
            f"Runs that never died in their evaluation count as if they had died once. There are {deathless:,} of them."
        )
    if any(len(task.settings.gravities) > 1 and task.settings.on_swingy for task in board.tasks):
        lines.append("A task with several gravities is judged at its lowest.")
    return lines


def task_parts(board: Scoreboard) -> list[Table | str]:
    """Tables and lines of text."""
    return [
        overall_table(board),
        f"That is the interquartile mean over seeds and {len(board.tasks)} tasks, with 95% stratified bootstrap intervals.",
        "",
        task_table(board),
        "Those are medians over seeds of the final greedy policy's share of each task's optimum.",
        *cautions(board),
    ]
