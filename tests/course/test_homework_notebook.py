import re
from pathlib import Path

import nbclient
import nbformat

import swingy_jax as sj
from helpers import ROOT

NOTEBOOK = ROOT / "examples" / "homework.ipynb"
FILLED_IN = {
    r"return \(\)  # TODO.*": "return state['tree']['dist'] // 200, state['monkey']['bot'] // 200",
    r"pass  # TODO.*": "self.q[cell][action] += self.alpha * "
    "(reward + self.gamma * max(self.q[next_cell]) - self.q[cell][action])",
    r"return super.*# TODO.*": "return state['tree']['dist'] // 200, "
    "(state['tree']['top'] - state['monkey']['top']) // 100",
    r"GAMES, SEEDS = .*": "GAMES, SEEDS = 40, 5",
    r"games=20\)": "games=2, max_trees=3)",
}


def filled_in():
    notebook = nbformat.read(NOTEBOOK, 4)
    for blank, answer in FILLED_IN.items():
        (cell,) = (cell for cell in notebook.cells if re.search(blank, cell.source))
        cell.source = re.sub(blank, answer, cell.source)
    return notebook


def test_the_notebook_writes_up_two_learners_that_the_reader_fills_in():
    notebook = filled_in()
    nbclient.NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.data for output in outputs if "data" in output]
    assert sum("image/png" in data for data in shown) == 4
    pages = "".join(data.get("text/html", "") for data in shown)
    assert "share_of_seeds_that_pass" in pages
    assert re.search(r"<td>mean_score</td>\s*<td>improved</td>\s*<td>basic</td>", pages)
    assert "Perfect play dies once in" in pages
    assert "video/mp4" in pages
    reports = [Path(line) for line in outputs[-1].text.splitlines()]
    assert [report.exists() for report in reports] == [True, True]
    assert sj.load_run(reports[1].parents[1]).results("improved").best.max() > 50


def test_the_notebook_plays_before_it_is_filled_in():
    assert sj.record(sj.load_learner(NOTEBOOK), games=1).ticks > 10
