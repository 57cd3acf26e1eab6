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
from swingy_render.track import BAD_LUCK, CAUSES, COLUMNS, MISTAKE, Marks, Track
from swingy_render.words import counted

__all__ = ["SUFFIX", "Recording", "Track", "load"]

FORMAT, KIND, SUFFIX = 2, "swingy-recording", ".swingy"
MAX_BYTES = 2**30


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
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
        tracks = [_entry(track) for track in self.tracks]
        arrays = {"header": np.array(json.dumps({"kind": KIND, "format": FORMAT, "tracks": tracks}))}
        for number, track in enumerate(self.tracks):
            arrays[f"states_{number}"] = np.asfortranarray(track.states, np.int16)  # columns compress better than rows
            if track.values is not None:
                arrays[f"values_{number}"] = track.values.astype(np.float32)
            if track.marks:
                arrays[f"prices_{number}"] = track.marks.prices.astype(np.float32)
        np.savez_compressed(file, allow_pickle=False, **arrays)

    def __repr__(self) -> str:
        lead, ghosts = self.tracks[0], len(self.tracks) - 1
        whose = f" of {lead.label}" if lead.label else ""
        company = f", with {counted(ghosts, 'ghost')}" if ghosts else ""
        return f"Recording{whose}{company}: {lead.story}."

    def _repr_html_(self) -> str:
        from swingy_render.page import embedded  # reading a file needs no pygame

        return embedded(self)


def _entry(track: Track) -> dict[str, object]:
    entry = {name: getattr(track, name) for name in ("label", "gravity", "gap", "jump_mean", "cause")}
    if track.marks:
        entry["review"] = {name: getattr(track.marks, name) for name in ("stake", "verdict", "lost_at")}
    return entry


def load(path: str | os.PathLike[str]) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise RenderError(f"{path} is over the limit of {MAX_BYTES >> 20} MB unpacked")
        with np.load(path, allow_pickle=False) as file:
            header = json.loads(str(file["header"]))
            if header["kind"] != KIND:
                raise ValueError("it is another kind of file")
            if header["format"] not in range(1, FORMAT + 1):
                raise RenderError(f"{path} has format {header['format']}, and this version reads {FORMAT}; upgrade")
            tracks = [
                _track(entry, file[f"states_{n}"], file.get(f"values_{n}"), file.get(f"prices_{n}"))
                for n, entry in enumerate(header["tracks"])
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


def _track(entry: dict, states: np.ndarray, values: np.ndarray | None, prices: np.ndarray | None) -> Track:
    if (
        states.dtype != np.int16
        or states.shape[1:] != (len(COLUMNS),)
        or not len(states)
        or entry["cause"] not in CAUSES
    ):
        raise ValueError("a game is malformed")
    if values is not None and (values.dtype != np.float32 or values.shape != (len(states), 2)):
        raise ValueError("a game's values are malformed")
    jump_mean = None if entry.get("jump_mean") is None else float(entry["jump_mean"])
    marks = None if prices is None else _marks(entry["review"], prices, len(states) - 1)
    return Track(
        str(entry["label"]), int(entry["gravity"]), int(entry["gap"]), entry["cause"], states, values, jump_mean, marks
    )


def _marks(entry: dict, prices: np.ndarray, ticks: int) -> Marks:
    marks = Marks(prices, float(entry["stake"]), entry["verdict"], entry["lost_at"])
    lost = marks.verdict in (MISTAKE, BAD_LUCK) and type(marks.lost_at) is int and 0 <= marks.lost_at < ticks
    sound = prices.dtype == np.float32 and prices.shape == (ticks,) and np.isfinite(prices).all() and marks.stake > 0
    if not (sound and (lost or (marks.verdict, marks.lost_at) == ("", None))):
        raise ValueError("a game's review is malformed")
    return marks
