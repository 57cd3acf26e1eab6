"""The fields of a user's `Learner` as the settings `learner.NAME`."""

import dataclasses
import functools
import hashlib
from typing import Annotated, Any

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from swingy_jax.config.settings.kinds import Number, Whole, Written, explain
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError, as_number, first_line, unknown
from swingy_jax.core.struct import Struct
from swingy_jax.core.text import typed

_NONE, _MOST_WRITTEN_OUT = "none", 64
_adapter = functools.cache(TypeAdapter)
_Int32 = Annotated[Whole, Field(ge=-(2**31), lt=2**31)]


def _fields(struct: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(struct)}


def plain(value: Any) -> Any:
    """As TOML can hold it: a number, a word, a list of such, or else a name."""
    value = value if isinstance(value, str) else as_number(value)
    if hasattr(value, "shape") and hasattr(value, "tolist"):
        digest = hashlib.sha256(np.asarray(value).tobytes()).hexdigest()[:8]
        return value.tolist() if value.size <= _MOST_WRITTEN_OUT else f"array-{digest}"
    if type(value) in (list, tuple, range):
        return [plain(item) for item in value]
    return _NONE if value is None else value if isinstance(value, str | int | float) else plugins.name_of(value)


def settings_of(struct: Struct) -> Written:
    """Every field that is set, and those of the parts that it holds."""
    found = {}
    for name, field in _fields(struct).items():
        if (value := getattr(struct, name)) is not None or field.default is not None:
            found[name] = plain(value)
        if isinstance(value, Struct):
            found |= {f"{name}.{inner}": setting for inner, setting in settings_of(value).items()}
    return found


def _kind_of(field: dataclasses.Field[Any], now: object, value: object) -> object | None:
    """The pydantic type that takes what people type for a field: by its annotation, or else by what it holds."""
    annotation = getattr(field.type, "__name__", field.type)
    if annotation == "bool" or (isinstance(now, bool) and annotation not in ("int", "float")):
        return bool
    if annotation == "int":
        return _Int32
    if annotation == "float" or isinstance(now, float):
        return Number
    if type(now) is int:
        return _Int32 if isinstance(value, int | float) and not value % 1 else Number
    return None


def _converted(label: str, field: dataclasses.Field[Any], now: Any, value: Any) -> Any:
    """`value` as the kind of thing that the field holds."""
    if isinstance(value, str) and not isinstance(now, str):
        if value == plain(now):
            return now
        if (found := plugins.find(value)) is not None:
            return found() if isinstance(found, type) and issubclass(found, Struct) else found
        value = None if value.lower() == _NONE else typed(value)
        if isinstance(value, str) and now is not None:
            raise SwingyError(f"{label} can't be {value!r:.60}; a name of your own needs sj.register or --plugin")
    value = value if isinstance(value, str) else as_number(value)
    if isinstance(value, int | float | list | tuple) and (kind := _kind_of(field, now, value)):
        try:
            return _adapter(kind).validate_python(value)
        except ValidationError as error:
            raise SwingyError(explain(error, label)) from None
    if isinstance(value, list):
        return np.asarray(value, now.dtype) if hasattr(now, "dtype") else _as_tuples(value)
    return value


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def configured(learner: Any, given: Written, prefix: str = "learner") -> Any:
    """A learner, or a part of one, or its class, with the `given` fields changed."""
    fields, changes = _fields(learner), dict[str, Any]()
    spelled = {name.lower(): name for name in fields}
    inner: dict[str, Written] = {}
    for key, value in given.items():
        written, _, rest = key.partition(".")
        if (name := written if written in fields else spelled.get(written.lower().replace("-", "_"))) is None:
            if hasattr(learner, written) and not callable(getattr(learner, written)):
                raise SwingyError(f"{prefix}.{written} needs a type to be a setting, as in `{written}: float = ...`")
            raise SwingyError(unknown("setting", f"{prefix}.{written}", [f"{prefix}.{name}" for name in fields]))
        if rest:
            inner.setdefault(name, {})[rest] = value
        else:
            changes[name] = value
    for name, field in fields.items():
        now = getattr(learner, name, None)
        if name in changes or type(now) in (int, list):  # so that a float field that holds 0 is traced as a float
            changes[name] = _converted(f"{prefix}.{name}", field, now, changes.get(name, now))
        if name in inner:
            if not isinstance(part := changes.get(name, now), Struct):
                raise SwingyError(f"{prefix}.{name} has no settings of its own")
            changes[name] = configured(part, inner[name], f"{prefix}.{name}")
    try:
        return learner(**changes) if isinstance(learner, type) else learner.replace(**changes)
    except (TypeError, ValueError) as error:
        raise SwingyError(f"can't make the {prefix}: {first_line(error)}") from error


def is_at_default(learner: object, setting: str) -> bool:
    """Whether the field that a setting such as `learner.model.bins` names holds its default."""
    *path, name = setting.split(".")[1:]
    holder = functools.reduce(getattr, path, learner)
    if not isinstance(holder, Struct):
        return False
    return bool(plain(getattr(holder, name)) == plain(_fields(holder)[name].default))


def changed_settings(learner: object) -> dict[str, object]:
    """The `learner.NAME` settings that an `sj.Learner` was made with, other than its defaults."""
    if not isinstance(learner, Struct):
        return {}
    settings = {f"learner.{name}": value for name, value in settings_of(learner).items()}
    return {name: value for name, value in settings.items() if not is_at_default(learner, name)}
