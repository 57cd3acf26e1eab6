"""Which panels a figure of a comparison has. Different games, and different gravities, get different ones."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.core.errors import SwingyError
from swingy_jax.plots.drawing import PANEL_HEIGHT, PANEL_WIDTH, UsersAxes, axes_in, panels, short

MOST_PANELS, MOST_ENTRIES = 18, 64


class Panel(NamedTuple):
    measure: Measure
    game: str
    entries: list[Entry]
    shows: str = ""  # what sets it apart from another panel of the same measure and game

    @property
    def title(self) -> str:
        gravity = f"Gravity {self.measure.gravity}" if self.measure.gravity else ""
        return short(", ".join(filter(None, [gravity, self.game.removeprefix("task=")])), 48)


@dataclasses.dataclass(frozen=True)
class Layout:
    """A comparison, and where the user wants it drawn."""

    comparison: Comparison
    ax: UsersAxes = None
    gravity: int | None = None

    def __post_init__(self) -> None:
        if self.gravity is not None and self.gravity not in self.comparison.gravities:
            raise SwingyError(f"these variants didn't play at gravity {self.gravity!r}")

    def panels(self, measures: Sequence[Measure]) -> list[Panel]:
        """A game's panels are next to each other."""
        found = [
            Panel(measure, game, entries)
            for measure in measures
            if self.gravity is None or measure.gravity in (None, self.gravity)
            for game, entries in self.comparison.games(measure).items()
        ]
        order = {entry: place for place, entry in enumerate(self.comparison.entries)}
        return sorted(found, key=lambda panel: order[panel.entries[0]])

    def place(
        self, wanted: Sequence[Panel], width: float = PANEL_WIDTH, height: float = PANEL_HEIGHT, across: int = 0
    ) -> tuple[Figure, list[tuple[Panel, Axes]]]:
        """A lone Axes of the user's gets the first panel of a single game, which is that of its lowest gravity."""
        first = wanted[0]
        of_first_game = [panel for panel in wanted if first.entries[0] in panel.entries]
        if self.ax is not None and len(axes_in(self.ax)) == 1 and len(of_first_game) == len(wanted):
            wanted = [first]
        if not across:
            across = len(of_first_game) if len(of_first_game) in (2, 3) else 2 if len(wanted) <= 4 else 3
        shown = wanted if self.ax is not None else wanted[:MOST_PANELS]
        figure, all_axes = panels(len(shown), across, self.ax, width * (0.8 if across > 2 else 1), height)
        if len(shown) < len(wanted):
            figure.suptitle(f"The first {len(shown)} of {len(wanted)} panels; choose others with variants=", size=9)
        return figure, list(zip(shown, all_axes, strict=True))
