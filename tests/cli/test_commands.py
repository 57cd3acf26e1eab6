import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

import swingy_jax as sj
from helpers import ROOT, press_ctrl_c, swingy, with_ctrl_c
from swingy_jax.benchmarks import _ROWS, Benchmark, bench, cases
from swingy_jax.cli import common, main


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs in this process, where JAX has already started."""
    monkeypatch.setattr(common, "_set_up_jax", lambda: None)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code or 0, *capsys.readouterr()

    return run


def test_train_as_a_new_user_would_and_again_without_compiling(monkeypatch):
    sj.solve(gravity=1)  # so that on a slow machine too, each command names the optimum
    first = swingy("train", "tabular", "--ticks", "2e6")
    assert first.returncode == 0, first.stderr
    assert re.search(r"Gravity 1: [\d.]+ \(.*\) trees per death.*\nGravity 4: ", first.stdout)
    bars = r"tabular on 1 × CPU core: |[a-z][\w ]+: .*\[\d\d:\d\d"  # a slow solve or export has a bar too
    assert [line for line in first.stderr.splitlines() if line.strip() and not re.match(bars, line)] == []
    assert "100%" in first.stderr
    assert first.stdout.startswith("Training Q-learning, in a table on the features cases; 1 seed of 2,000,000 ticks\n")
    assert {path.name for path in Path("runs/tabular-1").iterdir()} == {
        "config.toml",
        "run.json",
        "checkpoint",
        "summary.csv",
        "curve.png",
        "policy.gif",
    }
    damaged = list(Path(os.environ["SWINGY_CACHE"]).glob("compiled/jit__advance-*-cache"))
    assert damaged
    for entry in damaged:
        entry.write_bytes(entry.read_bytes()[:100])
    assert "Warning" not in swingy("train", "tabular", "--ticks", "2e6", "--no-pictures").stderr
    monkeypatch.setenv("JAX_EXPLAIN_CACHE_MISSES", "1")
    second = swingy("train", "tabular", "--ticks", "2e6", "--no-pictures")
    assert second.stdout.splitlines()[:3] == first.stdout.splitlines()[:3]
    assert "TRACING CACHE MISS" in second.stderr
    assert "PERSISTENT COMPILATION CACHE MISS" not in second.stderr


def test_ctrl_c_saves_and_says_how_to_go_on():
    arguments = [*with_ctrl_c("import swingy_jax.cli; swingy_jax.cli.main()"), "train", "first-100", "--ticks", "1e12"]
    with subprocess.Popen([*arguments, "--out", "my run"], stderr=subprocess.PIPE) as process:
        while b"first-100 on" not in (line := process.stderr.readline()):  # until it trains
            assert line
        press_ctrl_c(process)
        printed = process.stderr.read().decode()
        assert process.wait() == 130
    assert re.search("swingy train --resume --out ['\"]my run['\"]", printed)
    assert "Traceback" not in printed
    assert list(Path("my run").glob("checkpoint/unfinished*"))


def test_ctrl_c_stops_a_command_that_would_swallow_it():
    code = """
import swingy_jax.cli as cli, time
@cli.swingy.command()
def deaf():
    print(flush=True)
    for _ in range(2):
        try: time.sleep(20)
        except KeyboardInterrupt: pass
