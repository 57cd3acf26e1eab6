"""Reading a value that was typed where its type isn't known, such as a field of the user's on the command line."""

import contextlib
import re
import tomllib

from swingy_jax.core.errors import SwingyError, as_number

_THOUSANDS = re.compile(r"\d,0\d|(?<![\d,.])\d{1,3},\d{3}(?![\d,.])")


def typed(text: str) -> object:
    """As TOML would read it, or else as a word. Values with commas between them are a list."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    with contextlib.suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    if "," not in text or "(" in text:  # such as soft(beta=2, floor=0)
        return as_number(text)
    if _THOUSANDS.search(text):
        raise SwingyError(f"{text!r:.60} is ambiguous: write a number without commas, or a list as [1, 2]")
    return [typed(item.strip()) for item in text.split(",")]
