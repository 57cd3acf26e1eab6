"""The manual's Python and commands run, its links lead somewhere, and the examples do their jobs."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

import swingy_jax as sj
from helpers import ROOT, example, python, swingy
from swingy_jax.cli import common, main
from swingy_jax.config import sources
from swingy_jax.config.grids import load_study
from swingy_jax.core import plugins

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
STUB = """
class Learner:
    def __init__(self, alpha=0.1):
        self.alpha = alpha

    def action_callback(self, state):
        return state["monkey"]["bot"] < 400 * self.alpha

    def reward_callback(self, reward):
        pass
"""


def provide_files(words, small_run):
    """Those that a page takes a reader to have already."""
    if "stub.py" in " ".join(words) and not Path("stub.py").exists():
        Path("stub.py").write_text(STUB)
    if "submissions" in words and not Path("submissions").exists():
        Path("submissions").mkdir()
        Path("submissions/ada.py").write_text(STUB)
    if "runs/tabular-1" in words and not Path("runs/tabular-1").exists():
        shutil.copytree(small_run.path, "runs/tabular-1")
    for word in words:
        if word.startswith("examples/") and not Path("examples").exists():
            shutil.copytree(ROOT / "examples", "examples")


def run_command(words, capsys):
    """With presets that train for a moment. One that opens a window must get as far as looking for a display."""
    read_toml = sources.read_toml

    def brief(path):
        settings = read_toml(path)
        if path in sources.PRESETS.values() and "ticks" in settings:
            settings |= {"ticks": 20_000, "parallel_games": 16, "eval_games": 32, "eval_max_trees": 20}
            if "hidden" in settings:
                settings["hidden"] = [4]
        return settings

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(common, "_set_up_jax", lambda: None)
        patch.setattr(sources, "read_toml", brief)
        main(words[1:])
    complaint = capsys.readouterr().err
    assert not stop.value.code or "no display" in complaint, f"{shlex.join(words)}: {complaint}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, small_run, monkeypatch, capsys):
    monkeypatch.setattr(plugins, "_registered", {})
    monkeypatch.syspath_prepend(Path.cwd())  # and so --plugin's change to the path is undone
    text, namespace = page.read_text(encoding="utf-8"), {}
    for block in re.finditer(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        language, code, lead_in = block[1], block[2], text[: block.start()].rstrip().rpartition("\n\n")[2]
        for name in re.findall(r"`(\w+\.(?:py|toml))`", lead_in)[-1:] if language in ("python", "toml") else ():
            Path(name).write_text(code, encoding="utf-8")
        if language == "python":
            exec(code, namespace)
        elif language == "toml" and not re.search("search|overrides", lead_in + code):
            load_study(tomllib.loads(code))
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                words = shlex.split(line, comments=True)
                assert words[0] == "swingy", f"{line} can't be run here, so mark its block as bash"
                provide_files(words, small_run)
                run_command(words, capsys)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]():
        assert path.read_text(encoding="utf-8") == text, "run docs/generate.py"


def test_every_public_name_has_a_docstring_of_its_own():
    things = {name: getattr(home, name) for home in (sj, sj.parts) for name in home.__all__}
    # A dataclass or a named tuple that has none is given its signature as one.
    assert [name for name, thing in things.items() if (thing.__doc__ or f"{name}(").startswith(f"{name}(")] == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def run_example(name):
    return python(f"import runpy; runpy.run_path({str(ROOT / 'examples' / name)!r})")


def test_the_student_gets_a_table_and_a_plot():
    printed = run_example("student.py")
    assert re.search(r"next\\_height\\_over\\_gap \| 100 \|.*\*\*[\d,]+ \(.*\)\*\* \|\n", printed)  # best in training
    assert Path("runs/sweep-1/report/score-by-game.png").exists()


def test_the_researchers_rule_is_swept_against_ours():
    plugin = ROOT / "examples" / "mellowmax.py"
    done = swingy("sweep", plugin.with_suffix(".toml"), "--plugin", plugin, "--ticks", "5e6", "--no-pictures")
    assert done.returncode == 0, done.stderr
    run = sj.load_run("runs/mellowmax-1")
    assert len({run.results(name).mean_score.mean() for name in run.variants}) == 3


def test_the_teacher_shows_why_gravity_1_is_hard():
    assert "Gravity 1: 22.323 trees per death" in run_example("teacher.py")
    assert Path("mistakes.png").exists()
    assert Path("last-seconds.gif").exists()


def test_training_is_logged_for_tensorboard():
    example("tensorboard_log")
    (events,) = Path("logs/seed-1").iterdir()
    assert events.read_bytes().count(b"td_error") == 40
    assert events.read_bytes().count(b"greedy_trees_per_death_g1") == 5


def test_the_tuning_example_has_a_winner_for_each_learner():
    assert list(example("tune")["tuned"].best) == ["Q-learning", "SARSA"]
    assert Path("sensitivity.png").exists()


@pytest.mark.parametrize(
    ("name", "row"), [("count_bonus", "learner.bonus=0.05"), ("maxmin", "Maxmin, learner.estimates=4")]
)
def test_a_learners_example_prints_its_comparison(name, row, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert row in capsys.readouterr().out
