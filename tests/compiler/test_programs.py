"""What the compiled programs are like, and who may shape them."""

import ast
import re
import runpy

import jax
import numpy as np
import pytest

import swingy_jax as sj
from helpers import ROOT, experiment_of, fixed_rule
from swingy_jax.compiler import xla
from swingy_jax.studies import driver
from swingy_jax.training import program
from swingy_jax.training.loop import Loop

PLAIN = runpy.run_path(str(ROOT / "experiments" / "plain_learners.py"))


def compiled_loop(settings):
    """The optimised HLO of 32 runs' training, as the text of each computation."""
    experiment = experiment_of(settings | {"ticks": 1000})

    def train(hyperparameters, seed, stretches):
        loop = Loop(experiment.config.structure.unflatten(hyperparameters), seed)
        return loop.play_stretches(loop.start(), program.Stretches(*stretches), 1)

    numbers = [np.stack([number] * 32) for number in experiment.hyperparameters]
    stretches = np.ones(1, np.int32), np.zeros(1, np.int32), np.ones(1, bool), np.ones(1, bool)
    lowered = xla.outermost_jit(jax.vmap(train, (0, 0, None))).lower(numbers, np.arange(32, dtype=np.uint32), stretches)
    return dict(re.findall(r"^(?:ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}", lowered.compile().as_text(), re.S | re.M))


def reachable(computations, name):
    called = set(re.findall(r"%([\w.-]+)", computations[name])) & computations.keys()
    return {name}.union(*(reachable(computations, other) for other in called))


@pytest.mark.skipif(not xla.on_cpu(), reason="only a CPU makes one kernel of a loop")
@pytest.mark.parametrize(
    ("settings", "cells"), [({}, 26_364), ({"learner": PLAIN["FourAxes"]()}, 8788)], ids=["built-in", "plain"]
)
def test_a_tables_loop_is_one_kernel_that_never_copies_the_table(settings, cells):
    """Either fault would cost several times the speed, and change no result."""
    computations = compiled_loop(settings)
    calls = re.findall(r'to_apply=%([\w.-]+).*xla_cpu_small_call="true"', "".join(computations.values()))
    in_kernels = set().union(*(reachable(computations, name) for name in calls))
    writes_table = rf"= f32\[{32 * cells}\]\S* fusion\(.*scatter"
    (tick,) = [name for name, text in computations.items() if re.search(writes_table, text)]
    assert tick in in_kernels
    copied = re.findall(
        r"= f32\[([\d,]+)\]\S* copy\(", "".join(computations[name] for name in reachable(computations, tick))
    )
    assert all(np.prod(list(map(int, shape.split(",")))) < cells for shape in copied)


def test_training_and_evaluation_are_the_same_by_the_branches_for_an_accelerator(monkeypatch):
    """There, loops run in blocks, pools are wide, and nothing is rewritten."""
    settings = {"ticks": 3000, "parallel_games": 2, "epsilon": 0.1, "curve_points": 7, "seeds": 40}
    usual = sj.train(settings)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(driver, "suited_device", lambda study: None)
    other = sj.train(settings)
    assert np.array_equal(other.results().curve, usual.results().curve)
    assert np.array_equal(other.results().evaluations, usual.results().evaluations)


@pytest.mark.parametrize(
    "settings",
    [
        {"games": 12, "model": "linear", "optimizer": "sgd", "alpha": 0.01},
        {"ticks": 640, "model": "network", "hidden": [4], "window": 4, "td_lambda": 0.5, "parallel_games": 4},
    ],
    ids=["linear", "network"],
)
def test_models_learn_the_same_by_the_branches_for_an_accelerator(settings, monkeypatch):
    """There, no model is kept as separate numbers, and λ-returns don't reuse the values that acting found."""

    def learned():
        state, metrics = jax.jit(sj.make_train(**settings, max_trees=9))(1)
        return np.asarray(state.model.weights), np.asarray(metrics["trees"])

    weights, trees = learned()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    other_weights, other_trees = learned()
    assert np.array_equal(other_trees, trees)
    assert weights.any()
    np.testing.assert_allclose(other_weights, weights, atol=1e-5)


def test_a_rollout_is_the_same_by_the_branches_for_an_accelerator(monkeypatch):
    usual = sj.rollout(fixed_rule, jax.random.key(0), 8, 300)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert sj.rollout(lambda seen: fixed_rule(seen), jax.random.key(0), 8, 300).trees == usual.trees > 0


def imported_from_compiler(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    return {name.name for node in imports if "swingy_jax.compiler" in ast.unparse(node) for name in node.names}


def test_only_models_environments_and_loops_use_the_compilers_helpers():
    models = r"features/|learners/parts/(model|table|gradient_model|network|small_linear|optimizers)\.py"
    environments = r"envs/|gym/batch|core/rng"
    loops = r"training/|policies/rollout|solver/|learners/contract"  # the last is how the loop looks at a learner
    allowed = re.compile(f"swingy_jax/(compiler/|{models}|{environments}|{loops})")
    for_anyone = {"on_cpu", "platform", "bounded_jit", "tuned_jit", "outermost_jit"}
    for path in [*(ROOT / "swingy_jax").rglob("*.py"), *(ROOT / "examples").glob("*.py")]:
        name = path.relative_to(ROOT).as_posix()
        if not allowed.match(name):
            is_algorithm = name.startswith(("swingy_jax/learners/", "examples/"))
            assert imported_from_compiler(path) <= (set() if is_algorithm else for_anyone), name
