"""`swingy train`, `sweep` and `report`."""

import atexit
import functools
import os
import shlex
import time
from pathlib import Path
from typing import Any

import click

import swingy_jax as sj
from swingy_jax.cli.common import WHOLE, given, options, plugin_option, start_jax


class _WithSettings(click.Command):
    """Has an option for each setting, made only when this command is run, since that takes importing pydantic."""

    @functools.cached_property
    def _settings(self) -> list[click.Parameter]:
        from swingy_jax.studies.settings import Settings, describe

        return [
            # A bare --replay is --replay true.
            click.Option(
                [f"--{name.replace('_', '-')}"], metavar="VALUE", help=describe(name), flag_value="true", is_flag=False
            )
            if field.annotation is bool
            else click.Option([f"--{name.replace('_', '-')}"], metavar="VALUE", help=describe(name))
            for name, field in Settings.model_fields.items()
        ]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *self._settings]


_study_options = options(
    click.option("--seeds", type=WHOLE, help="How many seeds to train."),
    click.option("--seed", type=WHOLE, help="The first seed.  [default: 0]"),
    click.option("--out", type=click.Path(path_type=Path), help="The new run folder.  [default: runs/NAME-N]"),
    click.option("--resume", is_flag=True, help="Go on from the last checkpoint in --out."),
    click.option("--pictures/--no-pictures", default=True, help="Draw the curve and the GIF, or a sweep's report."),
    plugin_option,
    click.option("--distributed", is_flag=True, help="Share the work with the other tasks of a Slurm or MPI job."),
    click.option("--coordinator", metavar="HOST:PORT", help="Or, without Slurm: where process 0 listens."),
    click.option("--processes", type=click.IntRange(1), help="With --coordinator: how many processes there are."),
    click.option("--process-id", type=click.IntRange(0), help="With --coordinator: which one this is, from 0."),
)


def _study(
    command: str,
    config: str | None,
    out: Path | None,
    resume: bool,
    plugins: tuple[Path, ...],
    distributed: bool,
    **values: Any,
) -> None:
    began, cluster = (time.monotonic(), [values.pop(name) for name in ("coordinator", "processes", "process_id")])
    shared = distributed or any(value is not None for value in cluster)
    start_jax(plugins, join=functools.partial(sj.join_cluster, *cluster) if shared else lambda: None)
    import jax

    from swingy_jax.analysis.digest import digest
    from swingy_jax.studies.conduct import Interrupted

    if shared:
        # JAX's exit waits for every process, while they would wait for this one's runs. Dying lets them notice.
        atexit.register(os._exit, 1)
    try:
        run = getattr(sj, command)(config, out=out or True, resume=resume, progress=True, **given(values))
    except Interrupted as stop:
        words = ["swingy", command, "--resume", "--out", str(stop.path), *(f"--plugin={path}" for path in plugins)]
        click.echo(f"Stopped, and saved. Go on with: {shlex.join(words)}", err=True)
        raise
    atexit.unregister(os._exit)
    if jax.process_index() == 0:
        click.echo(digest(run))
        names = ("summary.csv", "curve.png", "policy.gif", "report/report.html")
        written = ", ".join(name for name in names if (run.path / name).exists())
        click.echo(f"Took {time.monotonic() - began:.0f} s. In {run.path}: {written}")


@click.command(cls=_WithSettings)
@click.argument("config", metavar="[PRESET | FILE.toml]", required=False)
@_study_options
def train(**values: Any) -> None:
    """Train a learner, and leave a run folder.

    The presets are tabular (the default), linear, dqn, best, pixels and first-100. Options override the
    preset or the file; the defaults shown are for settings that neither gives.
    """
    _study("train", **values)


@click.command(cls=_WithSettings)
@click.argument("config", metavar="FILE.toml", required=False)
@_study_options
def sweep(**values: Any) -> None:
    """Train each variant in a file on many seeds, and write a report."""
    if not (values["config"] or values["resume"]):
        raise click.UsageError("Missing argument 'FILE.toml'.")
    _study("sweep", **values)


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--out", type=click.Path(path_type=Path), help="A folder, or an .html file.  [default: RUN/report]")
def report(runs: tuple[str, ...], out: Path | None) -> None:
    """Compare runs in one HTML page, with figures and tables."""
    start_jax()
    click.echo(f"Wrote {sj.report(*runs, out=out)}")


COMMANDS = (train, sweep, report)
