"""The sprites and the scenery, drawn from shapes. Each is drawn large and scaled down, which smooths its edges."""

import functools
import itertools
import math
import random

import pygame

from swingy_render.scene import HEIGHT, MONKEY_HEIGHT, MONKEY_WIDTH, TREE_WIDTH, WIDTH

Colour = tuple[int, int, int]
FUR: Colour = (150, 88, 44)
VINE: Colour = (52, 112, 44)
_SKIN, _INK, _WHITE = (252, 214, 164), (48, 26, 16), (255, 255, 255)
_BARK, _BARK_DARK, _BARK_LIGHT, _WOOD = (104, 68, 44), (70, 43, 30), (134, 92, 58), (226, 184, 122)
_LEAF, _LEAF_LIGHT = (58, 140, 62), (112, 186, 78)
_ZOOM = 3


class _Sheet:
    """A transparent surface that takes coordinates in final pixels."""

    def __init__(self, width: int, height: int, zoom: int = _ZOOM, backing: Colour = _INK) -> None:
        self.size, self.zoom = (width, height), zoom
        self.surface = pygame.Surface((width * zoom, height * zoom), pygame.SRCALPHA)
        self.surface.fill((*backing, 0))  # the colour that edges blend toward

    def oval(self, colour: Colour, x: float, y: float, across: float, down: float | None = None) -> None:
        down = down or across
        pygame.draw.ellipse(self.surface, colour, [self.zoom * n for n in (x - across, y - down, 2 * across, 2 * down)])

    def box(self, colour: Colour, x: float, y: float, width: float, height: float) -> None:
        pygame.draw.rect(self.surface, colour, [self.zoom * n for n in (x, y, width, height)])

    def shape(self, colour: Colour, points: list[tuple[float, float]]) -> None:
        pygame.draw.polygon(self.surface, colour, [(x * self.zoom, y * self.zoom) for x, y in points])

    def stroke(self, colour: Colour, points: list[tuple[float, float]], radius: float, steps: int = 40) -> None:
        """A thick Bézier curve with round ends."""
        for step in range(steps + 1):
            self.oval(colour, *bezier(points, step / steps), radius)

    def leaf(self, colour: Colour, x: float, y: float, length: float, degrees: float) -> None:
        along = pygame.Vector2(length, 0).rotate(degrees)
        across = along.rotate(90) * 0.2
        shares = [(step / 8, side) for side in (1, -1) for step in range(9)[::side]]
        points = [along * share + across * side * math.sin(math.pi * share) for share, side in shares]
        self.shape(colour, [(x + point.x, y + point.y) for point in points])

    def finished(self) -> pygame.Surface:
        return pygame.transform.smoothscale(self.surface, self.size)


def bezier(points: list[tuple[float, float]], share: float) -> tuple[float, float]:
    while len(points) > 1:
        points = [(x + share * (u - x), y + share * (v - y)) for (x, y), (u, v) in itertools.pairwise(points)]
    return points[0]


HAND = (22, 4)
"""Where, in the monkey's box, it holds the vine."""


@functools.cache
def monkey(pose: str, fur: Colour = FUR) -> pygame.Surface:
    """ "swing", "leap" or "hurt". It reaches all four sides of the box that collides, and goes no further."""
    sheet = _Sheet(MONKEY_WIDTH, MONKEY_HEIGHT, zoom=4)
    leaping = pose == "leap"
    tail: list[tuple[float, float]] = [(24, 43), (4, 54), (-7, 30), (6, 20), (16, 27), (9, 32)]
    limbs: list[list[tuple[float, float]]] = [
        [(31, 31), (20, 20), HAND],
        [(27, 44), (22, 52), (13, 53)] if leaping else [(27, 44), (30, 52), (37, 53)],
        [(33, 44), (34, 52), (26, 53)] if leaping else [(33, 43), (45, 42), (48, 51)],
        [(35, 34), (48, 42), (58, 34)] if leaping else [(35, 34), (44, 42), (54, 39)],
    ]
    for colour, grow in ((_INK, 1.1), (fur, 0)):
        sheet.stroke(colour, tail, 1.6 + grow, steps=80)
        for limb in limbs:
            sheet.stroke(colour, limb, 2.8 + grow)
        sheet.oval(colour, 30, 38, 9.5 + grow, 11 + grow)
        sheet.oval(colour, 42, 18, 14 + grow, 13.5 + grow)
        for x in (28.5, 56):
            sheet.oval(colour, x, 17, 4.8 + grow)
    for x, y in [*(limb[-1] for limb in limbs), (28, 17), (57, 17)]:
        sheet.oval(_SKIN, x, y, 2.8)
    sheet.oval(_SKIN, 32.5, 40, 5, 6.5)
    sheet.oval(_SKIN, 44, 23.5, 10, 6.8)
    for x in (39.5, 48.5):
        sheet.oval(_SKIN, x, 15.5, 5.6, 6.4)
        if pose == "hurt":
            for slope in (2.2, -2.2):
                sheet.stroke(_INK, [(x - 2.2, 15.5 - slope), (x + 2.2, 15.5 + slope)], 0.7)
        else:
            sheet.oval(_INK, x + 0.8, 15.5, 2.1, 2.8)
            sheet.oval(_WHITE, x + 1.4, 14.4, 0.8)
    for x in (43.4, 46.2):
        sheet.oval(_INK, x, 21, 0.7)
    if pose == "swing":
        sheet.stroke(_INK, [(39, 24), (44.5, 30), (50, 24)], 0.6)
    else:
        sheet.oval(_INK, 44.6, 26, 3, 2.4)
    return sheet.finished()


