"""Keeping runs as they finish, and the state of those under way."""

import time
from collections.abc import Callable
from pathlib import Path

from swingy_jax.core.files import HeldOpen, discard
from swingy_jax.runs.folder import Folder
from swingy_jax.runs.shards import Key, Shard, by_shape
from swingy_jax.training.recorder import TICKS
from swingy_jax.training.records import Record

SECONDS_BETWEEN = 5.0
_MOST_TIME_SHARE, _MOST_HELD_BYTES = 0.03, 2**26


def key_of(record: Record) -> Key:
    return int(record["variant"]), int(record["seed"])


def finished_keys(folder: Folder) -> set[Key]:
    return {key for shard in folder.finished_shards() for key in shard.keys()}  # noqa: SIM118


def _progress(record: Record) -> float:
    return record["curve"][..., TICKS].sum()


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
            for shard in folder.finished_shards():
                shard.verify()
            self.finished = finished_keys(folder)
            self._read_unfinished(folder)

    def _read_unfinished(self, folder: Folder) -> None:
        """A run may be in several files, if a process was killed or resumed. The furthest on counts."""
        for shard in folder.unfinished_shards():
            arrays = shard.read()
            for row in range(len(arrays["seed"])):
                record = {name: array[row] for name, array in arrays.items()}
                rival = self.saved.get(key := key_of(record))
                if key not in self.finished and (not rival or _progress(rival) < _progress(record)):
                    self.saved[key] = record

    def some_records(self, variant: int, most: int) -> list[Record]:
        """A few of a variant's stored runs: finished ones, if there are any."""
        records: list[Record] = []
        for shard in self.folder.finished_shards() if self.folder else ():
            rows = [row for row, key in enumerate(shard.keys()) if key[0] == variant][: most - len(records)]
            arrays = shard.read() if rows else {}
            records += [{name: array[row] for name, array in arrays.items()} for row in rows]
        return records or [record for key, record in self.saved.items() if key[0] == variant][:most]

    def after_chunk(self, unfinished: Callable[[], list[Record]], finished: list[Record], stopping: bool) -> None:
        self.held += finished
        self.held_bytes += sum(array.nbytes for record in finished for array in record.values())
        if not self.folder:
            return
        if stopping or time.monotonic() >= self.due:
            began = time.monotonic()
            try:
                self._save(self.folder, unfinished())
            except HeldOpen:  # the last checkpoint still stands, and the next may do better
                if stopping:
                    raise
            self.due = time.monotonic() + max(SECONDS_BETWEEN, (time.monotonic() - began) / _MOST_TIME_SHARE)
        elif self.held_bytes > _MOST_HELD_BYTES:
            self.flush()

    def _save(self, folder: Folder, unfinished: list[Record]) -> None:
        self.flush()
        older, self.replaced = self.replaced, folder.write_shards("unfinished", unfinished)
        for path in older:
            discard(path)  # process 0 clears them all at the end

    def flush(self) -> None:
        if self.folder:
            self.folder.write_shards("finished", self.held)
            self.held, self.held_bytes = [], 0

    def shards_in_memory(self) -> list[Shard]:
        return [Shard(arrays) for arrays in by_shape(self.held)]
