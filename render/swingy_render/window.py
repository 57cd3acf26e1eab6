"""A window on the screen: for a game as it is played, and for a recording."""

import os
import sys
from collections.abc import Collection

import pygame

from swingy_render import RenderError
from swingy_render.painter import (
    DEFAULT_OVERLAYS,
    OVERLAYS,
    PANEL,
    RED,
    WHITE,
    YELLOW,
    check_overlays,
    label,
    paint,
    text,
)
from swingy_render.recording import Recording
from swingy_render.scene import HEIGHT, TICKS_A_SECOND, WIDTH, Film, Scene

FRAMES_A_SECOND = 60
_SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 32, 128)
_BAR_HEIGHT = 78
_TIMELINE = pygame.Rect(12, HEIGHT + 10, WIDTH - 24, 8)
_OVERLAY_KEYS = dict(zip((pygame.K_v, pygame.K_a, pygame.K_g, pygame.K_b, pygame.K_c), OVERLAYS, strict=True))
_HELP = (
    "SPACE pause    LEFT RIGHT step    UP DOWN speed    HOME start    D death    Q quit",
    "Show:  V values    A action    G gravity    B hit boxes    C cause of death",
)


def _start_display() -> None:
    try:
        pygame.display.init()
    except pygame.error as error:
        raise RenderError(f"there is no display ({error})") from None


def require_display() -> None:
    """With no screen SDL falls back on a driver that shows nothing, where a window would wait for a key for ever."""
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))):
        _start_display()
        if pygame.display.get_driver() not in ("offscreen", "dummy"):
            return
    raise RenderError("there is no display")


def open_window(height: int = HEIGHT) -> pygame.Surface:
    _start_display()
    pygame.display.set_caption("Swingy Monkey")
    return pygame.display.set_mode((WIDTH, height))


def asks_to_close(event: pygame.event.Event) -> bool:
    return event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE)


class LiveWindow:
    """Shows the scenes that it is given, and reports key presses."""

    def __init__(self, needs_keys: bool) -> None:
        if needs_keys:
            require_display()
        current = pygame.display.get_surface() if pygame.display.get_init() else None
        self.surface = current if current and current.get_size() == (WIDTH, HEIGHT) else open_window()
        self.closed = False

    def show(self, scene: Scene, message: str = "") -> None:
        paint(self.surface, scene, ("gravity", "cause"))
        if message:
            label(self.surface, text(message, 24), midbottom=(WIDTH // 2, HEIGHT - 44))
        pygame.display.flip()

    def pressed(self) -> list[int]:
        """The keys that went down since the last call."""
        events = pygame.event.get()
        self.closed |= any(map(asks_to_close, events))
        return [event.key for event in events if event.type == pygame.KEYDOWN and not asks_to_close(event)]

    def close(self) -> None:
        pygame.display.quit()


class Viewer:
    """Plays a recording, with pause, steps, speeds and a timeline."""

    def __init__(self, recording: Recording, start: int = 0, overlays: Collection[str] = DEFAULT_OVERLAYS) -> None:
        check_overlays(overlays)
        self.film, self.overlays = Film(recording), set(overlays)
        self.time: float = self.film.stretch(start).start
        self.speed, self.paused, self.scrubbing, self.closed = _SPEEDS.index(1), False, False, False

    def run(self) -> None:
        require_display()
        surface, clock = open_window(HEIGHT + _BAR_HEIGHT), pygame.time.Clock()
        pygame.key.set_repeat(300, 40)
        try:
            while not self.closed:
                self.draw(surface)
                pygame.display.flip()
                self.pass_time(min(clock.tick(FRAMES_A_SECOND) / 1000, 0.1))
                for event in pygame.event.get():
                    self.handle(event)
        finally:
            pygame.display.quit()

    def pass_time(self, seconds: float) -> None:
        if not (self.paused or self.scrubbing):
            self.time = min(self.time + seconds * TICKS_A_SECOND * _SPEEDS[self.speed], self.film.ticks)

    def _hold(self, tick: float) -> None:
        self.time, self.paused = min(max(int(tick), 0), self.film.ticks), True

    def handle(self, event: pygame.event.Event) -> None:
        if asks_to_close(event):
            self.closed = True
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.MOUSEBUTTONDOWN:
            self.scrubbing = _TIMELINE.inflate(24, 20).collidepoint(event.pos)
        elif event.type == pygame.MOUSEBUTTONUP:
            self.scrubbing = False
        if self.scrubbing and event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            self._hold(round((event.pos[0] - _TIMELINE.left) / _TIMELINE.width * self.film.ticks))

    def _press(self, key: int) -> None:
        if key == pygame.K_SPACE and self.time >= self.film.ticks:
            self.time, self.paused = 0, False
        elif key == pygame.K_SPACE:
            self.time, self.paused = int(self.time), not self.paused
        elif key in (pygame.K_LEFT, pygame.K_RIGHT):
            self._hold(int(self.time) + (1 if key == pygame.K_RIGHT else -1))
        elif key in (pygame.K_UP, pygame.K_DOWN):
            self.speed = min(max(self.speed + (1 if key == pygame.K_UP else -1), 0), len(_SPEEDS) - 1)
        elif key == pygame.K_HOME:
            self.time = 0
        elif key in (pygame.K_d, pygame.K_END):
            self._hold(self.film.tracks[0].ticks if key == pygame.K_d else self.film.ticks)
        elif key in _OVERLAY_KEYS:
            self.overlays ^= {_OVERLAY_KEYS[key]}
        elif key == pygame.K_q:
            self.closed = True

    def draw(self, surface: pygame.Surface) -> None:
        paint(surface.subsurface(0, 0, WIDTH, HEIGHT), self.film.scene(self.time), self.overlays)
        surface.fill(PANEL, (0, HEIGHT, WIDTH, _BAR_HEIGHT))

        def across(tick: float) -> int:
            return _TIMELINE.left + round(_TIMELINE.width * tick / max(self.film.ticks, 1))

        pygame.draw.rect(surface, (70, 100, 84), _TIMELINE, border_radius=4)
        for track in self.film.tracks:
            if track.cause:
                pygame.draw.rect(surface, RED, (across(track.ticks) - 1, _TIMELINE.top - 3, 3, 14))
        pygame.draw.circle(surface, YELLOW, (across(self.time), _TIMELINE.centery), 7)
        state = "paused" if self.paused else f"speed {_SPEEDS[self.speed]:g}x"
        surface.blit(text(f"tick {int(self.time):,} of {self.film.ticks:,}    {state}", 19, YELLOW), (12, HEIGHT + 27))
        for row, line in enumerate(_HELP):
            surface.blit(text(line, 18, WHITE), (12, HEIGHT + 45 + 15 * row))
