"""The labels of a grid's values, which make up its variants' names."""

from collections.abc import Sequence

from swingy_jax.config.settings.fields import plain
from swingy_jax.config.settings.names import written_name
from swingy_jax.core import plugins
from swingy_jax.core.struct import Struct


def _label(setting: str, value: object, digits: int) -> str:
    if isinstance(value, Struct):
        return plugins.with_arguments(plugins.name_of(value), (), plugins.changed_fields(value))[:80]
    written = plain(value)
    if isinstance(written, list):
        return " ".join(_label(setting, item, digits) for item in written)
    if isinstance(written, float):
        return f"{written:.{digits if written % 1 else 12}g}"
    if isinstance(written, int) or value is None:
        return str(written).lower()
    return written_name(setting, value)


def labels(setting: str, values: Sequence[object]) -> list[str]:
    """Tidy, unless that would give two numbers one label. Two things of the user's that share a name are numbered."""
    tidy, full = ([_label(setting, value, digits) for value in values] for digits in (6, 14))
    chosen = tidy if len(set(tidy)) == len(set(full)) else full
    return [f"{setting}={label}" for label in numbered(chosen, values)]


def numbered(names: Sequence[str], things: Sequence[object]) -> list[str]:
    """The second of the user's things that has some name is "NAME #2", and so on."""
    namesakes: dict[str, list[int]] = {}
    result = []
    for name, thing in zip(names, things, strict=True):
        place = 0
        if isinstance(plain(thing), str) and not isinstance(thing, str):
            if id(thing) not in namesakes.setdefault(name, []):
                namesakes[name].append(id(thing))
            place = namesakes[name].index(id(thing))
        result.append(f"{name} #{place + 1}" if place else name)
    return result
