"""`grade`: from a download to its marks, and on to the folder of results."""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from swingy_jax.analysis.tables import PASS_MARK
from swingy_jax.core.errors import SwingyError, checked_number, whole_number
from swingy_jax.core.files import HeldOpen, write_bytes, write_text
from swingy_jax.core.waiting import progress_bar, showing_progress
from swingy_jax.course.marking.marks import EMBEDDED_REPLAY, MARKS, RECORDING, Job, Marks, Terms
from swingy_jax.course.marking.pool import mark_all
from swingy_jax.course.programs import landlock
from swingy_jax.course.programs.authorship import class_definitions, shape_of
from swingy_jax.course.programs.scratch import Scratch, delete
from swingy_jax.course.programs.statements import read_program
from swingy_jax.course.results import folder as results_folder
from swingy_jax.course.results.leaderboard import AUDIT_HOOK, LANDLOCK, Leaderboard
from swingy_jax.course.results.pages import student_page
from swingy_jax.course.results.rows import Row, close_calls, result_of
from swingy_jax.course.submissions.contents import is_code
from swingy_jax.course.submissions.files import RECORD
from swingy_jax.course.submissions.layouts import read_download, read_file_in
from swingy_jax.course.submissions.overrides import Override, read_overrides, split_class

_MOST_GAMES = 10**6
_SECONDS_BETWEEN_TABLES = 5


class _Choices(NamedTuple):
    """Those that aren't `Terms`. A resumed grading may change them."""

    template: str | None = None
    overrides: str | None = None
    root: str | None = None
    title: str = "Swingy Monkey"
    points: float = 1


