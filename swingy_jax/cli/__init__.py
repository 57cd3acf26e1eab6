"""The `swingy` command: parse, call the library, print. Heavy imports wait until a command needs them."""

import io
import sys

import click

from swingy_jax.cli import grading, measuring, training, watching
from swingy_jax.core import interrupts
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.waiting import showing_progress


@click.group(
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda name: name.replace("_", "-"),
    }
)
@click.version_option(package_name="swingy-jax")
def swingy() -> None:
    """Value-based reinforcement learning on Swingy Monkey, massively parallel in JAX."""


for _command in (*training.COMMANDS, *measuring.COMMANDS, *watching.COMMANDS, *grading.COMMANDS):
    swingy.add_command(_command)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # this is the process's own command
        interrupts.never_lose_one()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")  # Windows redirects in a code page with no ≥
    try:
        with showing_progress():
            sys.exit(swingy.main(arguments, "swingy", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except (SwingyError, click.ClickException, OSError) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        click.echo(f"swingy: {' '.join(message.splitlines())}", err=True)
        sys.exit(2)
    except click.Abort, KeyboardInterrupt:
        sys.exit(130)
