"""Worker processes for plain Python, one on each core. Nothing here imports JAX."""

import concurrent.futures
import contextlib
import os
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from joblib.externals import loky
from tqdm import tqdm

from swingy_jax.core.errors import SwingyError

WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",  # or the order of a set would differ between repeats
    "MPLBACKEND": "Agg",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}
_WAIT_SECONDS, _QUEUED_A_WORKER = 0.25, 2


def end_with(parent: int) -> None:
    """Leave no orphan behind a parent that was killed."""

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    os.dup2(2, 1)  # what learners print must stay out of a command's JSON
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    end_with(parent)


@contextlib.contextmanager
def _deaf_children() -> Iterator[None]:
    """A process started in here doesn't hear Ctrl-C, even before it can say to ignore it."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # starting it later would unblock the signal
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _work(function: Callable[..., Any], task: Any, board: Path, row: int) -> Any:
    return function(task, np.memmap(board, np.float64, "r+", offset=16 * row, shape=2).data)


class Workers:
    """Runs `function(task, progress)` for each task. It keeps its share done and its ticks in `progress`."""

    def __init__(self, function: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> None:
        self._function, self._waiting = function, deque(enumerate(tasks))
        self._running: dict[concurrent.futures.Future[Any], int] = {}
        self._folder = tempfile.TemporaryDirectory(prefix="swingy-", ignore_cleanup_errors=True)
        self._board = Path(self._folder.name) / "progress"
        self.progress: np.ndarray = np.memmap(self._board, np.float64, "w+", shape=(max(len(tasks), 1), 2))
        self.count = max(min(len(tasks), loky.cpu_count()), 1)
        self._executor = loky.ProcessPoolExecutor(
            self.count, initializer=_start_worker, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
        )

    @property
    def done(self) -> bool:
        return not (self._waiting or self._running)

    def collect(self) -> list[tuple[int, Any]]:
        """The number and the result of each task that ends within a moment. An error stops all the workers."""
        results, deadline = [], time.monotonic() + _WAIT_SECONDS
        try:
            while not self.done and (patience := deadline - time.monotonic()) > 0:
                while self._waiting and len(self._running) < _QUEUED_A_WORKER * self.count:
                    row, task = self._waiting.popleft()
                    with _deaf_children():
                        self._running[self._executor.submit(_work, self._function, task, self._board, row)] = row
                ended, _ = concurrent.futures.wait(self._running, patience, concurrent.futures.FIRST_COMPLETED)
                results += [(self._running.pop(future), future.result()) for future in ended]
        except BaseException as error:
            self.close()
            if isinstance(error, loky.BrokenProcessPool):
                raise SwingyError("a worker process died: the learner ended it, or memory ran out") from None
            if isinstance(error, SwingyError):
                raise error from None  # without the worker's traceback
            raise
        if self.done:
            self.close()
        return results

    def close(self) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline and not all(task.running() or task.done() for task in self._running):
            time.sleep(0.001)  # loky's thread dies of a KeyError if it is stopped with a task that it has yet to queue
        self._executor.shutdown(kill_workers=True)
        self.progress = np.array(self.progress)  # Windows can't delete a file that is mapped
        self._folder.cleanup()
