"""Finding each student's files in what Canvas, Gradescope or nbgrader gives a teacher, or in a plain folder."""

import collections
import dataclasses
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import yaml

from swingy_jax.core.errors import SwingyError, first_line
from swingy_jax.course.submissions.contents import (
    DOCUMENTS,
    Code,
    SharedFolder,
    is_code,
    libraries_of,
    programs_among,
    with_helpers,
)
from swingy_jax.course.submissions.files import MOST_DOWNLOAD_BYTES, MOST_STUDENT_BYTES, Reader, Skipped

_GRADESCOPE_METADATA = "submission_metadata.yml"
_CANVAS_FILE = r"(?:\d+_(?P<file>.+)|(?P<page>(?:text|link)\.html))"
_CANVAS_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_{_CANVAS_FILE}")
_CANVAS_NAMED = re.compile(rf"(?P<name>.*?)(?P<late>_LATE)?_(?P<id>\d+)_{_CANVAS_FILE}")
_HANDED_IN_AGAIN = re.compile(r"-\d{1,2}(?=\.\w+$)")
_MOST_PROGRAMS = 20


class Student(NamedTuple):
    name: str
    student_id: str | None = None
    is_canvas_id: bool = False


@dataclasses.dataclass
class Submission:
    students: list[Student]  # several, for a group
    files: Mapping[str, Path]  # by the names that the student gave them
    programs: list[str]
    libraries: tuple[str, ...] = ()
    late: bool = False
    notes: list[str] = dataclasses.field(default_factory=list)
    is_damaged: bool = False


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _with_zips_unpacked(files: Mapping[str, Path], reader: Reader, notes: list[str]) -> dict[str, Path]:
    """Loose files keep their names if a zip has the same ones."""
    unpacked: dict[str, Path] = {}
    for name, path in files.items():
        if _is_zip(path):
            try:
                inside = reader.files_under(reader.unpack(path, MOST_STUDENT_BYTES))
            except SwingyError as error:
                reader.skip(path, str(error))
                notes.append(str(error))
                continue
            taken = [*files, *unpacked]
            clashes = any(inner.split("/")[0] == other.split("/")[0] for inner in inside for other in taken)
            home = PurePosixPath(f"{name}-unpacked") if clashes else PurePosixPath(name).parent
            unpacked |= {str(home / inner): file for inner, file in inside.items()}
    return {name: path for name, path in files.items() if not _is_zip(path)} | unpacked


def _own_folder(students: list[Student], files: Mapping[str, Path], reader: Reader, late: bool = False) -> Submission:
    """All of `files` are theirs."""
    notes: list[str] = []
    files = reader.within_limits(_with_zips_unpacked(files, reader, notes))
    codes = [Code(path, name) for name, path in files.items() if is_code(name)]
    programs = programs_among(codes)
    if len(programs) > _MOST_PROGRAMS:
        notes.append(f"only the first {_MOST_PROGRAMS} of its {len(programs)} programs were run")
    used = with_helpers(programs := programs[:_MOST_PROGRAMS], codes)
    for code in codes:
        if code.is_courses_game:
            reader.skip(code.path, "the course's game, which ours replaces")
        elif code.damage:
            reader.skip(code.path, code.damage)
            notes.append(code.damage)
        elif code not in used:
            reader.skip(code.path, "too many programs" if code.is_about_the_game else "it never mentions the game")
    for name, path in files.items():
        if path.is_file() and not is_code(name) and not any(code.uses(name) for code in used):
            reader.skip(path, "not a .py or .ipynb file, and no program names it")
    names, is_damaged = [str(program.name) for program in programs], any(code.damage for code in codes)
    return Submission(students, files, names, libraries_of(used), late, notes, is_damaged)


def _one_file(file: Path, folder: SharedFolder, may_take_learners: bool) -> Submission:
    files, withheld = folder.files_for(file, may_take_learners)
    codes = [Code(path, name) for name, path in files.items() if is_code(name)]
    notes = [f"it imports {name}, which may be another student's; if not, put both in a folder" for name in withheld]
    has_game = bool(withheld) or any(code.is_about_the_game for code in codes)
    if damage := folder.codes[file].damage:
        notes.append(damage)
    programs = [file.name] if has_game and file.name in files else []
    return Submission([Student(file.stem)], files, programs, libraries_of(codes), False, notes, bool(damage))


