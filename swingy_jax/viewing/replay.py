"""`replay`. A recording opens without JAX, so at once."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from swingy_jax.core.errors import SwingyError
from swingy_jax.viewing.recordings import check_suffix, render_errors, write
from swingy_render import recording as recordings
from swingy_render.painter import DEFAULT_OVERLAYS, check_overlays
from swingy_render.recording import Recording
from swingy_render.window import Viewer, require_display

DEFAULT_TICKS = 600


def replay(
    source: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    start: int | None = None,
    ticks: int = DEFAULT_TICKS,
    overlays: Collection[str] = DEFAULT_OVERLAYS,
    **choice: Any,
) -> str:
    """Show a recording, or a game that `record(source, **choice)` picks, in a window or as `out`.

    `out` is a .gif or .mp4 of `ticks` ticks from `start`, which counts from the end if negative; a .png of
    `start`; or a .swingy of the whole recording. Returns a line that says what was shown.
    """
    with render_errors():
        check_overlays(overlays)
        if out is not None:
            check_suffix(Path(out))
        else:
            with render_errors("; write a file instead, with --out game.gif (or .mp4, .png)"):
                require_display()
        recording = _recording(source, choice)
        lead = recording.tracks[0]
        ending = f"hit the {lead.cause}" if lead.cause else "was cut off"
        game = f"a game of {lead.score:,} trees and {lead.ticks:,} ticks at gravity {lead.gravity}, which {ending}"
        if out is None:
            Viewer(recording, start or 0, overlays).run()
            return f"Showed {game}."
        written = write(recording, Path(out), start, ticks, overlays)
        part = (
            ""
            if len(written) > recording.ticks
            else f"tick {written[0]:,} of "
            if len(written) == 1
            else f"ticks {written[0]:,} to {written[-1]:,} of "
        )
        return f"Wrote {out}: {part}{game}."


def _recording(source: Any, choice: dict[str, Any]) -> Recording:
    is_file = isinstance(source, str | os.PathLike) and (
        Path(source).is_file() or Path(source).suffix == recordings.SUFFIX
    )
    if not (is_file or isinstance(source, Recording)):
        from swingy_jax.viewing.record import record

        return record(source, **choice)
    if choice:
        raise SwingyError(f"{min(choice)} chooses among a run's games, and a recording is one game already")
    return recordings.load(source) if is_file else source
