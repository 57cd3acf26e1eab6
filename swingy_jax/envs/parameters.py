"""Checking `env.` settings against the parameters that an environment has."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swingy_jax.core.errors import SwingyError, as_number, checked_number, unknown, whole_number
from swingy_jax.core.signatures import parameters_of

Settings = tuple[tuple[str, Any], ...]
"""Names and values in a form that can be hashed."""

_LARGEST_FLOAT, _LARGEST_INT = 1e30, 2**31 - 1


def defaults_of(make: Callable[..., object]) -> dict[str, object]:
    """The arguments of `make` that have defaults. An int that stands for a float becomes one."""
    return {
        name: like_annotation(parameter.default, parameter.annotation)
        for name, parameter in parameters_of(make).items()
        if parameter.default is not parameter.empty
    }


def like_annotation(value: object, annotation: object) -> object:
    return float(value) if type(value) is int and annotation in (float, "float") else value


def checked(env_name: str, given: Mapping[str, object], defaults: Mapping[str, object]) -> Settings:
    """The `given` settings, each as the same kind of value as its default."""
    for name in given:
        if not defaults:
            raise SwingyError(f"{env_name} has no parameters, so env.{name} can't be set")
        if name not in defaults:
            known = [f"env.{parameter}" for parameter in defaults]
            raise SwingyError(unknown(f"parameter of {env_name}", f"env.{name}", known))
    return tuple((name, _like(f"env.{name}", given[name], as_number(defaults[name]))) for name in sorted(given))


def _like(name: str, value: object, default: object) -> object:
    if isinstance(default, bool):
        truth = {"true": True, "false": False, "1": True, "0": False}.get(str(value).lower().removesuffix(".0"))
        if truth is None:
            raise SwingyError(f"{name} must be true or false, not {value!r:.60}")
        return truth
    if isinstance(default, int):
        return whole_number(name, value, -_LARGEST_INT, _LARGEST_INT)
    if isinstance(default, float):
        if not isinstance(as_number(value), int | float):
            raise SwingyError(f"{name} must be a number, not {value!r:.60}")
        return checked_number(name, value, -_LARGEST_FLOAT, _LARGEST_FLOAT)
    return _hashable(name, value)


def _hashable(name: str, value: object) -> object:
    if hasattr(value, "shape"):
        value = np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return tuple(_hashable(name, item) for item in value)
    if not isinstance(value, str | int | float):
        raise SwingyError(f"{name} must be a number, text or a list of them, not {value!r:.60}")
    return value
