"""Windows with keys: for a game as it is played, and for a recording."""

from collections.abc import Collection

import pygame

from swingy_render.display import Display, require_display
from swingy_render.painter import DEFAULT_OVERLAYS, OVERLAYS, PANEL, WHITE, check_overlays, label, paint, text
from swingy_render.scene import HEIGHT, TICKS_A_SECOND, WIDTH, Film, Scene
from swingy_render.timeline import LINE, STRIP_HEIGHT, Timeline
from swingy_render.track import Tracks

FRAMES_A_SECOND = 60
_SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 32, 128)
_OVERLAY_KEYS = dict(zip(map(ord, "vagbcm"), OVERLAYS, strict=True))
_HELP = (
    "SPACE pause   LEFT RIGHT step   UP DOWN speed   HOME start   D death   Q quit",
    "Show:  V values   A action   G gravity   B hit boxes   C cause of death   F full screen",
)
_REVIEW_HELP = "N next mistake   P previous mistake   L the tick that lost the game   M show mistakes"
_HELP_LINE = 15


def asks_to_close(event: pygame.event.Event) -> bool:
    return event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE)


class LiveWindow:
    """Shows the scenes that it is given, and reports key presses. F11 is its own, for the full screen."""

    def __init__(self, needs_keys: bool, full_screen: bool = False) -> None:
        if needs_keys:
            require_display()
        self.display, self.closed = Display((WIDTH, HEIGHT), full_screen), False

    def show(self, scene: Scene, message: str = "") -> None:
        paint(self.display.canvas, scene, ("gravity", "cause"))
        if message:
            label(self.display.canvas, text(message, 24), midbottom=(WIDTH // 2, HEIGHT - 44))
        self.display.show()

    def pressed(self) -> list[int]:
        """The keys that went down since the last call."""
        events = pygame.event.get()
        self.closed |= any(map(asks_to_close, events))
        keys = [event.key for event in events if event.type == pygame.KEYDOWN and not asks_to_close(event)]
        if pygame.K_F11 in keys:
            self.display.toggle_full_screen()
        return [key for key in keys if key != pygame.K_F11]

    def close(self) -> None:
        self.display.close()


class Viewer:
    """Plays a recording, with pause, steps, speeds and a timeline."""

    def __init__(self, recording: Tracks, start: int = 0, overlays: Collection[str] = DEFAULT_OVERLAYS) -> None:
        check_overlays(overlays)
        self.film, self.overlays = Film(recording), set(overlays)
        self.timeline = Timeline(self.film)
        self.help = [*_HELP, _REVIEW_HELP] if self.film.marks else _HELP
        self.time: float = self.film.stretch(start).start
        self.speed, self.paused, self.scrubbing, self.closed = _SPEEDS.index(1), False, False, False

    def run(self, full_screen: bool = False) -> None:
        require_display()
        display = Display((WIDTH, HEIGHT + STRIP_HEIGHT + _HELP_LINE * len(self.help) + 2), full_screen)
        clock = pygame.time.Clock()
        pygame.key.set_repeat(300, 40)
        try:
            while not self.closed:
                self.draw(display.canvas)
                display.show()
                self.pass_time(min(clock.tick(FRAMES_A_SECOND) / 1000, 0.1))
                for event in pygame.event.get():
                    if event.type == pygame.KEYUP and event.key in (pygame.K_f, pygame.K_F11):  # a held key repeats
                        display.toggle_full_screen()
                    elif hasattr(event, "pos"):
                        event.pos = display.on_canvas(event.pos)
                    self.handle(event)
        finally:
            display.close()

    def pass_time(self, seconds: float) -> None:
        if not (self.paused or self.scrubbing):
            self.time = min(self.time + seconds * TICKS_A_SECOND * _SPEEDS[self.speed], self.film.ticks)

    def hold(self, tick: float | None) -> None:
        if tick is not None:
            self.time, self.paused = min(max(int(tick), 0), self.film.ticks), True

    def handle(self, event: pygame.event.Event) -> None:
        if asks_to_close(event):
            self.closed = True
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.MOUSEBUTTONDOWN:
            self.scrubbing = LINE.inflate(24, 24).collidepoint(event.pos)
        elif event.type == pygame.MOUSEBUTTONUP:
            self.scrubbing = False
        if self.scrubbing and event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            self.hold(self.timeline.tick_at(event.pos[0]))

    def _press(self, key: int) -> None:
        marked = self.film.marked
        if key == pygame.K_SPACE and self.time >= self.film.ticks:
            self.time, self.paused = 0, False
        elif key == pygame.K_SPACE:
            self.time, self.paused = int(self.time), not self.paused
        elif key in (pygame.K_LEFT, pygame.K_RIGHT):
            self.hold(int(self.time) + (1 if key == pygame.K_RIGHT else -1))
        elif key in (pygame.K_UP, pygame.K_DOWN):
            self.speed = min(max(self.speed + (1 if key == pygame.K_UP else -1), 0), len(_SPEEDS) - 1)
        elif key == pygame.K_HOME:
            self.time = 0
        elif key in (pygame.K_d, pygame.K_END):
            self.hold(self.film.tracks[0].ticks if key == pygame.K_d else self.film.ticks)
        elif key == pygame.K_n:
            self.hold(next(iter(marked[marked > self.time]), None))
        elif key == pygame.K_p:
            self.hold(next(reversed(marked[marked < self.time]), None))
        elif key == pygame.K_l and self.film.marks:
            self.hold(self.film.marks.lost_at)
        elif key in _OVERLAY_KEYS:
            self.overlays ^= {_OVERLAY_KEYS[key]}
        elif key == pygame.K_q:
            self.closed = True

    def draw(self, surface: pygame.Surface) -> None:
        surface.fill(PANEL)
        paint(surface.subsurface(0, 0, WIDTH, HEIGHT), self.film.scene(self.time), self.overlays)
        self.timeline.draw(surface, self.time, "paused" if self.paused else f"speed {_SPEEDS[self.speed]:g}x")
        for row, line in enumerate(self.help):
            surface.blit(text(line, 18, WHITE), (12, HEIGHT + STRIP_HEIGHT + 1 + _HELP_LINE * row))
