"""`swingy grade`."""

from pathlib import Path
from typing import Any

import click

import swingy_jax as sj
from swingy_jax.cli.common import WHOLE, given, json_option, print_json


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--games", type=WHOLE, help="Training games for each seed.  [default: 100]")
@click.option("--seeds", type=WHOLE, help="How many times each learner trains from scratch.  [default: 20]")
@click.option(
    "--seed", type=WHOLE, help="The first seed. Choose your own, so that nobody knows the games.  [default: 0]"
)
@click.option("--max-trees", type=WHOLE, help="Cut a game off at this score.  [default: 1000]")
@click.option("--timeout", type=float, metavar="SECONDS", help="For all of a file's seeds.  [default: 1800]")
@click.option("--memory", type=float, metavar="GB", help="For each file.  [default: 2]")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder for the results.  [default: runs/grades-N]")
@json_option
def grade(folder: Path, out: Path | None, as_json: bool, **values: Any) -> None:
    """Train and rank the learner in each .py and .ipynb file in FOLDER.

    This runs the students' code with your rights. It is no sandbox.
    """
    board = sj.grade(folder, out=out or True, progress=True, **given(values))
    print_json(board.to_json()) if as_json else click.echo(board)


COMMANDS = (grade,)
