"""Progress and files on the machines that users have."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import swingy_jax as sj
from swingy_jax.core import files, waiting

TRAIN = [sys.executable, "-m", "swingy_jax", "train", "--games", "5", "--no-pictures", "--out", "run"]


def test_a_log_gets_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(waiting, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(waiting, "_SECONDS_BETWEEN_LINES", 0)
    with waiting.showing_progress():
        for _ in waiting.progress_bar("outer", "things", range(2)):
            list(waiting.progress_bar("inner", "things", range(2)))
        sj.train(games=5, progress=True)
    lines = capsys.readouterr().err.removesuffix("\n").split("\n")
    assert {line.partition(":")[0] for line in lines} == {"outer", "inner", "run on 1 × CPU core"}
    assert all(line.isprintable() and "█" not in line for line in lines)
    assert re.fullmatch(r"run on 1 × CPU core: 100%, [\d:<]+, [\d.]+ ticks, .*", lines[-1])


@pytest.mark.parametrize("missing", [True, False])
def test_the_library_trains_with_standard_error_closed(missing, monkeypatch):
    (closed := io.StringIO()).close()
    monkeypatch.setattr(sys, "stderr", None if missing else closed)
    assert sj.train(games=5, progress=True).summary[0]["games"] == 5


def test_the_command_trains_when_the_reader_of_standard_error_has_gone():
    reading, writing = os.pipe()
    os.close(reading)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    finished = subprocess.run(TRAIN, stdout=subprocess.PIPE, stderr=writing, env=environment)
    os.close(writing)
    assert finished.returncode == 0
    assert sj.load_run("run").summary[0]["games"] == 5


def held_open(monkeypatch, times):
    """As Windows behaves while another program has the file open."""
    replace, refusals = Path.replace, iter(range(times))

    def refusing(path, target):
        if next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(files, "_WAITS", (0, 0, 0))


def test_a_file_that_is_held_open_for_a_moment_is_replaced(monkeypatch):
    held_open(monkeypatch, 3)
    files.write_text(Path("summary.csv"), "new")
    assert Path("summary.csv").read_text() == "new"


def test_a_file_that_stays_open_is_named_and_kept(monkeypatch):
    Path("summary.csv").write_text("old")
    held_open(monkeypatch, 4)
    with pytest.raises(sj.SwingyError, match=r"can't write summary\.csv"):
        files.write_text(Path("summary.csv"), "new")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_a_checkpoint_that_is_held_open_does_not_end_training(monkeypatch):
    replace = Path.replace

    def refusing_checkpoints(path, target):
        if target.name.startswith("unfinished"):
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refusing_checkpoints)
    monkeypatch.setattr(files, "_WAITS", ())
    monkeypatch.setattr("swingy_jax.runs.checkpoints.SECONDS_BETWEEN", 0)
    assert sj.train(ticks=50_000, out="run", pictures=False).summary[0]["ticks"] == 50_000


def test_windows_says_that_it_cannot_share_a_study(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(sj.SwingyError, match="on Windows"):
        sj.join_cluster("localhost:1234", 2, 0)
