import csv
import html
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from helpers import swingy
from swingy_jax.classic import SwingyMonkey
from swingy_render.recording import load

GAMES, SEEDS, FIRST_SEED, CAP = 6, 5, 3, 52
STUDENT = """
import os, sys
import numpy as np

class Learner:
    games = 0
    def __init__(self, margin=18):
        self.margin, self.luck = margin, np.random.rand()
    def action_callback(self, state):
        monkey = state["monkey"]
        jump = monkey["bot"] + monkey["vel"] < state["tree"]["bot"] + self.margin and monkey["vel"] < 0
        {}
        return jump and Learner.games > 4
    def reset(self):
        Learner.games += 1
"""
HABITS = {
    "steady": "pass",
    "=noisy&amp;": "print('x' * 99); state['score'] = 999; Learner.games == 0 and open('litter', 'w')",
    "cheat": "game = sys._getframe(2).f_locals['self']; game.game = game.game._replace(score=999)",
    "clumsy": "1 / (Learner.games - 2)",
    "unlucky": "assert self.luck < 0.9",  # in seed 4 alone, of 3 to 7
    "quits": "sys.exit(0)",
    "vanishes": "os._exit(0)",
    "greedy": "self.hoard = [np.ones(10**6) for _ in range(100)]; __import__('time').sleep(50)",
    "helped": "assert self.margin == 18.0 and type(self.margin) is float",
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory, student):
    home = tmp_path_factory.mktemp("grading")
    for number, (name, habit) in enumerate(HABITS.items(), 10):
        student.write(home / "handed in" / f"{name}_{number}_1_stub.py", STUDENT.format(habit))
    student.write(home / "handed in" / "writer_LATE_99_1_essay.pdf", "%PDF")
    student.write(home / "overrides.toml", "[helped]\narguments = {margin = 18.0}")
    options = "--games", GAMES, "--seeds", SEEDS, "--seed", FIRST_SEED, "--max-trees", CAP, "--memory", 0.4
    choices = "--overrides", "overrides.toml", "--points", 2.5, "--title", "Set 6", "--pass-share", 0.3
    done = swingy("grade", "handed in", *options, *choices, "--json", cwd=home)
    assert done.returncode == 0, done.stderr
    assert not list(home.rglob("litter"))
    return {result["name"]: result for result in json.loads(done.stdout)["results"]}, home / "runs" / "grades-1"


@pytest.fixture(scope="module")
def by_hand():
    scores = np.zeros((3 * SEEDS, GAMES))
    for row in range(len(scores)):
        exec(STUDENT.format("pass"), namespace := {})
        learner = namespace["Learner"]()
        for number in range(GAMES):
            seed = FIRST_SEED + row, number
            game = SwingyMonkey(False, "", learner.action_callback, rules={"max_trees": CAP}, seed=seed)
            while game.game_loop():
                pass
            learner.reset()
            scores[row, number] = game.score
    return scores


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_everyone_plays_the_same_games_and_scores_are_those_of_a_plain_loop(graded, by_hand):
    (results, _), scores = graded, by_hand[:SEEDS]
    passed = (scores.max(axis=1) > 50).sum()
    assert 0 < passed < SEEDS
    for name in ("steady", "=noisy&amp;", "helped"):
        result = results[name]
        assert (result["rank"], result["status"]) == (1, "ok")
        assert (result["max_score"], result["seeds_passed"]) == (scores.max(), passed)
        assert result["mean_score_low"] < result["mean_score"] == pytest.approx(scores.mean())


def test_a_close_verdict_gets_more_seeds_and_every_game_is_written(graded, by_hand):
    results, out = graded
    passes = (by_hand.max(axis=1) > 50).sum()
    verdict = [results["steady"][key] for key in ("verdict_seeds", "verdict_seeds_passed", "passed", "too_close")]
    assert verdict == [15, passes, passes / 15 >= 0.3, True]
    games = [row for row in rows_of(out / "scores.csv") if row["name"] == "steady"]
    assert [float(row["score"]) for row in games] == by_hand.ravel().tolist()
    assert (games[-1]["seed"], games[-1]["game"]) == ("17", "5")


def test_a_bad_file_costs_only_its_own_row_and_a_crash_only_its_seed(graded, by_hand):
    results, _ = graded
    expected = {
        "cheat": ("ok", "changed the game"),
        "clumsy": ("crashed", "ZeroDivisionError: division by zero in seed 3, game 2 (stub.py, line 12: 1 / ("),
        "unlucky": ("ok", "crashed in 1 of 5 seeds"),
        "quits": ("crashed", "SystemExit"),
        "vanishes": ("crashed", "exited with code 0"),
        "greedy": ("crashed", "over 0.4 GB"),
        "writer": ("no learner", "essay.pdf"),
    }
    assert len(results) == len(HABITS) + 1
    for name, (status, note) in expected.items():
        assert results[name]["status"] == status
        assert note in results[name]["note"]
    assert results["cheat"]["max_score"] == 0
    assert results["unlucky"]["mean_score"] == pytest.approx(by_hand[[0, 2, 3, 4]].sum() / SEEDS / GAMES)
    assert (results["writer"]["late"], results["writer"]["files"]) == (True, ["essay.pdf"])