def _canvas_name(path: Path) -> re.Match[str] | None:
    return _CANVAS_ANONYMOUS.fullmatch(path.name) or _CANVAS_NAMED.fullmatch(path.name)


def _restored_names(handed_in: list[tuple[re.Match[str], Path]], reader: Reader) -> dict[str, Path]:
    """Canvas puts -1 or -2 in the name of a file that is handed in again, which would break an import."""

    def attachment_number(entry: tuple[re.Match[str], Path]) -> int:
        match = entry[0]
        return int(match.string[match.end("id") + 1 : match.start("file") - 1]) if match["file"] else 0

    files: dict[str, Path] = {}
    for match, path in sorted(handed_in, key=attachment_number, reverse=True):
        name = match["file"] or match["page"]
        first_name = _HANDED_IN_AGAIN.sub("", name)
        if name in files or name in (".", ".."):
            reader.skip(path, "a later file of the same name replaces it")
        elif first_name in files:
            files[name] = path
        else:
            files[first_name] = path
            if not is_code(name) and not _is_zip(path) and path.suffix.lower() not in DOCUMENTS:
                files[name] = path  # data-1.csv may always have been its name
    return dict(sorted(files.items()))


def _canvas(entries: list[Path], reader: Reader) -> Iterator[Submission]:
    by_id = collections.defaultdict(list)
    for path in entries:
        if path.is_file() and (match := _canvas_name(path)):
            by_id[match["id"]].append((match, path))
        else:
            reader.skip(path, "not named as Canvas names a student's file")
    for student_id, handed_in in by_id.items():
        match = handed_in[0][0]
        is_anonymous = match.re is _CANVAS_ANONYMOUS
        name = f"anon_{student_id}" if is_anonymous else match["name"] or student_id
        late = any(other["late"] for other, _ in handed_in)
        student = Student(name, student_id, is_canvas_id=not is_anonymous)
        yield _own_folder([student], _restored_names(handed_in, reader), reader, late)


def _submitters(metadata: object, folder: str) -> list[Student]:
    entry = metadata.get(folder) if isinstance(metadata, dict) else None
    people = entry.get(":submitters") if isinstance(entry, dict) else None
    students = [
        Student(person.get(":name") or person.get(":email") or person.get(":sid") or folder, person.get(":sid") or None)
        for person in people or ()
        if isinstance(person, dict)
    ]
    return students or [Student(folder)]


class _TextLoader(yaml.BaseLoader):
    """Every value stays text, or the student number 0123 would be read as 83."""

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        is_missing = isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("null", "~")
        return "" if is_missing else str(super().construct_scalar(node))


def _gradescope(folder: Path, entries: list[Path], reader: Reader) -> Iterator[Submission]:
    try:
        metadata = yaml.load((folder / _GRADESCOPE_METADATA).read_bytes(), _TextLoader)
    except yaml.YAMLError as error:
        raise SwingyError(f"{_GRADESCOPE_METADATA} is damaged: {first_line(error)}") from None
    for path in entries:
        if path.is_dir():
            yield _own_folder(_submitters(metadata, path.name), reader.files_under(path), reader)
        elif path.name != _GRADESCOPE_METADATA:
            reader.skip(path, "in no student's folder")


