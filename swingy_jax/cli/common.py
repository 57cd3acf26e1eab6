"""Options and set-up that several commands share."""

import json
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy.rules import Rules

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Whole(click.ParamType):
    name = "integer"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        """Unlike click's own, this takes 1e6."""
        number = click.FLOAT.convert(value, param, ctx)
        if not number.is_integer():
            self.fail(f"{value!r} is not a whole number.", param, ctx)
        return int(number)


WHOLE = _Whole()


def options(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value, and nothing else.")
plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python file to run first, which registers parts of your own.",
)
player_options = options(
    click.option("--variant", help="One of a sweep's variants."),
    click.option("--seed", type=WHOLE, help="One of the run's seeds."),
    plugin_option,
)
rule_options = options(
    click.option("--gap", type=WHOLE, help="The height of the gap in a tree."),
    click.option("--jump-mean", type=float, help="The mean of a jump's speed."),
)


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Options that were left out are left to the library's defaults."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def with_rules(source: str, values: dict[str, Any]) -> dict[str, Any]:
    """Turn the `rule_options` into `rules`."""
    values = given(values)
    changes: dict[str, Any] = {name: values.pop(name) for name in ("gap", "jump_mean") if name in values}
    if changes:
        if source.lower() != "optimal":
            raise SwingyError("--gap and --jump-mean go with `optimal`; a run is played under its own rules")
        values["rules"] = Rules.of(changes)
    return values


def _set_up_jax() -> None:
    """The global settings that the command makes, and the library never does."""
    import jax

    from swingy_jax.core.devices import use_all_cores
    from swingy_jax.core.files import cache_folder

    use_all_cores()
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def start_jax(plugins: tuple[Path, ...] = (), join: Callable[[], None] = lambda: None) -> None:
    _set_up_jax()
    join()
    for path in plugins:
        runpy.run_path(str(path))


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1, allow_nan=False))
