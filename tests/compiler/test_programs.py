"""What the compiled programs are like, and who may shape them."""

import ast
import math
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
ROUNDS = 2000


class TwoTables(PLAIN["FourAxes"]):
    """Neither table's reads and writes need wait for the other's."""

    def init(self, key, spec):
        q = super().init(key, spec)
        return {"q": q, "visits": q.astype(int)}

    def values(self, state, obs):
        return state["q"][self.cell(obs)]

    def update(self, state, step, ctx):
        q, at = state["q"], (*self.cell(step.obs), step.action)
        visits = state["visits"].at[at].add(1)
        error = step.reward + 0.9 * q[self.cell(step.next_obs)].max(axis=-1) - q[at]
        return {"q": q.at[at].add(0.1 * error), "visits": visits}, {"old": q[at[0], 0, 0, 0, 0].mean()}


def compiled_loop(settings):
    """`ROUNDS` rounds of 32 runs, and its arguments."""
    experiment = experiment_of(settings | {"ticks": ROUNDS})

    def train(hyperparameters, seed, stretches):
        loop = Loop(experiment.config.structure.unflatten(hyperparameters), seed)
        return loop.play_stretches(loop.start(), program.Stretches(*stretches), 1)

    numbers = [np.stack([number] * 32) for number in experiment.hyperparameters]
    stretches = np.full(1, ROUNDS, np.int32), np.zeros(1, np.int32), np.ones(1, bool), np.ones(1, bool)
    arguments = numbers, np.arange(32, dtype=np.uint32), stretches
    return xla.outermost_jit(jax.vmap(train, (0, 0, None))).lower(*arguments).compile(), arguments


def kernels_run(compiled, arguments, folder):
    """By the profiler. XLA decides this after it has written the program's text, and by the number of cores."""
    with jax.profiler.trace(folder):
        jax.block_until_ready(compiled(*arguments))
    (file,) = folder.rglob("*.xplane.pb")
    lines = [line for plane in jax.profiler.ProfileData.from_file(str(file)).planes for line in plane.lines]
    return sum("hlo_op" in dict(event.stats) for line in lines for event in line.events)


def largest_copy_in_a_tick(compiled):
    computations = re.findall(r"^%\S+ [^\n]*\{\n(.*?)^\}", compiled.as_text(), re.S | re.M)
    ticks = [text for text in computations if re.search(r"= f32\[\d{6,}\]\S* fusion\(.*scatter", text)]
    shapes = re.findall(r"= \w+\[([\d,]+)\]\S* copy\(", "".join(ticks))
    assert ticks
    return max((math.prod(map(int, shape.split(","))) for shape in shapes), default=0)


@pytest.mark.filterwarnings("ignore:builtin type event_stats")
@pytest.mark.skipif(not xla.on_cpu(), reason="only a CPU makes one kernel of a loop")
@pytest.mark.parametrize(
    "settings", [{}, {"target": "monte-carlo"}, {"learner": TwoTables()}], ids=["built-in", "monte carlo", "plain"]
)
def test_a_tables_loop_is_one_kernel_that_never_copies_the_table(settings, tmp_path):
    """Either fault would cost several times the speed, and change no result."""
    compiled, arguments = compiled_loop(settings)
    assert largest_copy_in_a_tick(compiled) < 1000
    assert 0 < kernels_run(compiled, arguments, tmp_path) < ROUNDS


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


def test_code_is_compiled_again_only_if_it_or_an_array_that_it_closes_over_differs(caplog):
    apply = xla.bounded_jit(lambda function, index: function(index))

    def read(value):
        table = np.full(2000, value, np.float32)
        return apply(jax.tree_util.Partial(lambda index: jax.numpy.asarray(table)[index]), 5)

    assert (read(1), read(2)) == (1, 2)
    with jax.log_compiles():
        assert read(1) == 1
    assert "Finished XLA compilation" not in caplog.text
