"""Writing files so that a reader sees all of one or none of it."""

import contextlib
import csv
import io
import itertools
import os
import re
import shlex
import subprocess
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import ArrayLike

from swingy_jax.core.errors import SwingyError

_WAITS = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)  # seconds


class HeldOpen(SwingyError):
    """A file could not be put in place, because another program has kept it open."""


def patiently(change: Callable[[], object]) -> None:
    """Windows refuses to move or delete a file that another program has open, as a virus scanner briefly does."""
    for seconds in _WAITS:
        try:
            change()
        except PermissionError:
            time.sleep(seconds)
        else:
            return
    change()


def discard(path: Path) -> None:
    """Delete a file that is only in the way. One that can't be deleted does no harm."""
    with contextlib.suppress(OSError):
        path.unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes `path`'s place once it is whole and on the disk."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        patiently(lambda: scratch.replace(path))
    except OSError as error:
        message = f"can't write {path}: {error.strerror or error}"
        if isinstance(error, PermissionError) and scratch.exists():  # so the folder can be written to
            raise HeldOpen(f"{message}; close it in any other program") from None
        raise SwingyError(message) from None
    finally:
        discard(scratch)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def save_arrays(path: Path, arrays: Mapping[str, ArrayLike], compressed: bool = True) -> None:
    """An .npz file. NumPy's own compression is five times slower, for files hardly smaller."""
    with zipfile.ZipFile(
        path, "w", zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED, compresslevel=1
    ) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def claim_folder(parent: Path, name: str) -> Path:
    """Make the next free `parent`/NAME-N. Making it is what claims it, so two processes never get the same."""
    stem = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[:60] or "run"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            with contextlib.suppress(FileExistsError):
                (path := parent / f"{stem}-{number}").mkdir()
                break
    except OSError as error:
        raise SwingyError(f"can't create a folder in {parent}: {error.strerror}") from None
    return path


def command_line(words: Sequence[str]) -> str:
    """As this system's shell needs it typed."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def cache_folder() -> Path:
    return Path(os.environ.get("SWINGY_CACHE") or platformdirs.user_cache_dir("swingy-jax"))


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    It starts with a byte-order mark, without which Excel doesn't read UTF-8.
    """

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)
    return "\ufeff" + text.getvalue()
