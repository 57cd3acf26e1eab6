"""Reading the arguments of users' functions and classes."""

import annotationlib
import inspect
from collections.abc import Callable, Mapping


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    """An annotation may name what was imported only for a type checker, so none needs to be resolved."""
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF).parameters
