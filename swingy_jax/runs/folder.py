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
from swingy_jax.provenance.fingerprint import Fingerprint
from swingy_jax.runs import migration
from swingy_jax.runs.shards import Shard, by_shape, reading
from swingy_jax.training.policy import LearnedPolicy
from swingy_jax.training.records import Record, under

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def entry_of(variant: Variant) -> dict[str, Any]:
    """A variant as JSON."""
    names = ("name", "coordinates", "format", "id", "signature")
    entry = {name: getattr(variant, name) for name in names} | {"settings": variant.plain()}
    return entry | {"fingerprint": variant.fingerprint.to_json()} if variant.fingerprint else entry


def variant_of(entry: dict[str, Any], folder: Path) -> Variant:
    return Variant(
        name=str(entry["name"]),
        settings=resolve(kept_teacher(entry["settings"], folder), strict=False),
        coordinates=tuple(entry["coordinates"]),
        format=int(entry["format"]),
        conventions=migration.conventions_of(entry["format"]),
        id=int(entry["id"]),
        signature=dict(entry["signature"]),
        fingerprint=Fingerprint.from_json(entry["fingerprint"]) if "fingerprint" in entry else None,
    )


def new_id() -> int:
    """Random, so that files from another run's folder are never taken for this one's."""
    return uuid.uuid4().int >> 76


@dataclasses.dataclass(frozen=True)
class Folder:
    path: Path
    growing: bool = False
    """Whether this is what a finished study is growing into. That is described apart, until it has finished too."""

    @property
    def description(self) -> Path:
        return self.path / ("growth.json" if self.growing else "run.json")

    @property
    def config(self) -> Path:
        return self.path / ("growth.toml" if self.growing else "config.toml")

    @property
    def exists(self) -> bool:
        return self.description.is_file()

    def latest(self) -> Folder:
        """What resuming goes on with."""
        growth = Folder(self.path, growing=True)
        return growth if growth.exists else self

    def describe(self, study: Study, finished: bool = False) -> None:
        """The description comes last: a config that has more than it does is one of a study that is still to grow."""
        for teacher in (variant.settings.follow for variant in study.variants):
            if isinstance(teacher, LearnedPolicy):
                with replacing(self.path / "teachers" / f"{teacher.name}.npz") as scratch:
                    save_arrays(scratch, {"origin": teacher.origin} | under("policy", teacher.arrays))
        # Most variants share their code, so each fingerprint is kept once.
        entries, fingerprints = [], {}
        for variant in study.variants:
            entries.append(entry_of(variant))
            if variant.fingerprint:
                entries[-1]["fingerprint"] = variant.fingerprint.key
                fingerprints[variant.fingerprint.key] = variant.fingerprint
        for key, fingerprint in fingerprints.items():
            for name, text in fingerprint.sources.items():
                if not (path := self.path / "sources" / key / name).exists():
                    write_text(path, text)
        manifest = {"format": FORMAT, "finished": finished, **describe_machine(), "name": study.name}
        manifest |= {"seed": study.seeds.start, "seeds": len(study.seeds), "shared": study.shared, "variants": entries}
        manifest["fingerprints"] = {key: fingerprint.to_json() for key, fingerprint in fingerprints.items()}
        write_text(self.config, study.to_toml())
        write_text(self.description, json.dumps(manifest, indent=1))

    @contextlib.contextmanager
    def creating(self) -> Iterator[Folder]:
        """It is made under another name and then renamed, so that it is never seen half made, and replaces nothing."""
        target = self.path.resolve()
        scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            (scratch / "checkpoint").mkdir(parents=True)
            yield Folder(scratch)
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
        if not self.path.exists():
            raise SwingyError(f"{self.path} does not exist")
        if not self.exists:
            raise SwingyError(f"{self.path} is not a run folder: it has no run.json")
        with reading(self.description):
            manifest = json.loads(self.description.read_text(encoding="utf-8-sig"))
            if manifest["format"] not in range(1, FORMAT + 1):
                raise SwingyError(
                    f"{self.path} has format {manifest['format']}, and this version reads up to {FORMAT}; upgrade"
                )
            if manifest["format"] == 1:
                manifest = migration.manifest(manifest)
            return manifest | {"finished": bool(manifest["finished"])}

    def study(self) -> Study:
        manifest, variants = self.manifest(), []
        with reading(self.description):
            for entry in manifest["variants"]:
                if "fingerprint" in entry:
                    entry["fingerprint"] = manifest["fingerprints"][entry["fingerprint"]]
                variants.append(variant_of(entry, self.path))
            seeds = range(manifest["seed"], manifest["seed"] + manifest["seeds"])
            return Study(manifest["name"], seeds, tuple(variants), shared=manifest.get("shared"))

    def finished_shards(self) -> list[Shard]:
        return [Shard(path) for path in sorted(self.path.glob("checkpoint/finished-*.npz"))]

    def unfinished_shards(self) -> list[Shard]:
        return [Shard(path) for path in sorted(self.path.glob("checkpoint/unfinished-*.npz"))]

    def write_shard(self, kind: str, arrays: Record) -> Path:
        path = self.path / "checkpoint" / f"{kind}-{uuid.uuid4().hex[:16]}.npz"
        with replacing(path) as scratch:
            save_arrays(scratch, arrays, compressed=kind == "finished")
        return path

    def write_shards(self, kind: str, records: Sequence[Record]) -> list[Path]:
        return [self.write_shard(kind, arrays) for arrays in by_shape(records)]

    def finish(self, study: Study, summary: str) -> None:
        Folder(self.path).describe(study, finished=True)
        growth = Folder(self.path, growing=True)
        leftovers = [*self.path.glob("checkpoint/unfinished-*.npz"), *self.path.glob("checkpoint/.*.partial*")]
        for path in (growth.description, growth.config, *leftovers):
            discard(path)
        # Last, so that a copy which a spreadsheet holds open costs no result.
        write_text(self.path / "summary.csv", summary)
