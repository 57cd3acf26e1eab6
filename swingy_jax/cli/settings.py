"""A command that takes every setting as an option, and shows them in groups."""

import functools
from typing import Any

import click

from swingy_jax.core.text import typed

_COMMON = ("seeds", "ticks", "games", "alpha", "gamma", "epsilon", "learner", "out", "resume")
_SEVERAL_MACHINES = ("distributed", "coordinator", "processes", "process_id")


class WithSettings(click.Command):
    """The options are made only when this command is run, since that takes importing pydantic."""

    @functools.cached_property
    def _settings(self) -> list[click.Parameter]:
        from swingy_jax.config.settings import NAMES, Settings, describe

        switch: dict[str, Any] = {"flag_value": "true", "is_flag": False}  # a bare --replay is --replay true
        return [
            click.Option(
                [f"--{name.replace('_', '-')}"],
                metavar="VALUE",
                help=describe(name),
                **(switch if Settings.model_fields[name].annotation is bool else {}),
            )
            for name in NAMES
        ]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *self._settings]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--learner.NAME` and `--env.NAME` can't be declared, since the names are the user's."""
        from swingy_jax.config.settings.names import canonical, our_name_for

        others, nested, waiting = [], {}, iter(args)
        for argument in waiting:
            name, equals, text = argument.partition("=")
            if not name.startswith(("--learner.", "--env.")):
                others.append(argument)
            elif equals or (text := next(waiting, "")):
                nested[name[2:].replace("-", "_")] = typed(text)
            else:
                raise click.UsageError(f"Option '{name}' requires an argument.")
        try:
            rest = super().parse_args(ctx, others)
        except click.NoSuchOption as error:
            if ours := our_name_for(canonical(error.option_name.lstrip("-"))):
                raise click.UsageError(f"{error.message} Did you mean '--{ours.replace('_', '-')}'?") from None
            raise
        ctx.params |= nested
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from swingy_jax.config.settings.model import GROUPS, NAMES

        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        records = {param.name: record for param in options if (record := param.get_help_record(ctx))}
        of_the_run = [name for name in records if name not in (*NAMES, *_SEVERAL_MACHINES)]
        groups = {"Common options": _COMMON, "The run": of_the_run, **GROUPS, "Several machines": _SEVERAL_MACHINES}
        for heading, names in groups.items():
            with formatter.section(heading):
                formatter.write_dl([records.pop(name) for name in names if name in records])
