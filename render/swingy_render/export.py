"""Writing ticks of a recording as a GIF, an MP4 or a PNG. Frames are streamed, so memory doesn't grow."""

import base64
import contextlib
import io
import os
import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import imageio_ffmpeg
import numpy as np
import pygame
from PIL import GifImagePlugin, Image, PngImagePlugin

from swingy_render import RenderError
from swingy_render.painter import DEFAULT_OVERLAYS, ORANGE, RED, WHITE, YELLOW, check_overlays, paint, pixels
from swingy_render.scene import HEIGHT, TICKS_A_SECOND, WIDTH, Film
from swingy_render.timeline import STRIP_HEIGHT, Timeline
from swingy_render.track import Tracks

SUFFIXES = (".gif", ".mp4", ".png")
_HELD_TICKS, _VIDEO_FRAMES_A_TICK, _INLINE_TICKS = 12, 2, 200

Progress = Callable[[Sequence[int]], Iterable[int]]


class _Camera:
    """Frames of a film. A reviewed one has its timeline under the picture."""

    def __init__(self, film: Film, overlays: Collection[str]) -> None:
        self.film, self.overlays = film, overlays
        self.timeline = Timeline(film) if film.marks and "mistakes" in overlays else None
        self.surface = pygame.Surface((WIDTH, HEIGHT + STRIP_HEIGHT * bool(self.timeline)), depth=32)

    def frame(self, time: float) -> np.ndarray:
        paint(self.surface.subsurface(0, 0, WIDTH, HEIGHT), self.film.scene(time), self.overlays)
        if self.timeline:
            self.timeline.draw(self.surface, time)
        return pixels(self.surface)


def export(
    recording: Tracks,
    path: str | os.PathLike[str],
    start: int | None = None,
    ticks: int | None = None,
    overlays: Collection[str] = DEFAULT_OVERLAYS,
    *,
    highlights: bool = False,
    comment: str = "",
    progress: Progress = iter,
) -> Sequence[int]:
    """Write `ticks` ticks from `start`, which counts from the end if negative. Returns the ticks written.

    By default a film is the whole game, and a PNG its last tick. `highlights` go from one marked tick to the next
    and wait at each; as a PNG, they are the gravest. `comment` goes into the file's metadata.
    """
    path, film = Path(path), Film(recording)
    suffix, camera = path.suffix.lower(), _Camera(film, overlays)
    check_overlays(overlays)
    if suffix not in SUFFIXES:
        raise RenderError(f"can't write {suffix or 'a file with no suffix'}; use {', '.join(SUFFIXES)}")
    length = 0 if suffix == ".png" else ticks
    shown: Sequence[int]
    if highlights:
        shown = film.highlights(start or 0, length)
    else:
        shown = film.stretch((film.ticks if suffix == ".png" else 0) if start is None else start, length)
    held = {shown[-1], *(film.marked.tolist() if highlights else ())}
    if suffix == ".png":
        save_png(Image.fromarray(camera.frame(shown[0])), path, comment)
    elif suffix == ".gif":
        with path.open("wb") as file:
            _write_gif(file, camera, shown, held, comment, progress)
    else:
        _write_mp4(path, camera.surface.get_size(), _video_frames(camera, progress(shown), held), comment)
    return shown


def save_png(image: Image.Image, path: Path, comment: str) -> None:
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("Comment", comment)
    image.save(path, "PNG", pnginfo=metadata)


def _write_gif(
    file: BinaryIO, camera: _Camera, shown: Sequence[int], held: Collection[int], comment: str, progress: Progress
) -> None:
    """Pillow's own writer keeps every frame, so this one joins its header and frames by hand, on one palette."""
    samples = [camera.frame(shown[place]) for place in np.linspace(0, len(shown) - 1, 6).round().astype(int)]
    # Marks are a few pixels each, too few to earn their colours a place.
    samples += [np.full((8, WIDTH, 3), colour, np.uint8) for colour in (ORANGE, RED, WHITE, YELLOW)]
    palette = Image.fromarray(np.concatenate(samples)).quantize(128, Image.Quantize.FASTOCTREE)
    for tick in progress(shown):
        frame = Image.fromarray(camera.frame(tick)).quantize(palette=palette, dither=Image.Dither.NONE)
        if tick == shown[0]:
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0, "optimize": False, "comment": comment})[0])
        duration = 1000 // TICKS_A_SECOND * (_HELD_TICKS if tick in held else 1)
        file.writelines(GifImagePlugin.getdata(frame, duration=duration))
    file.write(b";")


def _video_frames(camera: _Camera, shown: Iterable[int], held: Collection[int]) -> Iterator[np.ndarray]:
    for tick in shown:
        if tick in held:
            yield from [camera.frame(tick)] * _VIDEO_FRAMES_A_TICK * _HELD_TICKS
        else:
            yield from (camera.frame(tick + part / _VIDEO_FRAMES_A_TICK) for part in range(_VIDEO_FRAMES_A_TICK))


def _write_mp4(path: Path, size: tuple[int, int], frames: Iterable[np.ndarray], comment: str) -> None:
    source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {TICKS_A_SECOND * _VIDEO_FRAMES_A_TICK} -i -"
    encoding = "-c:v libx264 -pix_fmt yuv420p -preset ultrafast -crf 25 -movflags +faststart"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "fatal", *source.split(), *encoding.split()]
    encoder = subprocess.Popen([*command, "-metadata", f"comment={comment}", f"file:{path}"], stdin=subprocess.PIPE)
    assert encoder.stdin
    try:
        with contextlib.suppress(BrokenPipeError):  # the exit code says more
            encoder.stdin.writelines(frame.data for frame in frames)
    except BaseException:
        encoder.kill()
        raise
    finally:
        encoder.communicate()
    if encoder.returncode:
        raise RenderError(f"ffmpeg failed with code {encoder.returncode}")


def inline_html(recording: Tracks) -> str:
    """The first twenty seconds, for a notebook."""
    film, file = Film(recording), io.BytesIO()
    shown = film.stretch(0, _INLINE_TICKS)
    _write_gif(file, _Camera(film, DEFAULT_OVERLAYS), shown, {shown[-1]}, "", iter)
    return (
        f'<img alt="A game of Swingy Monkey" src="data:image/gif;base64,{base64.b64encode(file.getvalue()).decode()}">'
    )
