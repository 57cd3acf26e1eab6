"""The bridge to the renderer: games as tracks, and tracks as files."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import replacing
from swingy_jax.envs.swingy.rules import FIRST_DIST, TREE_START, Cause
from swingy_render import RenderError
from swingy_render.export import SUFFIXES, export
from swingy_render.painter import DEFAULT_OVERLAYS
from swingy_render.recording import SUFFIX, Recording, Track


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
) -> Track:
    """`observations` has one before each action, and then the final one."""
    dist, tree_top, tree_bot, vel, _, bot, _ = observations.T
    columns: list[np.ndarray] = [dist + TREE_START - FIRST_DIST, tree_bot, bot, vel, np.pad(actions, (0, 1))]
    states = np.stack(columns, axis=-1)
    ending = Cause(cause).label if cause else ""
    return Track(label, gravity, int(tree_top[0] - tree_bot[0]), ending, states.astype(np.int16), values)


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (*SUFFIXES, SUFFIX):
        raise SwingyError(f"can't write {path}: its name must end in {', '.join(SUFFIXES)} or {SUFFIX}")


def write(
    recording: Recording,
    path: Path,
    start: int | None = None,
    ticks: int | None = None,
    overlays: Collection[str] = DEFAULT_OVERLAYS,
) -> range:
    """Write a picture, a film or the recording itself, and return the ticks that it holds."""
    check_suffix(path)
    with render_errors(), replacing(path) as scratch:
        if path.suffix.lower() != SUFFIX:
            return export(recording, scratch, start, ticks, overlays)
        recording.save(scratch)
        return range(recording.ticks + 1)
