"""Writing ticks of a recording as a page, a GIF, an MP4 or a PNG."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pygame
from PIL import GifImagePlugin, Image

from swingy_render import RenderError
from swingy_render.camera import Camera
from swingy_render.page import MOST_TICKS, Progress, page
from swingy_render.painter import DEFAULT_OVERLAYS, ORANGE, RED, WHITE, YELLOW, pixels
from swingy_render.scene import TICKS_A_SECOND, WIDTH, Film
from swingy_render.track import Tracks
from swingy_render.video import write_video

SUFFIXES = (".html", ".gif", ".mp4", ".png")
_HELD_TICKS, _VIDEO_FRAMES_A_TICK = 12, 2


def export(
    recording: Tracks,
    path: str | os.PathLike[str],
    start: int | None = None,
    ticks: int | None = None,
    overlays: Collection[str] = DEFAULT_OVERLAYS,
    *,
    highlights: bool = False,
    progress: Progress = iter,
) -> Sequence[int]:
    """Write `ticks` ticks from `start`, which counts from the end if negative. Returns the ticks written.

    With no `start`, a film starts at 0, a page leads up to any death, and a PNG is the last tick. `highlights` go
    from one marked tick to the next, and a film waits at each; as a PNG, they are the gravest.
    """
    path, film = Path(path), Film(recording)
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise RenderError(f"can't write {suffix or 'a file with no suffix'}; use {', '.join(SUFFIXES)}")
    shown = _choose_ticks(film, suffix, start, ticks, highlights)
    if suffix == ".html":
        if len(shown) - 1 > MOST_TICKS:
            raise RenderError(f"a page holds at most {MOST_TICKS:,} ticks; ask for fewer, or write an .mp4")
        path.write_text(page(film, shown, overlays, progress), encoding="utf-8")
        return shown
    camera = Camera(film, overlays, with_timeline=film.marks is not None and "mistakes" in overlays)
    held = {shown[-1], *(film.marked.tolist() if highlights else ())}
    if suffix == ".png":
        Image.fromarray(pixels(camera.frame(shown[0]))).save(path, "PNG")
    elif suffix == ".gif":
        with path.open("wb") as file:
            _write_gif(file, camera, shown, held, progress)
    else:
        frames = _video_frames(camera, progress(shown), held)
        write_video(path, frames, camera.size, TICKS_A_SECOND * _VIDEO_FRAMES_A_TICK, "-preset ultrafast -crf 25")
    return shown


def _choose_ticks(film: Film, suffix: str, start: int | None, ticks: int | None, highlights: bool) -> Sequence[int]:
    if highlights:
        return film.highlights(start or 0, 0 if suffix == ".png" else ticks)
    if suffix == ".png":
        return film.stretch(film.ticks if start is None else start, 0)
    if suffix == ".html" and start is None and ticks is not None:
        return film.excerpt(ticks)
    return film.stretch(start or 0, ticks)


def _write_gif(file: BinaryIO, camera: Camera, shown: Sequence[int], held: Collection[int], progress: Progress) -> None:
    """Pillow's own writer keeps every frame, so this one joins its header and frames by hand, on one palette."""
    samples = [pixels(camera.frame(shown[place])) for place in np.linspace(0, len(shown) - 1, 6).round().astype(int)]
    # Marks are a few pixels each, too few to earn their colours a place.
    samples += [np.full((8, WIDTH, 3), colour, np.uint8) for colour in (ORANGE, RED, WHITE, YELLOW)]
    palette = Image.fromarray(np.concatenate(samples)).quantize(128, Image.Quantize.FASTOCTREE)
    for tick in progress(shown):
        frame = Image.fromarray(pixels(camera.frame(tick))).quantize(palette=palette, dither=Image.Dither.NONE)
        if tick == shown[0]:
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0, "optimize": False})[0])
        duration = 1000 // TICKS_A_SECOND * (_HELD_TICKS if tick in held else 1)
        file.writelines(GifImagePlugin.getdata(frame, duration=duration))
    file.write(b";")


def _video_frames(camera: Camera, shown: Iterable[int], held: Collection[int]) -> Iterator[pygame.Surface]:
    for tick in shown:
        if tick in held:
            yield from [camera.frame(tick)] * _VIDEO_FRAMES_A_TICK * _HELD_TICKS
        else:
            yield from (camera.frame(tick + part / _VIDEO_FRAMES_A_TICK) for part in range(_VIDEO_FRAMES_A_TICK))
