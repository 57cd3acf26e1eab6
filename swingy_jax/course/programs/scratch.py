"""A scratch folder and processes that don't outlive their owner, even if it is killed.

A janitor process makes the folder, and waits on a pipe from the owner. However the owner ends, the pipe closes. The
janitor then kills the processes that it was told of, and deletes the folder.
"""

import contextlib
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import psutil

from swingy_jax.core.errors import SwingyError
from swingy_jax.course.programs.confinement import program_environment

_ATTEMPTS_TO_DELETE = 50  # Windows holds a killed process's files for a moment


def start_module(module: str, environment: Mapping[str, str], folder: Path | None = None) -> psutil.Popen:
    """With pipes to and from it, and out of the reach of Ctrl-C."""
    return psutil.Popen(
        [sys.executable, "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env=environment,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def kill_family(process: psutil.Process) -> None:
    """Each is stopped before its children are listed, so that it starts no more."""
    family = [process]
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.suspend()
            family += member.children()
    for member in reversed(family):
        if sys.platform != "win32" and member.is_running():
            with contextlib.suppress(OSError):
                os.killpg(member.pid, signal.SIGKILL)  # with any orphans in its group
        with contextlib.suppress(psutil.Error):
            member.kill()


def delete(path: Path) -> None:
    """A file or a folder, even if it has been made read-only."""
    if path.is_symlink() or path.is_junction():
        path.unlink()
    elif path.is_dir():
        path.chmod(stat.S_IRWXU)
        for folder, subfolders, files in path.walk():
            # Windows can't delete a read-only file; elsewhere only the folder's mode matters.
            for name in [*subfolders, *files] if sys.platform == "win32" else subfolders:
                (folder / name).chmod(stat.S_IRWXU)
        shutil.rmtree(path)
    else:
        if sys.platform == "win32" and path.exists():
            path.chmod(stat.S_IRWXU)
        path.unlink(missing_ok=True)


class Scratch:
    def __init__(self) -> None:
        environment = os.environ | program_environment() | {"TMPDIR": tempfile.gettempdir()}
        self._janitor, self._lock = start_module(__name__, environment), threading.Lock()
        if not (answer := self._janitor.stdout.readline()):
            self.close()
            raise SwingyError(f"can't make a scratch folder in {tempfile.gettempdir()}; is the disk full?")
        self.path = Path(json.loads(answer))

    def start(self, module: str, environment: Mapping[str, str]) -> psutil.Popen:
        """The module must do nothing until it is sent work, and end when its input does."""
        with self._lock:
            if self._janitor.stdin.closed:
                raise SwingyError("the scratch folder has been closed")
            process = start_module(module, environment, self.path)
            self._janitor.stdin.write(b"%d\n" % process.pid)
            self._janitor.stdin.flush()
        return process

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._janitor.stdin.close()
        self._janitor.wait()
        self._janitor.stdout.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _be_janitor() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler sends it to every process of a job at once
    folder, processes = Path(tempfile.mkdtemp(prefix="swingy-")).resolve(), []
    with contextlib.suppress(OSError):
        print(json.dumps(str(folder)), flush=True)
        for line in sys.stdin:
            with contextlib.suppress(psutil.Error):
                processes.append(psutil.Process(int(line)))
    for process in processes:
        kill_family(process)
    for _ in range(_ATTEMPTS_TO_DELETE):
        with contextlib.suppress(OSError):
            return delete(folder)
        time.sleep(0.1)


if __name__ == "__main__":
    _be_janitor()
