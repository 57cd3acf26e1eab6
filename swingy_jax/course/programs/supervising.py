"""Starting a program's process, listening to it, and ending it at a limit."""

import contextlib
import gc
import math
import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path
from typing import BinaryIO, NamedTuple

import psutil

from swingy_jax.core.user_code import is_users
from swingy_jax.course.programs import interpreter
from swingy_jax.course.programs.confinement import readable_paths
from swingy_jax.course.programs.messages import Order, Report
from swingy_jax.course.programs.scratch import kill_family, start_module

CAN_FORK = sys.platform == "linux"  # macOS's own libraries aren't safe after a fork
MOST_BYTES_WRITTEN = 10**9
_CENSUS_SECONDS, _LONGEST_LINE = 0.1, 2**30


class Limits(NamedTuple):
    stall: float  # the seconds that may pass with no tick played and no statement ended
    memory: float = math.inf  # in GB
    deadline: float = math.inf  # by time.monotonic


class Child(NamedTuple):
    process: psutil.Process
    events: BinaryIO
    inherited_bytes: int = 0


class OutOfTime(Exception):
    pass


def send_order(process: psutil.Popen, order: Order) -> Child:
    """To a new process that runs `interpreter`."""
    with contextlib.suppress(OSError), process.stdin:  # if it has died, supervising it will say so
        pickle.dump(order, process.stdin)
    return Child(process, process.stdout)


def start(order: Order) -> Child:
    """Only from a process of ours, with one thread and a clean environment."""
    if not CAN_FORK:
        return send_order(start_module(interpreter.__name__, os.environ), order)
    # What is cached here is worked out once, and not in every child. Frozen objects' pages stay shared.
    readable_paths()
    for filename in order.program.cells:
        is_users(filename)
    gc.freeze()
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(writing)
        return Child(psutil.Process(pid), os.fdopen(reading, "rb"), psutil.Process().memory_info().rss)
    try:
        os.setsid()
        os.closerange(3, writing)
        os.closerange(writing + 1, os.sysconf("SC_OPEN_MAX"))
        interpreter.main(order, writing)
    finally:
        os._exit(1)


class _Listener(threading.Thread):
    def __init__(self, events: BinaryIO) -> None:
        super().__init__(daemon=True)
        self.events, self.report, self.last_heard = events, Report(), time.monotonic()

    def run(self) -> None:
        with self.events:
            while not self.report.finished and (line := self.events.readline(_LONGEST_LINE)):
                with contextlib.suppress(ValueError, KeyError, TypeError):  # a line that we didn't write
                    self.report.hear(line)
                    self.last_heard = time.monotonic()


def bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, files in folder.walk():
        for name in files:
            with contextlib.suppress(OSError):
                total += (parent / name).lstat().st_size
    return total


def _resident_bytes(family: list[psutil.Process]) -> int:
    total = 0
    for member in family:
        with contextlib.suppress(psutil.Error):
            total += member.memory_info().rss
    return total


def _ending(code: int | None) -> str:
    return f"was ended by {signal.strsignal(-code)}" if code and code < 0 else f"exited with code {code}"


def supervise(child: Child, folder: Path, limits: Limits) -> Report:
    """Until it has finished, died or broken a limit. Nothing that it started is left running."""
    listener, family, bytes_at_first = _Listener(child.events), [child.process], None
    report, broken_limit = listener.report, ""
    listener.start()
    try:
        while not broken_limit:
            listener.join(_CENSUS_SECONDS)
            if time.monotonic() > limits.deadline:
                raise OutOfTime
            if not listener.is_alive():
                break
            with contextlib.suppress(psutil.Error):
                family = [child.process, *child.process.children(recursive=True)]
                if child.process.status() == psutil.STATUS_ZOMBIE:  # and something that it started holds the pipe
                    break
            bytes_now = bytes_in(folder)
            bytes_at_first = bytes_now if bytes_at_first is None else bytes_at_first
            if _resident_bytes(family) - child.inherited_bytes > limits.memory * 1e9:
                broken_limit = f"used over {limits.memory:g} GB of memory"
            elif bytes_now - bytes_at_first > MOST_BYTES_WRITTEN:
                broken_limit = f"wrote over {MOST_BYTES_WRITTEN / 1e9:g} GB of files"
            elif report.step >= 0 and time.monotonic() - listener.last_heard > limits.stall:
                broken_limit, report.stalled = f"stood still for {limits.stall:.3g} s", True
        if not (broken_limit or report.finished):
            time.sleep(_CENSUS_SECONDS)  # it is on its way out, and killing it would hide its exit code
    finally:
        code = _end(child.process, family, has_finished=report.finished)
        listener.join(1)
    if not report.finished:
        report.stopped = broken_limit or _ending(code)
    return report


def _end(process: psutil.Process, family: list[psutil.Process], has_finished: bool) -> int | None:
    if not has_finished:
        kill_family(process)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    return process.wait()
