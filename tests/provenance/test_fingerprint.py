"""What changes a fingerprint, and what must not."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import optax
import pytest

from swingy_jax.core import plugins
from swingy_jax.provenance.fingerprint import fingerprint_of, sources_of

SOURCE = """
import math
import numpy as np
import swingy_jax as sj
import bonuses

WIDTH = 50
KINDS = {"tree", "trunk", "edge"}
EDGES = np.array([0, 100])

def cell(obs, top=7):
    return math.floor(obs / WIDTH) + EDGES[0] + top + (obs in {"a", "b", "c"})

class Mine(sj.Learner):
    gamma: float = 0.9

    def values(self, state, obs):
        return state[cell(obs)]

    def update(self, state, step, ctx):
        return state + len(KINDS) + bonuses.SIZE, {}

    def draw(self):
        print("a picture")

print("training would start here")
"""


@pytest.fixture(autouse=True)
def with_a_module(monkeypatch):
    Path("bonuses.py").write_text("SIZE = 1\nUNUSED = 2\n")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(plugins, "_registered", {})
    yield
    sys.modules.pop("bonuses", None)


def learner_in(text):
    path = Path(f"version{len(list(Path().iterdir()))}.py")
    path.write_text(text)
    return runpy.run_path(str(path))["Mine"]()


def change(before, after, training=True):
    assert before in SOURCE
    old, new = (fingerprint_of({"learner": learner_in(text)}) for text in (SOURCE, SOURCE.replace(before, after)))
    return old.change_to(new, training)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import math", "# a comment\n\nimport math"),
        ("        return state[cell(obs)]", '        """Values."""\n        return state[\n cell(obs)  # why\n]'),
        ("obs, top=7)", "obs: float, top: Unknown = 7)"),
        ("a picture", "another picture"),
        ("gamma: float = 0.9", "gamma: float = 0.5"),  # the stored setting holds
        ("WIDTH = 50", "OTHER = 3\nWIDTH = 50"),
    ],
)
def test_what_changes_no_result_changes_no_fingerprint(before, after):
    assert change(before, after) is None


@pytest.mark.parametrize(
    ("before", "after", "label", "certain", "of_policy"),
    [
        ("WIDTH = 50", "WIDTH = 25", "the global WIDTH", True, True),
        ("top=7", "top=8", "a default of cell", True, True),
        ("math.floor", "math.ceil", "cell", True, True),
        ("[0, 100]", "[0, 101]", "the global EDGES", False, True),
        ("state + len", "state - len", "Mine.update", True, False),
        ('"edge"', '"edge", "sky"', "the global KINDS", False, False),
    ],
)
def test_a_change_is_named(before, after, label, certain, of_policy):
    assert change(before, after)[:2] == ([label], certain)
    assert (change(before, after, training=False) is not None) == of_policy


def test_what_is_read_from_the_users_module_counts():
    learner = learner_in(SOURCE)
    before = fingerprint_of({"learner": learner})
    sys.modules["bonuses"].UNUSED = 3
    assert before.change_to(fingerprint_of({"learner": learner})) is None
    sys.modules["bonuses"].SIZE = 3
    assert before.change_to(fingerprint_of({"learner": learner})).labels == ["bonuses.SIZE"]


def test_objects_are_known_by_what_they_hold():
    class Shaping:
        def __init__(self, size):
            self.size = size

        def __call__(self, step):
            return self.size

    for make in (optax.constant_schedule, optax.adam, Shaping, lambda size: lambda step: size):
        first, same, other = (fingerprint_of({"shaping": make(size)}) for size in (0.01, 0.01, 0.02))
        assert first.change_to(same) is None
        assert first.change_to(other)


def test_a_file_that_was_edited_after_it_ran_is_not_taken_for_what_runs():
    edited, fresh = SOURCE.replace("math.floor", "math.trunc"), SOURCE.replace("math.floor", "math.fabs")
    Path("mine.py").write_text(fresh)
    running = runpy.run_path("mine.py")["Mine"]()
    Path("mine.py").write_text(edited)
    assert fingerprint_of({"learner": running}).change_to(fingerprint_of({"learner": learner_in(edited)}))
    assert "math.trunc" not in sources_of({"learner": running}, {"learner": "Mine"})["plugin.py"]


def test_another_process_with_another_hash_order_agrees():
    Path("mine.py").write_text(SOURCE)
    code = "import mine, swingy_jax.provenance.fingerprint as f; print(f.fingerprint_of({'learner': mine.Mine()}).key)"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "1"}, text=True)
    assert printed.split()[-1] == fingerprint_of({"learner": learner_in(SOURCE)}).key


def test_the_sources_make_the_same_learner_and_run_nothing_else(capsys):
    learner = learner_in(SOURCE)
    sources = sources_of({"learner": learner}, {"learner": "Mine"})
    assert sources["bonuses.py"] == Path("bonuses.py").read_text()
    capsys.readouterr()
    again = learner_in(sources["plugin.py"])
    assert capsys.readouterr().out == ""
    assert plugins.find("mine") is type(again)
    assert fingerprint_of({"learner": learner}).change_to(fingerprint_of({"learner": again})) is None
