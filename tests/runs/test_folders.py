import csv
import errno
import json
import os
import runpy
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from helpers import DATA, SWINGY, example, same_results
from swingy_jax.core import plugins
from swingy_jax.runs import checkpoints, folder
from swingy_jax.studies.driver import Interrupted
from swingy_jax.training import pool

QUIET = {"pictures": False}


def contents(path):
    return {file: file.read_bytes() for file in Path(path).rglob("*") if file.is_file() and file.name != "lock"}


@pytest.fixture
def stop_after(monkeypatch):
    """Ctrl-C after so many chunks, which are kept small."""
    advance = pool.Pool.advance

    def arm(chunks):
        count = iter(range(1, 10**9))

        def counted(self):
            self.chunk.size = 200
            advance(self)
            if next(count) == chunks:
                signal.raise_signal(signal.SIGINT)

        monkeypatch.setattr(pool.Pool, "advance", counted)

    return arm


@pytest.fixture
def stopped(stop_after):
    stop_after(1)
    with pytest.raises(Interrupted):
        sj.train({"ticks": 50_000, "seeds": 2}, out="run", **QUIET)
    return Path("run")


def test_a_folder_holds_what_it_promises_and_its_config_trains_the_same_run(small_run):
    with (small_run.path / "summary.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["variant"], row["seed"], row["games"], row["max_score"]) for row in rows] == [
        ("first-100", seed, "100", "50") for seed in "34"
    ]
    assert [float(row["mean_score"]) for row in rows] == small_run.results().mean_score.tolist()
    manifest = json.loads((small_run.path / "run.json").read_text())
    assert manifest["format"] == 3
    assert manifest["versions"]["jax"]
    assert manifest["hardware"]["cores"]
    again = sj.train(small_run.path / "config.toml")
    assert again.summary == sj.load_run(small_run.path).summary
    assert same_results(again, sj.load_run(small_run.path), 4)
    with pytest.raises(sj.SwingyError, match="seeds 3 to 4, not 0"):
        sj.load_policy(small_run.path, seed=0)


def test_nothing_is_overwritten(small_run):
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("mine")
    for target in (small_run.path, "notes", "notes/mine.txt"):
        before = contents(Path(target).parent)
        with pytest.raises(sj.SwingyError, match="already exists"):
            sj.train({"ticks": 10}, out=target)
        assert contents(Path(target).parent) == before
    with pytest.raises(sj.SwingyError, match="already exists"):
        sj.train({"ticks": 10}, out="notes", resume=True)
    first, second = (sj.train({"ticks": 10, "name": "../../odd name"}, out=True, **QUIET).path for _ in range(2))
    assert (first, second) == (Path("runs/odd-name-1"), Path("runs/odd-name-2"))


def test_a_mistake_in_the_last_variant_is_found_before_anything_runs():
    for mistake in ({"bins": [1, 2]}, {"bins": 60_000}, {"target": lambda after: after.values}):
        with pytest.raises(sj.SwingyError, match="variant 'last'"):
            sj.sweep(variants={"first": {}, "last": mistake}, out="run")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        {"games": 60, "seeds": 70, "target": "sarsa", "epsilon": 0.01},
        {"ticks": 40_000, "seeds": 3, "parallel_games": 64, "evaluations": 2, "grid": {"n_step": [1, 2]}},
        {
            "ticks": 3000,
            "seeds": 1,
            "parallel_games": 3,
            "model": "linear",
            "replay": True,
            "replay_start": 9,
            "target_period": 100,
        },
        {"learner": example("count_bonus")["CountBonus"](), "games": 40, "max_trees": 20, "seeds": 5, "snapshots": 2},
    ],
    ids=["games", "ticks", "replay", "own"],
)
def test_resuming_again_and_again_ends_as_if_never_stopped_even_on_other_devices(settings, stop_after, monkeypatch):
    whole, stops = sj.train(settings), 0
    while True:
        stop_after(2 if stops < 2 else 10 * stops**2)
        try:
            resumed = sj.train(
                None if stops and "learner" not in settings else settings, out="run", resume=True, **QUIET
            )
            break
        except Interrupted:
            stops += 1
            monkeypatch.setattr(pool, "plan", lambda *_: ("cpu", 1, 2, False))
    assert stops >= 2
    assert all(same_results(whole, resumed, seed, (name, name)) for seed in whole.seeds[-3:] for name in whole.variants)
    assert resumed.summary == whole.summary
    assert resumed.study.to_toml() == whole.study.to_toml()
    assert not list(Path("run/checkpoint").glob("unfinished*"))


def test_a_full_disk_loses_nothing_that_was_saved(stopped, monkeypatch):
    def fill_up(path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(stopped)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "save_arrays", fill_up)
        patch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
        with pytest.raises(sj.SwingyError, match="No space left"):
            sj.train(out=stopped, resume=True)
    assert contents(stopped) == before
    assert sj.train(out=stopped, resume=True, **QUIET).summary == sj.train({"ticks": 50_000, "seeds": 2}).summary


