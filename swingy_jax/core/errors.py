"""The error that users are meant to read."""

import contextlib
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class SwingyError(ValueError):
    """Input that can't be used. The message is one line, and names the cause."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, with the nearest that is, or else the first few."""
    known = list(known)
    if nearest := get_close_matches(str(name), known, n=1):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    choices = ", ".join(map(repr, known[:12])) + (", ..." if len(known) > 12 else "")
    return f"unknown {kind} {name!r}; choose from {choices}"


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int. It may be written as 1e6, or as text."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and float(value).is_integer() and low <= float(value) <= high:
            return int(float(value))
    raise SwingyError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r:.60}")
