"""The progress bar of a study."""

import time

from tqdm import tqdm

from swingy_jax.core.waiting import bar

_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def _short(count: float) -> str:
    return tqdm.format_sizeof(count)


class Progress:
    def __init__(self, name: str, runs: float, done: float, shown: bool) -> None:
        self.name, self.runs, self.done_before, self.shown = name, runs, done, shown
        self.began = time.perf_counter()
        self.bar: tqdm | None = None

    def move_to(self, devices: str) -> None:
        """Say what is at work from now on."""
        what = f"{self.name} on {devices}"
        if self.bar is None:
            self.bar = bar(what, _LAYOUT, total=self.runs, initial=self.done_before, disable=not self.shown, miniters=0)
        self.bar.set_description_str(what, refresh=False)

    def show(self, runs_done: float, ticks: int, evaluating: float | None = None) -> None:
        assert self.bar is not None
        rate = ticks / (time.perf_counter() - self.began)
        doing = f"{_short(rate)}/s" if evaluating is None else f"evaluating {evaluating:.0%}"
        self.bar.set_postfix_str(f"{_short(ticks)} ticks, {doing}", refresh=False)
        self.bar.update(min(runs_done, self.runs) - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
