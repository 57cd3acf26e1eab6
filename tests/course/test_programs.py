"""Programs as students write them. All are graded at once, and most must score just what a plain loop does."""

import numpy as np
import pytest

import swingy_jax as sj
from helpers import ROOT
from swingy_jax.classic import SwingyMonkey

GAMES, SEEDS, CAP = 4, 2, 5
EXPLORER = """
import numpy as np, random
class Learner:
    def __init__(self, epsilon=0.03):
        self.epsilon, self.offset, self.rng, self.hurt = epsilon, np.random.randint(9), np.random.default_rng(), 0
    def action_callback(self, state):
        if np.random.rand() < self.epsilon:
            return random.random() + self.rng.random() < 1
        return state["monkey"]["bot"] + state["monkey"]["vel"] < state["tree"]["bot"] + self.offset + self.hurt
    def reward_callback(self, reward):
        self.hurt += 3 * reward
    def reset(self):
        pass
"""
BLANK = """
class Learner:
    def action_callback(self, state):
        "TODO"
        return None
"""
SAME_AS_PLAIN = ("plain", "arguments", "loop", "second", "magics", "helper", "closure", "pasted", "filled", "py2")
SAME_AS_PLAIN += ("later", "pool", "endless", "stuck", "unplayed", "patched")
SAME_AS_PLAIN += ("saves", "package", "old numpy", "in turns", "asks who")


def write_all(home, student):
    rule, loop = student.rule, student.loop
    staff = rule("RandomJumper", 299), rule("GravityLearner", 17), loop(), "run_games(GravityLearner())"
    unfinished = rule().replace("self.margin\n", "MARGIN\n")
    programs = {
        "plain/a.py": [rule()],
        "arguments/a.py": [rule().replace("margin=18", "margin"), loop(), "run_games(Learner(18))"],
        "loop/a.py": [
            rule(margin=300),
            loop("agent.margin = 18; game.gravity = game.gravity + 1"),
            "run_games(Learner())",
        ],
        "second/a.py": [
            rule(margin=300),
            rule("Better"),
            loop(),
            "for one in Learner(), Better(), Better(250): run_games(one)",
        ],
        "magics/a.ipynb": [
            "%matplotlib inline\n!touch ran\nfiles = !ls\nimport os, not_installed\nos.path?",
            "pip install pygame",
            "%%writefile written.py\nSIZE = 9",
            "%%time\nimport written\nbroken = (\ndef later():\n    return 2",
            "%time MARGIN = later() * written.SIZE\nassert not os.path.exists('ran')",
            "%%bash\nMARGIN=300",
            "  open('absent.csv')",
            unfinished,
        ],
        "helper/src/agent.py": [rule(margin=300)],
        "helper/src/saved/.gitkeep": [""],
        "helper/src/margin.txt": ["18"],
        "helper/src/main.py": [
            "import os\nfrom agent import Learner\nfrom tqdm.notebook import tqdm",
            loop().replace("from Sw", "from p3src.Sw").replace("range(games)", "tqdm(range(games))"),
            "margin = int(open('margin.txt').read())\nopen('margin.txt', 'w').write('99')\nos.mkdir('saved/plots')",
            "run_games(Learner(margin))",
        ],
        "closure/a.py": [
            "from swingy_jax.classic import SwingyMonkey\nfor _ in range(100):",
            "    act = lambda s: s['monkey']['bot'] + s['monkey']['vel'] < s['tree']['bot'] + 18",
            "    game = SwingyMonkey(action_callback=act)",
            "    while game.game_loop(): pass",
        ],
        "pasted/a.py": [rule(), loop(), "class SwingyMonkey:\n    def game_loop(self): 1 / 0", "run_games(Learner())"],
        "filled/a.ipynb": [rule(), *staff],
        "patched/a.ipynb": [
            BLANK,
            rule("Draft"),
            "Learner.margin = 18\nLearner.action_callback = Draft.action_callback",
            "Draft.action_callback = lambda *_: 1",
        ],
        "py2/a.py": [rule(), loop(), "print 'go'"],
        "later/a.ipynb": ["MARGIN = 18", unfinished, loop(), "run_games(Learner())", "MARGIN = 300"],
        "pool/a.py": [
            rule(margin=300),
            loop(),
            "from multiprocessing import Pool\nwith Pool(2) as pool:",
            "    pool.map(abs, [1]), pool.apply_async(run_games, [Learner(18)]).get()",
        ],
        "endless/a.py": [rule(), loop(), "run_games(Learner(), 10**9)"],
        "stuck/a.ipynb": ["import os\nos._exit(3)", rule()],
        "unplayed/a.py": [rule(margin=300), rule("Better"), loop(), "run_games(Learner())"],
        "saves/a.py": [
            rule(margin=300),
            loop(),
            "import numpy as np, pathlib, matplotlib.pyplot as plt\nfor margin in 300, 18:",
            "    plt.title('$\\\\undefined$'); plt.tight_layout(); plt.savefig('scores.png')",
            f"    np.save({str(home / 'absent' / 'margin')!r}, margin)",
            "    pathlib.Path('plots/log.txt').write_text('')",
            f"    run_games(Learner(int(np.load({str(home / 'absent' / 'margin.npy')!r}))))",
        ],
        "cut off/a.py": [rule(), loop(), "for margin in 300, 18: run_games(Learner(margin)); plot()"],
        "unmade/a.py": [rule().replace("margin=18", "margin")],
        "package/a.py": [rule(margin=300), loop().replace("from Sw", "from T6.game.Sw"), "run_games(Learner(18))"],
        "old numpy/a.py": ["import numpy as np", rule(margin="np.int(min(18.5, np.Inf))")],
        "in turns/a.py": [rule(margin=300), loop(), "for one in [Learner(), Learner(18)] * 9: run_games(one, 1)"],
        "wrapped/a.py": [
            rule().replace("margin=18", "margin"),
            "class Logged:\n    def __init__(self, inner): self.inner, self.reset = inner, inner.reset",
            "    def action_callback(self, state): return self.inner.action_callback(state)",
            "    reward_callback = None",
            loop(),
            "run_games(Logged(Learner(18)))",
        ],
        "asks who/a.py": ["import getpass", rule(margin="getpass.getuser() and 18")],
        "explorer/a.py": [EXPLORER],
        "explorer later/a.ipynb": [
            "import numpy as np, time\nnoise = np.random.rand(5)\ntime.sleep(0.1)",
            EXPLORER,
            loop(),
            "run_games(Learner(1))\nrun_games(Learner())",
        ],
        "blank/a.ipynb": ["open('absent.csv')", BLANK, *staff],
        "renamed/a.py": [rule("Learner", 17), "class Mine(Learner): pass", *staff, "run_games(Mine())"],
        "broken/a.py": [rule().replace("self.margin\n", "+\n"), *staff],
        "short/a.py": [rule(), loop(), "run_games(Learner(), 3)"],
        "misread/a.py": ["MARGIN = 300\nMARGIN = int(open('lost.txt').read())\nother = 1 / 0", unfinished],
        "heir/a.py": [
            rule().replace("        return", "        self.top = state['monkey']['top']\n        return"),
            loop(),
            "first = Learner(300)\nrun_games(first)\nrun_games(Learner(18 if first.top > 400 else 299))",
        ],
    }
    for name, cells in programs.items():
        student.write(home / name, *cells)


