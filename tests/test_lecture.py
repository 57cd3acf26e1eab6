"""The lecture's notebook runs and gives the lecture's numbers, and its slides show what they claim."""

import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from helpers import ROOT

FOLDER = ROOT / "experiments/lecture"
CHECKS = """
assert after_monte_carlo.values.tolist() == [[1, 0, 1, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0, 0]]
np.testing.assert_allclose(in_s1, [5 / 6, 1 / 6], rtol=1e-6)
assert after_sarsa.values.tolist() == [[1, 0, 0, 0, 0, 2.5, 10], first["a2"]]
assert after_q_learning.values.tolist() == [[1, 0, 0, 0, 0, 5, 10], first["a2"]]

for study in (glie, step_sizes, cliff, monte_carlo_and_td, deadly_triad, maximisation_bias):
    for claim in study.claims(results[study]):
        assert claim.holds, str(claim)

import fixed_target, replay
from command import write_pdf
from pathlib import Path

# Networks show nothing in a short run, so their two slides are drawn from one.
results[replay] = results[fixed_target] = replay.study(ticks=1200, seeds=5)
write_pdf(Path(PDF), results)
"""


def test_the_notebook_gives_the_lectures_numbers_and_each_slide_shows_its_claims(monkeypatch, tmp_path):
    """At a tenth of its size."""
    monkeypatch.setenv("XLA_FLAGS", "--xla_backend_optimization_level=0")  # most of the time is compiling
    notebook, pdf = nbformat.read(FOLDER / "lecture.ipynb", as_version=4), tmp_path / "slides.pdf"
    (size,) = (cell for cell in notebook.cells if cell.source == "SIZE = 1.0")
    size.source = f"SIZE, PDF = 0.1, {str(pdf)!r}"
    assert "replay.study" in notebook.cells[-2].source
    notebook.cells[-2:] = [nbformat.v4.new_code_cell(CHECKS)]
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute()
    pictures = [out for cell in notebook.cells for out in cell.get("outputs", ()) if "image/png" in out.get("data", ())]
    assert len(pictures) == 6
    assert len(re.findall(rb"/Type /Page\b", pdf.read_bytes())) == 8
    assert pdf.read_bytes().count(b"/Subtype /Image") == 1  # the game's screen; all else is drawn as vectors


def test_a_claim_is_made_only_if_its_interval_supports_it(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    from claims import exceeds

    luck = np.array([0, 100, 200, 300])  # which both sides share, and pairing removes
    clear = exceeds("Ahead by {}.", luck + np.array([4, 5, 5, 6]), luck)
    assert clear.amount == pytest.approx((5, 3.70, 6.30), abs=0.01)  # 3.182 × √(2/3) / 2
    assert str(clear) == "Ahead by 5.0 (3.7 to 6.3)."
    assert str(exceeds("Ahead by {}.", [9, -1, 2, 10], 0)).startswith("Not shown by these seeds")
