"""Painting a scene. None of this needs a display."""

import functools
import math
from collections.abc import Collection

import numpy as np
import pygame

from swingy_render import RenderError, art
from swingy_render.scene import HEIGHT, MONKEY_HEIGHT, MONKEY_WIDTH, TREE_SPEED, TREE_WIDTH, WIDTH, Monkey, Scene, Tree
from swingy_render.words import ACTIONS, figure

OVERLAYS = ("values", "action", "gravity", "boxes", "cause", "mistakes")
DEFAULT_OVERLAYS = ("values", "action", "gravity", "cause", "mistakes")
WHITE, YELLOW, RED, PANEL = (255, 255, 255), (255, 216, 74), (255, 60, 60), (18, 40, 30)
ORANGE = (255, 150, 40)
GHOST_FURS = [
    (70, 130, 230),
    (226, 84, 150),
    (150, 100, 226),
    (240, 150, 30),
    (30, 176, 176),
    (214, 60, 60),
    (130, 130, 140),
]
_MOST_IN_LEGEND = 8


def check_overlays(names: Collection[str]) -> None:
    if unknown := [name for name in names if name not in OVERLAYS]:
        raise RenderError(f"unknown overlay {unknown[0]!r}; choose from {', '.join(OVERLAYS)}")


@functools.lru_cache(maxsize=512)
def text(words: str, size: int = 20, colour: art.Colour = WHITE) -> pygame.Surface:
    pygame.font.init()  # again each time, since a user's program may have called pygame.quit
    printable = "".join(letter if letter.isprintable() and ord(letter) < 0x10000 else "?" for letter in words[:120])
    return pygame.font.Font(None, size).render(printable or " ", True, colour)


def panel(surface: pygame.Surface, box: pygame.Rect) -> None:
    backing = pygame.Surface(box.size, pygame.SRCALPHA)
    pygame.draw.rect(backing, (*PANEL, 205), backing.get_rect(), border_radius=7)
    surface.blit(backing, box)


def label(surface: pygame.Surface, words: pygame.Surface, **anchor: tuple[int, int]) -> None:
    box = pygame.Rect(0, 0, words.get_width() + 16, words.get_height() + 10)
    for name, point in anchor.items():
        setattr(box, name, point)
    panel(surface, box)
    surface.blit(words, words.get_rect(center=box.center))


def monkey_box(monkey: Monkey) -> pygame.Rect:
    return pygame.Rect(round(monkey.left), HEIGHT - round(monkey.bot) - MONKEY_HEIGHT, MONKEY_WIDTH, MONKEY_HEIGHT)


def trunk_boxes(tree: Tree) -> tuple[pygame.Rect, pygame.Rect]:
    """The upper and the lower, each a screen high."""
    left, lower_top = round(tree.left), HEIGHT - tree.gap_bot
    return pygame.Rect(left, lower_top - tree.gap - HEIGHT, TREE_WIDTH, HEIGHT), pygame.Rect(
        left, lower_top, TREE_WIDTH, HEIGHT
    )


def _fur(number: int) -> art.Colour:
    return GHOST_FURS[(number - 1) % len(GHOST_FURS)] if number else art.FUR


