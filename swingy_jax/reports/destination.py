"""Writing a report in place of an older one, and of nothing else.

A hidden file in the folder lists the checksums of what reports wrote there. Any other content is the user's.
"""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from swingy_jax.core.files import write_bytes, write_text

RECORD = ".swingy-report.json"


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclasses.dataclass(frozen=True)
class ReportFolder:
    page: Path
    folder: Path

    @classmethod
    def at(cls, out: Path) -> ReportFolder:
        """`out` is a folder, or a page whose files go in a folder beside it."""
        if out.suffix.lower() == ".html":
            return cls(out, out.with_name(f"{out.stem}-files"))
        return cls(out / "report.html", out)

    def _recorded(self) -> dict[str, list[str]]:
        with contextlib.suppress(OSError, ValueError, AttributeError, TypeError):
            return {name: list(own) for name, own in json.loads((self.folder / RECORD).read_bytes()).items()}
        return {}

    def _is_ours(self, path: Path, recorded: Mapping[str, list[str]]) -> bool:
        return path.name in recorded and path.is_file() and _checksum(path.read_bytes()) in recorded[path.name]

    def in_the_way(self, names: Iterable[str] = ()) -> list[Path]:
        """The user's files that the page, and files of these names, would replace."""
        recorded, paths = self._recorded(), (self.page, *(self.folder / name for name in names))
        return [path for path in paths if path.exists() and not self._is_ours(path, recorded)]

    def write(self, page: bytes, files: Mapping[str, bytes]) -> None:
        """The record comes first, so a report that is stopped half way can be written again."""
        contents = {self.folder / name: content for name, content in files.items()} | {self.page: page}
        before, after = self._recorded(), {path.name: [_checksum(content)] for path, content in contents.items()}
        write_text(
            self.folder / RECORD, json.dumps(before | {name: before.get(name, []) + after[name] for name in after})
        )
        for path, content in contents.items():
            write_bytes(path, content)
        for path in list(self.folder.iterdir()):
            if path.name not in after and self._is_ours(path, before):
                path.unlink()
        write_text(self.folder / RECORD, json.dumps(after))