def test_damage_changes_and_a_second_process_are_refused_and_lose_nothing(stopped):
    def refused(message, *config, **settings):
        before = contents(stopped)
        with pytest.raises(sj.SwingyError, match=message):
            sj.train(*config, out=stopped, resume=True, **settings)
        assert contents(stopped) == before

    with pytest.raises(sj.SwingyError, match="has not finished"):
        sj.load_run(stopped)
    refused("alpha was 0.1 and is now 0.2", alpha=0.2)
    refused("seeds were", seeds=1)
    refused("seeds were", seed=1)
    with folder.Folder(stopped).locked():
        refused("another process")
    config, original = stopped / "config.toml", (stopped / "config.toml").read_text()
    config.write_text(original.replace("gamma = 0.99", "gamma = 0.5"))
    refused("gamma was")
    refused("config.toml was changed", {"ticks": 50_000, "seeds": 2})
    config.write_text(original)
    (checkpoint,) = stopped.glob("checkpoint/*.npz")
    whole = checkpoint.read_bytes()
    for damaged in (whole[:-99], whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:], b""):
        checkpoint.write_bytes(damaged)
        refused("is damaged")


def test_a_finished_folder_that_is_damaged_or_from_the_future_is_refused(small_run):
    copy = Path(shutil.copytree(small_run.path, "copy"))
    (part,) = copy.glob("checkpoint/*.npz")
    np.savez(part, variant=np.array([{"a": "pickle"}]))
    with pytest.raises(sj.SwingyError, match="damaged"):
        sj.load_policy(copy)
    part.unlink()
    with pytest.raises(sj.SwingyError, match="missing"):
        sj.load_policy(copy)
    for text, message in (('{"format": 4}', "format 4"), ("[]", "damaged"), ("{", "damaged")):
        (copy / "run.json").write_text(text)
        with pytest.raises(sj.SwingyError, match=message):
            sj.load_run(copy)


