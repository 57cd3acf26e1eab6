"""A diagram of each world, so that an audience knows what its slide is about."""

import numpy as np
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle

import swingy_jax as sj
from swingy_render.painter import picture
from swingy_render.scene import Film

PLACE, GOAL, DANGER, INK = "#e8eef2", "#bfe3c9", "#f3c1b0", "#333333"


def _canvas(axes, name):
    """From 0 to 10 across, and 0 to 8 up."""
    axes.set(xlim=(0, 10), ylim=(0, 8), aspect="equal")
    _say(axes, 5, 7.6, name, size=15, weight="bold")


def _say(axes, x, y, words, size=12, **style):
    axes.text(x, y, words, size=size, in_layout=False, **{"ha": "center", "va": "center"} | style)


def _box(axes, x, y, width, height, colour=PLACE):
    axes.add_patch(Rectangle((x, y), width, height, facecolor=colour, edgecolor=INK, linewidth=0.8))


def _state(axes, x, y, words, radius=0.6, size=15):
    axes.add_patch(Circle((x, y), radius, facecolor=PLACE, edgecolor=INK, zorder=2))
    _say(axes, x, y, words, size)


def _arrow(axes, start, end, bend=0.0, **style):
    style = {"color": INK, "linewidth": 1.3, "arrowstyle": "-|>", "mutation_scale": 13} | style
    axes.add_patch(FancyArrowPatch(start, end, connectionstyle=f"arc3,rad={bend}", **style))


def mars_rover(axes):
    _canvas(axes, "The Mars rover")
    for place in range(7):
        _box(axes, 0.1 + 1.4 * place, 4, 1.4, 1.3, GOAL if place in (0, 6) else PLACE)
        _say(axes, 0.8 + 1.4 * place, 4.65, f"$s_{place + 1}$", 17)
    for end, action in ((3.6, "$a_1$"), (6.4, "$a_2$")):
        _arrow(axes, (5, 5.4), (end, 5.4), 0.5 if end < 5 else -0.5)
        _say(axes, (5 + end) / 2, 6.2, action, 17)
    _say(axes, 0.1, 3.2, "$a_1$ earns 1\n$a_2$ earns 0", ha="left")
    _say(axes, 9.9, 3.2, "$a_1$ earns 10\n$a_2$ earns 5", ha="right")
    _say(
        axes,
        5,
        1.3,
        "It starts anywhere, and one move\nin five slips the other way.\nActing at an end finishes the game.",
    )


def cliff(axes, paths):
    """`paths` has the states on each learner's path."""
    _canvas(axes, "The cliff, and the greedy paths")
    side, top = 0.8, 6.8
    for row, column in np.ndindex(4, 12):
        colour = PLACE if row < 3 or column == 0 else GOAL if column == 11 else DANGER
        _box(axes, 0.2 + side * column, top - side * (row + 1), side, side, colour)
    for number, path in enumerate(paths):
        rows, columns = np.divmod(path, 12)
        apart = 0.16 if number else -0.16  # so that shared steps show both
        x = 0.2 + side * (columns + 0.5) + apart * np.where(columns < 6, 1, -1)
        axes.plot(x, top - side * (rows + 0.5) - apart / 2 * (rows < 3), color=f"C{number}", linewidth=3.5)
    _say(axes, 0.2, 3.2, "start", ha="left")
    _say(axes, 9.8, 3.2, "goal", ha="right")
    _say(axes, 5, top - 3.5 * side, "the cliff", bbox={"color": DANGER, "pad": 1})
    _say(axes, 5, 1.6, "A step costs 1. A step off the cliff\ncosts 100, and leads back to the start.")


def random_walk(axes):
    _canvas(axes, "A random walk")
    for group in range(10):
        _box(axes, 1 + 0.8 * group, 4, 0.8, 1)
        _say(axes, 1.4 + 0.8 * group, 4.5, f"$w_{{{group + 1}}}$", 13)
    for left, colour, reward in ((0.05, DANGER, "−1"), (9, GOAL, "+1")):
        _box(axes, left, 4, 0.95, 1, colour)
        _say(axes, left + 0.47, 4.5, reward)
    for end in (4.1, 5.9):
        _arrow(axes, (5, 5.05), (end, 5.05), 0.8 if end < 5 else -0.8)
    _say(axes, 5, 6.1, "up to 10 places either way")
    _say(axes, 1, 3.5, "place 0", ha="left")
    _say(axes, 9, 3.5, "place 99", ha="right")
    _say(axes, 5, 1.7, "Leaving the row ends the game.\nEach ten places share one weight.")


