"""The run folder on disk. docs/run-folders.md describes the format."""

import contextlib
import dataclasses
import errno
import itertools
import json
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import replacing, save_arrays, write_text
from swingy_jax.core.machine import describe_machine
from swingy_jax.studies.settings import resolve
from swingy_jax.studies.study import Study, Variant
from swingy_jax.training.pool import Record, stack

FORMAT = 1


def unused_folder(parent: Path, name: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[:60] or "run"
    return next(path for number in itertools.count(1) if not (path := parent / f"{stem}-{number}").exists())


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except SwingyError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise SwingyError(f"{path} is damaged ({error})") from None


@dataclasses.dataclass(frozen=True)
class Part:
    """Runs of one shape, stacked in a file or in memory."""

    source: Path | Record

    def read(self, wanted: Sequence[str] | None = None) -> Record:
        if not isinstance(self.source, Path):
            return {name: self.source[name] for name in wanted or self.source}
        with _reading(self.source), np.load(self.source, allow_pickle=False) as file:
            return {name: file[name] for name in wanted or file.files}

    def verify(self) -> None:
        assert isinstance(self.source, Path)
        with _reading(self.source), zipfile.ZipFile(self.source) as archive:
            if archive.testzip():
                raise ValueError("a checksum is wrong")


def by_shape(records: Sequence[Record]) -> list[Record]:
    groups: dict[Any, list[Record]] = {}
    for record in records:
        groups.setdefault(tuple((name, value.shape, value.dtype) for name, value in record.items()), []).append(record)
    return [stack(group) for group in groups.values()]


@dataclasses.dataclass(frozen=True)
class Folder:
    path: Path

    def create(self, study: Study, signatures: list[Any]) -> None:
        """The folder appears with its description already in it, and never in place of anything."""
        variants = [
            {
                "name": variant.name,
                "coordinates": variant.coordinates,
                "settings": variant.plain(),
                "signature": signature,
            }
            for variant, signature in zip(study.variants, signatures, strict=True)
        ]
        manifest = {"format": FORMAT, "finished": False, **describe_machine(), "name": study.name}
        manifest |= {"seed": study.seeds.start, "seeds": len(study.seeds), "variants": variants}
        target = self.path.resolve()
        scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            (scratch / "checkpoint").mkdir(parents=True)
            write_text(scratch / "config.toml", study.to_toml())
            write_text(scratch / "run.json", json.dumps(manifest, indent=1))
            if target == Path.cwd():
                raise SwingyError("the run folder can't be the current one; name a new folder inside it")
            scratch.rename(target)  # fails unless the target is missing or an empty folder
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR) and target.exists():
                raise SwingyError(f"{self.path} already exists; choose another --out, or add --resume") from None
            raise SwingyError(f"can't create {self.path}: {error.strerror}") from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system lets go of the lock when a process dies, so a killed run never leaves one behind."""
        try:
            lock = filelock.FileLock(self.path / "checkpoint" / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise SwingyError(f"another process is training in {self.path}") from None
        with lock:
            yield

    def manifest(self) -> dict[str, Any]:
        if not self.exists:
            raise SwingyError(
                f"{self.path} "
                + ("is not a run folder: it has no run.json" if self.path.exists() else "does not exist")
            )
        with _reading(self.path / "run.json"):
            manifest = json.loads((self.path / "run.json").read_text(encoding="utf-8-sig"))
            if manifest["format"] != FORMAT:
                raise SwingyError(
                    f"{self.path} has format {manifest['format']}, and this version reads {FORMAT}; upgrade"
                )
            return manifest | {"finished": bool(manifest["finished"])}

    def study(self) -> Study:
        manifest = self.manifest()
        with _reading(self.path / "run.json"):
            variants = tuple(
                Variant(str(entry["name"]), resolve(entry["settings"], strict=False), tuple(entry["coordinates"]))
                for entry in manifest["variants"]
            )
            return Study(manifest["name"], range(manifest["seed"], manifest["seed"] + manifest["seeds"]), variants)

    def finished_parts(self) -> list[Part]:
        return [Part(path) for path in sorted(self.path.glob("checkpoint/finished-*.npz"))]

    def unfinished_parts(self) -> list[Part]:
        return [Part(path) for path in sorted(self.path.glob("checkpoint/unfinished-*.npz"))]

    def write_parts(self, kind: str, records: Sequence[Record]) -> list[Path]:
        paths = []
        for arrays in by_shape(records):
            paths.append(self.path / "checkpoint" / f"{kind}-{uuid.uuid4().hex[:16]}.npz")
            with replacing(paths[-1]) as scratch:
                save_arrays(scratch, arrays, compressed=kind == "finished")
        return paths

    def finish(self, summary: str) -> None:
        write_text(self.path / "summary.csv", summary)
        write_text(self.path / "run.json", json.dumps(self.manifest() | {"finished": True}, indent=1))
        for pattern in ("checkpoint/unfinished-*.npz", "checkpoint/.*.partial*"):
            for path in self.path.glob(pattern):
                path.unlink(missing_ok=True)
