"""Ctrl-C: stopping soon whatever is going on, except while there is something to save first."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator

_GRACE_SECONDS = 0.5
_deferring = threading.Event()


@contextlib.contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Ctrl-C or SIGTERM asks for a checkpoint and a stop. A second one stops at once."""
    requested = threading.Event()

    def request(number: int, frame: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, request) or signal.SIG_DFL)
        _deferring.set()
        stack.callback(_deferring.clear)
        yield requested.is_set


def never_lose_one() -> None:
    """For a command. Python drops a KeyboardInterrupt that lands in a destructor, and delays one in a compile."""
    listening, ringing = socket.socketpair()
    ringing.setblocking(False)
    signal.set_wakeup_fd(ringing.fileno())

    def watch() -> None:
        with listening, ringing:
            presses = 0
            while presses <= _deferring.is_set():
                presses += listening.recv(1)[0] == signal.SIGINT
            time.sleep(_GRACE_SECONDS)
            while _is_cleaning_up():
                time.sleep(_GRACE_SECONDS)
            os._exit(130)

    threading.Thread(target=watch, daemon=True).start()


def _is_cleaning_up() -> bool:
    error = sys._current_exceptions().get(threading.main_thread().ident or 0)
    return any(isinstance(raised, KeyboardInterrupt) for raised in (error, getattr(error, "__context__", None)))
