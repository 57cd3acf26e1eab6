"""A tuning's folder: two run folders, search/ and final/, and tuning.json, which says what was asked for."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from swingy_jax.config.settings.fields import plain
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.settings.names import written_name
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import claim_folder, write_text
from swingy_jax.core.struct import Struct

_FORMAT = 1


def _storable(value: object, setting: str = "") -> object:
    """As JSON can hold it. A thing of the user's becomes its name, as it does in a run folder."""
    if isinstance(value, Mapping):
        return {str(key): _storable(inner, str(key)) for key, inner in value.items()}
    if isinstance(value, list | tuple | range) and not hasattr(value, "update"):  # an Optax optimiser is a tuple
        return [_storable(item, setting) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Struct) and plugins.find(plugins.name_of(value)) is not value:
        return plugins.with_arguments(plugins.name_of(value), (), plugins.changed_fields(value))
    return written_name(setting, value) if callable(value) else plain(value)


@dataclasses.dataclass(frozen=True)
class Request:
    """What tuning.json holds."""

    content: Written
    options: Written
    winners: dict[str, int] = dataclasses.field(default_factory=dict)  # the trials that final/ was started with
    few_games: bool = False  # whether the search's evaluations are cut short


@dataclasses.dataclass(frozen=True)
class TuningFolder:
    path: Path

    @property
    def search(self) -> Path:
        return self.path / "search"

    @property
    def final(self) -> Path:
        return self.path / "final"

    @property
    def _record(self) -> Path:
        return self.path / "tuning.json"

    def stored(self) -> Request | None:
        if not self._record.is_file():
            return None
        try:
            record = json.loads(self._record.read_text(encoding="utf-8-sig"))
            version = record["format"]
            content, options, winners = (dict(record[key]) for key in ("content", "options", "winners"))
            request = Request(content, options, winners, bool(record["few_games"]))
        except OSError, ValueError, KeyError, TypeError:
            raise SwingyError(f"{self._record} is damaged") from None
        if version != _FORMAT:
            raise SwingyError(f"{self.path} has format {version}, and this version reads {_FORMAT}; upgrade")
        return request

    def _write(self, request: Request) -> None:
        record = {"format": _FORMAT, **vars(request)}
        write_text(self._record, json.dumps(_storable(record), indent=1))

    def refuse_if_taken(self) -> None:
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            advice = ", or `resume` this one" if self._record.is_file() else ""
            raise SwingyError(f"{self.path} already exists; choose another folder as `out`{advice}")

    @contextlib.contextmanager
    def asking_for(self, request: Request) -> Iterator[None]:
        """Record a request before the search starts, and take it back if the search refuses it."""
        before, search_before = self.stored(), self._search_description()
        self._write(dataclasses.replace(request, winners=before.winners if before else {}))
        try:
            yield
        except SwingyError:
            if self._search_description() == search_before:
                if before:
                    self._write(before)
                else:
                    self._record.unlink()
                    with contextlib.suppress(OSError):
                        self.path.rmdir()
            raise

    def _search_description(self) -> bytes | None:
        path = self.search / "config.toml"
        return path.read_bytes() if path.is_file() else None

    def make_room_for(self, winners: dict[str, int]) -> None:
        """A grown search may have other winners. The final run of the old ones is then moved aside, and kept."""
        request = self.stored()
        assert request
        if self.final.exists() and not request.winners.items() <= winners.items():
            self.final.rename(claim_folder(self.path, "earlier") / "final")
        self._write(dataclasses.replace(request, winners=winners))