def _plain(entries: list[Path], reader: Reader) -> Iterator[Submission]:
    """A file, a folder or a zip for each student, or a mixture."""
    shared = SharedFolder(entries, reader)
    codes = [code for code in shared.codes.values() if not code.is_courses_game]
    has_loose_work = any(code.is_about_the_game for code in codes) or not any(map(Path.is_dir, entries))
    loose = {code.path: _one_file(code.path, shared, False) for code in codes} if has_loose_work else {}
    used = {
        shared_path
        for file, submission in loose.items()
        for name in submission.files
        if (shared_path := file.with_name(name.split("/")[0])) != file
    }
    stems = {path.stem.casefold() for path in entries if path.suffix.lower() not in DOCUMENTS}
    for path in entries:
        if path in shared.codes and shared.codes[path].is_courses_game:
            reader.skip(path, "the course's game, which ours replaces")
        elif path in used:
            continue
        elif path in loose:
            yield loose[path]
        elif path.is_dir():
            files = shared.files_under(path)
            inner_codes = [Code(file) for file in files.values() if is_code(file)]
            is_courses = bool(inner_codes) and all(code.is_courses_game for code in inner_codes)
            has_documents = any(file.suffix.lower() in DOCUMENTS for file in files.values())
            if not loose or has_documents or (inner_codes and not is_courses):
                yield _own_folder([Student(path.name)], files, reader)
            else:
                reader.skip(path, "a folder with nobody's work in it")
        elif _is_zip(path) or (loose and path.suffix.lower() in DOCUMENTS and path.stem.casefold() not in stems):
            yield _own_folder([Student(path.stem)], {path.name: path}, reader)
        else:
            reader.skip(
                path, "not a .py or .ipynb file, and no program names it" if loose else "in no student's folder"
            )


def _is_canvas(entries: list[Path]) -> bool:
    return 2 * sum(path.is_file() and bool(_canvas_name(path)) for path in entries) >= len(entries) > 0


def _find(folder: Path, reader: Reader, may_be_wrapped: bool) -> Iterator[Submission]:
    entries = reader.entries(folder, follow_links=True)
    if folder / _GRADESCOPE_METADATA in entries:
        return _gradescope(folder, entries, reader)
    if folder / "submitted" in entries and (folder / "submitted").is_dir():
        for path in set(entries) - {folder / "submitted"}:
            reader.skip(path, "outside submitted/")
        return _find(folder / "submitted", reader, may_be_wrapped=False)
    if len(entries) == 1 and (inner := entries[0]).is_dir():
        is_export = (inner / _GRADESCOPE_METADATA).exists() or _is_canvas(list(inner.iterdir()))
        if may_be_wrapped or is_export:
            return _find(inner, reader, may_be_wrapped=False)
    return _canvas(entries, reader) if _is_canvas(entries) else _plain(entries, reader)


def read_one_file(file: Path, scratch: Path) -> tuple[Submission, list[Skipped]]:
    """Its folder is taken for its author's own."""
    reader = Reader(scratch, file.parent)
    return _one_file(file, SharedFolder.around(file, reader), may_take_learners=True), reader.skipped


def read_file_in(root: Path, file: Path, scratch: Path) -> tuple[list[Submission], list[Skipped]]:
    """One program, with everything under `root` as its author's."""
    reader = Reader(scratch, root)
    files = reader.files_under(root)
    name = next((name for name, path in files.items() if path.resolve() == file.resolve()), None)
    if name is None or not is_code(name):
        raise SwingyError(f"with a root, give one .py or .ipynb file under {root}, which {file} is not")
    submission = _own_folder([Student(file.stem)], files, reader)
    return [dataclasses.replace(submission, programs=[name])], sorted(set(reader.skipped))


def read_download(source: Path, scratch: Path) -> tuple[list[Submission], list[Skipped]]:
    if is_code(source) and source.is_file():
        submission, skipped = read_one_file(source, scratch)
        return [submission], skipped
    if not (source.is_dir() or _is_zip(source)):
        problem = "is not a folder, a zip, a .py or an .ipynb file" if source.exists() else "doesn't exist"
        raise SwingyError(f"{source} {problem}")
    reader = Reader(scratch, source)
    folder = source if source.is_dir() else reader.unpack(source, MOST_DOWNLOAD_BYTES)
    submissions = list(_find(folder, reader, may_be_wrapped=folder != source))
    if not submissions:
        raise SwingyError(f"{source} holds no .py or .ipynb file, and no student's folder")
    return submissions, sorted(set(reader.skipped))
