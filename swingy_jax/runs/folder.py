"""The run folder on disk. docs/run-folders.md describes the format."""

import contextlib
import dataclasses
import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock

from swingy_jax.config.grids import kept_teacher
from swingy_jax.config.settings import resolve
from swingy_jax.config.study import FORMAT, Study, Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import discard, patiently, replacing, save_arrays, write_text
from swingy_jax.core.machine import describe_machine
from swingy_jax.runs import migration
from swingy_jax.runs.shards import Shard, by_shape, reading
from swingy_jax.training.policy import LearnedPolicy
from swingy_jax.training.records import Record, under

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def entry_of(variant: Variant) -> dict[str, Any]:
    """A variant as run.json has it."""
    names = ("name", "coordinates", "format", "id", "signature")
    return {name: getattr(variant, name) for name in names} | {"settings": variant.plain()}


def variant_of(entry: dict[str, Any], folder: Path) -> Variant:
    settings = resolve(kept_teacher(entry["settings"], folder), strict=False)
    numbers = {"format": int(entry["format"]), "id": int(entry["id"])}
    return Variant(
        str(entry["name"]), settings, tuple(entry["coordinates"]), {}, **numbers, signature=dict(entry["signature"])
    )


def new_id() -> int:
    """Random, so that files from another run's folder are never taken for this one's."""
    return uuid.uuid4().int >> 76


@dataclasses.dataclass(frozen=True)
class Folder:
    path: Path

    def describe(self, study: Study) -> None:
        """run.json comes last: a config that has more than it does is one of a study that is still to grow."""
        for teacher in (variant.settings.follow for variant in study.variants):
            if isinstance(teacher, LearnedPolicy):
                with replacing(self.path / "teachers" / f"{teacher.name}.npz") as scratch:
                    save_arrays(scratch, {"origin": teacher.origin} | under("policy", teacher.arrays))
        manifest = {"format": FORMAT, "finished": False, **describe_machine(), "name": study.name}
        manifest |= {
            "seed": study.seeds.start,
            "seeds": len(study.seeds),
            "variants": list(map(entry_of, study.variants)),
        }
        write_text(self.path / "config.toml", study.to_toml())
        write_text(self.path / "run.json", json.dumps(manifest, indent=1))

    def create(self, study: Study) -> None:
        """The folder appears with its description already in it, and never in place of anything."""
        target = self.path.resolve()
        scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            (scratch / "checkpoint").mkdir(parents=True)
            Folder(scratch).describe(study)
            if target == Path.cwd():
                raise SwingyError("the run folder can't be the current one; name a new folder inside it")
            if os.name == "nt" and target.is_dir():
                target.rmdir()  # Windows renames onto nothing, not even an empty folder
            patiently(lambda: scratch.rename(target))  # fails unless the target is missing or an empty folder
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR) and target.exists():
                raise SwingyError(
                    f"{self.path} already exists; choose another folder as `out`, or `resume` this one"
                ) from None
            raise SwingyError(f"can't create {self.path}: {error.strerror}") from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system lets go of the lock when a process dies, so a killed run never leaves one behind.

        Where the file system has no such locks there is none: two processes would only repeat each other's work.
        """
        with contextlib.ExitStack() as stack:
            try:
                lock = filelock.FileLock(self.path / "checkpoint" / "lock", fallback_to_soft=False)
                stack.enter_context(lock.acquire(blocking=False))
            except filelock.Timeout:
                raise SwingyError(f"another process is training in {self.path}") from None
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
            yield

    def manifest(self) -> dict[str, Any]:
        if not self.exists:
            raise SwingyError(
                f"{self.path} "
                + ("is not a run folder: it has no run.json" if self.path.exists() else "does not exist")
            )
        with reading(self.path / "run.json"):
            manifest = json.loads((self.path / "run.json").read_text(encoding="utf-8-sig"))
            if manifest["format"] not in (1, FORMAT):
                raise SwingyError(
                    f"{self.path} has format {manifest['format']}, and this version reads up to {FORMAT}; upgrade"
                )
            if manifest["format"] == 1:
                manifest = migration.manifest(manifest) | {"format": FORMAT}
            return manifest | {"finished": bool(manifest["finished"])}

    def study(self) -> Study:
        manifest = self.manifest()
        with reading(self.path / "run.json"):
            variants = tuple(variant_of(entry, self.path) for entry in manifest["variants"])
            return Study(manifest["name"], range(manifest["seed"], manifest["seed"] + manifest["seeds"]), variants)

    def finished_shards(self) -> list[Shard]:
        return [Shard(path) for path in sorted(self.path.glob("checkpoint/finished-*.npz"))]

    def unfinished_shards(self) -> list[Shard]:
        return [Shard(path) for path in sorted(self.path.glob("checkpoint/unfinished-*.npz"))]

    def write_shards(self, kind: str, records: Sequence[Record]) -> list[Path]:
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
                discard(path)
