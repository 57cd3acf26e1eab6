"""What a user sees of the workers: every seed starts from the caller's state, and the caller is left as it was."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.callback_learners.workers import run_in_worker

PROGRAM = """
import builtins, json, random, sys
import config, tables
import swingy_jax as sj

class Learner:
    def action_callback(self, state):
        import tables as again
        again.Q["ticks"] += 1
        builtins.games = getattr(builtins, "games", 0)
        first = next(iter({"swing", "jump", "wait", "fall", "climb", "hang"}))
        return state["monkey"]["bot"] < config.HEIGHT + ord(first[0]) + tables.Q["ticks"] % 50

    def reset(self):
        if tables.Q["games"] < 2:
            print("game", tables.Q["games"], getattr(builtins, "games", None), config.HEIGHT, "é", end=";")
            builtins.games += 1
        tables.Q["games"] += 1

    def table(self):
        return tables.Q

config.HEIGHT = 7
before = list(sys.path), random.Random.seed, random.getstate()
run = sj.sweep(learner=Learner, games=3, seeds=3, max_trees=3, eval_games=2, eval_max_trees=2)
learner = run.policy(seed=2)
untouched = before[:2] == (sys.path, random.Random.seed) and not hasattr(builtins, "games")
ticks = run.results().curve[2, ..., 0].sum()
print(json.dumps({"caller": tables.Q, "trained": learner.table(), "ticks": ticks, "untouched": untouched}))
"""


def test_seeds_share_nothing_see_the_callers_changes_and_print_through_a_pipe():
    Path("config.py").write_text("HEIGHT = 100")
    Path("tables.py").write_text("Q = {'ticks': 0, 'games': 0}")
    Path("program.py").write_text(PROGRAM, "utf-8")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    environment |= {"PYTHONHASHSEED": "3", "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run([sys.executable, "program.py"], capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["caller"] == {"ticks": 0, "games": 0}
    assert found["trained"] == {"ticks": found["ticks"] + 3, "games": 3}  # each game's final state is shown too
    assert found["untouched"]
    assert done.stderr.count("game 0 0 7 é;game 1 1 7 é;") == 4  # three seeds, and one of them again


def test_what_a_worker_prints_reaches_a_notebooks_stream_even_if_it_dies(capsys, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with pytest.raises(sj.SwingyError, match="a worker process died"):
        run_in_worker(exec, "import os; print('last words', end=''); os._exit(0)")
    assert capsys.readouterr() == ("", "last words")
    assert run_in_worker(eval, "1 + 1") == 2


def test_a_python_learner_is_evaluated_on_a_compiled_learners_games():
    class Rule:
        def action_callback(self, state):
            return state["monkey"]["bot"] + state["monkey"]["vel"] < state["tree"]["bot"] + 18

    def rule(seen):
        return seen[..., 5] + seen[..., 3] < seen[..., 2] + 18

    variants = {"python": {"learner": Rule}, "compiled": {"follow": rule}}
    run = sj.sweep(variants=variants, games=2, seeds=2, seed=5, max_trees=5, eval_games=32, eval_max_trees=20)
    python, compiled = (run.results(name).evaluations for name in variants)
    np.testing.assert_array_equal(python, compiled)
    assert not np.array_equal(*python)
