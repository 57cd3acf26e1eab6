"""Encoding frames as H.264 with ffmpeg. They are streamed, so memory doesn't grow with their number."""

import contextlib
import subprocess
from collections.abc import Iterable
from pathlib import Path

import imageio_ffmpeg
import pygame

from swingy_render import RenderError


def write_video(path: Path, frames: Iterable[pygame.Surface], size: tuple[int, int], rate: int, options: str) -> None:
    """`frames` are of 32 bits a pixel, `rate` is the frames in a second, and `options` are libx264's."""
    source = f"-f rawvideo -pix_fmt bgr0 -s {size[0]}x{size[1]} -r {rate} -i -"
    encoding = f"-c:v libx264 -pix_fmt yuv420p {options} -movflags +faststart"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "fatal", *source.split(), *encoding.split()]
    encoder = subprocess.Popen([*command, f"file:{path}"], stdin=subprocess.PIPE)
    assert encoder.stdin
    try:
        with contextlib.suppress(BrokenPipeError):  # the exit code says more
            for frame in frames:
                encoder.stdin.write(frame.get_buffer())
    except BaseException:
        encoder.kill()
        raise
    finally:
        encoder.communicate()
    if encoder.returncode:
        raise RenderError(f"ffmpeg failed with code {encoder.returncode}")