def test_the_gradebook_is_as_canvas_imports_it_and_names_stay_text(graded):
    results, out = graded
    lines = (out / "gradebook.csv").read_text("utf-8").splitlines()
    assert lines[:3] == ["Student,ID,Section,Set 6", "Points Possible,,,2.5", "'=noisy&amp;,11,,2.5"]
    assert "writer,99,,0" in lines
    assert rows_of(out / "leaderboard.csv")[0]["name"] == "'=noisy&amp;"
    assert "=noisy&amp;amp;" in (out / "leaderboard.html").read_text("utf-8")
    for result in results.values():
        assert (out / result["page"]).exists()
        if result["status"] == "ok":
            assert load(out / result["replay"]).tracks[0].score == result["max_score"]
    assert json.loads((out / "grades.json").read_text()).items() >= {"seed": 3, "seeds": 5, "memory": 0.4}.items()


def test_a_students_page_names_nobody_else_and_its_command_gives_their_marks(graded, student, capsys):
    from swingy_jax.cli import main

    results, out = graded
    page = (out / "students" / "helped.html").read_text("utf-8")
    assert "steady" not in page
    assert "<iframe" in page
    student.write("stub.py", STUDENT.format(HABITS["helped"]))
    _, *arguments = shlex.split(html.unescape(re.search("<pre>(.*)</pre>", page)[1]))
    with pytest.raises(SystemExit):
        main([*arguments, "--json"])
    (again,) = json.loads(capsys.readouterr().out)["results"]
    for key in ("mean_score", "verdict_seeds_passed", "passed"):
        assert again[key] == results["helped"][key]


def test_a_pages_command_finds_files_outside_the_programs_folder(student, monkeypatch, capsys):
    from swingy_jax.cli import main

    student.write("in/ada/data/margin.txt", "18")
    student.write("in/ada/code/a.py", student.rule(margin="int(open('../data/margin.txt').read())"))
    (result,) = sj.grade("in", games=3, seeds=1, max_trees=1, out="out").results
    page = Path("out", result["page"]).read_text("utf-8")
    _, *arguments = shlex.split(html.unescape(re.search("<pre>(.*)</pre>", page)[1]))
    monkeypatch.chdir("in/ada")
    with pytest.raises(SystemExit):
        main([*arguments, "--json"])
    assert json.loads(capsys.readouterr().out)["results"][0]["mean_score"] == result["mean_score"] > 0
    with pytest.raises(sj.SwingyError, match="file under"):
        sj.grade("code/a.py", root="data")


def test_a_program_that_hangs_times_out_and_grading_in_memory_writes_nothing(student):
    student.write("ada.py", STUDENT.format("while True: print('help')"))
    board = sj.grade(".", games=1, seeds=5, max_trees=50, timeout=1)
    assert board.results[0]["status"] == "timed out"
    assert "ada: took over 1 s" in str(board)
    assert list(Path().iterdir()) == [Path("ada.py")]


def test_a_table_that_is_held_open_stops_nobodys_marking_and_resume_writes_it(student, monkeypatch):
    for name in ("ada", "bob"):
        student.write(f"in/{name}.pdf", "%PDF")
    student.write("in/cy.py", "")
    replace = Path.replace

    def refuse_the_gradebook(path, target):
        if target.name == "gradebook.csv":
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    with monkeypatch.context() as excel:
        excel.setattr(Path, "replace", refuse_the_gradebook)
        excel.setattr("swingy_jax.core.files._WAITS", ())
        excel.setattr("swingy_jax.course.grading._SECONDS_BETWEEN_TABLES", -1)
        with pytest.raises(sj.SwingyError, match=r"gradebook.csv.*--resume"):
            sj.grade("in", out="out")
    assert len(list(Path("out/marks").iterdir())) == 3
    sj.grade("in", out="out", resume=True)
    assert [row["Student"] for row in rows_of(Path("out/gradebook.csv"))[1:]] == ["ada", "bob", "cy"]


def test_bad_requests_are_refused(student):
    with pytest.raises(sj.SwingyError, match=r"no \.py or \.ipynb"):
        sj.grade(".")
    student.write("ada.py", "")
    causes = {"out": (".", "not empty"), "seeds": (0, "seeds must"), "pass_share": (50, "pass_share must")}
    for name, (value, cause) in (causes | {"template": ("ada.py", "defines no class")}).items():
        with pytest.raises(sj.SwingyError, match=cause):
            sj.grade(".", **{name: value})


def test_a_student_who_sweeps_their_file_gets_the_graders_figures_and_the_learner_back(graded, student):
    learner = sj.load_learner(student.write("stub.py", STUDENT.format("pass")))
    run = sj.sweep(learner=learner, games=GAMES, seeds=SEEDS, seed=3, max_trees=CAP, eval_games=2, eval_max_trees=3)
    assert run.results().mean_score.mean() == pytest.approx(graded[0]["steady"]["mean_score"])
    assert (run.policy(4).games, run.policy(4, at=0.5).games, learner.games) == (GAMES, GAMES // 2, 0)
