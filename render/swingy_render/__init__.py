"""Draws recordings of Swingy Monkey with pygame. It knows neither the rules nor JAX.

`recording` is the file format, `export` writes pages, pictures and videos, and `window` plays them on a screen.
"""

import os

# pygame greets on standard output, where a command's JSON goes.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")


class RenderError(ValueError):
    """A recording or a request that can't be used. The message is one line, and names the cause."""
