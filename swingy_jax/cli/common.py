"""Options and set-up that several commands share."""

import json
import os
import re
import runpy
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from swingy_jax.core.errors import SwingyError, first_line, whole_number

_CACHE_BYTES = 2**29
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Whole(click.ParamType):
    name = "integer"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> int:
        """Unlike click's own, this takes 1e6."""
        try:
            return whole_number("it", value, -(2**53), 2**53)
        except SwingyError:
            self.fail(f"{value!r} is not a whole number.", param, ctx)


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
    help="A Python file to run first, which registers things of your own.",
)


def names_a_file(learner: str | None) -> bool:
    """Whether it is FILE or FILE:Class, rather than a registered name."""
    return re.search(r"\.(py|ipynb)(:\w+)?$", learner or "", re.IGNORECASE) is not None


def _register_learner(context: click.Context, option: click.Parameter, source: str | None) -> None:
    if source:
        from swingy_jax.core import plugins
        from swingy_jax.course.loading import load_learner

        plugins.register(load_learner(source))


player_options = options(
    click.option(
        "--learner",
        metavar="FILE[:CLASS]",
        expose_value=False,
        callback=_register_learner,
        help="The .py or .ipynb file of a run's learner in plain Python.",
    ),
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
    """Turn the `rule_options` into `rules`, which changes only those of a player's own."""
    values = given(values)
    changes: dict[str, Any] = {name: values.pop(name) for name in ("gap", "jump_mean") if name in values}
    return values | ({"rules": changes} if changes else {})


def _set_up_jax() -> None:
    """The global settings that the command makes, and the library never does."""
    import jax

    from swingy_jax.core.devices import use_all_cores_unless_set_up
    from swingy_jax.core.files import cache_folder

    # JAX would take three quarters of a GPU's memory at once, and leave none for a second command.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    use_all_cores_unless_set_up()
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(folder := cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
        _delete_damaged_entries(folder)


def _delete_damaged_entries(folder: Path) -> None:
    """JAX warns of one, and compiles again, but never writes over it."""
    show = warnings.showwarning

    def delete_or_show(message: Warning | str, *details: Any, **more: Any) -> None:
        if not (damaged := re.match(r"Error reading persistent compilation cache entry for '([\w.-]+)'", str(message))):
            return show(message, *details, **more)
        for path in folder.glob(f"{damaged[1]}-*"):
            path.unlink(missing_ok=True)

    warnings.showwarning = delete_or_show
    warnings.filterwarnings("always", "Error reading persistent compilation cache")


def _run_plugin(path: Path) -> None:
    """Its learners are registered without its asking."""
    from swingy_jax.core import plugins
    from swingy_jax.core.user_code import UserCodeError
    from swingy_jax.learners.protocol import Learner

    sys.path.insert(0, str(path.resolve().parent))  # as Python does for a script, so that its own modules import
    try:
        namespace = runpy.run_path(str(path), run_name=(name := f"<plugin {path.stem}>"))
    except Exception as error:
        raise UserCodeError.at(error, f"{path} failed with {type(error).__name__}: {first_line(error)}") from None
    for thing in namespace.values():
        defined_here = isinstance(thing, type) and thing.__module__ == name and plugins.find(thing.__name__) is None
        if defined_here and (issubclass(thing, Learner) or hasattr(thing, "action_callback")):
            plugins.register(thing)


def start_jax(plugins: tuple[Path, ...] = (), join: Callable[[], None] = lambda: None) -> None:
    _set_up_jax()
    join()
    for path in plugins:
        _run_plugin(path)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=1, allow_nan=False))
