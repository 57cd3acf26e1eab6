"""The folder of results. A student's marks are its last file to be written, and are what `resume` goes by."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import claim_folder, csv_text, replacing, write_text
from swingy_jax.course.marking.marks import Marks, Terms
from swingy_jax.course.results.leaderboard import Leaderboard
from swingy_jax.course.results.pages import leaderboard_page
from swingy_jax.course.results.rows import Result, Row, printable
from swingy_jax.course.submissions.files import RECORD
from swingy_jax.course.submissions.layouts import Submission

type Out = str | os.PathLike[str] | bool | None

_BYTE_ORDER_MARK = "\ufeff"
_UNFIT_FOR_A_FILENAME = re.compile(r'[<>:"/\\|?*]|^\.|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))', re.IGNORECASE)
_LONGEST_STEM_BYTES = 150


def stems_of(submissions: list[Submission]) -> list[list[str]]:
    """A name for each student's files that any system allows, and that no two share even in another case."""

    def fit(text: str) -> str:
        text = _UNFIT_FOR_A_FILENAME.sub("_", printable(text))
        return text.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "_"

    names = [fit(student.name).casefold() for submission in submissions for student in submission.students]
    taken, stems = set(), []
    for submission in submissions:
        stems.append(list[str]())
        for student in submission.students:
            stem = fit(student.name)
            if names.count(stem.casefold()) > 1:
                stem = fit(f"{stem}-{student.student_id}" if student.student_id else next(iter(submission.files), stem))
            options = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            stem = next(option for option in options if option.casefold() not in taken)
            taken.add(stem.casefold())
            stems[-1].append(stem)
    return stems


def read_record(path: Path) -> dict[str, object] | None:
    with contextlib.suppress(OSError, ValueError):
        record = json.loads((path / RECORD).read_bytes())
        if isinstance(record, dict) and record.keys() >= {"source", *Terms._fields}:
            return record
    return None


def folder_to_resume(out: Out, source: Path) -> Path | None:
    """With no name given, the latest grading of `source` in runs/. None if it was stopped before it had begun."""
    if not out:
        raise SwingyError("resume needs out, the folder of the grading to go on with")
    if out is not True:
        return Path(out) if read_record(Path(out)) else None
    folders = [path for path in Path("runs").glob("grades-*") if (read_record(path) or {}).get("source") == str(source)]
    return max(folders, key=lambda path: (path / RECORD).stat().st_mtime, default=None)


def check_unused(out: Out) -> None:
    if not out or out is True or not Path(out).is_dir():
        return
    if any(".partial" not in path.name for path in Path(out).iterdir()):
        advice = "go on with it with --resume, or name" if read_record(Path(out)) else "name"
        raise SwingyError(f"{out} is not empty; {advice} a new folder for the grades")


def new_folder(out: Out) -> Path | None:
    if not out or out is True:
        return claim_folder(Path("runs"), "grades") if out else None
    try:
        Path(out).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SwingyError(f"can't create the folder {out}: {error.strerror}") from None
    return Path(out)


def delete_partial_files(path: Path) -> None:
    for partial in path.glob("**/.*.partial*"):
        partial.unlink()


def stored_marks(path: Path, stem: str, fingerprint: str) -> Marks | None:
    with contextlib.suppress(OSError, ValueError, TypeError):
        marks = Marks.from_text((path / "marks" / f"{stem}.json").read_text("utf-8"))
        if marks.fingerprint == fingerprint and (path / "students" / f"{stem}.html").exists():
            return marks
    return None


def store_marks(path: Path, stem: str, marks: Marks) -> None:
    write_text(path / "marks" / f"{stem}.json", marks.to_text())


def _flat(result: Result) -> Result:
    return result | {
        "files": "; ".join(result["files"]),
        "agents": printable("; ".join(agent["name"] for agent in result["agents"])),
    }


def _gradebook(board: Leaderboard, title: str, points: float) -> str:
    """Canvas matches a row by its ID first, so an ID from another system is left out: it may be someone else's."""
    lines: list[dict[str, object]] = [{"Student": "Points Possible", "ID": "", "Section": "", title: f"{points:.10g}"}]
    for row in sorted(board.rows, key=lambda row: row.stem.casefold()):
        earned = {True: f"{points:.10g}", False: "0", None: ""}[row.result["passed"]]
        canvas_id = row.student.student_id if row.student.is_canvas_id else ""
        lines.append({"Student": row.result["name"], "ID": canvas_id, "Section": "", title: earned})
    return csv_text(lines).removeprefix(_BYTE_ORDER_MARK)  # Canvas reads it, and not a spreadsheet


def _games_of(row: Row) -> Iterator[dict[str, object]]:
    who = {"name": row.result["name"], "student_id": row.result["student_id"], "file": row.result["file"]}
    for seed in row.marks.seeds:
        for game in range(seed.games_played):
            yield who | {"seed": seed.seed, "game": game, "gravity": seed.gravities[game], "score": seed.scores[game]}


def write_tables(board: Leaderboard, title: str, points: float) -> None:
    assert board.path
    write_text(board.path / "leaderboard.csv", csv_text([_flat(result) for result in board.results]))
    write_text(board.path / "leaderboard.html", leaderboard_page(board))
    write_text(board.path / "gradebook.csv", _gradebook(board, title, points))


def write_scores(board: Leaderboard) -> None:
    """A student at a time, since a large class plays a million games."""
    assert board.path
    with replacing(board.path / "scores.csv") as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(f"{_BYTE_ORDER_MARK}name,student_id,file,seed,game,gravity,score\n")
        for row in board.rows:
            file.write(csv_text(list(_games_of(row))).partition("\n")[2])
