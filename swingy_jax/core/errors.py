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


def as_number(value: Any) -> Any:
    """The number that `value` stands for, or else `value`. It may be text such as 1e6, or a NumPy or JAX scalar.

    Noise in the last digits is dropped: float32's 0.1 is 0.1, and the 7.999999999999999 of a `geomspace` is 8.
    """
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            return float(value)
    elif getattr(value, "shape", None) == () and hasattr(value, "item"):
        with contextlib.suppress(TypeError):  # a tracer has no value
            single = getattr(value, "dtype", None) == "float32"
            value = value.item()
            if single and not value.is_integer():
                return float(f"{value:.7g}")
    return float(f"{value:.14g}") if isinstance(value, float) and not value.is_integer() else value


def checked_number(name: str, value: object, low: float, high: float, whole: bool = False) -> Any:
    """`as_number(value)`, which must be from `low` to `high`."""
    number = as_number(value)
    if type(number) not in (int, float) or not low <= number <= high or (whole and number % 1):
        kind = "a whole number" if whole else "a number"
        raise SwingyError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r:.60}")
    return int(number) if whole else float(number)


def whole_number(name: str, value: object, low: int, high: int) -> int:
    return checked_number(name, value, low, high, whole=True)


def first_line(error: BaseException) -> str:
    return next(iter(str(error).splitlines()), "") or type(error).__name__
