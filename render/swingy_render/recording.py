"""Recordings: one or more monkeys on one course, tick by tick. docs/watching.md describes the file."""

import dataclasses
import json
import os
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from swingy_render import RenderError

FORMAT, KIND, SUFFIX = 1, "swingy-recording", ".swingy"
MAX_BYTES = 2**30
COLUMNS = ("tree_left", "gap_bot", "bot", "vel", "action")
CAUSES = ("", "floor", "ceiling", "lower trunk", "upper trunk")
SCORING_LEFT = 151
"""The score goes up when a tree's left side gets here."""


@dataclasses.dataclass(frozen=True, eq=False)
class Track:
    """One game. Row t of `states` is the game after t ticks, with the action then taken (0 in the last row)."""

    label: str
    gravity: int
    gap: int
    cause: str  # one of CAUSES; empty if the game was cut off
    states: np.ndarray  # [ticks + 1, COLUMNS], int16; the tree is the observed one
    values: np.ndarray | None = None  # [ticks + 1, 2], float32: of swinging and of jumping

    @property
    def ticks(self) -> int:
        return len(self.states) - 1

    @property
    def scores(self) -> np.ndarray:
        return np.cumsum(self.column("tree_left") == SCORING_LEFT)

    @property
    def score(self) -> int:
        return int(self.scores[-1])

    def column(self, name: str) -> np.ndarray:
        return self.states[:, COLUMNS.index(name)]


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """The first track is the one that is followed. Any others are drawn as ghosts."""

    tracks: Sequence[Track]

    @property
    def ticks(self) -> int:
        return max(track.ticks for track in self.tracks)

    def save(self, file: str | os.PathLike[str] | BinaryIO) -> None:
        if isinstance(file, str | os.PathLike):
            with Path(file).open("wb") as opened:
                return self.save(opened)
        tracks = [
            {name: getattr(track, name) for name in ("label", "gravity", "gap", "cause")} for track in self.tracks
        ]
        arrays = {"header": np.array(json.dumps({"kind": KIND, "format": FORMAT, "tracks": tracks}))}
        for number, track in enumerate(self.tracks):
            arrays[f"states_{number}"] = np.asfortranarray(track.states, np.int16)  # columns compress better than rows
            if track.values is not None:
                arrays[f"values_{number}"] = track.values.astype(np.float32)
        np.savez_compressed(file, allow_pickle=False, **arrays)

    def _repr_html_(self) -> str:
        from swingy_render.export import inline_html

        return inline_html(self)


def load(path: str | os.PathLike[str]) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise RenderError(f"{path} is over the limit of {MAX_BYTES >> 20} MB unpacked")
        with np.load(path, allow_pickle=False) as file:
            header = json.loads(str(file["header"]))
            if header["kind"] != KIND:
                raise ValueError("it is another kind of file")
            if header["format"] != FORMAT:
                raise RenderError(f"{path} has format {header['format']}, and this version reads {FORMAT}; upgrade")
            tracks = [
                _track(entry, file[f"states_{n}"], file.get(f"values_{n}")) for n, entry in enumerate(header["tracks"])
            ]
        if not tracks:
            raise ValueError("it has no games")
        return Recording(tracks)
    except RenderError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise RenderError(f"can't read {path}: {error.strerror}") from None
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        RuntimeError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise RenderError(f"{path} is damaged, or is not a recording ({error})") from None


def _track(entry: dict, states: np.ndarray, values: np.ndarray | None) -> Track:
    if (
        states.dtype != np.int16
        or states.shape[1:] != (len(COLUMNS),)
        or not len(states)
        or entry["cause"] not in CAUSES
    ):
        raise ValueError("a game is malformed")
    if values is not None and (values.dtype != np.float32 or values.shape != (len(states), 2)):
        raise ValueError("a game's values are malformed")
    return Track(str(entry["label"]), int(entry["gravity"]), int(entry["gap"]), entry["cause"], states, values)
