"""`report`, and the learning curve of a run folder."""

import math
import os
from collections.abc import Sequence
from html import escape
from pathlib import Path

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import claim_folder
from swingy_jax.core.waiting import showing_progress
from swingy_jax.plots.catalog import plot
from swingy_jax.plots.drawing import saved
from swingy_jax.plots.layout import Layout
from swingy_jax.reports.destination import ReportFolder
from swingy_jax.reports.page import build_report
from swingy_jax.studies.run import Run, RunSource, is_optimal, load_run


class Report(Path):
    """The path of a report's page. A notebook shows the page."""

    def _repr_html_(self) -> str | None:
        if self.suffix.lower() != ".html" or not self.is_file():
            return None
        page = escape(self.read_text(encoding="utf-8"))
        return (
            f'<p>{escape(str(self))}</p><iframe srcdoc="{page}" style="width: 100%; height: 45rem; border: 0"></iframe>'
        )


def _refuse_to_replace(paths: Sequence[Path]) -> None:
    if paths:
        raise SwingyError(
            f"{paths[0]} is not as a report left it, so it won't be replaced; move it, or write elsewhere"
        )


def _default_place(runs: Sequence[Run], names: Sequence[str]) -> ReportFolder:
    if len(runs) > 1 or not (home := runs[0].path):
        return ReportFolder.at(claim_folder(Path("reports"), "report"))
    place = ReportFolder.at(home / "report")
    return ReportFolder.at(claim_folder(home, "report")) if place.in_the_way(names) else place


def report(
    *runs: RunSource | Sequence[RunSource], out: str | os.PathLike[str] | None = None, progress: bool = False
) -> Report:
    """Write a report on all the variants of `runs`, and return the page's path.

    With "optimal" among them, it waits for the optimum at every gravity, and not only the lowest.

    `out` is a folder, or a page whose figures and tables go in a folder beside it. By default it is the
    folder report/ inside a single run's, or else the next free one under reports/. An older report there is
    replaced, but never a file that someone else wrote or changed.
    """
    sources: list[object] = [
        source for given in runs for source in (given if isinstance(given, list | tuple) else [given])
    ]
    loaded = []
    for source in sources:
        if not isinstance(source, Run | str | os.PathLike):
            raise SwingyError(f"a report takes runs or their folders, not {type(source).__name__}")
        if not is_optimal(source):
            loaded.append(load_run(source))
    if not loaded:
        raise SwingyError("a report needs at least one run; optimal only adds its line to one")
    place = None if out is None else ReportFolder.at(Path(out))
    _refuse_to_replace(place.in_the_way() if place else ())
    with showing_progress(progress):
        page, files = build_report(Comparison(loaded, patience=math.inf if len(loaded) < len(sources) else None))
    _refuse_to_replace(place.in_the_way(files) if place else ())
    place = place or _default_place(loaded, list(files))
    place.write(page, files)
    return Report(place.page)


def curve_png(run: Run) -> bytes:
    return saved(plot(Layout(Comparison([run]))), "png")
