import csv
import json
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from helpers import swingy
from swingy_jax.classic import SwingyMonkey
from swingy_render.recording import load

GAMES, SEEDS, CAP = 6, 5, 52
STUDENT = """
import gc, os, sys
import numpy as np
from SwingyMonkey import SwingyMonkey

class Learner:
    games = 0
    def action_callback(self, state):
        monkey = state["monkey"]
        jump = monkey["bot"] + monkey["vel"] < state["tree"]["bot"] + 18 and monkey["vel"] < 0 and Learner.games > 4
        {}
        return jump
    def reset(self):
        Learner.games += 1
"""
TAMPERING = "game = sys._getframe(1).f_locals['self']; game.game = game.game._replace(score=999)"
HABITS = {
    "steady": "pass",
    "=noisy <b>": "print('x' * 1000, np.random.rand()); state['score'] = 999; open('litter', 'w')",
    "cheat": TAMPERING,
    "clumsy": "1 / (Learner.games - 2)",
    "quits": "sys.exit(0)",
    "vanishes": "os._exit(0)",
    "hangs": "while True: print('help')",
    "greedy": "self.hoard = [np.ones(10**6) for _ in range(100)]",
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    home = tmp_path_factory.mktemp("grading")
    (folder := home / "handed in").mkdir()
    for name, habit in HABITS.items():
        (folder / f"{name}.py").write_text(STUDENT.format(habit))
    cells = [{"cell_type": "code", "source": "%matplotlib inline" + STUDENT.format("pass")}]
    (folder / "cheat.ipynb").write_text(json.dumps({"cells": cells}))
    (folder / "._steady.py").write_bytes(b"\0")
    limits = "--timeout", 6, "--memory", 0.4, "--max-trees", CAP
    done = swingy("grade", folder, "--games", GAMES, "--seeds", SEEDS, "--seed", 3, *limits, "--json", cwd=home)
    assert done.returncode == 0, done.stderr
    assert not list(home.rglob("litter"))
    return {result["file"]: result for result in json.loads(done.stdout)["results"]}, home / "runs" / "grades-1"


def by_hand():
    scores = np.zeros((SEEDS, GAMES))
    for seed in range(SEEDS):
        exec(STUDENT.format("pass").replace("from Sw", "# "), namespace := {})
        learner = namespace["Learner"]()
        for number in range(GAMES):
            game = SwingyMonkey(False, "", learner.action_callback, rules={"max_trees": CAP}, seed=(3 + seed, number))
            while game.game_loop():
                pass
            learner.reset()
            scores[seed, number] = game.score
    return scores


def test_everyone_plays_the_same_games_and_scores_are_those_of_a_plain_loop(graded):
    (results, _), scores = graded, by_hand()
    passed = (scores.max(axis=1) > 50).sum()
    assert 0 < passed < SEEDS
    for file in ("steady.py", "cheat.ipynb", "=noisy <b>.py"):
        own = results[file]
        assert (own["rank"], own["status"], own["note"]) == (1, "ok", "")
        assert (own["max_score"], own["seeds_passed"]) == (scores.max(), passed)
        assert own["mean_score_low"] < own["mean_score"] == pytest.approx(scores.mean())


def test_a_bad_file_costs_only_its_own_row(graded):
    results, _ = graded
    expected = {
        "cheat": ("ok", "changed the game"),
        "clumsy": ("crashed", "ZeroDivisionError: division by zero in seed 3, game 2 (clumsy.py, line 11: 1 / ("),
        "quits": ("crashed", "SystemExit"),
        "vanishes": ("crashed", "exited with code 0"),
        "hangs": ("timed out", "took over 6 s"),
        "greedy": ("crashed", "over 0.4 GB"),
    }
    assert len(results) == len(HABITS) + 1
    for name, (status, note) in expected.items():
        assert (results[f"{name}.py"]["name"], results[f"{name}.py"]["status"]) == (name, status)
        assert note in results[f"{name}.py"]["note"]
    assert results["cheat.py"]["rank"] == 4
    assert results["cheat.py"]["max_score"] <= 1  # all that a falling monkey can pass


def test_the_folder_has_tables_in_which_names_stay_text_and_a_replay_for_each_student(graded):
    results, out = graded
    rows = list(csv.DictReader((out / "leaderboard.csv").read_text("utf-8-sig").splitlines()))
    assert [row["name"] for row in rows[:3]] == ["'=noisy <b>", "cheat", "steady"]
    page = (out / "leaderboard.html").read_text("utf-8")
    assert "<b>" not in page
    assert 'src="replays/%3Dnoisy%20%3Cb%3E.gif"' in page
    for result in (own for own in results.values() if own["status"] == "ok"):
        assert load(out / result["replay"]).tracks[0].score == result["max_score"]
        assert (out / result["replay"]).with_suffix(".gif").exists()


def test_grading_in_memory_writes_nothing_and_bad_requests_are_refused():
    with pytest.raises(sj.SwingyError, match=r"no \.py or \.ipynb"):
        sj.grade(".")
    Path("ada.py").write_text(STUDENT.format("pass"))
    for options, cause in ({"out": "."}, "not empty"), ({"seeds": 0}, "seeds must"), ({"timeout": -1}, "timeout must"):
        with pytest.raises(sj.SwingyError, match=cause):
            sj.grade(".", **options)
    printed = str(sj.grade(".", games=1, seeds=1, max_trees=50))
    assert "ada   Learner  ok" in printed
    assert "n/a (cap 50)" in printed
    assert list(Path().iterdir()) == [Path("ada.py")]


def test_a_student_who_sweeps_their_file_gets_the_graders_figures_and_the_learner_back(graded):
    results, out = graded
    learner = sj.load_learner(out.parents[1] / "handed in" / "cheat.ipynb")
    run = sj.sweep(learner=learner, games=GAMES, seeds=SEEDS, seed=3, max_trees=CAP, eval_games=2, eval_max_trees=3)
    assert run.results().mean_score.mean() == pytest.approx(results["cheat.ipynb"]["mean_score"])
    assert (run.policy(4).games, run.policy(4, at=0.5).games, learner.games) == (GAMES, GAMES // 2, 0)
