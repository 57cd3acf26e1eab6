"""The progress bar."""

import sys
import time

from tqdm import tqdm


def _short(count: float) -> str:
    return tqdm.format_sizeof(count)


class Progress:
    def __init__(self, name: str, runs: float, done: float, shown: bool) -> None:
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        interval = 0.2 if sys.stderr.isatty() else 2
        self.bar = tqdm(
            desc=name, total=runs, initial=done, disable=not shown, bar_format=layout, mininterval=interval, miniters=0
        )
        self.began = time.perf_counter()

    def show(self, runs_done: float, ticks: int, evaluating: float | None = None) -> None:
        rate = ticks / (time.perf_counter() - self.began)
        doing = f"{_short(rate)}/s" if evaluating is None else f"evaluating {evaluating:.0%}"
        self.bar.set_postfix_str(f"{_short(ticks)} ticks, {doing}", refresh=False)
        self.bar.update(min(runs_done, self.bar.total) - self.bar.n)

    def close(self) -> None:
        self.bar.close()
