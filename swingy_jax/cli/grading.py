"""`swingy grade`."""

from pathlib import Path
from typing import Any

import click

import swingy_jax as sj
from swingy_jax.cli.common import WHOLE, given, json_option, print_json

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("submissions")
@click.option("--template", type=_PATH, metavar="HANDOUT", help="The handout, whose unchanged classes are the staff's.")
@click.option("--overrides", type=_PATH, metavar="FILE.toml", help="Names some students' file, class or arguments.")
@click.option("--root", type=_PATH, metavar="FOLDER", help="With one file, the folder that holds all that it needs.")
@click.option("--pass-share", type=float, help="The share of seeds that need a game over 50.  [default: 0.5]")
@click.option("--points", type=float, help="What a pass earns in gradebook.csv.  [default: 1]")
@click.option("--title", help="The assignment's title in Canvas.  [default: Swingy Monkey]")
@click.option("--games", type=WHOLE, help="How many of an agent's first games count.  [default: 100]")
@click.option("--seeds", type=WHOLE, help="How many times each program runs from scratch.  [default: 20]")
@click.option(
    "--seed", type=WHOLE, help="The first seed. Choose your own, so that nobody knows the games.  [default: 0]"
)
@click.option("--max-trees", type=WHOLE, help="Cut a game off at this score.  [default: 1000]")
@click.option("--timeout", type=float, metavar="SECONDS", help="For all of a student's seeds.  [default: 1800]")
@click.option("--memory", type=float, metavar="GB", help="For each program.  [default: 2]")
@click.option("--out", type=_PATH, help="A new folder for the results.  [default: runs/grades-N]")
@click.option("--resume", is_flag=True, help="Go on with --out, or with the latest grading of these submissions.")
@json_option
def grade(submissions: str, out: Path | None, as_json: bool, **values: Any) -> None:
    """Run each student's program on the same games, and give each a verdict.

    SUBMISSIONS is a download from Canvas, Gradescope or nbgrader, a folder or zip with a file or a folder for each
    student, or one file, as FILE or FILE:Class. Programs are confined to a scratch folder: on Linux by Landlock,
    and elsewhere by an audit hook, which stops accidents but not intent.
    """
    try:
        board = sj.grade(submissions, out=out or True, progress=True, **given(values))
    except KeyboardInterrupt:
        click.echo("Stopped. To go on, give the same command with --resume.", err=True)
        raise
    if as_json:
        print_json(board.to_json())
    else:
        click.echo(board)


COMMANDS = (grade,)
