"""Solved problems on disk. A file appears whole or not at all, so runs at the same time can only repeat work."""

import contextlib
import hashlib
import itertools
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import cache_folder, replacing, save_arrays
from swingy_jax.solver.iteration import Settled
from swingy_jax.solver.problem import Problem
from swingy_jax.solver.sweep import Value

_VERSION = 1  # changes whenever the rules or the stored arrays do
MOST_BYTES = 2**28


def _path(problem: Problem, method: str) -> Path:
    digest = hashlib.sha256(repr((_VERSION, problem, method)).encode()).hexdigest()
    return cache_folder() / "solutions" / f"{digest[:32]}.npz"


def is_cached(problem: Problem, method: str) -> bool:
    return _path(problem, method).is_file()


def cached(problem: Problem, method: str, compute: Callable[[], Settled]) -> Settled:
    """A cache that is damaged or can't be written costs time, and nothing else."""
    path = _path(problem, method)
    unreadable = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)
    with contextlib.suppress(*unreadable), np.load(path, allow_pickle=False) as file:
        _mark_as_used(path)
        entry = Value(file["gain"], file["risk"])
        return Settled(
            entry, float(file["worth"]), file["first_tick"], file["jumps"], int(file["sweeps"]), float(file["residual"])
        )
    settled = compute()
    arrays = settled._asdict()
    arrays |= arrays.pop("entry")._asdict()
    with contextlib.suppress(SwingyError), replacing(path) as scratch:
        save_arrays(scratch, arrays)
    _trim(path.parent)
    return settled


def _mark_as_used(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.touch()


def _trim(folder: Path) -> None:
    """Keep the most recently used files that fit. Another process may be doing the same."""
    with contextlib.suppress(OSError):
        files = sorted(((path.stat(), path) for path in folder.glob("*.npz")), key=lambda file: -file[0].st_mtime)
        for total, (_, path) in zip(itertools.accumulate(stat.st_size for stat, _ in files), files, strict=True):
            if total > MOST_BYTES:
                path.unlink()
