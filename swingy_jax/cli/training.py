"""`swingy train`, `sweep` and `report`."""

import atexit
import functools
import os
import time
from pathlib import Path
from typing import Any

import click

import swingy_jax as sj
from swingy_jax.cli.common import WHOLE, given, names_a_file, options, plugin_option, start_jax
from swingy_jax.cli.settings import WithSettings
from swingy_jax.core.text import typed

_study_options = options(
    click.option("--seeds", type=WHOLE, help="How many seeds to train."),
    click.option("--seed", type=WHOLE, help="The first seed.  [default: 0]"),
    click.option("--out", type=click.Path(path_type=Path), help="The new run folder.  [default: runs/NAME-N]"),
    click.option("--resume", is_flag=True, help="Go on from the last checkpoint in --out, or add seeds or variants."),
    click.option("--pictures/--no-pictures", default=True, help="Draw the curve and the GIF, or a sweep's report."),
    plugin_option,
    click.option(
        "--device",
        type=click.Choice(["cpu", "gpu"], case_sensitive=False),
        help="Where to train.  [default: a GPU, if there is one and the work is wide enough]",
    ),
    click.option("--distributed", is_flag=True, help="Share the work with the other tasks of a Slurm or MPI job."),
    click.option("--coordinator", metavar="HOST:PORT", help="Or, without Slurm: where process 0 listens."),
    click.option("--processes", type=click.IntRange(1), help="With --coordinator: how many processes there are."),
    click.option("--process-id", type=click.IntRange(0), help="With --coordinator: which one this is, from 0."),
)


_WRITTEN = ("summary.csv", "curve.png", "policy.gif", "map.png", "report*/report.html")


def _grid(axes: tuple[str, ...]) -> dict[str, list[object]] | None:
    grid = {}
    for axis in axes:
        name, equals, text = axis.partition("=")
        if not (equals and text):
            raise click.UsageError(f"--grid takes NAME=VALUE,VALUE, such as alpha=0.1,0.3, not {axis!r}.")
        if name in grid:
            raise click.UsageError(f"--grid {name} is given twice.")
        # Here a comma always parts two values. Lists need brackets around them all, as in hidden=[[32],[64,64]].
        values = typed(text) if text.startswith("[") else [typed(item.strip()) for item in text.split(",")]
        if not isinstance(values, list):
            raise click.UsageError(f"--grid {name} can't read {text!r}; write lists as in hidden=[[32],[64,64]].")
        grid[name] = values
    return grid or None


def _files_in(folder: Path | None) -> set[tuple[Path, int, int]]:
    """Each with what changes when it is written again."""
    paths = [path for pattern in _WRITTEN for path in folder.glob(pattern)] if folder else []
    return {(path, path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def _study(
    command: str,
    config: str | None,
    out: Path | None,
    resume: bool,
    plugins: tuple[Path, ...],
    distributed: bool,
    **values: Any,
) -> None:
    began, cluster = time.monotonic(), [values.pop(name) for name in ("coordinator", "processes", "process_id")]
    shared = distributed or any(value is not None for value in cluster)
    start_jax(plugins, join=functools.partial(sj.join_cluster, *cluster) if shared else lambda: None)
    import jax

    from swingy_jax.core.files import command_line
    from swingy_jax.reports.digest import digest
    from swingy_jax.studies.driver import Interrupted

    needed_again = [f"--plugin={path}" for path in plugins]
    if names_a_file(learner := values["learner"]):
        values["learner"] = sj.load_learner(learner)
        needed_again.append(f"--learner={learner}")
    if shared:
        # JAX's exit waits for every process, while they would wait for this one's runs. Dying lets them notice.
        atexit.register(os._exit, 1)
    before = _files_in(out)
    try:
        run = getattr(sj, command)(config, out=out or True, resume=resume, progress=True, **given(values))
    except Interrupted as stop:
        words = ["swingy", command, "--resume", "--out", str(stop.path), *needed_again]
        click.echo(f"Stopped, and saved. Go on with: {command_line(words)}", err=True)
        raise
    atexit.unregister(os._exit)
    if jax.process_index() == 0:
        click.echo(digest(run))
        written = {path.relative_to(run.path) for path, *_ in _files_in(run.path) - before}
        names = [path.as_posix() for pattern in _WRITTEN for path in written if path.full_match(pattern)]
        click.echo(f"Took {time.monotonic() - began:.0f} s. In {run.path}: {', '.join(names)}")


@click.command(cls=WithSettings)
@click.argument("config", metavar="[PRESET | FILE.toml]", required=False)
@_study_options
def train(**values: Any) -> None:
    """Train a learner, and leave a run folder.

    \b
    swingy train                              the preset tabular
    swingy train dqn --seeds 5 --gamma 0.99   a preset, with a setting changed
    swingy train --games 100 --alpha 0.3      plain Q-learning, from the defaults
    swingy train --learner mine.py --learner.eta 0.1

    The presets are tabular, quick, linear, dqn, best, pixels and first-100. Options override the preset or the file.
    """
    _study("train", **values)


@click.command(cls=WithSettings)
@click.argument("config", metavar="[PRESET | FILE.toml]", required=False)
@click.option("--suite", metavar="NAME", help="Train on each task of a suite: standard.")
@_study_options
@click.option("--grid", multiple=True, metavar="NAME=A,B", help="Try each of these values; may be repeated.")
def sweep(grid: tuple[str, ...], **values: Any) -> None:
    """Train several variants on many seeds, and write a report.

    \b
    swingy sweep study.toml
    swingy sweep first-100 --grid alpha=0.1,0.3 --grid gamma=0.9,0.99
    swingy sweep --learner homework.ipynb:Improved --grid learner.alpha=0.1,0.3
    """
    if not (values["config"] or values["resume"] or values["learner"] or values["suite"] or grid):
        raise click.UsageError("Missing argument 'FILE.toml'.")
    _study("sweep", **values, grid=_grid(grid))


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--out", type=click.Path(path_type=Path), help="A folder, or an .html file.  [default: RUN/report]")
def report(runs: tuple[str, ...], out: Path | None) -> None:
    """Compare runs in one HTML page, with figures and tables."""
    start_jax()
    click.echo(f"Wrote {sj.report(*runs, out=out, progress=True)}")


COMMANDS = (train, sweep, report)
