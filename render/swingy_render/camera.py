"""The frames of a film, for pictures and videos."""

from collections.abc import Collection

import pygame

from swingy_render.painter import check_overlays, paint
from swingy_render.scene import HEIGHT, WIDTH, Film
from swingy_render.timeline import STRIP_HEIGHT, Timeline


class Camera:
    def __init__(
        self, film: Film, overlays: Collection[str], *, with_timeline: bool = False, still_scenery: bool = False
    ) -> None:
        check_overlays(overlays)
        self.film, self.overlays, self.still_scenery = film, overlays, still_scenery
        self.timeline = Timeline(film) if with_timeline else None
        self.size = WIDTH, HEIGHT + (STRIP_HEIGHT if with_timeline else 0)
        self.surface = pygame.Surface(self.size, depth=32)

    def frame(self, time: float) -> pygame.Surface:
        """The next call paints over it."""
        scene = self.film.scene(time)
        if self.still_scenery:
            scene = scene._replace(time=0)
        paint(self.surface.subsurface(0, 0, WIDTH, HEIGHT), scene, self.overlays)
        if self.timeline:
            self.timeline.draw(self.surface, time)
        return self.surface
