import json
import sys
from pathlib import Path

import pytest

import swingy_jax as sj
from swingy_jax.course.loading import load_learner, load_submission

LEARNER = "class Learner:\n    def action_callback(self, state):\n        return ANSWER\n"


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    Path("student.ipynb").write_text(json.dumps({"cells": [{"cell_type": "markdown", "source": "# é"}, *code]}))
    return "student.ipynb"


def script(text, encoding="utf-8"):
    Path("student.py").write_bytes(text.encode(encoding))
    return "student.py"


def answer(path):
    return load_learner(path)().action_callback(None)


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_only_what_the_learner_uses_is_run():
    path = notebook(
        "%matplotlib inline\n!pip install pygame\nfiles = !ls\nimport numpy as np, not_installed\nnp.zeros?",
        "%%bash\nBINS=7",
        "def kalman(x):\n    # TODO\n\nmu = \nstate = open('ran', 'w')\nstate.write('x')",
        "try:\n    from p3src.SwingyMonkeyNoAnimation import SwingyMonkey\nexcept ImportError:\n    raise SystemExit",
        '%%time\nHELP = """\n% of games\nat the margin"""\nSIZE = (17\n% 5)\nbroken = (\ndef later():\n    return 4',
        "def make(n):\n    return np.arange(n).tolist()\nBINS = make(SIZE)\nfor i in range(2):\n    BINS.append(9)",
        "EPS, hist = 0.1, []\ndef set_up():\n    global LATE\n    LATE = later()\nset_up()",
        "class Learner:\n    def action_callback(self, state):\n        %time 1\n        return self.extra(state)",
        "  def extra(self, state):\n      return BINS, EPS, LATE, HELP, hist, SwingyMonkey.screen_width\n"
        "  Learner.extra = extra",
        "def run_games(learner):\n    swing = SwingyMonkey(action_callback=bool)\n    while swing.game_loop(): pass\n"
        "    return [1]",
        "for EPS in (1, 2):\n    hist.append(run_games(Learner()))\nhist = run_games(Learner())\nwhile True: pass",
    )
    assert answer(path) == ([0, 1, 9, 9], 0.1, 4, "\n% of games\nat the margin", [], 600)
    assert not Path("ran").exists()
    assert not {"p3src", "SwingyMonkey"} & set(sys.modules)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_files_are_read_as_editors_save_them(encoding):
    text = f"{LEARNER}if __name__ == '__main__':\n    ANSWER = 'é'\n    exit()\n".replace("\n", "\r\n")
    assert answer(script(text, encoding)) == "é"


@pytest.mark.parametrize(
    "line",
    [
        "from SwingyMonkey import SwingyMonkey as Game",
        "from SwingyMonkeyNoAnimation import *\nGame = SwingyMonkey",
        "import p3src.SwingyMonkey\nGame = p3src.SwingyMonkey.SwingyMonkey",
        "from p3src import SwingyMonkeyNoAnimation as module\nGame = module.SwingyMonkey",
        "from neighbour_of_student import Game",
    ],
)
def test_the_courses_modules_and_a_files_neighbours_can_be_imported(line):
    Path("neighbour_of_student.py").write_text("from SwingyMonkey import SwingyMonkey as Game")
    assert answer(script(f"{line}\nANSWER = Game.screen_height\n{LEARNER}")) == 400


def test_the_usual_name_wins_then_the_last_class_but_never_a_stand_in_for_a_broken_one():
    first, example = LEARNER.replace("Learner", "First"), LEARNER.replace("Learner", "RandomJumper")
    cases = {
        "Learner": LEARNER + first,
        "Second": f"{first}class Second(First): pass\n{example}class Helper: pass\nclass Learner: pass\n",
        "RandomJumper": example,
        "First": f"{first}{LEARNER.replace('Learner', 'Other')}Learner = First\n",
    }
    for name, text in cases.items():
        assert load_learner(script(text)).__name__ == name
    with pytest.raises(sj.SwingyError, match=r"Learner has a SyntaxError.*cell 4, line 3: return 1 \+\)"):
        load_learner(notebook(example, LEARNER, LEARNER.replace("ANSWER", "1 +")))
    with pytest.raises(sj.SwingyError, match=r"NameError.*before that.*No module named 'absent'"):
        load_learner(script(f"{example}import absent\n{LEARNER.replace(':', '(absent.Base):', 1)}"))


def test_what_cant_be_loaded_is_named():
    assert "No module named 'absent'" in load_submission(script(f"from absent import ANSWER\n{LEARNER}")).skipped[0]
    Path("torn.ipynb").write_text('{"cells": [')
    for path, cause in {script("x = 1"): "no class", "torn.ipynb": "damaged", "gone.py": "can't read"}.items():
        with pytest.raises(sj.SwingyError, match=cause):
            load_learner(path)
