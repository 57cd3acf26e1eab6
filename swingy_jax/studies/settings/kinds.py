"""The types of settings, each of which takes a value however people type it."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def _number(value: Any) -> Any:
    """Numbers come as text from the command line, and as 1e6 from people. True is not one."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    try:
        return float(value) if isinstance(value, str) else value.item()
    except (ValueError, AttributeError):
        return value


def _several(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip("[]()").replace(",", " ").split()
    value = value.tolist() if hasattr(value, "tolist") else value
    return [value] if isinstance(value, int | float) else value


def word(value: Any) -> Any:
    return re.sub(r"[\s_]+", "-", value.strip().lower()) if isinstance(value, str) else value


Whole = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
Wholes = Annotated[tuple[Whole, ...], BeforeValidator(_several)]
Sizes = Annotated[tuple[Annotated[Whole, Field(ge=1, le=65_536)], ...], BeforeValidator(_several)]
Word = BeforeValidator(word)
