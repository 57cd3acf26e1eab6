"""The window itself, which shows a canvas of a fixed size at whatever size it is given."""

import contextlib
import os
import sys
from collections.abc import Iterator

import pygame

from swingy_render import RenderError

_TITLE = "Swingy Monkey"


@contextlib.contextmanager
def _needing_a_screen() -> Iterator[None]:
    """Windows' driver starts even with no desktop, and fails only when it opens a window."""
    try:
        yield
    except pygame.error as error:
        pygame.display.quit()  # so that a later window may use another driver
        raise RenderError(f"there is no display ({error})") from None


def require_display() -> None:
    """With no screen SDL falls back on a driver that shows nothing, where a window would wait for a key for ever."""
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))):
        with _needing_a_screen():
            pygame.display.init()
            pygame.Window(hidden=True).destroy()
        if pygame.display.get_driver() not in ("offscreen", "dummy"):
            return
    raise RenderError("there is no display")


class Display:
    """A window that is still open from the last game is kept as it is, so that it stays on the projector."""

    def __init__(self, size: tuple[int, int], full_screen: bool = False) -> None:
        with _needing_a_screen():
            pygame.display.init()
            if pygame.display.get_surface() is None or pygame.display.get_caption()[:1] != (_TITLE,):
                pygame.display.set_caption(_TITLE)
                pygame.display.set_mode(size, pygame.RESIZABLE)
        self.canvas, self.windowed_size = pygame.Surface(size, depth=32), size
        if full_screen and not pygame.display.is_fullscreen():
            self.toggle_full_screen()

    def toggle_full_screen(self) -> None:
        if pygame.display.is_fullscreen():
            pygame.display.set_mode(self.windowed_size, pygame.RESIZABLE)
        else:
            self.windowed_size = pygame.display.get_window_size()
            pygame.display.set_mode((0, 0), pygame.FULLSCREEN)

    def _place(self) -> pygame.Rect:
        """Where the canvas goes: as large as fits, in its own proportions."""
        return self.canvas.get_rect().fit(pygame.Rect((0, 0), pygame.display.get_window_size()))

    def on_canvas(self, point: tuple[int, int]) -> tuple[float, float]:
        place = self._place()
        scale = self.canvas.get_width() / max(place.width, 1)
        return (point[0] - place.left) * scale, (point[1] - place.top) * scale

    def show(self) -> None:
        screen, place = pygame.display.get_surface(), self._place()
        assert screen is not None
        screen.fill("black")
        screen.blit(pygame.transform.smoothscale(self.canvas, place.size), place)
        pygame.display.flip()

    def close(self) -> None:
        pygame.display.quit()
