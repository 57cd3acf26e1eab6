"""Progress bars for long work that lies deep inside a call, such as a solve."""

import contextlib
import contextvars
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

_DELAY_SECONDS, _SECONDS_BETWEEN_LINES = 1.5, 10
_CLOSED = (OSError, ValueError, AttributeError)  # a broken pipe, a closed file, and None
_shown = contextvars.ContextVar("progress is shown", default=False)


@contextlib.contextmanager
def showing_progress(shown: bool = True) -> Iterator[None]:
    """Inside this, each `progress_bar` is drawn. False leaves that as the caller had it."""
    token = _shown.set(shown or _shown.get())
    try:
        yield
    finally:
        _shown.reset(token)


class _StandardError:
    """What a bar writes to. Progress is never worth a run, so a stream that is closed is passed over."""

    def __init__(self) -> None:
        self.stream, self.is_terminal = sys.stderr, False
        with contextlib.suppress(*_CLOSED):
            self.is_terminal = self.stream.isatty()

    def write(self, text: str) -> None:
        if not self.is_terminal:  # a log gets whole lines, and nothing that would redraw one
            line = re.sub(r"\x1b\[A|\r", "", text).strip()
            text = f"{line}\n" if line else ""
        with contextlib.suppress(*_CLOSED):
            self.stream.write(text)
            self.stream.flush()

    def flush(self) -> None:
        """Each write has flushed already."""

    def __getattr__(self, name: str) -> object:
        return getattr(self.stream, name)


def bar(what: str, layout: str | None = None, **options: Any) -> tqdm:
    """A bar on standard error. Where that is no terminal, it is a plain line now and then."""
    stream = _StandardError()
    if stream.is_terminal:
        return tqdm(desc=what, file=stream, bar_format=layout, mininterval=0.2, dynamic_ncols=True, **options)
    without_meter = {"bar_format": layout.replace("|{bar}|", ",")} if layout else {"ncols": 0}
    return tqdm(desc=what, file=stream, mininterval=_SECONDS_BETWEEN_LINES, **without_meter, **options)


def progress_bar(what: str, unit: str, items: Iterable[object] | None = None, total: float | None = None) -> tqdm:
    """A bar that appears only once the work has proved slow, and is cleared at its end."""
    hidden = not _shown.get()
    return bar(what, iterable=items, total=total, leave=False, unit=f" {unit}", disable=hidden, delay=_DELAY_SECONDS)
