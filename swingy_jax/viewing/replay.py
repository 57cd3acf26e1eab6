"""`replay`. A recording opens without JAX, so at once."""

import os
from collections.abc import Collection, Sequence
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
from swingy_render.painter import DEFAULT_OVERLAYS, check_overlays
from swingy_render.recording import SUFFIX, Recording
from swingy_render.window import Viewer

DEFAULT_TICKS, _MOST_TICKS = 600, 2**40


def replay(
    source: Any,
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

    `out` is a .gif or .mp4 of `ticks` ticks from `start`, which counts from the end if negative; a .png of
    `start`; or a .swingy of the whole recording. `review` marks the mistakes, and `highlights` also goes straight
    to them. Returns a line that says what was shown.
    """
    start = None if start is None else whole_number("start", start, -_MOST_TICKS, _MOST_TICKS)
    ticks = whole_number("ticks", ticks, 0, _MOST_TICKS)
    overlays = [overlays] if isinstance(overlays, str) else overlays
    with render_errors(), showing_progress(progress):
        check_overlays(overlays)
        _check_destination(out)
        recording = _recording(source, review or highlights, choice)
        lead = recording.tracks[0]
        game = lead.story
        if lead.marks and lead.marks.lost_at is not None:
            game += f" (lost at tick {lead.marks.lost_at:,}: {lead.marks.verdict})"
        if out is None:
            viewer = Viewer(recording, start or 0, overlays)
            if highlights:
                viewer.hold(next(iter(viewer.film.marked[viewer.film.marked >= viewer.time]), None))
            viewer.run(full_screen)
            return f"Showed {game}."
        written = write(recording, Path(out), start, ticks, overlays, highlights=highlights)
        return f"Wrote {out}: {_part(written, recording.ticks)}{game}."


def _check_destination(out: str | os.PathLike[str] | None) -> None:
    """Before any long work."""
    if out is None:
        with render_errors("; write a file instead, such as game.gif (or .mp4, .png), with out= or --out"):
            return require_display()
    check_suffix(Path(out))
    if Path(out).suffix.lower() != SUFFIX:
        check_redrawable(Path(out))


def _part(written: Sequence[int], ticks: int) -> str:
    if len(written) > ticks:
        return ""
    if len(written) == 1:
        return f"tick {written[0]:,} of "
    if len(written) <= written[-1] - written[0]:
        return f"{len(written):,} ticks around the mistakes of "
    return f"ticks {written[0]:,} to {written[-1]:,} of "


def _recording(source: Any, review: bool, choice: dict[str, Any]) -> Recording:
    if not (recording := as_recording(source)):
        from swingy_jax.viewing.record import record

        return record(source, review=review, **choice)
    rules = choice.pop("rules", None) if review else None
    refuse_choices(**choice)
    if not review or (recording.tracks[0].marks and rules is None):
        return recording
    from swingy_jax.viewing.annotating import with_marks

    return with_marks(recording, rules)
