"""The lecture's notebook runs, gives the lecture's numbers, and its studies show what they claim."""

import nbformat
from nbclient import NotebookClient

from helpers import ROOT

FOLDER = ROOT / "experiments/lecture"
CHECKS = """
assert after_monte_carlo.values.tolist() == [[1, 0, 1, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0, 0]]
np.testing.assert_allclose(in_s1, [5 / 6, 1 / 6], rtol=1e-6)
assert after_sarsa.values.tolist() == [[1, 0, 0, 0, 0, 2.5, 10], first["a2"]]
assert after_q_learning.values.tolist() == [[1, 0, 0, 0, 0, 5, 10], first["a2"]]


def final(curves):
    return [seeds[:, -1].mean() for seeds in curves.values()]


slowly, one_over_k, constant, greedy = final(results[glie][1])
assert slowly < 0.6 * constant < 0.6 * one_over_k < 0.6 * greedy
ample, _, scant = map(final, results[step_sizes][1].values())
assert ample[0] < 0.1 < ample[2] < 5 < ample[3] and min(scant) > 5
online, paths, _ = results[cliff]
assert final(online)[0] > final(online)[1] + 10
assert np.median(paths["SARSA"]) < np.median(paths["Q-learning"]) == -13
_, _, values, exact = results[monte_carlo_and_td]
sampled, bootstrapped = values.values()
assert sampled.std(axis=0).mean() > bootstrapped.std(axis=0).mean()
assert np.abs(sampled.mean(axis=0) - exact).mean() < np.abs(bootstrapped.mean(axis=0) - exact).mean()
with_a_table, all_three, *others = final(results[deadly_triad][1])
assert all_three > 1e6 and max(with_a_table, *others) < 0.2
single, double = (left.mean() for left in results[maximisation_bias].values())
assert single > 2 * double > 10
"""


def test_the_notebook_gives_the_lectures_numbers_and_each_study_shows_its_claim(monkeypatch):
    """At a tenth of its size. Networks show nothing that soon, so of their two studies one need only run."""
    monkeypatch.setenv("XLA_FLAGS", "--xla_backend_optimization_level=0")  # most of the time is compiling
    notebook = nbformat.read(FOLDER / "lecture.ipynb", as_version=4)
    (size,) = (cell for cell in notebook.cells if cell.source == "SIZE = 1.0")
    size.source = "SIZE = 0.1"
    assert "fixed_target" in notebook.cells[-1].source
    notebook.cells[-1] = nbformat.v4.new_code_cell(CHECKS)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute()
    pictures = [out for cell in notebook.cells for out in cell.get("outputs", ()) if "image/png" in out.get("data", ())]
    assert len(pictures) == 7
