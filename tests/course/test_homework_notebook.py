import re
from pathlib import Path

import nbclient
import nbformat

import swingy_jax as sj
from helpers import ROOT
from swingy_jax.course.loading import load_learner

NOTEBOOK = ROOT / "examples" / "homework.ipynb"
FILLED_IN = {
    r"return \(\)  # TODO.*": "return state['tree']['dist'] // 200, "
    "(state['tree']['top'] - state['monkey']['top']) // 100",
    r"pass  # TODO.*": "self.q[cell][action] += self.alpha * "
    "(reward + self.gamma * max(self.q[next_cell]) - self.q[cell][action])",
    r"GAMES, SEEDS = .*": "GAMES, SEEDS = 40, 3",
}


def test_the_notebook_writes_up_a_learner_that_the_reader_fills_in():
    notebook = nbformat.read(NOTEBOOK, 4)
    for blank, answer in FILLED_IN.items():
        (cell,) = (cell for cell in notebook.cells if re.search(blank, cell.source))
        cell.source = re.sub(blank, answer, cell.source)
    nbclient.NotebookClient(notebook, timeout=200).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.data for output in outputs if "data" in output]
    assert sum("image/png" in data for data in shown) == 3
    assert any("share_of_seeds_that_pass" in data["text/plain"] for data in shown)
    assert any("video/mp4" in data.get("text/html", "") for data in shown)
    report = Path(outputs[-1].text.strip())
    assert report.exists()
    assert sj.load_run(report.parents[1]).results("as written").best.max() > 50


def test_the_notebook_can_be_handed_in_and_plays_before_it_is_filled_in():
    assert sj.record(load_learner(NOTEBOOK), games=1).ticks > 10
