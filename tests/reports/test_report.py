import csv
import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from helpers import DATA
from swingy_jax.analysis import tables
from swingy_jax.reports import writing

ODD = ["<script>alert(1)</script>", "=1+1", "../../up", r"$a_b^{\x}$ 50% & #|*", "_hidden 猴"]


@pytest.fixture(scope="module")
def odd_sweep(tmp_path_factory):
    home = tmp_path_factory.mktemp("odd")
    variants = {name: {"gamma": 1 - number / 10} for number, name in enumerate(ODD)}
    grid = {"alpha": [0.1, 0.9]}
    return sj.sweep(
        "first-100", variants=variants, grid=grid, games=6, max_trees=60, seeds=6, eval_games=32, out=home / "a/b/run"
    )


@pytest.fixture
def quick_reports(monkeypatch):
    """Where a report is written doesn't depend on what is in it. A run's first seed names one of its files."""

    def build(comparison):
        seed = comparison.runs[0].seeds[0]
        return f"<p>seed {seed}</p>".encode(), {"table.tex": f"{seed}".encode(), f"figure-{seed}.png": b"picture"}

    monkeypatch.setattr(writing, "build_report", build)


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_sweep_leaves_one_self_contained_page_and_its_files(odd_sweep):
    files = contents(odd_sweep.path / "report")
    figures = {name.removesuffix(".png") for name in files if name.endswith(".png")}
    assert figures >= {"curves", "sensitivity", "spread-final", "score-by-game", "causes", "metric-td-error"}
    for name in figures:
        assert files[f"{name}.pdf"].startswith(b"%PDF")
        assert b"/Type3" not in files[f"{name}.pdf"]
        assert b"<text" in files[f"{name}.svg"]
    assert {f"{name}.{kind}" for name in ("table", "homework") for kind in ("csv", "md", "tex")} < files.keys()
    page = files["report.html"].decode()
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    assert page.count("<img") == len(figures)
    assert re.sub(r"<details.*?</details>", "", page, flags=re.DOTALL).count("<img") == 2
    assert "<iframe" in page
    assert "Too few seeds" not in page
    assert re.search(r'</h1>\s*<p class="answer">At gravity 1, ', page)


def test_odd_names_stay_text(odd_sweep):
    report = odd_sweep.path / "report"
    around = [path.name for path in odd_sweep.path.parent.parent.rglob("*") if odd_sweep.path not in path.parents]
    assert around == ["b", "run"]
    page = (report / "report.html").read_text(encoding="utf-8")
    for text in (page, odd_sweep._repr_html_(), (report / "causes.svg").read_text(encoding="utf-8")):
        assert "<script" not in text
        assert all(name in html.unescape(text) for name in ODD)
    for path in (report / "table.csv", report / "homework.csv", odd_sweep.path / "summary.csv"):
        assert "'=1+1, alpha=0.1" in {row["variant"] for row in rows_of(path)}
    assert "'=1+1, alpha=0.1" in {row[side] for row in rows_of(report / "pairs.csv") for side in ("better", "worse")}
    markdown = (report / "table.md").read_text(encoding="utf-8")
    assert r"| \<script\>" in markdown
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines()}) == 1
    latex = (report / "table.tex").read_text(encoding="utf-8")
    assert r"\$a\_b\textasciicircum{}\{\textbackslash{}x\}\$ 50\% \& \#\textbar{}{*}" in latex


def test_the_tables_have_the_summarys_numbers(odd_sweep):
    name, report = "../../up, alpha=0.9", odd_sweep.path / "report"
    rows = {row["measure"]: row for row in rows_of(report / "table.csv") if row["variant"] == name}
    seeds = odd_sweep.table().query("variant == @name")
    assert float(rows["Mean training score, all games"]["mean"]) == pytest.approx(seeds.mean_score.mean())
    assert float(rows["Final trees per death at gravity 1"]["median"]) == pytest.approx(
        seeds.trees_per_death_g1.median()
    )
    final = rows["Final trees per death at gravity 4"]
    assert int(final["training_games_cut_off"]) == seeds.cut_off.sum() > 0
    assert int(final["seeds_with_no_death"]) == (seeds.eval_deaths_g4 == 0).sum()
    best = odd_sweep.table().groupby("variant", sort=False).max_score
    homework = rows_of(report / "homework.csv")
    assert [float(row["max_score"]) for row in homework] == best.median().tolist()
    shares = [float(row["share_passed"]) for row in homework]
    assert shares == pytest.approx(best.agg(lambda scores: np.mean(scores > 50)).tolist())
    assert min(shares) < 1


