"""Inside a worker. It imports the libraries that tasks need, and forks for each task, so no task sees another.

Where it can't fork safely, as on Windows, it does one task itself and ends.
"""

import contextlib
import gc
import importlib
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from typing import IO, NamedTuple

import psutil
from tqdm import tqdm

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.user_code import is_users_module

READY = b"the worker is ready\n"
_ANSWERED = 86  # an exit status that a learner which ends its process is unlikely to choose


class Request(NamedTuple):
    libraries: list[str]
    call: bytes  # a pickle of a function and its arguments


class Reply(NamedTuple):
    result: bytes  # a pickle
    error: Exception | None
    takes_more: bool


def _end_with(parent: int) -> None:
    """Leave no orphan behind a parent that was killed."""

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def serve(parent: int) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what learners print must stay out of the replies, and out of a command's JSON
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a process that ends abruptly would leak
    replies.write(READY)
    replies.flush()
    with contextlib.suppress(EOFError):
        while True:
            request: Request = pickle.load(requests)
            for name in request.libraries:
                with contextlib.suppress(Exception):  # the task will meet the error again, and say whose it is
                    is_users_module(importlib.import_module(name))  # an answer that every task needs, and is cached
            # A fork would leave any other thread behind, and whatever that thread had locked would stay so.
            if sys.platform == "win32" or psutil.Process().num_threads() > 1:
                _answer(request, replies, parent, takes_more=False)
            gc.freeze()
            if (child := os.fork()) == 0:
                _answer(request, replies, parent, takes_more=True)
            if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != _ANSWERED:
                os.killpg(0, signal.SIGKILL)  # with any process that the task started, so that the pipe closes
    os._exit(0)


def _answer(request: Request, replies: IO[bytes], parent: int, takes_more: bool) -> None:
    """Do the task, and end this process without waiting for any thread of the learner's."""
    try:
        _end_with(parent)
        try:
            function, arguments = pickle.loads(request.call)
            reply = Reply(pickle.dumps(function(*arguments)), None, takes_more)
        except SwingyError as error:
            reply = Reply(b"", error, takes_more)
        except BaseException:
            reply = Reply(b"", RuntimeError(f"a worker failed:\n{traceback.format_exc()}"), takes_more)
        gc.collect()  # which closes the learner's files
        pickle.dump(reply, replies)
        replies.flush()
        os._exit(_ANSWERED)
    finally:
        os._exit(1)