def paint(surface: pygame.Surface, scene: Scene, overlays: Collection[str] = DEFAULT_OVERLAYS) -> None:
    surface.blit(art.sky(), (0, 0))
    for speed, layer in art.scenery():
        shift = round(scene.time * TREE_SPEED * speed) % WIDTH
        surface.blits([(layer, (-shift, 0)), (layer, (WIDTH - shift, 0))])
    _vine(surface, scene.monkeys[0])
    boxes = [box for tree in scene.trees for box in trunk_boxes(tree)]
    surface.blits([(art.trunk(upper=number % 2 == 0), box) for number, box in enumerate(boxes)])
    for number, monkey in reversed(list(enumerate(scene.monkeys))):
        sprite = art.monkey(
            "hurt" if monkey.cause else "leap" if monkey.jumping or monkey.vel > 0 else "swing", _fur(number)
        )
        sprite.set_alpha(165 if number else 255)
        surface.blit(sprite, monkey_box(monkey))
    if "boxes" in overlays:
        for box in [*boxes, *map(monkey_box, scene.monkeys)]:
            pygame.draw.rect(surface, RED, box, width=1)
    if scene.remark and "mistakes" in overlays:
        if scene.remark.fresh:
            pygame.draw.circle(surface, ORANGE, monkey_box(scene.monkeys[0]).center, 50, width=4)
        # Out of the monkey's way, and under the panels at the top.
        height = HEIGHT - 20 if scene.monkeys[0].bot > 50 else 150
        label(surface, text(scene.remark.words, 22, ORANGE), center=(WIDTH // 2, height))
    _captions(surface, scene, overlays)


def _vine(surface: pygame.Surface, monkey: Monkey) -> None:
    if monkey.cause:
        return
    hand = pygame.Vector2(monkey_box(monkey).topleft) + art.HAND
    # The vine hangs ahead of a falling monkey and trails a rising one, as a pendulum would.
    top = hand.x - hand.y * math.tanh(monkey.vel / 30) * 0.7
    curve = [(top, -4.0), ((top + hand.x) / 2 - 10, hand.y * 0.6), (hand.x, hand.y)]
    points = [art.bezier(curve, step / 12) for step in range(13)]
    pygame.draw.lines(surface, art.VINE, False, points, 4)
    for number, (x, y) in enumerate(points[1:-1:2]):
        pygame.draw.ellipse(surface, art.VINE, (x - 11 * (number % 2), y, 11, 5))


def _captions(surface: pygame.Surface, scene: Scene, overlays: Collection[str]) -> None:
    lead = scene.monkeys[0]
    if len(scene.monkeys) == 1:
        label(surface, text(f"{lead.score:,}", 46, YELLOW), topleft=(10, 10))
        if lead.label:
            label(surface, text(_shortened(lead.label), 18), topleft=(10, 58))
    else:
        _legend(surface, scene.monkeys)
    if "gravity" in overlays:
        label(surface, text(f"gravity {lead.gravity}"), topright=(WIDTH - 10, 10))
    if ((lead.values and "values" in overlays) or "action" in overlays) and not lead.cause:
        _actions(surface, lead, overlays)
    if "cause" in overlays and lead.cause and monkey_box(lead).right > 0:
        height = 300 if lead.bot > HEIGHT / 2 - MONKEY_HEIGHT else 100
        label(surface, text(f"Hit the {lead.cause}", 36, YELLOW), center=(WIDTH // 2, height))


def _actions(surface: pygame.Surface, monkey: Monkey, overlays: Collection[str]) -> None:
    values = monkey.values if "values" in overlays else None
    box = pygame.Rect(0, 0, 150 if values else 64, 46)
    box.topright = WIDTH - 10, 40
    panel(surface, box)
    for action, name in enumerate(ACTIONS):
        colour = YELLOW if "action" in overlays and monkey.jumping == action else (190, 205, 195)
        top = box.top + 7 + 18 * action
        surface.blit(text(name, 20, colour), (box.left + 10, top))
        if values:
            value = text(figure(values[action]), 20, colour)
            surface.blit(value, value.get_rect(topright=(box.right - 10, top)))


def _shortened(name: str) -> str:
    """Names in a sweep differ at their ends."""
    return name if len(name) <= 40 else f"...{name[-37:]}"


def _legend(surface: pygame.Surface, monkeys: list[Monkey]) -> None:
    lines = [
        text(f"{m.score:,}   {_shortened(m.label)}", 18, (160, 170, 165) if m.cause else WHITE)
        for m in monkeys[:_MOST_IN_LEGEND]
    ]
    if more := monkeys[_MOST_IN_LEGEND:]:
        lines.append(text(f"and {len(more)} more, {sum(not monkey.cause for monkey in more)} alive", 18))
    panel(surface, pygame.Rect(10, 10, max(line.get_width() for line in lines) + 34, 16 * len(lines) + 10))
    for number, line in enumerate(lines):
        surface.blit(line, (35, 17 + 16 * number))
        if number < _MOST_IN_LEGEND:
            pygame.draw.circle(surface, _fur(number), (23, 23 + 16 * number), 6)


def picture(scene: Scene, overlays: Collection[str] = DEFAULT_OVERLAYS) -> np.ndarray:
    """[HEIGHT, WIDTH, 3] bytes."""
    surface = pygame.Surface((WIDTH, HEIGHT), depth=32)
    paint(surface, scene, overlays)
    return pixels(surface)


def pixels(surface: pygame.Surface) -> np.ndarray:
    flat = np.frombuffer(bytearray(pygame.image.tobytes(surface, "RGB")), np.uint8)
    return flat.reshape(surface.get_height(), surface.get_width(), 3)