def test_compare_has_every_pair_with_the_difference_of_the_tables_means(odd_sweep):
    pairs, table = odd_sweep.compare(), odd_sweep.table()
    assert pairs.columns.tolist() == ["measure", "better", "worse", "difference", "low", "high", "clear"]
    assert set(pairs.measure) < set(table.columns)
    assert (pairs.clear == (pairs.low > 0)).all()
    means, scores = table.groupby("variant").mean_score.mean(), pairs.query("measure == 'mean_score'")
    assert len(scores) == 45
    np.testing.assert_allclose(scores.difference, means[scores.better].to_numpy() - means[scores.worse], atol=1e-6)


def test_few_and_diverged_seeds_are_in_plain_view_and_runs_can_be_mixed(small_run):
    wild = sj.train(
        {"model": "linear", "encoding": "raw", "optimizer": "sgd", "alpha": 0.5, "ticks": 3000, "gravities": 2}, seeds=2
    )
    page = sj.report([small_run.path, small_run], wild, out="out/page.html").read_text(encoding="utf-8")
    assert "Too few seeds to tell" in page
    assert "2 of 2 seeds diverged" in page
    assert '"small" and "small (2)" have identical results' in html.unescape(page)
    assert Path("out/page-files/table.tex").exists()


def test_a_report_replaces_an_older_one_whole_and_nothing_else(quick_reports, odd_sweep, small_run):
    Path("paper").mkdir()
    Path("paper/notes.png").write_text("mine")
    sj.report(odd_sweep, out="paper")
    page = sj.report(small_run, out="paper")
    assert {name for name in contents("paper") if name[0] != "."} == {
        "notes.png",
        "report.html",
        "table.tex",
        "figure-3.png",
    }
    assert (page, f"{page}", page.read_text()) == (Path("paper/report.html"), str(Path(page)), "<p>seed 3</p>")
    assert 'srcdoc="&lt;p&gt;seed 3' in page._repr_html_()


@pytest.mark.parametrize("earlier_report", [False, True])
@pytest.mark.parametrize("name", ["table.tex", "report.html"])
def test_a_users_own_file_is_never_replaced(quick_reports, small_run, name, earlier_report):
    sj.report(small_run, out="paper") if earlier_report else Path("paper").mkdir()
    Path("paper", name).write_text("mine")
    before = contents("paper")
    with pytest.raises(sj.SwingyError, match=name):
        sj.report(small_run, out="paper")
    assert contents("paper") == before


def test_a_runs_own_report_goes_beside_one_that_was_edited(quick_reports):
    shutil.copytree(DATA / "format-1" / "finished", "old")
    Path("old/report").mkdir()
    Path("old/report/report.html").write_text("from format 1, which kept no record")
    assert sj.report("old") == Path("old/report-1/report.html")
    Path("old/report-1/table.tex").write_text("mine")
    assert sj.report("old") == Path("old/report-2/report.html")
    assert Path("old/report-1/table.tex").read_text() == "mine"


def test_another_environments_output_speaks_of_returns():
    run = sj.sweep(
        env="cliff-walk", grid={"target": ["sarsa", "q-learning"]}, ticks=30_000, evaluations=1, seeds=5, out="cliff"
    )
    judged = sj.evaluate(run, games=8)
    texts = {
        name: content.decode()
        for name, content in contents("cliff/report").items()
        if name.endswith(("svg", "csv", "html"))
    }
    texts["report.html"] = re.sub(r"<pre>.*</pre>|base64,[^\"]*", "", texts["report.html"], flags=re.DOTALL)
    texts["pairs.csv"] = texts["pairs.csv"].replace("mean_score", "")  # measures have summary.csv's names
    texts |= {"run": str(run), "evaluation": f"{judged}{judged.to_json()}", "metrics": str(set(run.curves().metric))}
    for name, text in texts.items():
        assert not re.search(r"trees|death|died|score", text), name
    assert "optimum −13" in texts["curves.svg"]
    assert "return" in texts["run"]


def test_numbers_are_written_as_people_write_them():
    values = (0.01234, 22.323, 99.97, 12_345.6, 3.31e9, float("nan"))
    assert list(map(tables.number, values)) == ["0.0123", "22.3", "100", "12,346", "3.31e+09", "n/a"]


def test_latex_shrinks_intervals_and_leaves_names_alone():
    tex = tables.latex([["task", "SARSA (λ)"], ["g (1)", "-2 (-3 to -1)"]])
    assert r"task & SARSA ($\lambda$) \\" in tex
    assert r"g (1) & $-$2 {\scriptsize ($-$3 to $-$1)} \\" in tex
