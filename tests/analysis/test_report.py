import csv
import html
import re
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.analysis import tables
from swingy_jax.analysis.comparison import Comparison

ODD = ["<script>alert(1)</script>", "=1+1", "../../up", r"$a_b^{\x}$ 50% & #|*", "_hidden 猴"]


@pytest.fixture(scope="module")
def odd_sweep(tmp_path_factory):
    home = tmp_path_factory.mktemp("odd")
    variants = {name: {"gamma": 1 - number / 10} for number, name in enumerate(ODD)}
    return sj.sweep(
        "first-100", variants=variants, grid={"alpha": [0.1, 0.9]}, max_trees=20, seeds=6, out=home / "a" / "b" / "run"
    )


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_sweep_leaves_one_self_contained_page_and_its_files(odd_sweep):
    report = odd_sweep.path / "report"
    figures = {
        f"{name}.png"
        for name in ("spread-final", "spread-training", "heat-map", "curves-by-game", "curves-by-tick", "causes")
    }
    assert {path.name for path in report.iterdir()} == {
        "report.html",
        "table.csv",
        "table.md",
        "table.tex",
        "pairs.csv",
        *figures,
    }
    page = (report / "report.html").read_text(encoding="utf-8")
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    assert page.count("<img") == len(figures)
    assert "Too few" not in page


def test_odd_names_stay_text(odd_sweep):
    report = odd_sweep.path / "report"
    assert [path.name for path in odd_sweep.path.parent.parent.rglob("*") if odd_sweep.path not in path.parents] == [
        "b",
        "run",
    ]
    page = (report / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert all(name in html.unescape(page) for name in ODD)
    for path in (report / "table.csv", report / "pairs.csv", odd_sweep.path / "summary.csv"):
        assert "'=1+1, alpha=0.1" in {row["variant"] for row in rows_of(path)}
    markdown = (report / "table.md").read_text(encoding="utf-8")
    assert r"| \<script\>" in markdown
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines()}) == 1
    assert r"\$a\_b\textasciicircum{}\{\textbackslash{}x\}\$ 50\% \& \#\textbar{}{*}" in (
        report / "table.tex"
    ).read_text(encoding="utf-8")


def test_the_table_has_the_summarys_numbers(odd_sweep):
    name = "../../up, alpha=0.9"
    rows = {row["measure"]: row for row in rows_of(odd_sweep.path / "report" / "table.csv") if row["variant"] == name}
    own = [row for row in odd_sweep.summary if row["variant"] == name]
    assert float(rows["Mean training score, all games"]["mean"]) == pytest.approx(
        np.mean([row["mean_score"] for row in own])
    )
    final = rows["Final trees per death at gravity 4"]
    assert float(final["median"]) == pytest.approx(np.median([row["trees_per_death_g4"] for row in own]))
    assert int(final["training_games_cut_off"]) == sum(row["cut_off"] for row in own) > 0
    assert int(final["seeds_with_no_death"]) == sum(row["eval_deaths_g4"] == 0 for row in own)


def test_curves_add_up_to_the_games_played(small_run):
    (entry,) = Comparison([small_run]).entries
    (x, light), (_, heavy) = (entry.curves("games", gravity, games_a_point=1) for gravity in (1, 4))
    assert x.tolist() == list(range(1, 101))
    assert (np.isnan(light) != np.isnan(heavy)).all()
    np.testing.assert_allclose(np.fmax(light, heavy).mean(axis=1), small_run.results().mean_score)
    assert entry.curves("ticks", 1)[0][-1] == small_run.results().ticks.min()


def test_few_and_diverged_seeds_are_in_plain_view_and_runs_can_be_mixed(small_run):
    wild = sj.train(
        {"model": "linear", "encoding": "raw", "optimizer": "sgd", "alpha": 0.5, "ticks": 3000, "gravities": 2}, seeds=2
    )
    page = sj.report(small_run.path, small_run, wild, out="out/page.html").read_text(encoding="utf-8")
    assert "Too few seeds to tell" in page
    assert "2 of 2 seeds diverged" in page
    assert "small (2)" in page
    assert Path("out/page-files/table.tex").exists()


def test_seeds_that_never_died_give_no_figure_that_looks_measured():
    comparison = Comparison([sj.train("first-100", seeds=9, eval_games=2, eval_max_trees=10)], every_optimum=True)
    (entry,), heavy = comparison.entries, comparison.finals[1]
    assert tables.headline(comparison, entry, heavy) == "no death in 20 trees"
    assert all(cell.endswith(" or more)") for cell in tables.detail(comparison, heavy)[1][1:4])
    assert comparison.optima == pytest.approx({1: 22.3, 4: 3.31e9}, rel=2e-3)


def test_numbers_are_written_as_people_write_them():
    values = (0.01234, 22.323, 99.97, 12_345.6, 3.31e9, float("nan"))
    assert list(map(tables.number, values)) == ["0.0123", "22.3", "100", "12,346", "3.31e+09", "n/a"]
