"""Sizing compiled calls so that each takes a fraction of a second. Progress and Ctrl-C happen between them."""

import contextlib
import time
from collections.abc import Iterator

SECONDS = 0.2


class ChunkSize:
    def __init__(self, size: int, most: int) -> None:
        self.size, self.most, self.seconds = min(size, most), most, SECONDS

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - began

    def adjust(self, done: int | None = None, most_growth: int = 16) -> None:
        """After a timed call that did `done` of the `size`, or all of it."""
        wanted = int((done or self.size) * min(SECONDS / self.seconds, most_growth))
        self.size = min(max(wanted, 1, self.size * (self.seconds <= SECONDS)), self.most)

    def halve(self) -> None:
        self.size = max(self.size // 2, 1)
