"""How each entry is drawn. A learner keeps one colour in every figure, and a numeric setting is a shade of it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from swingy_jax.analysis.entries import Entry
from swingy_jax.config.suites import shapes_the_task
from swingy_jax.plots.drawing import COLOURS, Look

_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2.2, 1.2)), (0, (8, 2)))
_LIGHTEST, _DARKEST = 0.6, 0.65  # how much white, or black, is mixed in


def learner_numbers(entry: Entry) -> dict[str, float]:
    """Its numeric settings that leave the game as it is."""
    return {name: value for name, value in entry.numbers.items() if not shapes_the_task(name)}


def label_of(entry: Entry, among: Sequence[Entry]) -> str:
    """Its name, without the game if a panel's title says that."""
    label = ", ".join(entry.parts)
    return label if label or len(among) > 1 else entry.name


def _shade(colour: str, place: int, count: int) -> str:
    """From light for the lowest value to dark for the highest."""
    if count == 1:
        return colour
    depth = (2 * place / (count - 1) - 1) * (0.7 if count == 2 else 1)
    other, share = (1, -depth * _LIGHTEST) if depth < 0 else (0, depth * _DARKEST)
    return to_hex(tuple(np.array(to_rgb(colour)) * (1 - share) + other * share))


def learner_looks(entries: Sequence[Entry]) -> dict[Entry, Look]:
    """A colour for each learner, in the study's order. Where colours run out, dashes tell learners apart."""
    learners = list(dict.fromkeys(entry.words for entry in entries))
    heads, tails = (list(dict.fromkeys(words[part] for words in learners)) for part in (slice(1), slice(1, None)))
    looks = {}
    for place, words in enumerate(learners):
        if len(heads) <= len(COLOURS) < len(learners) and len(tails) <= len(_DASHES):
            colour, dash = heads.index(words[:1]), tails.index(words[1:])
        else:
            dash, colour = divmod(place, len(COLOURS))
        looks[words] = {"color": COLOURS[colour], "linestyle": _DASHES[dash % len(_DASHES)]}
    return {entry: looks[entry.words] for entry in entries}


def looks_of(entries: Sequence[Entry]) -> dict[Entry, Look]:
    """The first numeric setting shades a learner's colour, and any others choose its dashes."""
    plain = learner_looks(entries)
    dashes_are_free = all(look["linestyle"] == _DASHES[0] for look in plain.values())
    families: dict[tuple[str, ...], list[Entry]] = {}
    for entry in entries:
        families.setdefault(entry.words, []).append(entry)
    looks = {}
    for family in families.values():
        numbers = {entry: tuple(learner_numbers(entry).values()) for entry in family}
        split = 1 if dashes_are_free else max(map(len, numbers.values()))
        shades = sorted({values[:split] for values in numbers.values()})
        dashes = sorted({values[split:] for values in numbers.values()})
        for entry, values in numbers.items():
            dash = _DASHES[dashes.index(values[split:]) % len(_DASHES)]
            looks[entry] = {
                "color": _shade(plain[entry]["color"], shades.index(values[:split]), len(shades)),
                "linestyle": dash if dashes_are_free else plain[entry]["linestyle"],
            }
    return looks
