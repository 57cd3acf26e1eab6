"""`swingy tune`."""

import time
from pathlib import Path
from typing import Any

import click

import swingy_jax as sj
from swingy_jax.cli.common import WHOLE, given, names_a_file, plugin_option, start_jax
from swingy_jax.cli.settings import WithSettings


@click.command(cls=WithSettings)
@click.argument("config", metavar="[FILE.toml]", required=False)
@click.option("--trials", type=WHOLE, help="Trials for each variant.  [default: 64]")
@click.option("--seeds", type=WHOLE, help="Seeds for each trial.  [default: 8]")
@click.option("--final-seeds", type=WHOLE, help="Fresh seeds for each winner.  [default: 32]")
@click.option("--seed", type=WHOLE, help="The search's first seed.  [default: 0]")
@click.option("--measure", metavar="NAME", help="What to raise: a column of summary.csv, or share_of_optimum.")
@click.option("--suite", metavar="NAME", help="Tune over the tasks of a suite: standard.")
@click.option("--out", type=click.Path(path_type=Path), help="The new folder.  [default: runs/NAME-N]")
@click.option("--resume", is_flag=True, help="Go on with the tuning in --out, or add trials, seeds or variants.")
@click.option("--pictures/--no-pictures", default=True, help="Draw the sensitivity, and the winners' report.")
@click.option("--device", type=click.Choice(["cpu", "gpu"], case_sensitive=False), help="Where to train.")
@plugin_option
def tune(config: str | None, out: Path | None, resume: bool, plugins: tuple[Path, ...], **values: Any) -> None:
    """Tune each variant in a file equally, and train the winners again on fresh seeds.

    \b
    The file is a sweep's, with a search in place of a grid:
    [variants.greedy.search]
    alpha = {low = 0.01, high = 1, log = true}
    gamma = [0.9, 0.97]
    """
    if not (config or resume):
        raise click.UsageError("Missing argument 'FILE.toml'.")
    began = time.monotonic()
    start_jax(plugins)
    from swingy_jax.core.files import command_line
    from swingy_jax.studies.driver import Interrupted
    from swingy_jax.tuning.driver import LOG

    needed_again = [f"--plugin={path}" for path in plugins]
    if names_a_file(learner := values["learner"]):
        values["learner"] = sj.load_learner(learner)
        needed_again.append(f"--learner={learner}")
    LOG.disabled = True  # its warnings are printed with the results
    try:
        tuned = sj.tune(config, out=out or True, resume=resume, progress=True, **given(values))
    except Interrupted as stop:
        words = ["swingy", "tune", "--resume", "--out", str(stop.path), *needed_again]
        click.echo(f"Stopped, and saved. Go on with: {command_line(words)}", err=True)
        raise
    assert tuned.path
    click.echo(tuned.describe())
    names = ("trials.csv", "sensitivity.png", "final/config.toml", "final/report/report.html")
    written = ", ".join(name for name in names if (tuned.path / name).exists())
    click.echo(f"Took {time.monotonic() - began:.0f} s. In {tuned.path}: {written}")


COMMANDS = (tune,)