def _checked(terms: Terms) -> Terms:
    games = whole_number("games", terms.games, 1, _MOST_GAMES)
    return Terms(
        games,
        whole_number("seeds", terms.seeds, 1, min(10 * _MOST_GAMES // games, 10_000)),
        whole_number("seed", terms.seed, 0, 2**31),
        whole_number("max_trees", terms.max_trees, 1, 100_000),
        checked_number("timeout", terms.timeout, 0.1, 10**7),
        checked_number("memory", terms.memory, 0.1, 10**4),
        checked_number("pass_share", terms.pass_share, 0.001, 1),
    )


def _settle(given: Mapping[str, Any], recorded: Mapping[str, Any]) -> tuple[Terms, _Choices]:
    """What isn't given is as it was recorded, or else the default."""
    values = {**recorded, **{name: value for name, value in given.items() if value is not None}}
    terms = _checked(Terms(**{name: values[name] for name in Terms._fields if name in values}))
    for name, value in terms._asdict().items():
        if recorded.get(name, value) != value:
            raise SwingyError(f"this grading began with {name} = {recorded[name]:g}, so it can't go on with {value:g}")
    choices = _Choices(**{name: values[name] for name in _Choices._fields if name in values})
    if choices.title in ("", "Student", "ID", "Section"):
        raise SwingyError(f"title must be the assignment's, not {choices.title!r}")
    return terms, choices._replace(points=checked_number("points", choices.points, 0, 10**6))


def _read_handout(template: Path) -> frozenset[str]:
    files = [path for path in template.rglob("*") if is_code(path)] if template.is_dir() else [template]
    definitions = [node for file in files for node in class_definitions(read_program(file)).values()]
    if not definitions:
        raise SwingyError(f"the template {template} defines no class")
    return frozenset(map(shape_of, definitions))


def _fingerprint(job: Job) -> str:
    digest = hashlib.sha256(repr((job.override, sorted(job.handout or ()), job.submission.notes)).encode())
    for name, path in job.submission.files.items():
        with contextlib.suppress(OSError), path.open("rb") as file:
            digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class _Grading:
    def __init__(self, board: Leaderboard, jobs: list[Job], choices: _Choices) -> None:
        self.board, self.jobs, self.choices = board, jobs, choices
        stems = results_folder.stems_of([job.submission for job in jobs])
        self.stems = {job.folder: job_stems for job, job_stems in zip(jobs, stems, strict=True)}
        self.fingerprints = {job.folder: _fingerprint(job) for job in jobs}

    def _add_rows(self, job: Job, marks: Marks) -> list[Row]:
        rows, path = [], self.board.path
        for student, stem in zip(job.submission.students, self.stems[job.folder], strict=True):
            result = result_of(student, job.submission, marks, job.terms)
            if path:
                result |= {"page": f"students/{stem}.html", "replay": f"replays/{stem}.swingy" if marks.seeds else None}
            rows.append(Row(student, stem, marks, job.override, result))
            self.board.add(rows[-1])
        return rows

    def _take_stored(self, job: Job) -> bool:
        """A group's last member is the last to be written."""
        path, stem = self.board.path, self.stems[job.folder][-1]
        marks = results_folder.stored_marks(path, stem, self.fingerprints[job.folder]) if path else None
        if marks:
            self._add_rows(job, marks)
        return marks is not None

    def _take_new(self, job: Job) -> None:
        marks = Marks.from_text((job.folder / MARKS).read_text("utf-8"))
        marks.fingerprint = self.fingerprints[job.folder]
        rows, template = self._add_rows(job, marks), self.choices.template and Path(self.choices.template).name
        if path := self.board.path:
            replay = (job.folder / EMBEDDED_REPLAY).read_text("utf-8") if marks.seeds else None
            for row in rows:
                if replay:
                    write_bytes(path / row.result["replay"], (job.folder / RECORDING).read_bytes())
                write_text(path / row.result["page"], student_page(row, self.board, template, replay))
                results_folder.store_marks(path, row.stem, marks)
        with contextlib.suppress(OSError):  # the janitor will try again
            delete(job.folder)

    def _write_tables_so_far(self) -> None:
        if self.board.path and self.board.rows:
            with contextlib.suppress(HeldOpen):  # the teacher is looking at one
                results_folder.write_tables(self.board, self.choices.title, self.choices.points)

    def run(self, scratch: Scratch) -> None:
        waiting, written = [job for job in self.jobs if not self._take_stored(job)], time.monotonic()
        with (
            progress_bar("grading", "submissions", total=len(waiting)) as bar,
            contextlib.closing(mark_all(waiting, scratch)) as marked,
        ):
            try:
                for job in marked:
                    if job:
                        self._take_new(job)
                    if job and time.monotonic() - written > _SECONDS_BETWEEN_TABLES:
                        self._write_tables_so_far()
                        written = time.monotonic()
                    bar.update(1 if job else 0)
            except BaseException:
                self._write_tables_so_far()
                raise
        if self.board.path:
            try:
                results_folder.write_scores(self.board)
                results_folder.write_tables(self.board, self.choices.title, self.choices.points)
            except HeldOpen as error:
                raise HeldOpen(f"{error}. The marks are saved, and --resume will write the tables") from None


def grade(
    folder: str | os.PathLike[str],
    *,
    template: str | os.PathLike[str] | None = None,
    overrides: str | os.PathLike[str] | None = None,
    root: str | os.PathLike[str] | None = None,
    pass_share: float | None = None,
    points: float | None = None,
    title: str | None = None,
    games: int | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    max_trees: int | None = None,
    timeout: float | None = None,
    memory: float | None = None,
    out: results_folder.Out = None,
    resume: bool = False,
    progress: bool = False,
) -> Leaderboard:
    """Run each student's program, confined, on the same games, and give each a verdict.

    `folder` may also be a zip, one file, or FILE:Class. `out` names a new folder for the results, or is True for
    the next free one in runs/. docs/grading.md has the defaults. With `resume`, they are those of the stopped grading.
    """
    given: dict[str, object] = {"games": games, "seeds": seeds, "seed": seed, "max_trees": max_trees}
    given |= {"timeout": timeout, "memory": memory, "pass_share": pass_share, "points": points, "title": title}
    for name, file in ("template", template), ("overrides", overrides), ("root", root):
        given[name] = file and str(Path(file).absolute())
    source, named_class = split_class(folder)
    path = results_folder.folder_to_resume(out, source) if resume else None
    terms, choices = _settle(given, (path and results_folder.read_record(path)) or {})
    if path:
        results_folder.delete_partial_files(path)
    else:
        results_folder.check_unused(out)
    handout = _read_handout(Path(choices.template)) if choices.template else None
    has_landlock = landlock.version() > 0

    with Scratch() as scratch, showing_progress(progress):
        try:
            if choices.root:
                submissions, skipped = read_file_in(Path(choices.root), source, scratch.path)
            else:
                submissions, skipped = read_download(source, scratch.path)
        except OSError as error:
            raise SwingyError(f"can't read or unpack {error.filename or source}: {error.strerror}") from None
        chosen = read_overrides(Path(choices.overrides), submissions) if choices.overrides else {}
        if named_class.class_name:
            chosen[0] = named_class
        path, unsettled = path or results_folder.new_folder(out), close_calls(terms)
        jobs = [
            Job(
                submission,
                chosen.get(number, Override()),
                terms,
                handout,
                PASS_MARK,
                unsettled,
                has_landlock,
                wants_replay=path is not None,
                folder=scratch.path / str(number),
            )
            for number, submission in enumerate(submissions)
        ]
        students = sum(len(submission.students) for submission in submissions)
        board = Leaderboard(terms, LANDLOCK if has_landlock else AUDIT_HOOK, students, skipped, path)
        if path:
            write_text(
                path / RECORD, json.dumps({"source": str(source)} | board.settings() | choices._asdict(), indent=1)
            )
        _Grading(board, jobs, choices).run(scratch)
    return board
