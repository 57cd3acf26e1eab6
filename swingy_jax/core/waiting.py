"""Progress bars for long work that lies deep inside a call, such as a solve."""

import contextlib
import contextvars
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

_DELAY_SECONDS = 1.5
_shown = contextvars.ContextVar("progress is shown", default=False)


@contextlib.contextmanager
def showing_progress(shown: bool = True) -> Iterator[None]:
    """Inside this, each `progress_bar` is drawn. False leaves that as the caller had it."""
    token = _shown.set(shown or _shown.get())
    try:
        yield
    finally:
        _shown.reset(token)


def progress_bar(what: str, unit: str, items: Iterable[Any] | None = None, total: float | None = None) -> tqdm:
    """A bar on standard error, which appears only once the work has proved slow, and is cleared at its end."""
    interval = 0.2 if sys.stderr.isatty() else 1
    hidden = not _shown.get()
    return tqdm(items, what, total, False, unit=f" {unit}", disable=hidden, delay=_DELAY_SECONDS, mininterval=interval)
