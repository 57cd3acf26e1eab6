"""Keeping runs as they finish, and the state of those under way."""

import time
from collections.abc import Iterable
from pathlib import Path

from swingy_jax.studies.folder import Folder, Part, by_shape
from swingy_jax.training.pool import Pool, Record

Key = tuple[int, int]
"""A variant's number and a seed."""

SECONDS_BETWEEN = 5.0
_MOST_TIME_SHARE, _MOST_HELD_BYTES = 0.03, 2**26


def key_of(record: Record) -> Key:
    return int(record["variant"]), int(record["seed"])


def keys_in(parts: Iterable[Part]) -> set[Key]:
    books = (part.read(("variant", "seed")) for part in parts)
    return {key for book in books for key in zip(book["variant"].tolist(), book["seed"].tolist(), strict=True)}


class Checkpoints:
    """With no folder, finished runs are kept in memory and nothing else is."""

    def __init__(self, folder: Folder | None) -> None:
        self.folder = folder
        self.held: list[Record] = []
        self.held_bytes = 0
        self.replaced: list[Path] = []  # this process's files of unfinished runs
        self.due = time.monotonic() + SECONDS_BETWEEN
        self.finished: set[Key] = set()
        self.saved: dict[Key, Record] = {}
        if folder:
            for part in folder.finished_parts():
                part.verify()
            self.finished = keys_in(folder.finished_parts())
            self._read_unfinished(folder)

    def _read_unfinished(self, folder: Folder) -> None:
        """A run may be in several files, if a process was killed or resumed. The furthest on counts."""
        for part in folder.unfinished_parts():
            arrays = part.read()
            for row in range(len(arrays["seed"])):
                record = {name: array[row] for name, array in arrays.items()}
                rival = self.saved.get(key := key_of(record))
                if key not in self.finished and (
                    not rival or rival["curve"][..., 0].sum() < record["curve"][..., 0].sum()
                ):
                    self.saved[key] = record

    def after_chunk(self, pool: Pool, stopping: bool) -> None:
        self._hold(pool)
        if not self.folder:
            return
        if stopping or time.monotonic() >= self.due:
            began = time.monotonic()
            unfinished = pool.snapshot()
            self._hold(pool)
            self.flush()
            old, self.replaced = self.replaced, self.folder.write_parts("unfinished", unfinished)
            for path in old:
                path.unlink(missing_ok=True)  # process 0 clears them all at the end
            self.due = time.monotonic() + max(SECONDS_BETWEEN, (time.monotonic() - began) / _MOST_TIME_SHARE)
        elif self.held_bytes > _MOST_HELD_BYTES:
            self.flush()

    def _hold(self, pool: Pool) -> None:
        records = pool.take_finished()
        self.held += records
        self.held_bytes += sum(array.nbytes for record in records for array in record.values())

    def flush(self) -> None:
        if self.folder:
            self.folder.write_parts("finished", self.held)
            self.held, self.held_bytes = [], 0

    def parts_in_memory(self) -> list[Part]:
        return [Part(arrays) for arrays in by_shape(self.held)]
