"""The progress bar."""

import functools
import sys
import time
from typing import Any

from tqdm import tqdm


def _short(count: float) -> str:
    return tqdm.format_sizeof(count)


class Progress:
    def __init__(self, name: str, runs: float, done: float, shown: bool) -> None:
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        interval = 0.2 if sys.stderr.isatty() else 2
        self.make = functools.partial(
            tqdm, total=runs, initial=done, disable=not shown, bar_format=layout, mininterval=interval, miniters=0
        )
        self.name, self.began = name, time.perf_counter()
        self.bar: Any = None

    def move_to(self, devices: str) -> None:
        """Say what is at work from now on."""
        if self.bar is None:
            self.bar = self.make(desc=f"{self.name} on {devices}")
        self.bar.set_description_str(f"{self.name} on {devices}", refresh=False)

    def show(self, runs_done: float, ticks: int, evaluating: float | None = None) -> None:
        rate = ticks / (time.perf_counter() - self.began)
        doing = f"{_short(rate)}/s" if evaluating is None else f"evaluating {evaluating:.0%}"
        self.bar.set_postfix_str(f"{_short(ticks)} ticks, {doing}", refresh=False)
        self.bar.update(min(runs_done, self.bar.total) - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
