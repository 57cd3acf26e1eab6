"""A setting such as `epsilon`, written for a whole study, reaches the field of that name in a user's learner."""

import dataclasses
from collections.abc import Collection, Mapping

from swingy_jax.callback_learners.learner_settings import settable_names
from swingy_jax.config.settings import Settings
from swingy_jax.config.settings.effects import OF_OUR_LEARNERS, OF_THE_LOOP
from swingy_jax.config.settings.fields import changed_settings, plain
from swingy_jax.config.settings.names import meaning
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import Struct

_OF_FEATURES = ("features", "bins")  # a learner that has features of its own is still a fair rival
_OF_MEASURING = ("evaluations", "snapshots", "metrics")  # these change nothing that is learned


def is_off(name: str, value: object) -> bool:
    """Spelling out that something is off, as a run's own config does, asks for nothing."""
    field = Settings.model_fields.get(name)
    return field is not None and isinstance(value, str | bool) and value == field.default


def routed(written: Mapping[str, object], gridded: Collection[str], stored: bool) -> dict[str, object]:
    """`written`, with a `learner.NAME` for each setting that only the user's learner could take.

    A `learner.NAME` that is written out stands, unless it was `stored` in a run folder.
    """
    if written.get("learner") is None:
        return dict(written)
    learner = meaning("learner", written["learner"], strict=True)
    in_python = hasattr(learner, "action_callback")
    ours = {*OF_OUR_LEARNERS.split(), *(OF_THE_LOOP.split() if in_python else _OF_FEATURES)}.difference(_OF_MEASURING)
    settings = dict(written)
    if not (names := sorted(ours & written.keys())) or not (in_python or dataclasses.is_dataclass(learner)):
        return settings
    fields = settable_names(learner) if in_python else [field.name for field in dataclasses.fields(learner)]
    for name in names:
        field, value = f"learner.{name}", written[name]
        if name not in fields:
            if name not in _OF_FEATURES and (name in gridded or not is_off(name, value)):
                raise SwingyError(_cannot_take(learner, name, fields))
        elif field in written and not stored:
            if name in gridded:
                raise SwingyError(f"{name} has a grid, so {field} can't also be given")
        elif (made_with := changed_settings(learner).get(field, plain(value))) != plain(value):
            raise SwingyError(f"{name} is {plain(value)}, but the learner was made with {made_with}; give only one")
        else:
            settings[field] = value
            if in_python or name not in _OF_FEATURES:
                del settings[name]  # its range and its names are the learner's affair
    return settings


def _cannot_take(learner: type | Struct, name: str, fields: Collection[str]) -> str:
    example = f", such as learner.{next(iter(fields))}" if fields else ""
    return (
        f"{name} has no effect here: {plugins.name_of(learner)} has no field of that name. "
        f"Give it only to built-in variants, and set this learner's own fields{example}"
    )
