import sys
from pathlib import Path

import pytest

import swingy_jax as sj
from swingy_jax.course.programs.statements import read_program

LEARNER = """
class Learner:
    ticks = 0
    def action_callback(self, state):
        Learner.ticks += 1
        return ANSWER if state is None else False
    reward_callback = None
    def reset(self): pass
"""


def test_the_class_comes_untrained_as_it_was_when_it_first_played_and_nothing_else_changes(student):
    student.write("neighbour.py", "from SwingyMonkeyNoAnimation import *\nHEIGHT = SwingyMonkey.screen_height")
    student.write("bins.txt", "7")
    student.write("hist.txt", "mine")
    student.write(
        "a.ipynb",
        "import neighbour\nimport swingy_jax as sj\nANSWER = neighbour.HEIGHT, open('bins.txt').read()",
        student.rule("RandomJumper"),
        LEARNER,
        student.loop(),
        "import numpy as np\nagent = Learner()\nnp.random.seed(1)\nrun_games(agent)\nopen('hist.txt', 'w')",
        "run = sj.sweep(learner=Learner, games=1e6)\nrun.plot()\nANSWER = None",
    )
    path, modules = list(sys.path), set(sys.modules)
    learner = sj.load_learner("a.ipynb")
    assert (learner.ticks, learner().action_callback(None)) == (0, (400, "7"))
    assert (Path("hist.txt").read_text(), sys.path) == ("mine", path)
    assert not {"neighbour", "SwingyMonkey"} & (set(sys.modules) - modules)


@pytest.mark.parametrize(("each_game", "arguments"), [("pass", "17"), ("agent.margin += number", "")])
def test_a_file_that_plays_its_class_otherwise_is_refused_with_both_ways_forward(student, each_game, arguments):
    student.write("a.py", student.rule(), student.loop(each_game), f"run_games(Learner({arguments}))")
    with pytest.raises(sj.SwingyError, match=r"`swingy grade a.py`.*`--learner a.py:Learner`"):
        sj.load_learner("a.py")


def test_a_class_that_is_named_is_loaded_with_a_warning(student, capsys):
    student.write("a.py", student.rule(), student.rule("Better", 5), student.loop(), "run_games(Better(9), 2)")
    assert sj.load_learner("a.py:Better")().margin == 5
    assert "makes it as Better(margin=9)" in capsys.readouterr().err


def test_a_file_that_also_plays_its_class_with_other_constants_says_so(student, capsys):
    rule = student.rule().replace("= margin", "= MARGIN")
    student.write("a.py", rule, student.loop(), "for MARGIN in 18, 300: run_games(Learner(), 2)")
    assert sj.load_learner("a.py")().margin == 18
    assert "plays Learner in several ways" in capsys.readouterr().err


def test_the_staffs_example_never_stands_in_for_a_broken_learner(student):
    student.write("a.py", student.rule("RandomJumper"), "import absent", LEARNER.replace(":", "(absent.Base):", 1))
    with pytest.raises(sj.SwingyError, match=r"NameError.*before that.*No module named 'absent'"):
        sj.load_learner("a.py")


def test_what_cant_be_loaded_is_named(student):
    Path("torn.ipynb").write_text('{"cells": [')
    student.write("a.py", LEARNER)
    causes = {"a.py:Lerner": "did you mean 'Learner'", "torn.ipynb": "damaged", "gone.py": "can't read"}
    for path, cause in causes.items():
        with pytest.raises(sj.SwingyError, match=cause):
            sj.load_learner(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_files_are_read_as_editors_save_them(encoding):
    Path("a.py").write_bytes("import os, sys\r\nif __name__ == '__main__':\r\n    x = 'é'\r\n".encode(encoding))
    *imports, assignment = read_program(Path("a.py")).statements
    assert [statement.names.binds for statement in imports] == [{"os"}, {"sys"}]
    assert (assignment.line, assignment.node.value.value) == (3, "é")
