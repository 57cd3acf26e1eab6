"""Writing a report in place of an older one, and of nothing else."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path

from swingy_jax.core.stamps import is_stamped, is_users, stamping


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

    @property
    def _maker(self) -> str:
        """Each page has its own stamp, so it never clears away a picture or another report in its folder."""
        return f"report {self.page.name}"

    def in_the_way(self, names: Iterable[str] = ()) -> list[Path]:
        """The user's files that the page, and files of these names, would replace."""
        paths = [self.page, *(self.folder / name for name in names)]
        return [path for path in paths if is_users(path, self._maker)]

    def write(self, page: bytes, files: Mapping[str, bytes]) -> None:
        """Whatever is left of the older report is deleted."""
        contents = {self.folder / name: content for name, content in files.items()} | {self.page: page}
        for path, content in contents.items():
            with stamping(path, self._maker) as scratch:
                scratch.write_bytes(content)
        for path in list(self.folder.glob("*")):
            if path not in contents and is_stamped(path, self._maker):
                path.unlink()