@functools.cache
def trunk(upper: bool) -> pygame.Surface:
    """A screen's height of trunk, sawn off at the gap. It fills the box that collides."""
    sheet, chance = _Sheet(TREE_WIDTH, HEIGHT), random.Random(upper)
    sheet.box(_BARK_DARK, 0, 0, TREE_WIDTH, HEIGHT)
    sheet.box(_BARK, 3, 0, TREE_WIDTH - 22, HEIGHT)
    sheet.box(_BARK_LIGHT, 10, 0, 16, HEIGHT)
    for _ in range(46):
        x, y, length = chance.uniform(8, TREE_WIDTH - 8), chance.uniform(-20, HEIGHT), chance.uniform(30, 80)
        groove = [(x, y), (x + chance.uniform(-6, 6), y + length / 2), (x, y + length)]
        sheet.stroke(chance.choice([_BARK_DARK, _BARK_DARK, _BARK_LIGHT]), groove, 1.1, steps=70)
    for y in (70, 230):
        for colour, size in ((_BARK_DARK, 10), (_BARK_LIGHT, 7.5), (_BARK_DARK, 4.5)):
            sheet.oval(colour, 40 + 34 * upper + y / 20, y, size, 1.4 * size)
    for y in range(48, HEIGHT, 130):
        creeper: list[tuple[float, float]] = [(0, y), (45, y + 50), (80, y + 20), (TREE_WIDTH, y + 70)]
        sheet.stroke(VINE, creeper, 2, steps=120)
        for step in range(1, 8):
            sheet.leaf(
                chance.choice([_LEAF, _LEAF_LIGHT]),
                *bezier(creeper, step / 8),
                19,
                (-70, 100)[step % 2] + chance.uniform(-25, 25),
            )
    sheet.box(_BARK_DARK, 0, 0, TREE_WIDTH, 15)
    sheet.box(_WOOD, 2, 2, TREE_WIDTH - 4, 10)
    for x in (12, 25, 40, 75, 90, 103):
        sheet.box(_BARK_LIGHT, x, 2, 1.4, 10)
    return pygame.transform.flip(sheet.finished(), False, upper)


@functools.cache
def sky() -> pygame.Surface:
    bands = pygame.Surface((1, 3), depth=32)
    for row, colour in enumerate([(168, 224, 208), (232, 246, 196), (190, 226, 160)]):
        bands.set_at((0, row), colour)
    return pygame.transform.smoothscale(bands, (WIDTH, HEIGHT))


def _forest(seed: int, colour: Colour, trees: int, girth: float, canopy: float, bushes: float) -> pygame.Surface:
    """A silhouette whose left and right edges join."""
    sheet = _Sheet(WIDTH, HEIGHT, zoom=2, backing=colour)
    for shift in (-WIDTH, 0, WIDTH):
        chance = random.Random(seed)
        for tree in range(trees):
            x, lean = shift + (tree + chance.uniform(0.1, 0.9)) * WIDTH / trees, chance.uniform(-25, 25)
            sheet.stroke(
                colour, [(x, HEIGHT), (x - lean, 220), (x + lean, 0)], girth * chance.uniform(0.7, 1.2), steps=200
            )
            sheet.stroke(colour, [(x, 170), (x + lean, 120), (x + 3 * lean, 20)], girth / 2.5, steps=100)
            sheet.stroke(colour, [(x, 30), (x + 60, chance.uniform(130, 240)), (x + 130, 10)], 1, steps=300)
        for x in range(shift, shift + WIDTH, 30):
            sheet.oval(colour, x, 0, chance.uniform(25, 45), canopy * chance.uniform(0.6, 1.1))
            sheet.oval(colour, x, HEIGHT, chance.uniform(25, 45), bushes * chance.uniform(0.5, 0.9))
            for _ in range(4):
                sheet.leaf(colour, x, HEIGHT - bushes / 2, bushes * chance.uniform(0.4, 0.8), chance.uniform(-150, -30))
                sheet.leaf(colour, x, canopy / 2, canopy * chance.uniform(0.5, 0.8), chance.uniform(30, 150))
    return sheet.finished()


@functools.cache
def scenery() -> list[tuple[float, pygame.Surface]]:
    """Layers from far to near, each with its speed as a share of the trees'."""
    return [
        (0.08, _forest(1, (176, 218, 176), trees=7, girth=6, canopy=80, bushes=110)),
        (0.28, _forest(2, (126, 188, 138), trees=3, girth=10, canopy=48, bushes=64)),
        (1.0, _forest(3, (58, 132, 80), trees=0, girth=0, canopy=14, bushes=20)),
    ]
