"""Solved problems on disk. A file appears whole or not at all, so runs at the same time can only repeat work."""

import contextlib
import hashlib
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


def _path(problem: Problem, method: str) -> Path:
    digest = hashlib.sha256(repr((_VERSION, problem, method)).encode()).hexdigest()
    return cache_folder() / "solutions" / f"{digest[:32]}.npz"


def cached(problem: Problem, method: str, compute: Callable[[], Settled]) -> Settled:
    """A cache that is damaged or can't be written costs time, and nothing else."""
    path = _path(problem, method)
    unreadable = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)
    with contextlib.suppress(*unreadable), np.load(path, allow_pickle=False) as file:
        entry = Value(file["gain"], file["risk"])
        return Settled(
            entry, float(file["worth"]), file["first_tick"], file["jumps"], int(file["sweeps"]), float(file["residual"])
        )
    settled = compute()
    arrays = settled._asdict()
    arrays |= arrays.pop("entry")._asdict()
    with contextlib.suppress(SwingyError), replacing(path) as scratch:
        save_arrays(scratch, arrays)
    return settled