def test_a_users_features_are_stored_by_name_and_must_be_registered_unchanged(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})

    def height(seen):
        return seen[..., 5]

    trained = sj.train({"ticks": 2000}, features=height, out="run", **QUIET)
    assert sj.load_run("run").summary == trained.summary
    with pytest.raises(sj.SwingyError, match=r"'height'.*sj\.register or --plugin"):
        sj.load_policy("run")
    sj.register(lambda seen: 343 - seen[..., 5] // 2 * 2, "height")
    with pytest.raises(sj.SwingyError, match="features changed after"):
        sj.load_policy("run")
    sj.register(height)
    assert np.array_equal(sj.load_policy("run").parameters, trained.policy().parameters)


def test_format_1_keeps_opening_and_resuming():
    """The samples were written by the first release. Never write them again."""
    expected = json.loads((DATA / "format-1" / "expected.json").read_text())
    run = sj.load_run(DATA / "format-1" / "finished")
    assert run.summary == expected["summary"]
    for variant, values in expected["values"].items():
        np.testing.assert_allclose(run.policy(0, variant).values(np.array(expected["observations"])), values, atol=1e-4)
    resumed = sj.train(out=shutil.copytree(DATA / "format-1" / "unfinished", "run"), resume=True, **QUIET)
    assert resumed.summary == expected["resumed"]


@pytest.mark.parametrize("name", ["sarsa", "double", "monte-carlo", "prioritised", "dqn"])
def test_each_kind_of_learner_resumes_from_format_1_to_the_first_releases_result(name):
    expected = json.loads((DATA / "format-1" / "stopped" / "expected.json").read_text())[name]
    sj.train(out=shutil.copytree(DATA / "format-1" / "stopped" / name, "run"), resume=True, **QUIET)
    resumed = sj.load_run("run")
    assert resumed.summary == expected["summary"]
    np.testing.assert_allclose(resumed.policy().parameters, expected["parameters"], 0, 1e-5 * (name == "dqn"))


def test_format_2_keeps_opening_and_resuming(monkeypatch):
    """The samples were written by the second release. Never write them again."""
    monkeypatch.setattr(plugins, "_registered", {"countbonus": example("count_bonus")["CountBonus"]})
    expected = json.loads((DATA / "format-2" / "expected.json").read_text())
    run = sj.load_run(DATA / "format-2" / "finished")
    assert run.summary == expected["summary"]
    assert run.results("own").metrics["td_error"].tolist() == expected["td_error"]
    for variant, values in expected["halfway"].items():
        found = run.policy(0, variant, at=0.5).values(np.array(expected["observations"]))
        np.testing.assert_allclose(found, values, atol=1e-4)
    resumed = sj.train(out=shutil.copytree(DATA / "format-2" / "unfinished", "run"), resume=True, **QUIET)
    assert resumed.summary == expected["resumed"]


def test_format_3_keeps_opening_and_growing(monkeypatch):
    """The sample was written by the third release, and stopped while it grew. Never write it again."""
    monkeypatch.setattr(plugins, "_registered", {})
    expected = json.loads((DATA / "format-3" / "expected.json").read_text())
    copy = Path(shutil.copytree(DATA / "format-3" / "growing", "run"))
    assert sj.load_run(copy).summary == expected["summary"]
    runpy.run_path(str(next(copy.glob("sources/*/plugin.py"))))
    assert sj.sweep(out=copy, resume=True, **QUIET).summary == expected["grown"]


def test_a_folder_copied_over_an_older_one_has_only_its_own_results():
    for out, alpha in (("old", 0.1), ("new", 0.9)):
        sj.train(ticks=5000, alpha=alpha, seeds=2, out=out, **QUIET)
    for name in ("finished-0.npz", "finished-z.npz"):  # so that it comes both first and last
        shutil.copy(next(Path("old").glob("checkpoint/finished-????*")), Path("old/checkpoint") / name)
    assert sj.load_run("old").summary != sj.load_run("new").summary
    assert sj.load_run(shutil.copytree("new", "old", dirs_exist_ok=True)).summary == sj.load_run("new").summary


def test_two_format_1_runs_in_one_folder_are_refused():
    copy = Path(shutil.copytree(DATA / "format-1" / "finished", "copy"))
    arrays = dict(np.load(next(copy.glob("checkpoint/*.npz"))))
    np.savez(copy / "checkpoint" / "finished-older.npz", **arrays | {"curve": 2 * arrays["curve"]})
    with pytest.raises(sj.SwingyError, match="two different runs"):
        sj.load_policy(copy, variant="table")


def test_a_pupil_keeps_its_teacher_whatever_becomes_of_the_teachers_folder(small_run):
    shutil.copytree(small_run.path, "teacher")
    summary = sj.train(follow="teacher", ticks=2000, out="pupil", **QUIET).summary
    shutil.rmtree("teacher")
    seen = np.array([[235, 300, 100, -5, 57 + bot, bot, 4] for bot in range(0, 300, 10)], np.float32)
    moved = Path("pupil").rename("moved")
    assert sj.load_policy(moved)(seen).tolist() == small_run.policy()(seen).tolist() != [0] * 30
    assert sj.train(moved / "config.toml").summary == sj.train(out=moved, resume=True, **QUIET).summary == summary


def test_where_the_file_system_has_no_locks_a_killed_jobs_file_blocks_nothing(stopped, monkeypatch):
    def missing(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(
        pytest.importorskip("fcntl", reason="Windows always has locks, which are tested above"), "flock", missing
    )
    (stopped / "checkpoint" / "lock").write_text("1\nanother-machine\n")
    assert sj.train(out=stopped, resume=True, **QUIET).summary[0]["ticks"] == 50_000


def test_an_evaluation_that_is_stopped_loses_no_training(monkeypatch):
    settings = {"preset": "first-100", "games": 20, "max_trees": 5, "eval_games": 3000, "eval_max_trees": 20}
    advance = pool.Pool.advance

    def stopping_in_the_evaluation(self):
        advance(self)
        if self.evaluating is not None:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(pool.Pool, "advance", stopping_in_the_evaluation)
        sj.train(settings, out="run", **QUIET)
    assert "policy/model/weights" in np.load(next(Path("run").glob("checkpoint/unfinished*")))
    assert sj.train(out="run", resume=True, **QUIET).summary == sj.train(settings).summary


def test_after_kill_9_a_command_goes_on_from_its_last_checkpoint():
    command = [
        *SWINGY,
        "train",
        "first-100",
        "--ticks",
        "6e7",
        "--parallel-games",
        "2",
        "--out",
        "run",
        "--no-pictures",
    ]
    hurried = "import swingy_jax.runs.checkpoints as c, swingy_jax.cli as cli; c.SECONDS_BETWEEN = 0; cli.main()"
    with subprocess.Popen([command[0], "-c", hurried, *command[3:]], stderr=subprocess.DEVNULL) as process:
        while not list(Path().glob("run/checkpoint/unfinished*")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode != 0
    resumed = sj.train(out="run", resume=True, **QUIET)
    assert same_results(resumed, sj.train("first-100", ticks=6e7, parallel_games=2), 0)


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses, which test_output.py tests")
def test_two_processes_get_the_results_of_one():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    Path("study.toml").write_text("seeds = 5\ngames = 40\n[grid]\nalpha = [0.1, 0.4]\n")
    command = [
        *SWINGY,
        "sweep",
        "study.toml",
        "--out",
        "run",
        "--no-pictures",
        "--coordinator",
        address,
        "--processes",
        "2",
    ]
    processes = [  # which have different numbers of cores
        subprocess.Popen(
            [*command, "--process-id", rank],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"JAX_NUM_CPU_DEVICES": cores},
        )
        for rank, cores in ("01", "13")
    ]
    try:
        printed = [process.communicate(timeout=200)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert ["alpha=0.4" in text for text in printed] == [True, False]
    assert len(list(Path("run").glob("checkpoint/finished*"))) >= 2
    assert sj.load_run("run").summary == sj.sweep("study.toml").summary
