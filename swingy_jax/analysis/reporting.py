"""`report`."""

import os
from pathlib import Path

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.report import write_report
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import claim_folder
from swingy_jax.studies.run import RunSource, is_optimal, load_run


def report(*runs: RunSource, out: str | os.PathLike[str] | None = None) -> Path:
    """Write a report on all the variants of `runs`, and return the page's path.

    With "optimal" among them, it waits for the optimum at every gravity, and not only the lowest.

    `out` is a folder, or a page whose figures and tables go in a folder beside it. By default it is the
    folder report/ inside a single run's, or else the next free one under reports/.
    """
    loaded = [load_run(run) for run in runs if not is_optimal(run)]
    if not loaded:
        raise SwingyError("a report needs at least one run; optimal only adds its line to one")
    home = loaded[0].path if len(loaded) == 1 else None
    path = Path(out) if out is not None else home / "report" if home else claim_folder(Path("reports"), "report")
    page, folder = (
        (path, path.with_name(f"{path.stem}-files")) if path.suffix.lower() == ".html" else (path / "report.html", path)
    )
    write_report(Comparison(loaded, every_optimum=len(loaded) < len(runs)), page, folder)
    return page
