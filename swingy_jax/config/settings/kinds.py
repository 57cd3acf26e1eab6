"""The types of settings, each of which takes a value however people type it."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SkipValidation, ValidationError, WrapValidator

from swingy_jax.core.errors import as_number

type Written = dict[str, Any]
"""Settings by name, as a user or a file gave them. Only `resolve` checks their values."""


def _number(value: object) -> object:
    """Numbers come as text from the command line, and as 1e6 from people. True is not one."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return as_number(value)


def _several(value: object) -> object:
    if isinstance(value, str):
        if re.search(r"\d,0\d|(?<![\d,])\d,\d{3}(?![\d,])", value):
            raise ValueError("is ambiguous: write a number without commas, and put a space between two numbers")
        return value.strip("[]()").replace(",", " ").split()
    value = value.tolist() if hasattr(value, "tolist") else value
    return [value] if isinstance(value, int | float) else value


def _or_schedule(value: object, check: Callable[[object], object]) -> object:
    return value if callable(value) else check(value)


def _names(value: object) -> object:
    names = _several(value)
    return [str(name).lower().replace("-", "_") for name in names] if isinstance(names, list | tuple) else names


def word[Value](value: Value) -> str | Value:
    return re.sub(r"[\s_]+", "-", value.strip().lower()) if isinstance(value, str) else value


def explain(error: ValidationError, name: str | None = None) -> str:
    """The first of pydantic's complaints, in one line. It is about `name`, or else about the field that it names."""
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["input"] != problem["input"]:
        message = "should be a number"
    if not (name or problem["loc"]):
        return message
    message = f"{name or problem['loc'][0]} {message[0].lower()}{message[1:]} (got {problem['input']!r:.60})"
    if isinstance(problem["input"], list) and len(problem["loc"]) <= 1:
        message += "; to try several values, put them under [grid], or use --grid"
    return message


Whole = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Number = Annotated[float, BeforeValidator(_number), Field(ge=-math.inf)]  # which refuses only NaN
Fraction = Annotated[Real, Field(ge=0, le=1)]
Wholes = Annotated[tuple[Whole, ...], BeforeValidator(_several)]
Sizes = Annotated[tuple[Annotated[Whole, Field(ge=1, le=65_536)], ...], BeforeValidator(_several)]
UsersFunction = Callable[..., Any]
# `names.meaning` has checked these, and pydantic would copy or refuse some of users' objects.
NameOrFunction = SkipValidation[str | UsersFunction]
OptionalFunction = SkipValidation[UsersFunction | None]
Word = BeforeValidator(word)
Scheduled = WrapValidator(_or_schedule)
MetricNames = Annotated[tuple[Literal["value_error", "value_bias"], ...], BeforeValidator(_names)]
