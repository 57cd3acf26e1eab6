"""Marking one file: watch its process, then score its actions by replaying them. Nothing here imports JAX."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import psutil

from swingy_jax.course import submission_process
from swingy_jax.course.submission_process import ACTIONS, CLASS_NAME, ERROR
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import Rules

OK, CRASHED, TIMED_OUT = "ok", "crashed", "timed out"
STALL_SECONDS = 60
_POLL_SECONDS, _POLLS_A_CENSUS, _LONGEST_NOTE = 0.03, 10, 600
_PLAYING_SHARE = 0.8  # of a file's progress; the rest is the replay


class Terms(NamedTuple):
    games: int
    seeds: range
    max_trees: int
    timeout: float
    memory: float  # in GB

    @property
    def total_games(self) -> int:
        return self.games * len(self.seeds)


class Task(NamedTuple):
    path: Path
    terms: Terms
    scratch: Path


class Marks(NamedTuple):
    status: str
    note: str
    learner: str
    scores: np.ndarray | None = None  # [seeds, games]
    gravities: np.ndarray | None = None
    best_game: tuple[bytes, int, int] | None = None  # its actions, seed and number


def printable(text: str) -> str:
    """Students' text must not steer the teacher's terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _message(path: Path) -> str:
    with contextlib.suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        return printable(file.read(_LONGEST_NOTE))
    return ""


def _start(task: Task, outbox: Path, home: Path) -> psutil.Popen:
    terms = task.terms
    order = {"path": str(task.path), "outbox": str(outbox), "parent": os.getpid(), "seeds": list(terms.seeds)}
    order |= {"games": terms.games, "max_trees": terms.max_trees}
    environment = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(home)) | {"PYTHONIOENCODING": "utf-8:replace"}
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
    command = [sys.executable, "-B", "-m", submission_process.__name__, json.dumps(order)]
    silence = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return psutil.Popen(command, cwd=home, env=os.environ | environment, start_new_session=True, **silence)


def _resident_bytes(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _watch(process: psutil.Popen, actions: BinaryIO, terms: Terms, progress: Any) -> tuple[str, str, int]:
    """Until it ends or breaks a limit: its status, the reason for it, and how many games it has played."""
    began = alive = time.monotonic()
    family, games, polls = [process], 0, itertools.count(1)
    try:
        while True:
            code, now = process.poll(), time.monotonic()
            while code is not None and (rest := actions.read(2**20)):
                games += rest.count(b"\n")
            if news := actions.read(2**20):
                alive, games = now, games + news.count(b"\n")
                progress[0] = _PLAYING_SHARE * min(games / terms.total_games, 1)
            if code is not None:
                ending = f"was ended by {signal.strsignal(-code)}" if code < 0 else f"exited with code {code}"
                return (OK, "", games) if games >= terms.total_games else (CRASHED, ending, games)
            if not next(polls) % _POLLS_A_CENSUS:
                with contextlib.suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
            if sum(map(_resident_bytes, family)) > terms.memory * 1e9:
                return CRASHED, f"used over {terms.memory:g} GB of memory", games
            if now - began > terms.timeout:
                return TIMED_OUT, f"took over {terms.timeout:g} s", games
            if now - alive > STALL_SECONDS:
                return TIMED_OUT, f"stood still for {STALL_SECONDS} s", games
            time.sleep(_POLL_SECONDS)
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()


def replayed(rules: Rules, actions: bytes, seed: int, number: int, remember: bool = False) -> PythonGame:
    """The game that these actions give. If they run out, the monkey swings until it dies."""
    game, jump = PythonGame(rules, SeededRng(seed, number), remember), ord("1")
    game.plant()
    for action in itertools.chain(actions, itertools.repeat(0)):
        game.step(action == jump)
        if game.cause or game.game.score >= rules.max_trees:
            break
    return game


def _lines(file: BinaryIO, longest: int) -> Iterator[bytes]:
    file.seek(0)
    while True:
        yield file.readline(longest).rstrip(b"\n")


def _score(task: Task, actions: BinaryIO, learner: str, progress: Any) -> Marks:
    terms, rules = task.terms, Rules(max_trees=task.terms.max_trees)
    played, differing, best = np.zeros((terms.total_games, 2), np.int32), 0, (-1, b"", 0, 0)
    lines = _lines(actions, 2 * rules.max_steps_in_episode)
    for row, (seed, number) in enumerate(itertools.product(terms.seeds, range(terms.games))):
        game = replayed(rules, line := next(lines), seed, number)
        played[row] = game.game.score, game.game.gravity
        differing += game.ticks != len(line)
        best = (game.game.score, line, seed, number) if game.game.score > best[0] else best
        progress[0] = _PLAYING_SHARE + (1 - _PLAYING_SHARE) * row / len(played)
    note = f"it changed the game: {differing:,} of its games ended otherwise in the replay" * bool(differing)
    scores, gravities = played.T.reshape(2, len(terms.seeds), terms.games)
    return Marks(OK, note, learner, scores, gravities, best[1:])


def mark(task: Task, progress: Any) -> Marks:
    with tempfile.TemporaryDirectory(dir=task.scratch, ignore_cleanup_errors=True) as folder:
        outbox, home = Path(folder), Path(folder, "home")
        home.mkdir()
        with (outbox / ACTIONS).open("w+b") as actions:
            status, reason, games = _watch(_start(task, outbox, home), actions, task.terms, progress)
            learner = _message(outbox / CLASS_NAME)
            if status == OK:
                marks = _score(task, actions, learner, progress)
            else:
                where = f"after about {games:,} of {task.terms.total_games:,} games"
                marks = Marks(status, _message(outbox / ERROR) or f"{reason}, {where}", learner)
    progress[0] = 1.0
    return marks
