"""The `swingy` command: parse, call the library, print. Heavy imports wait until a command needs them."""

import atexit
import io
import os
import sys
from pathlib import Path

import click

from swingy_jax.cli import grading, measuring, training, tuning, watching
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


for _command in (*training.COMMANDS, *tuning.COMMANDS, *measuring.COMMANDS, *watching.COMMANDS, *grading.COMMANDS):
    swingy.add_command(_command)


def _set_up_streams() -> None:
    if sys.stderr is None:
        # It was closed, so the next file to be opened would get its number, and with it the libraries' messages.
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Windows redirects in a code page with no ≥
    atexit.register(_drop_unread_messages)


def _drop_unread_messages() -> None:
    """Python exits with an error if standard error's reader has gone and left something unread."""
    try:
        sys.stderr.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # this is the process's own command
        _set_up_streams()
        interrupts.never_lose_one()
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
