"""Shards: records of one shape, stacked in a file or in memory."""

import contextlib
import dataclasses
import zipfile
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path

import numpy as np

from swingy_jax.core.errors import SwingyError
from swingy_jax.runs import migration
from swingy_jax.training.records import Record, stack

Key = tuple[int, int]
"""A variant's id and a seed."""


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except SwingyError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise SwingyError(f"{path} is damaged ({error})") from None


@dataclasses.dataclass(frozen=True)
class Shard:
    source: Path | Record

    def read(self, wanted: Callable[[str], bool] = lambda name: True) -> Record:
        if not isinstance(self.source, Path):
            return {name: array for name, array in self.source.items() if wanted(name)}
        with reading(self.source), np.load(self.source, allow_pickle=False) as file:
            names = {migration.array_name(name): name for name in file.files}
            return migration.with_trees({name: file[stored] for name, stored in names.items() if wanted(name)})

    def keys(self) -> list[Key]:
        """Of each row."""
        arrays = self.read(lambda name: name in ("variant", "seed"))
        if len(arrays) < 2:
            raise SwingyError(f"{self.source} is damaged (it doesn't say whose runs it has)")
        return list(zip(arrays["variant"].tolist(), arrays["seed"].tolist(), strict=True))

    def verify(self) -> None:
        assert isinstance(self.source, Path)
        with reading(self.source), zipfile.ZipFile(self.source) as archive:
            if archive.testzip():
                raise ValueError("a checksum is wrong")


def by_shape(records: Sequence[Record]) -> list[Record]:
    groups: dict[Hashable, list[Record]] = {}
    for record in records:
        shape = tuple(sorted((name, value.shape, value.dtype.str) for name, value in record.items()))
        groups.setdefault(shape, []).append(record)
    return [stack(group) for group in groups.values()]
