"""The teacher's page, and a page to send each student."""

import functools
import math
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from swingy_jax.analysis import tables
from swingy_jax.core.files import command_line
from swingy_jax.course.marking.marks import Marks, Terms
from swingy_jax.course.results.leaderboard import Leaderboard
from swingy_jax.course.results.rows import HEADINGS, Row, cells_of, printable, remarks_of, verdict_text

_MOST_SEEDS_SHOWN, _MOST_GAMES_SHOWN = 60, 200


class _SeedLine(NamedTuple):
    seed: int
    outcome: str
    scores: list[int]


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["table"] = tables.html
    return environment.get_template(name)


def leaderboard_page(board: Leaderboard) -> str:
    students = [
        {"name": name, "link": quote(row.result["page"]), "note": remarks_of(row.result), "late": row.result["late"]}
        for name, row in zip(board.shown_names(), board.rows, strict=True)
    ]
    skipped = [["file", "why it was not read"], *([printable(cell) for cell in entry] for entry in board.skipped)]
    return _template("leaderboard.html").render(board=board, students=students, skipped=skipped)


def reproducing_command(row: Row, terms: Terms, template: str | None) -> str:
    file = row.marks.file if not row.marks.file.startswith("-") else f"./{row.marks.file}"
    words = ["swingy", "grade", file + row.override.after_filename()]
    folder = PurePosixPath(row.marks.file).parent
    if not all(PurePosixPath(name).is_relative_to(folder) for name in row.result["files"]):
        words += ["--root", "."]
    for name, value in terms._asdict().items():
        if name in ("seed", "seeds") or value != Terms._field_defaults[name]:
            words += [f"--{name.replace('_', '-')}", f"{value:.10g}"]
    return command_line([*words, "--template", template] if template else words)


def _agents_table(marks: Marks) -> list[list[str]]:
    rows = [["agent", "file", "played in", "trial seeds passed", "trial mean score", ""]]
    for agent in marks.agents:
        passed = f"{agent['trial_seeds_passed']} of {agent['trial_seeds']}" if agent["trial_seeds"] else ""
        mean = tables.number(score) if isinstance(score := agent["trial_mean_score"], float) else ""
        loop = "the grader's loop" if agent["loop"] == "ours" else "your loop"
        remark = "graded" if agent["graded"] else str(agent["note"])
        rows.append([str(agent["name"]), str(agent["file"]), loop, passed, mean, remark])
    return rows


def _seed_lines(marks: Marks, terms: Terms) -> list[_SeedLine]:
    lines = []
    for seed in marks.seeds[:_MOST_SEEDS_SHOWN]:
        outcome = "passes" if seed.passes(tables.PASS_MARK) else "fails"
        if seed.crash:
            outcome = "crashed"
        elif terms.max_trees <= tables.PASS_MARK:
            outcome = ""
        lines.append(_SeedLine(seed.seed, outcome, seed.scores[: min(seed.games_played, _MOST_GAMES_SHOWN)]))
    return lines


def _chart(marks: Marks, terms: Terms) -> dict[str, object] | None:
    """Each game's mean and best score over the seeds, as SVG points on a logarithmic scale from 0 to 1."""
    seeds = marks.seeds[: terms.seeds]
    games = min(max((len(seed.scores) for seed in seeds), default=0), _MOST_GAMES_SHOWN)
    if games < 2:
        return None
    top = max(terms.max_trees, 10)

    def height(score: float) -> float:
        return round(200 - 190 * math.log1p(score) / math.log1p(top), 1)

    def points(scores: list[float]) -> str:
        return " ".join(f"{50 + 640 * game / (games - 1):.1f},{height(score)}" for game, score in enumerate(scores))

    by_game = [[seed.scores[game] for seed in seeds if game < len(seed.scores)] for game in range(games)]
    levels = [level for level in (0, 1, 10, 100, 1000, 10_000, 100_000) if level <= top]
    return {
        "mean": points([sum(scores) / len(scores) for scores in by_game]),
        "best": points([max(scores) for scores in by_game]),
        "levels": {level: height(level) for level in levels},
        "pass_height": height(tables.PASS_MARK) if top > tables.PASS_MARK else None,
        "last_game": games - 1,
    }


def student_page(row: Row, board: Leaderboard, template: str | None, replay: str | None) -> str:
    """It says nothing of any other student, not even by a rank."""
    marks, terms = row.marks, board.terms
    figures = list(zip(HEADINGS, cells_of(row.result, "", terms), strict=True))[HEADINGS.index("seeds that pass") :]
    return _template("student.html").render(
        result=row.result,
        marks=marks,
        verdict=verdict_text(row.result),
        figures=list(zip(*figures, strict=True)),
        method=board.method(),
        agents=_agents_table(marks),
        chart=_chart(marks, terms),
        seed_lines=_seed_lines(marks, terms),
        is_cut=len(marks.seeds) > _MOST_SEEDS_SHOWN or terms.games > _MOST_GAMES_SHOWN,
        crashes=[seed.crash for seed in marks.seeds[:_MOST_SEEDS_SHOWN] if seed.crash],
        pass_mark=tables.PASS_MARK,
        replay=replay,
        command=reproducing_command(row, terms, template) if marks.file.lower().endswith((".py", ".ipynb")) else None,
    )
