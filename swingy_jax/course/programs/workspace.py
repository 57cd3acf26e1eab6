"""The copy of a student's files that a program runs in."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from swingy_jax.course.programs.scratch import delete

_LONG_AGO = 10**9  # a time that no write of the program's can leave on a file


def _signature(path: Path) -> tuple[int, int, int]:
    status = path.lstat()
    return status.st_mode, status.st_size, status.st_mtime_ns


class Workspace:
    def __init__(self, folder: Path, files: Mapping[str, Path]) -> None:
        self.folder, self.top = folder, folder / "files"
        self._sources = {self.top / name: source for name, source in files.items() if not source.is_dir()}
        self._empty_folders = [self.top / name for name, source in files.items() if source.is_dir()]
        self._folders = {self.top, *(parent for copy in self._sources for parent in copy.parents)}
        self._signatures: dict[Path, tuple[int, int, int]] = {}

    def _delete_changes(self) -> None:
        waiting = [self.folder]
        for folder in waiting:
            for path in folder.iterdir():
                if path in self._folders and path.is_dir() and not path.is_symlink():
                    waiting.append(path)
                elif self._signatures.get(path) != _signature(path):
                    delete(path)

    def refresh(self) -> None:
        """Make it as it was handed in. Only what a run changed is copied again, since data files can be large."""
        try:
            self._delete_changes()
        except OSError:  # it isn't there yet, or the program locked a folder
            delete(self.folder)
        for folder in (self.top, *self._empty_folders):
            folder.mkdir(parents=True, exist_ok=True)
        for copy, source in self._sources.items():
            if not copy.exists() and os.access(source, os.R_OK):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
                os.utime(copy, (_LONG_AGO, _LONG_AGO))
                self._signatures[copy] = _signature(copy)
