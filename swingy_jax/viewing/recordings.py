"""The bridge to the renderer: games as tracks, and tracks as files."""

import contextlib
import filecmp
import functools
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import replacing
from swingy_jax.core.stamps import is_users, stamping
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.swingy.rules import FIRST_DIST, TREE_START, Cause, Game, Rules, age_at
from swingy_render import RenderError
from swingy_render.export import SUFFIXES, export
from swingy_render.painter import DEFAULT_OVERLAYS
from swingy_render.recording import SUFFIX, Recording, Track, load

PICTURE = "picture"
"""The maker in the stamp of each page, film and picture that can be drawn again."""


@contextlib.contextmanager
def render_errors(advice: str = "") -> Iterator[None]:
    try:
        yield
    except RenderError as error:
        raise SwingyError(f"{error}{advice}") from None


def track_of(
    label: str,
    gravity: int,
    observations: np.ndarray,
    actions: np.ndarray,
    cause: int,
    values: np.ndarray | None = None,
    jump_mean: float = Rules.jump_mean,
) -> Track:
    """`observations` has one before each action, and then the final one."""
    dist, tree_top, tree_bot, vel, _, bot, _ = observations.T
    columns: list[np.ndarray] = [dist + TREE_START - FIRST_DIST, tree_bot, bot, vel, np.pad(actions, (0, 1))]
    states = np.stack(columns, axis=-1).astype(np.int16)
    ending = Cause(cause).label if cause else ""
    return Track(label, gravity, int(tree_top[0] - tree_bot[0]), ending, states, values, jump_mean)


def games_of(track: Track) -> Game:
    """The game at each of a track's rows."""
    tree_left, gap_bot, bot, vel, _ = track.states.T.astype(np.int32)
    return Game(track.gravity, track.scores, age_at(tree_left - TREE_START + FIRST_DIST), gap_bot, bot, vel)


def as_recording(source: object) -> Recording | None:
    """The recording that `source` is or names. None for anything else, such as a run."""
    if isinstance(source, str | os.PathLike) and not Path(source).is_dir():
        with render_errors():
            return load(source) if Path(source).is_file() or Path(source).suffix.lower() == SUFFIX else None
    return source if isinstance(source, Recording) else None


def refuse_choices(**choices: object) -> None:
    if given := [name for name, value in choices.items() if value is not None]:
        raise SwingyError(f"{min(given)} chooses among a run's games, and a recording is one game already")


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (*SUFFIXES, SUFFIX):
        raise SwingyError(f"can't write {path}: its name must end in {', '.join(SUFFIXES)} or {SUFFIX}")


def check_redrawable(path: Path) -> None:
    """Refuse to draw over anything but a picture of our own."""
    if is_users(path, PICTURE):
        raise SwingyError(f"{path} already exists, and would be lost; choose another name, or delete it")


def write(
    recording: Recording,
    path: Path,
    start: int | None = None,
    ticks: int | None = None,
    overlays: Collection[str] = DEFAULT_OVERLAYS,
    *,
    highlights: bool = False,
    redrawable: bool = True,
    replace: bool = False,
) -> Sequence[int]:
    """Write a page, a picture, a film or the recording itself, and return the ticks that it holds.

    Unless told to `replace` it, an existing file must have been written as `redrawable`, or be this very recording.
    """
    check_suffix(path)
    if path.suffix.lower() == SUFFIX:
        with replacing(path) as scratch:
            recording.save(scratch)
            if not replace and path.exists() and not filecmp.cmp(scratch, path, shallow=False):
                raise SwingyError(f"{path} already holds something else; choose another name, or delete it")
        return range(recording.ticks + 1)
    bar = functools.partial(progress_bar, "drawing", "ticks")
    with render_errors(), stamping(path, PICTURE) if redrawable else replacing(path) as scratch:
        written = export(recording, scratch, start, ticks, overlays, highlights=highlights, progress=bar)
        if not replace:
            check_redrawable(path)  # as late as can be, since drawing takes a while
    return written
