"""The manual's Python runs, its links lead somewhere, and the three examples do their jobs."""

import re
import tomllib
from pathlib import Path

import pytest

import swingy_jax as sj
from helpers import ROOT, python, swingy
from swingy_jax.core import plugins
from swingy_jax.studies.config import load_study
from swingy_jax.studies.settings import NAMES, describe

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


def test_the_settings_page_says_what_the_settings_do():
    text = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    for name in NAMES:
        assert f"| `{name}` | {describe(name)} |" in text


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
