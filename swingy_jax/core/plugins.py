"""Things that users write themselves: learners, features, networks, targets, environments and policies.

A file only ever holds such a thing's name. The name means something once the user's own program has
registered the thing, so that opening a file never imports or runs anything.
"""

import ast
import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from swingy_jax.core.errors import SwingyError, as_number

_registered: dict[str, object] = {}


@dataclasses.dataclass(frozen=True)
class Unregistered:
    """Stands in for what a run folder names, until it is needed."""

    name: str

    def __call__(self, *_: object) -> NoReturn:
        raise SwingyError(f"this run used {self.name!r}, which needs sj.register or --plugin")


class UnregisteredClass(Unregistered):
    """The same, for a learner in plain Python."""

    action_callback = Unregistered.__call__


class UnregisteredOptimizer(Unregistered):
    """The same, for an optimiser with a step size of its own."""

    update = Unregistered.__call__


def _argument(value: object) -> str:
    value = value if isinstance(value, str) else as_number(value)
    return name_of(value) if callable(value) else " ".join(repr(value).split())


def changed_fields(thing: Any) -> dict[str, object]:
    """Those of a dataclass, such as a Flax module, that aren't its defaults."""
    fields = [field for field in dataclasses.fields(thing) if field.name not in ("parent", "name")]
    values = {field.name: (getattr(thing, field.name), field.default) for field in fields}
    return {name: value for name, (value, default) in values.items() if repr(value) != repr(default)}


def with_arguments(name: str, positional: Iterable[object], keywords: dict[str, object]) -> str:
    arguments = [*map(_argument, positional), *(f"{key}={_argument(value)}" for key, value in keywords.items())]
    return f"{name}({', '.join(arguments)})" if arguments else name


def name_of(thing: object) -> str:
    """The name that it was registered by, or else its own, with the arguments of a `partial` or a Flax module."""
    if isinstance(thing, str):
        return thing
    if registered_as := next((name for name, known in _registered.items() if known is thing), None):
        return registered_as
    if isinstance(thing, functools.partial):
        return with_arguments(name_of(thing.func), thing.args, thing.keywords)
    if dataclasses.is_dataclass(thing) and not isinstance(thing, type) and hasattr(thing, "init_with_output"):
        return with_arguments(name_of(type(thing)), (), changed_fields(thing))
    name = getattr(thing, "__name__", None) or getattr(thing, "name", None)
    return name if isinstance(name, str) else type(thing).__name__


def register[Plugin](thing: Plugin, name: str | None = None) -> Plugin:
    """Let settings and run folders refer to `thing` by its name. Works as a decorator."""
    _registered[(name or name_of(thing)).lower()] = thing
    return thing


def find(name: str) -> Any:
    """What is registered as `name`, or None. With literal arguments, as in "soft(beta=2)", it is given those."""
    if name.lower() in _registered:
        return _registered[name.lower()]
    if (call := re.fullmatch(r"([^(]+)(\(.*\))", name)) and callable(function := _registered.get(call[1].lower())):
        with contextlib.suppress(SyntaxError, ValueError, TypeError, AttributeError, RecursionError):
            written: Any = ast.parse(f"f{call[2]}", mode="eval").body
            keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in written.keywords}
            bound = functools.partial(function, *map(ast.literal_eval, written.args), **keywords)
            return bound() if dataclasses.is_dataclass(function) else bound
    # Format 1 left the arguments out.
    alike = [thing for known, thing in _registered.items() if known.startswith(f"{name.lower()}(")]
    return alike[0] if len(alike) == 1 and not isinstance(alike[0], functools.partial) else None


def registered() -> dict[str, object]:
    return _registered