@pytest.fixture(scope="module")
def results(tmp_path_factory, student):
    write_all(home := tmp_path_factory.mktemp("programs"), student)
    return {result["name"]: result for result in sj.grade(home, games=GAMES, seeds=SEEDS, max_trees=CAP).results}


def test_however_a_program_makes_and_plays_its_agent_it_scores_what_a_plain_loop_does(results, student):
    exec(student.rule(), namespace := {})
    scores = []
    for seed, number in np.ndindex(SEEDS, GAMES):
        act = namespace["Learner"]().action_callback
        game = SwingyMonkey(action_callback=act, rules={"max_trees": CAP}, seed=(seed, number))
        while game.game_loop():
            pass
        scores.append(game.score)
    assert len(set(scores)) > 1
    assert {name: results[name]["mean_score"] for name in SAME_AS_PLAIN} == dict.fromkeys(
        SAME_AS_PLAIN, np.mean(scores)
    )


def test_every_agent_is_listed_and_the_best_is_graded(results):
    agents = [(agent["name"], agent["graded"], agent["trial_seeds"]) for agent in results["second"]["agents"]]
    assert agents == [("Learner", False, 6), ("Better", True, 6), ("Better(margin=250)", False, 6)]
    assert [agent["class"] for agent in results["wrapped"]["agents"]] == ["Logged"]
    assert [agent["loop"] for agent in results["unplayed"]["agents"]] == ["its own", "ours"]
    assert [(agent["name"], agent["file"]) for agent in results["helper"]["agents"]] == [
        ("Learner(margin=18)", "src/main.py")
    ]


def test_an_agents_draws_dont_depend_on_what_ran_before_it(results):
    assert results["explorer later"]["mean_score"] == results["explorer"]["mean_score"] > 0
    assert results["explorer later"]["note"] == results["explorer"]["note"] == ""


def test_the_staffs_code_is_never_graded(results):
    statuses = [results[name]["status"] for name in ("blank", "renamed", "broken")]
    assert statuses == ["untouched", "untouched", "crashed"]
    assert [agent["name"] for agent in results["filled"]["agents"]] == ["Learner"]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("plain", "acts the same whatever its rewards"),
        ("loop", "reads the game's gravity"),
        ("loop", "sets the game's gravity"),
        ("short", "only 3 games"),
        ("py2", "Python 2"),
        ("filled", "RandomJumper and GravityLearner counted as the staff's"),
        ("broken", "SyntaxError: invalid syntax (a.py, line 6: return"),
        ("misread", "No such file or directory: 'lost.txt' (a.py, line 2"),
        ("cut off", "later agents in it were missed: NameError"),
        ("unmade", "--overrides"),
        ("heir", "depends on the games of earlier agents"),
    ],
)
def test_a_teacher_is_told(results, name, note):
    assert note in results[name]["note"]


def test_other_problems_failures_stay_out_of_the_note(results):
    assert "ZeroDivisionError" not in results["misread"]["note"]
    assert "absent.csv" not in results["magics"]["note"]
    assert "failed" not in results["helper"]["note"]


def test_with_a_template_unchanged_classes_are_the_staffs_whatever_their_names(student):
    student.write("handout.ipynb", student.rule("Example"), student.rule("GravityLearner", 17))
    student.write("in/idle.py", student.rule("Example").replace("pass", "pass  # read it"))
    student.write("in/busy.py", student.rule("Example"), student.rule("GravityLearner", 19))
    busy, idle = sj.grade("in", template="handout.ipynb", games=1, seeds=1, max_trees=2).results
    assert (busy["name"], busy["class"], idle["status"]) == ("busy", "GravityLearner", "untouched")
    assert "staff" not in busy["note"]


def test_our_own_notebook_is_untouched_until_it_is_filled_in():
    (result,) = sj.grade(ROOT / "examples" / "homework.ipynb", games=1, seeds=1, max_trees=2).results
    assert result["status"] == "untouched", "after changing its classes, update authorship.OUR_BLANK_CLASSES"
