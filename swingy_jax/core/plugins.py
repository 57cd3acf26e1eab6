"""Parts that users write themselves: features, networks, targets, environments and policies.

A file only ever holds such a part's name. The name means something once the user's own program has
registered the part, so that opening a file never imports or runs anything.
"""

from typing import Any, TypeVar

Part = TypeVar("Part")
_registered: dict[str, Any] = {}


def name_of(part: Any) -> str:
    if isinstance(part, str):
        return part
    for name, known in _registered.items():
        if known is part:
            return name
    return getattr(part, "__name__", None) or getattr(part, "name", None) or type(part).__name__


def register(part: Part, name: str | None = None) -> Part:
    """Let settings and run folders refer to `part` by its name. Works as a decorator."""
    _registered[(name or name_of(part)).lower()] = part
    return part


def registered() -> dict[str, Any]:
    return _registered
