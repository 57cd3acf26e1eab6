"""The report or the pictures that a new run folder gets."""

import logging
from pathlib import Path

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import write_bytes
from swingy_jax.plots.grid_map import grid_map, has_grid
from swingy_jax.reports.writing import curve_png, report
from swingy_jax.studies.run import Run
from swingy_jax.viewing.pictures import save_picture
from swingy_jax.viewing.record import record
from swingy_jax.viewing.recordings import write

_GIF_TICKS = 200


def illustrate(run: Run, folder: Path, sweep: bool = False) -> None:
    """A report for a sweep. For a single variant, its learning curve and its first seed's play."""
    if sweep or len(run.variants) > 1:
        report(run)
    if len(run.variants) > 1:
        return
    write_bytes(folder / "curve.png", curve_png(run))
    if not run.results().diverged.all():
        try:
            _show_play(run, folder)
        except SwingyError as error:  # a student's learner may fail in a new game, and its results still stand
            logging.getLogger("swingy_jax").warning("%s has no picture of play: %s", folder, error)


def _show_play(run: Run, folder: Path) -> None:
    if run.variant().settings.on_swingy:
        write(record(run, games=15, max_trees=30), folder / "policy.gif", ticks=_GIF_TICKS, replace=True)
    elif has_grid(policy := run.policy()):
        save_picture(lambda: grid_map(policy, run.variants[0]), folder / "map.png")
