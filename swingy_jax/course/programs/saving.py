"""Saving into a folder that only the student's own machine has.

A loop over settings often saves a plot after each, and would otherwise end after its first agent.
"""

import builtins
import io
import os
import zlib
from pathlib import Path
from typing import IO, Any


class _Open:
    """An object, since a function would become a method in a class that kept it, which `open` doesn't."""

    def __init__(self, home: Path) -> None:
        self._home, self._open = home, builtins.open

    def __call__(self, file: int | str | os.PathLike[str], mode: str = "r", *more: Any, **options: Any) -> IO[Any]:
        try:
            return self._open(file, mode, *more, **options)
        except FileNotFoundError, PermissionError:
            if isinstance(file, int):
                raise
            path = Path(os.fsdecode(file)).absolute()
            stand_in = self._home / f"{zlib.crc32(bytes(path.parent)):x}-{path.name}"
            if path.parent.exists() or ("r" in mode and not stand_in.exists()):
                raise
            return self._open(stand_in, mode, *more, **options)


def keep_stray_files_in(home: Path) -> None:
    """For good, so only in a process of our own."""
    vars(builtins)["open"] = vars(io)["open"] = _Open(home)
