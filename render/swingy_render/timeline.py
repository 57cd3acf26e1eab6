"""The strip under the picture: how far the game has got, with its deaths and its mistakes."""

import numpy as np
import pygame

from swingy_render.painter import ORANGE, PANEL, RED, WHITE, YELLOW, text
from swingy_render.scene import HEIGHT, WIDTH, Film
from swingy_render.track import MARKED_RISK
from swingy_render.words import counted

STRIP_HEIGHT = 48
LINE = pygame.Rect(12, HEIGHT + 16, WIDTH - 24, 8)
_SHORTEST_MARK, _TALLEST_MARK = 9, 21


class Timeline:
    def __init__(self, film: Film) -> None:
        self.film = film
        # A long game has many mistakes to a pixel, and the worst of them stands for all.
        self.worst = np.zeros(WIDTH)
        if film.marks:
            ticks = film.marks.mistakes
            np.maximum.at(self.worst, self.across(ticks), film.marks.risks[ticks])

    def across(self, ticks: float | np.ndarray) -> np.ndarray:
        return LINE.left + np.round(LINE.width * np.asarray(ticks) / max(self.film.ticks, 1)).astype(int)

    def tick_at(self, x: float) -> int:
        return round((x - LINE.left) / LINE.width * self.film.ticks)

    def draw(self, surface: pygame.Surface, time: float, state: str = "") -> None:
        surface.fill(PANEL, (0, HEIGHT, WIDTH, STRIP_HEIGHT))
        pygame.draw.rect(surface, (70, 100, 84), LINE, border_radius=4)
        for x in np.flatnonzero(self.worst).tolist():
            height = round(np.interp(np.log(self.worst[x]), [np.log(MARKED_RISK), 0], [_SHORTEST_MARK, _TALLEST_MARK]))
            surface.fill(ORANGE, (x - 1, LINE.bottom - height, 2, height))
        for track in self.film.tracks:
            if track.cause:
                surface.fill(RED, (int(self.across(track.ticks)) - 1, LINE.top - 3, 3, 14))
        if marks := self.film.marks:
            words = counted(len(marks.mistakes), "mistake")
            if marks.lost_at is not None:
                x, y = int(self.across(marks.lost_at)), LINE.top - 13
                pygame.draw.polygon(surface, WHITE, [(x - 5, y), (x + 5, y), (x, y + 9)])
                words += f"; lost at tick {marks.lost_at:,} ({marks.verdict})"
            summary = text(words, 19, ORANGE)
            surface.blit(summary, summary.get_rect(topright=(LINE.right, HEIGHT + 32)))
        pygame.draw.circle(surface, YELLOW, (int(self.across(time)), LINE.centery), 6)
        surface.blit(text(f"tick {int(time):,} of {self.film.ticks:,}    {state}", 19, YELLOW), (12, HEIGHT + 32))