cli.main()"""
    with subprocess.Popen([*with_ctrl_c(code), "deaf"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.1)
        press_ctrl_c(process)
        assert process.wait() == 130


def test_output_survives_a_windows_code_page():
    done = swingy("train", "--help", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert re.search("Common options:\n +--seeds.*The target:.*λ.*Several machines", done.stdout, re.DOTALL)


def test_a_learner_comes_through_a_plugin_with_its_fields_as_options(command):
    plugin = ["--plugin", ROOT / "examples" / "count_bonus.py"]
    options = ["--learner", "countbonus", "--learner.bonus", "0.2", "--learner.bins=9", "--games", 5, "--no-pictures"]
    code, printed, _ = command("train", *plugin, *options, "--out", "run")
    assert (code, printed.splitlines()[0]) == (0, "Training CountBonus; 1 seed of 5 games")
    assert '"learner.bonus" = 0.2\n"learner.bins" = 9' in Path("run/config.toml").read_text()
    assert command("eval", "run", *plugin, "--games", 5, "--max-trees", 5)[0] == 0


def test_a_grid_from_the_shell_grows_and_only_what_was_written_is_named(command):
    options = ["--games", 5, "--seeds", 2, "--out", "run", "--no-pictures"]
    assert command("sweep", "--grid", "alpha=0.1,0.3", "--grid", "gravities=[[1],[1,4]]", *options)[0] == 0
    assert sj.load_run("run").variants[:2] == ["alpha=0.1, gravities=1", "alpha=0.1, gravities=1 4"]
    Path("run/report").mkdir()
    Path("run/report/report.html").write_text("an older report")
    assert command("sweep", "--resume", *options[:2], "--seeds", 3, *options[4:])[1].endswith("In run: summary.csv\n")


def test_json_is_all_that_is_printed(command, small_run):
    for arguments in (
        ["eval", small_run.path, "--games", "1e2"],
        ["eval", "OPTIMAL", "--games", 8, "--max-trees", 9],
        ["solve"],
    ):
        code, printed, _ = command(*arguments, "--json")
        assert code == 0
        assert [(entry["gravity"], entry["trees_per_death"] > 0) for entry in json.loads(printed)["results"]] == [
            (1, True),
            (4, True),
        ]


def test_text_output_and_the_other_commands(command, small_run):
    assert "22.323 trees per death" in command("solve", "--gravity", 1)[1]
    assert re.search(
        r"of optimum.*causes\nfirst-100 +1 .*%.*cap 1,000.*upper trunk", command("eval", small_run.path)[1]
    )
    assert (
        "at gravity 4"
        in command("replay", small_run.path, "--seed", 4, "--gravity", 4, "--out", "a.png", "--overlays", "none")[1]
    )
    assert "Wrote map.png" in command("map", "optimal")[1]
    assert "--epsilon-decay" in command("train", "--help")[1]


def test_options_are_settings_and_a_plugin_brings_parts(command):
    Path("mine.py").write_text("import swingy_jax as sj\nsj.register(lambda seen: seen[..., 5], 'Altitude')")
    Path("study.toml").write_text('features = "altitude"\ngames = 5\n[grid]\nalpha = [0.1, 0.2]')
    options = [
        "--plugin",
        "mine.py",
        "--seeds",
        2,
        "--gravities",
        "1,2",
        "--max_trees",
        "1e1",
        "--swing-first",
        "--no-pictures",
    ]
    code, printed, _ = command("sweep", "study.toml", *options)
    assert code == 0
    assert "gravity 2" in printed
    assert "Too few seeds" in printed
    config = Path("runs/study-1/config.toml").read_text()
    assert all(line in config for line in ('features = "altitude"', "max_trees = 10", "swing_first = true"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--alpah", 1], "--alpha"),
        (["train", "--lr", 1], "--alpha"),
        (["train", "--resume", "--out", "typo"], "no run to resume"),
        (["train", "--learner", "Nobody"], "--plugin"),
        (["train", "--gamma", "nan"], "gamma"),
        (["train", "--seeds", "1.5"], "whole number"),
        (["train", "--resume"], "--out"),
        (["train", "--parallel-games", "1e9"], "parallel_games"),
        (["train", "dqm"], "did you mean 'dqn'"),
        (["trian"], "train"),
        (["sweep"], "FILE.toml"),
        (["sweep", "--grid", "alpha"], "NAME=VALUE"),
        (["train", "--learner.size", "1,000"], "ambiguous"),
        (["eval", "nowhere"], "does not exist"),
        (["eval", "."], "not a run folder"),
        (["eval", "optimal", "--games", 0], "games"),
        (["solve", "--gravity", 99], "gravities"),
        (["replay", "optimal"], "--out"),
        (["play"], "no display"),
        (["report", "optimal"], "optimal"),
    ],
)
def test_bad_input_gets_one_line(command, arguments, message):
    code, printed, complaint = command(*arguments)
    assert (code, printed, complaint.count("\n")) == (2, "", 1)
    assert message in complaint
    assert not list(Path().iterdir())


def test_the_benchmark_counts_real_ticks_and_holds_each_case_against_its_baseline(monkeypatch):
    assert cases.training({}, seeds=2, ticks=100)() == 200
    assert cases.gymnasium_vector("SwingyMonkey-v0", 3, 4)() == 12
    assert cases.course_class(50) >= 50
    found = {case: (10.0 * number, 1.0) for number, (_, case, _) in enumerate(_ROWS, 1)} | {"C learners": (8.0, None)}
    machine = cases.describe_machine()
    monkeypatch.setattr("swingy_jax.benchmarks._measure", lambda cores, bar: found | {"machine": machine})
    result = bench()
    assert isinstance(result, Benchmark)
    assert [row["ratio"] for row in result.results[:5]] == [None, 2.5, 3.75, 5, 2.5]
    assert "C compiler" in str(result)
