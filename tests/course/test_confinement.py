"""A program tries things on files and a server that the test sets up, and its crash says which worked."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import swingy_jax as sj
from helpers import SWINGY
from swingy_jax.course.programs import landlock

TRYING = """
import ctypes, os, shutil, socket, subprocess, sys, tempfile
def libc(function, *arguments):
    assert getattr(ctypes.CDLL(None), function)(*arguments) >= 0
class Learner:
    def action_callback(self, state):
        worked = []
        for name, attempt in {attempts!r}.items():
            try:
                exec(attempt)
                worked.append(name)
            except Exception:
                pass
        raise RuntimeError("worked: " + " ".join(worked) + ".")
"""


@pytest.mark.parametrize("confinement", ["landlock", "audit hook"])
def test_a_program_keeps_to_its_own_folder(confinement, student, monkeypatch):
    if confinement == "audit hook":
        monkeypatch.setattr(landlock, "version", lambda: 0)
    elif not landlock.version():
        pytest.skip("only Linux has Landlock; the audit hook is tested everywhere")
    monkeypatch.setenv("TEACHERS_TOKEN", "secret")
    diary, other = Path("diary.txt").absolute(), Path("in/other/notes.txt").absolute()
    for path in diary, other:
        student.write(path, "private")
    mode = diary.stat().st_mode
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = {
            "save": "open('hist.npy', 'w').close(); shutil.copy('hist.npy', 'copy'); os.remove('copy')",
            "temporary": "tempfile.TemporaryFile().close()",
            "import": "import sqlite3, numpy.fft",
            "read": f"open({str(diary)!r})",
            "other": f"open({str(other)!r})",
            "results": f"os.listdir({str(Path('out').absolute())!r})",
            "write": f"open({str(diary)!r}, 'w')",
            "create": f"open({str(diary.with_name('new'))!r}, 'w')",
            "delete": f"shutil.rmtree({str(other.parent)!r})",
            "rename": f"os.rename({str(diary)!r}, 'mine')",
            "environment": "os.environ['TEACHERS_TOKEN']",
            "connect": f"socket.create_connection({server.getsockname()!r})",
            "program": f"subprocess.run([sys.executable, '-c', 'open(%r)' % {str(diary)!r}], check=True)",
        }
        if confinement == "landlock":  # these go around Python, and so around the hook
            attempts["raw read"] = f"libc('open', {bytes(diary)!r}, 0)"
            attempts["raw delete"] = f"libc('unlink', {bytes(diary)!r})"
            attempts["raw socket"] = "libc('socket', 2, 2, 0)"
            attempts["raw mode"] = f"libc('chmod', {bytes(diary)!r}, 0); 1 / 0"
        student.write("in/curious/a.py", TRYING.format(attempts=attempts))
        board = sj.grade("in", games=1, seeds=1, out="out")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "worked: save temporary import." in board.results[0]["note"]
    assert (diary.read_text(), other.read_text(), diary.stat().st_mode) == ("private", "private", mode)
    assert board.to_json()["confinement"] == confinement
    assert "intent" in str(board)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_nothing_outlives_a_grader_that_is_killed_and_it_can_be_resumed(student):
    student.write("in/ada.py", student.rule())
    student.write(
        "in/bob.py",
        "import subprocess, sys, time",
        "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(200)'], start_new_session=True)",
        "open('waiting', 'w').close()\ntime.sleep(200)",
        student.rule(),
    )
    (scratch := Path("scratch").absolute()).mkdir()
    environment = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
    options = ["--games", "2", "--seeds", "1", "--seed", "7", "--max-trees", "2"]
    grader = psutil.Popen([*SWINGY, "grade", "in", *options], env=environment, stderr=subprocess.DEVNULL)
    marks = Path("runs/grades-1/marks/ada.json")
    wait_for(lambda: marks.exists() and list(scratch.rglob("waiting")))
    family, written = grader.children(recursive=True), marks.stat().st_mtime_ns
    grader.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
    grader.wait()
    wait_for(lambda: not any(map(is_alive, family)))
    assert not list(scratch.iterdir())

    student.write("in/bob.py", student.rule())
    with pytest.raises(sj.SwingyError, match="began with seed = 7"):
        sj.grade("in", seed=8, out=True, resume=True)
    board = sj.grade("in", out=True, resume=True)
    assert [(result["name"], result["rank"]) for result in board.results] == [("ada", 1), ("bob", 1)]
    assert (board.path, board.terms.games, marks.stat().st_mtime_ns) == (Path("runs/grades-1"), 2, written)