def baird(axes):
    _canvas(axes, "Baird's counterexample")
    for state in range(6):
        x = 0.9 + 1.64 * state
        _state(axes, x, 5.5, f"$2w_{state + 1}$\n$+w_8$", 0.72, 12)
        _arrow(axes, (x, 5.5), (5, 2.9), shrinkA=22, shrinkB=22)
        _arrow(axes, (x, 6.9), (x, 6.2), linestyle=":", color="C0")
    axes.plot([0.9, 9.1], [6.85, 6.85], color="C0", linestyle=":", linewidth=1.3)
    _state(axes, 5, 2.9, "$w_7$\n$+2w_8$", 0.72, 12)
    _arrow(axes, (5.7, 2.9), (5.4, 2.3), -1.6)
    _say(axes, 5, 1.3, "The solid action leads to the lower state,\nand the dotted one to any upper state.")
    _say(axes, 5, 0.3, "Labels are estimates. Every reward is 0.")


def two_ways(axes):
    _canvas(axes, "Left or right")
    _state(axes, 6.6, 4.6, "$A$")
    _state(axes, 3.7, 4.6, "$B$")
    for left in (0.1, 8.8):
        _box(axes, left, 4.05, 1.1, 1.1, "lightgrey")
        _say(axes, left + 0.55, 4.6, "end")
    for start, end, way in ((6, 4.3, "left"), (7.2, 8.8, "right")):
        _arrow(axes, (start, 4.6), (end, 4.6))
        _say(axes, (start + end) / 2, 5, way)
        _say(axes, (start + end) / 2, 4.1, "0")
    for bend in (-0.7, -0.35, 0, 0.35, 0.7):
        _arrow(axes, (3.15, 4.6 + bend / 2), (1.2, 4.6 + bend / 1.5), bend, mutation_scale=9)
    _say(axes, 2.2, 6.1, "ten actions")
    _say(axes, 2.2, 3, r"$\mathcal{N}(-0.1,\ 1)$", 15)
    _say(axes, 6.6, 5.7, "start")
    _say(axes, 5, 1.4, "Going right earns 0. Going left earns\na noisy reward, whose mean is −0.1.")


def swingy_monkey(axes):
    game = sj.record(lambda seen: seen[..., 5] + seen[..., 3] < seen[..., 2] + 18, gravity=4, game=0, max_trees=1)
    scene = Film(game).scene(9)
    nameless = scene._replace(monkeys=[scene.monkeys[0]._replace(label="")])
    axes.imshow(picture(nameless, ()), extent=(1.1, 8.9, 1.8, 7), interpolation="none")
    _canvas(axes, "Swingy Monkey")
    _say(axes, 5, 0.9, "At each tick it jumps or not,\nto pass through the gaps in the trees.")


def mountain_car(axes):
    _canvas(axes, "Mountain Car")

    def place(position):
        return 0.3 + (position + 1.2) * 5.2, 4.2 + 1.6 * np.sin(3 * position)

    x, y = place(np.linspace(-1.2, 0.6, 100))
    axes.fill_between(x, 2.2, y, color=PLACE)
    axes.plot(x, y, color=INK, linewidth=1.5)
    x, y = place(-0.52)
    _box(axes, x - 0.5, y + 0.25, 1, 0.45, "C1")
    for side in (-1, 1):
        axes.add_patch(Circle((x + 0.3 * side, y + 0.22), 0.16, color=INK))
        _arrow(axes, (x + 0.1 * side, y + 1.2), (x + 1.1 * side, y + 1.2))
    x, y = place(0.5)
    axes.plot([x, x], [y, y + 1.1], color=INK, linewidth=1.5)
    axes.fill([x, x + 0.7, x], [y + 1.1, y + 0.85, y + 0.6], color="C2")
    _say(axes, 5, 1.1, "The car must rock back and forth to reach\nthe flag. Each tick costs 1, up to 1,000.")
