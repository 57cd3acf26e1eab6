"""The manual's Python runs, its links lead somewhere, and the examples do their jobs."""

import inspect
import re
import runpy
import tomllib
from pathlib import Path

import pytest

import swingy_jax as sj
from helpers import ROOT, example, python, swingy
from swingy_jax.config.grids import load_study
from swingy_jax.core import plugins

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_works(page, monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})
    text, namespace = page.read_text(encoding="utf-8"), {}
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists()
    for block in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        load_study(tomllib.loads(block))
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, namespace)


def test_the_generated_pages_are_current_and_every_public_name_is_described():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]():
        assert path.read_text(encoding="utf-8") == text, "run docs/generate.py"
    for thing in [*(getattr(sj, name) for name in sj.__all__), *(getattr(sj.parts, name) for name in sj.parts.__all__)]:
        assert thing.__doc__ or inspect.getmodule(thing).__doc__, thing


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def run_example(name):
    return python(f"import runpy; runpy.run_path({str(ROOT / 'examples' / name)!r})")


def test_the_student_gets_a_table_and_a_plot():
    assert r"next\_height\_over\_gap | 100 | 0 |" in run_example("student.py")
    assert Path("runs/sweep-1/report/curves-by-game.png").exists()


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


def test_optunas_choice_is_confirmed_on_fresh_seeds(capsys):
    search = example("tune")["search"]
    assert len({trial.value for trial in search.trials}) > 20
    assert re.search(r"\ntuned +64 ", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("name", "row"), [("count_bonus", "learner.bonus=0.05"), ("maxmin", "Maxmin, learner.estimates=4")]
)
def test_a_learners_example_prints_its_comparison(name, row, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert row in capsys.readouterr().out
