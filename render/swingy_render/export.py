"""Writing a stretch of a recording as a GIF, an MP4 or a PNG. Frames are streamed, so memory doesn't grow."""

import base64
import io
import os
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import BinaryIO

import imageio_ffmpeg
import numpy as np
from PIL import GifImagePlugin, Image

from swingy_render import RenderError
from swingy_render.painter import DEFAULT_OVERLAYS, check_overlays, picture
from swingy_render.recording import Recording
from swingy_render.scene import HEIGHT, TICKS_A_SECOND, WIDTH, Film

SUFFIXES = (".gif", ".mp4", ".png")
_LAST_FRAME_TICKS, _VIDEO_FRAMES_A_TICK, _INLINE_TICKS = 12, 2, 200


def export(
    recording: Recording,
    path: str | os.PathLike[str],
    start: int | None = None,
    ticks: int | None = None,
    overlays: Collection[str] = DEFAULT_OVERLAYS,
) -> range:
    """Write `ticks` ticks from `start`, which counts from the end if negative. Returns the ticks written.

    By default a film is the whole game, and a PNG its last tick.
    """
    path, film = Path(path), Film(recording)
    suffix = path.suffix.lower()
    check_overlays(overlays)
    if suffix not in SUFFIXES:
        raise RenderError(f"can't write {suffix or 'a file with no suffix'}; use {', '.join(SUFFIXES)}")
    if start is None:
        start = film.ticks if suffix == ".png" else 0
    stretch = film.stretch(start, 0 if suffix == ".png" else ticks)
    if suffix == ".png":
        Image.fromarray(picture(film.scene(stretch.start), overlays)).save(path, "PNG")
    elif suffix == ".gif":
        with path.open("wb") as file:
            _write_gif(file, film, stretch, overlays)
    else:
        frames = range(_VIDEO_FRAMES_A_TICK * stretch.start, _VIDEO_FRAMES_A_TICK * (stretch[-1] + _LAST_FRAME_TICKS))
        _write_mp4(
            path, (picture(film.scene(min(frame / _VIDEO_FRAMES_A_TICK, stretch[-1])), overlays) for frame in frames)
        )
    return stretch


def _write_gif(file: BinaryIO, film: Film, stretch: range, overlays: Collection[str]) -> None:
    """Pillow's own writer keeps every frame, so this one joins its header and frames by hand, on one palette."""
    samples = [picture(film.scene(tick), overlays) for tick in np.linspace(stretch[0], stretch[-1], 6).round()]
    palette = Image.fromarray(np.concatenate(samples)).quantize(128, Image.Quantize.FASTOCTREE)
    for tick in stretch:
        frame = Image.fromarray(picture(film.scene(tick), overlays)).quantize(palette=palette, dither=Image.Dither.NONE)
        if tick == stretch.start:
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0, "optimize": False})[0])
        duration = 1000 // TICKS_A_SECOND * (_LAST_FRAME_TICKS if tick == stretch[-1] else 1)
        file.writelines(GifImagePlugin.getdata(frame, duration=duration))
    file.write(b";")


def _write_mp4(path: Path, frames: Iterable[np.ndarray]) -> None:
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {TICKS_A_SECOND * _VIDEO_FRAMES_A_TICK} -i -"
    encoding = "-c:v libx264 -pix_fmt yuv420p -preset ultrafast -crf 25 -movflags +faststart"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "fatal", *source.split(), *encoding.split(), f"file:{path}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        encoder.stdin.writelines(frame.data for frame in frames)
    if encoder.returncode:
        raise RenderError(f"ffmpeg failed with code {encoder.returncode}")


def inline_html(recording: Recording) -> str:
    """The first twenty seconds, for a notebook."""
    film, file = Film(recording), io.BytesIO()
    _write_gif(file, film, film.stretch(0, _INLINE_TICKS), DEFAULT_OVERLAYS)
    return (
        f'<img alt="A game of Swingy Monkey" src="data:image/gif;base64,{base64.b64encode(file.getvalue()).decode()}">'
    )
