"""`replay`. A recording opens without JAX, so at once."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from swingy_jax.core.errors import whole_number
from swingy_jax.core.waiting import showing_progress
from swingy_jax.viewing.recordings import (
    as_recording,
    check_redrawable,
    check_suffix,
    refuse_choices,
    render_errors,
    write,
)
from swingy_render.display import require_display
from swingy_render.page import DEFAULT_TICKS
from swingy_render.painter import DEFAULT_OVERLAYS, check_overlays
from swingy_render.recording import SUFFIX, Recording
from swingy_render.scene import Film
from swingy_render.window import Viewer

_MOST_TICKS = 2**40


def replay(
    source: object,
    out: str | os.PathLike[str] | None = None,
    *,
    start: int | None = None,
    ticks: int = DEFAULT_TICKS,
    overlays: Collection[str] = DEFAULT_OVERLAYS,
    review: bool = False,
    highlights: bool = False,
    full_screen: bool = False,
    progress: bool = False,
    **choice: Any,
) -> str:
    """Show a recording, or a game that `record(source, **choice)` picks, in a window or as `out`.

    `out` is an .html page with controls, a .gif or an .mp4, of `ticks` ticks from `start`, which counts from the end
    if negative; a .png of `start`; or a .swingy of the whole recording. With no `start`, a page leads up to the
    monkey's death. `review` marks the mistakes, and `highlights` also goes straight to them. Returns a line that
    says what was shown.
    """
    start = None if start is None else whole_number("start", start, -_MOST_TICKS, _MOST_TICKS)
    ticks = whole_number("ticks", ticks, 0, _MOST_TICKS)
    overlays = [overlays] if isinstance(overlays, str) else overlays
    with render_errors(), showing_progress(progress):
        check_overlays(overlays)
        _check_destination(out)
        recording = _recording(source, review or highlights, choice)
        film = Film(recording)
        if out is None:
            viewer = Viewer(recording, start or 0, overlays)
            if highlights:
                viewer.hold(next(iter(film.marked[film.marked >= viewer.time]), None))
            viewer.run(full_screen)
            return f"Showed {film.describe(range(film.ticks + 1))}."
        written = write(recording, Path(out), start, ticks, overlays, highlights=highlights)
        return f"Wrote {out}: {film.describe(written)}."


def _check_destination(out: str | os.PathLike[str] | None) -> None:
    """Before any long work."""
    if out is None:
        with render_errors("; write a file instead, such as game.html (or .gif, .mp4, .png), with out= or --out"):
            return require_display()
    check_suffix(Path(out))
    if Path(out).suffix.lower() != SUFFIX:
        check_redrawable(Path(out))


def _recording(source: object, review: bool, choice: dict[str, Any]) -> Recording:
    if not (recording := as_recording(source)):
        from swingy_jax.viewing.record import record

        return record(source, review=review, **choice)
    rules = choice.pop("rules", None) if review else None
    refuse_choices(**choice)
    if not review or (recording.tracks[0].marks and rules is None):
        return recording
    from swingy_jax.viewing.annotating import with_marks

    return with_marks(recording, rules)
