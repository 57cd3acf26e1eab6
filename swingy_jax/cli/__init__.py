"""The `swingy` command: parse, call the library, print. Heavy imports wait until a command needs them."""

import sys

import click

from swingy_jax.cli import measuring, training, watching
from swingy_jax.core.errors import SwingyError


@click.group(
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda name: name.replace("_", "-"),
    }
)
@click.version_option(package_name="swingy-jax")
def swingy() -> None:
    """Value-based reinforcement learning on Swingy Monkey, massively parallel in JAX."""


for _command in (*training.COMMANDS, *measuring.COMMANDS, *watching.COMMANDS):
    swingy.add_command(_command)


def main(arguments: list[str] | None = None) -> None:
    try:
        sys.exit(swingy.main(arguments, "swingy", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except (SwingyError, click.ClickException, OSError) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        click.echo(f"swingy: {' '.join(message.splitlines())}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
