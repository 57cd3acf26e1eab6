"""The files in a folder or a zip, within limits, with a record of those that are left out."""

import itertools
import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from swingy_jax.core.errors import SwingyError

RECORD = "grades.json"
"""A folder that holds this is one of our results, and nobody's work."""

MOST_DOWNLOAD_BYTES, MOST_STUDENT_BYTES, MOST_FILE_BYTES = 2 * 10**9, 500 * 10**6, 100 * 10**6
_MOST_MEMBERS = 200_000
_CLUTTER = ("__MACOSX", "__pycache__", "node_modules", "Thumbs.db", "desktop.ini")


class Skipped(NamedTuple):
    file: str
    reason: str


class Reader:
    def __init__(self, scratch: Path, root: Path) -> None:
        self.skipped: list[Skipped] = []
        self._shown_as = {root: PurePosixPath()}
        self._new_folders = (scratch / f"unpacked-{number}" for number in itertools.count())

    def shown(self, path: Path) -> str:
        """Its place in the download, wherever it has been unpacked."""
        home = next(folder for folder in (path, *path.parents) if folder in self._shown_as)
        return str(self._shown_as[home] / path.relative_to(home).as_posix())

    def skip(self, path: Path, reason: str) -> None:
        self.skipped.append(Skipped(self.shown(path), reason))

    def entries(self, folder: Path, follow_links: bool = False) -> list[Path]:
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            self.skip(folder, f"can't be read: {error.strerror}")
            return []
        kept = []
        for path in paths:
            if reason := why_ignored(path, follow_links):
                self.skip(path, reason)
            else:
                kept.append(path)
        return kept

    def files_under(self, folder: Path) -> dict[str, Path]:
        """By their paths from `folder`. An empty folder counts as one, since a program may save into it."""
        files, waiting = {}, [folder]
        for parent in waiting:
            paths = self.entries(parent)
            if not paths and parent != folder:
                files[parent.relative_to(folder).as_posix()] = parent
            for path in paths:
                if path.is_dir():
                    waiting.append(path)
                else:
                    files[path.relative_to(folder).as_posix()] = path
        return files

    def within_limits(self, files: dict[str, Path]) -> dict[str, Path]:
        """The largest give way."""
        sizes, total, kept = {name: path.stat().st_size for name, path in files.items()}, 0, set()
        for name in sorted(files, key=sizes.__getitem__):
            total += sizes[name]
            if sizes[name] > MOST_FILE_BYTES:
                self.skip(files[name], f"over {MOST_FILE_BYTES // 10**6} MB")
            elif total > MOST_STUDENT_BYTES:
                self.skip(files[name], f"a student's files may come to {MOST_STUDENT_BYTES // 10**6} MB")
            else:
                kept.add(name)
        return {name: path for name, path in files.items() if name in kept}

    def unpack(self, archive_path: Path, most_bytes: int) -> Path:
        """Raises SwingyError for a fault of the zip's, and OSError for one of the disk's."""
        folder = next(self._new_folders)
        folder.mkdir()
        self._shown_as[folder] = PurePosixPath(self.shown(archive_path))
        try:
            with zipfile.ZipFile(archive_path) as archive:
                members = archive.infolist()
                # zipfile never gives more of a member than the size that it declares.
                if sum(member.file_size for member in members) > most_bytes or len(members) > _MOST_MEMBERS:
                    limit = f"{most_bytes // 10**6:,} MB and {_MOST_MEMBERS:,} files"
                    raise SwingyError(f"{archive_path.name} is over the limit of {limit} when unpacked")
                for member in members:
                    self._extract(archive, member, folder)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
            raise SwingyError(f"{archive_path.name} can't be unpacked: {error}") from None
        return folder

    def _extract(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> None:
        member.filename = _name_of(member)
        name = PurePosixPath(member.filename)
        shown = f"{self.shown(folder)}/{member.filename}".removeprefix("./")
        if name.is_absolute() or ".." in name.parts:
            self.skipped.append(Skipped(shown, "its path leads out of the zip"))
        elif stat.S_ISLNK(member.external_attr >> 16):
            self.skipped.append(Skipped(shown, "a link"))
        elif any(len(part.encode()) > 255 for part in name.parts):
            self.skipped.append(Skipped(shown, "its name is too long"))
        elif name.parts:
            try:
                archive.extract(member, folder)
            except FileExistsError, IsADirectoryError, NotADirectoryError:
                self.skipped.append(Skipped(shown, "the zip has a file and a folder of one name"))


def _name_of(member: zipfile.ZipInfo) -> str:
    """Many programs write UTF-8 without the flag that says so, and some on Windows write backslashes."""
    try:
        name = member.filename.encode("cp437").decode()
    except UnicodeError:
        name = member.filename
    return name.replace("\\", "/")


def why_ignored(path: Path, follow_links: bool = False) -> str:
    if path.name.startswith(".") or path.name in _CLUTTER:
        return "hidden, or left by a tool"
    if path.is_symlink() and not follow_links:
        return "a link"
    if not path.is_dir():
        return "" if path.is_file() else "not a plain file"
    if (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists():
        return "a Python environment"
    if (path / RECORD).exists() or (path.name == "runs" and any(path.glob(f"*/{RECORD}"))):
        return "the results of a grading"
    return ""
