"""Running tasks in worker processes, each task in a fresh one. Nothing here imports JAX."""

import atexit
import concurrent.futures
import contextlib
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from swingy_jax.callback_learners.worker_process import READY, Reply, Request
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.resources import core_count

WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
    "JAX_PLATFORMS": "cpu",  # or each worker would claim most of a GPU's memory
    "PYTHONHASHSEED": "0",  # or the order of a set would differ between repeats
    "PYTHONUNBUFFERED": "1",  # or what a learner printed would be lost with its process
    "PYTHONIOENCODING": "utf-8:replace",
    "MPLBACKEND": "Agg",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}
_PROGRAM = """
import json, sys
parent, sys.path[:] = json.loads(sys.argv.pop())
from swingy_jax.callback_learners.worker_process import serve
serve(parent)
"""
_WAIT_SECONDS, _LINGER_SECONDS = 0.25, 3

type Progress = memoryview[float]
"""Two numbers that a task keeps up to date: how much of it is done, and the ticks that it has played."""


def _surroundings() -> tuple[object, ...]:
    """What a worker takes from this process when it starts."""
    return os.getpid(), list(sys.path), Path.cwd(), dict(os.environ)


class _Worker:
    def __init__(self) -> None:
        self.surroundings, self.takes_more = _surroundings(), True
        # What it prints goes to a file, which never makes it wait, and on to `sys.stderr`, which a notebook shows.
        self._folder = tempfile.TemporaryDirectory(prefix="swingy-", ignore_cleanup_errors=True)
        log = Path(self._folder.name, "output")
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, json.dumps([os.getpid(), list(map(str, sys.path))])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env=os.environ | WORKER_ENVIRONMENT,
                # In a group of its own it doesn't hear Ctrl-C, whose meaning is for this process to decide.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._output, self._unfinished_line, self._is_ready = log.open("r+b", buffering=0), b"", False

    def ask(self, request: Request) -> Reply:
        """It takes as long as the task does."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            if not self._is_ready:  # a sitecustomize.py may have printed something first
                self._is_ready = any(line.endswith(READY) for line in replies)
            pickle.dump(request, requests)
            requests.flush()
            return pickle.load(replies)
        except EOFError, OSError, pickle.UnpicklingError:
            return Reply(b"", SwingyError("a worker process died: the learner ended it, or memory ran out"), False)

    def printed(self, task_is_over: bool) -> str:
        """What is new. Until the task is over that is whole lines only, so that workers' lines don't get mixed."""
        text = self._unfinished_line + self._output.readall()
        end = len(text) if task_is_over else text.rfind(b"\n") + 1
        self._unfinished_line = text[end:]
        if task_is_over and self.takes_more:
            self._output.seek(0)
            self._output.truncate()
        return text[:end].decode("utf-8", "replace").replace(os.linesep, "\n")

    def kill(self) -> None:
        if sys.platform == "win32":
            self._process.kill()
        elif self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # it has ended already
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self.takes_more = False

    def close(self) -> None:
        self.kill()
        for file in (self._process.stdin, self._process.stdout, self._output):
            assert file
            with contextlib.suppress(OSError):  # part of a request was never sent
                file.close()
        self._folder.cleanup()


class _Spare:
    """One idle worker is kept for a few seconds, since calls come in bursts and starting Python takes a while."""

    def __init__(self) -> None:
        self._workers: deque[_Worker] = deque()
        self._timer = threading.Timer(0, self.dismiss)
        atexit.register(self.dismiss)

    def keep(self, worker: _Worker) -> None:
        self.dismiss()
        self._workers.append(worker)
        self._timer = threading.Timer(_LINGER_SECONDS, self.dismiss)
        self._timer.daemon = True
        self._timer.start()

    def _take(self) -> _Worker | None:
        self._timer.cancel()
        with contextlib.suppress(IndexError):
            worker = self._workers.pop()
            if worker.surroundings[0] == os.getpid():  # and not that of a process which this one was forked from
                return worker
        return None

    def dismiss(self) -> None:
        if worker := self._take():
            worker.close()

    def or_new(self) -> _Worker:
        if worker := self._take():
            if worker.surroundings == _surroundings():
                return worker
            worker.close()
        return _Worker()


_spare = _Spare()


def _work[Task, Result](function: Callable[[Task, Progress], Result], task: Task, board: Path, row: int) -> Result:
    return function(task, np.memmap(board, np.float64, "r+", offset=16 * row, shape=2).data)  # type: ignore[arg-type]


class Workers[Task, Result]:
    """Runs `function(task, progress)` for each task, on all cores.

    `libraries` are imported once by each worker, instead of once by each task. `quiet` drops what the tasks print.
    """

    def __init__(
        self,
        function: Callable[[Task, Progress], Result],
        tasks: Sequence[Task],
        libraries: Iterable[str] = (),
        quiet: bool = False,
    ) -> None:
        self._function, self._libraries, self._quiet = function, [__name__, function.__module__, *libraries], quiet
        self._waiting = deque(enumerate(tasks))
        self._running: dict[concurrent.futures.Future[Reply], tuple[int, _Worker]] = {}
        self._idle: list[_Worker] = []
        self._folder = tempfile.TemporaryDirectory(prefix="swingy-", ignore_cleanup_errors=True)
        self._board = Path(self._folder.name) / "progress"
        self.progress: np.ndarray = np.memmap(self._board, np.float64, "w+", shape=(max(len(tasks), 1), 2))
        self.count = max(min(len(tasks), core_count()), 1)
        self._threads = concurrent.futures.ThreadPoolExecutor(self.count)

    @property
    def done(self) -> bool:
        return not (self._waiting or self._running)

    def collect(self) -> list[tuple[int, Result]]:
        """The number and the result of each task that ends within a moment. An error stops all the workers."""
        results, deadline = [], time.monotonic() + _WAIT_SECONDS
        try:
            self._hand_out()
            while self._running and (patience := deadline - time.monotonic()) > 0:
                ended, _ = concurrent.futures.wait(self._running, patience, concurrent.futures.FIRST_COMPLETED)
                results += [self._result_of(future) for future in ended]
                self._hand_out()
            for _, worker in self._running.values():
                self._show(worker.printed(task_is_over=False))
        except BaseException:
            self.close()
            raise
        if self.done:
            self.close()
        return results

    def _hand_out(self) -> None:
        while self._waiting and len(self._running) < self.count:
            row, task = self._waiting.popleft()
            request = Request(self._libraries, pickle.dumps((_work, (self._function, task, self._board, row))))
            worker = self._idle.pop() if self._idle else _spare.or_new()
            self._running[self._threads.submit(worker.ask, request)] = row, worker

    def _result_of(self, future: concurrent.futures.Future[Reply]) -> tuple[int, Result]:
        reply = future.result()
        row, worker = self._running.pop(future)
        worker.takes_more = reply.takes_more
        self._show(worker.printed(task_is_over=True))
        if worker.takes_more:
            self._idle.append(worker)
        else:
            worker.close()
        if reply.error is not None:
            raise reply.error
        return row, pickle.loads(reply.result)

    def _show(self, printed: str) -> None:
        if printed and not self._quiet and sys.stderr is not None:
            with contextlib.suppress(OSError, ValueError):  # it is closed
                sys.stderr.write(printed)
                sys.stderr.flush()

    def close(self) -> None:
        busy = [worker for _, worker in self._running.values()]
        self._running.clear()
        self._waiting.clear()
        for worker in busy:
            worker.kill()
        self._threads.shutdown()
        for worker in busy:
            self._show(worker.printed(task_is_over=True))
            worker.close()
        while self._idle:
            _spare.keep(self._idle.pop())
        self.progress = np.array(self.progress)  # Windows can't delete a file that is mapped
        self._folder.cleanup()


def _call[Result](task: tuple[Callable[..., Result], tuple[object, ...]], progress: Progress) -> Result:
    function, arguments = task
    return function(*arguments)


def run_in_worker[Result](
    function: Callable[..., Result], *arguments: object, libraries: Iterable[str] = (), quiet: bool = False
) -> Result:
    """`function(*arguments)` in a fresh process."""
    workers = Workers(_call, [(function, arguments)], [function.__module__, *libraries], quiet)
    while not (results := workers.collect()):
        pass
    return results[0][1]
