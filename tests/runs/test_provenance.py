"""A result stays with the code and the settings that made it."""

import json
import runpy
import signal
from pathlib import Path

import numpy as np
import optax
import pytest

import swingy_jax as sj
from helpers import swingy
from swingy_jax.config.grids import load_study
from swingy_jax.core import plugins
from swingy_jax.runs import growth
from swingy_jax.runs.folder import Folder
from swingy_jax.studies.driver import Interrupted

SOURCE = """
import swingy_jax as sj
from swingy_jax import parts

BONUS = 0.0
SCALE = [1.0]

class Mine(sj.Learner):
    epsilon: float = 0.0

    def init(self, key, spec):
        return parts.Table().init(key, spec)

    def values(self, table, obs):
        return table(obs)

    def act(self, table, obs, ctx):
        return parts.EpsilonGreedy(self.epsilon).sample(table(obs), ctx)

    def update(self, table, step, ctx):
        target = SCALE[0] * step.reward + BONUS + 0.99 * ~step.terminated * table(step.next_obs).max(-1)
        table, fit = table.update(table.encode(step.obs), step.action, target, 0.1)
        return table, fit.metrics
"""
SMALL = {"features": "aim", "games": 30, "max_trees": 20, "eval_games": 4}
FOLDER = {"out": "run", "pictures": False}
RESUME = {"resume": True, **FOLDER}


class InPython:
    def __init__(self, epsilon=0.0):
        self.epsilon = epsilon

    def action_callback(self, state):
        return state["monkey"]["bot"] < 1000 * self.epsilon

    def reward_callback(self, reward):
        pass


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})


def mine(*edits):
    text, path = SOURCE, Path(f"version{len(list(Path().iterdir()))}.py")
    for before, after in edits:
        text = text.replace(before, after)
    path.write_text(text)
    return runpy.run_path(str(path))["Mine"]


def test_edited_code_is_refused_by_name_and_a_new_field_is_not():
    first = sj.train(SMALL, learner=mine(), seeds=2, **FOLDER)
    with pytest.raises(sj.SwingyError, match="the global BONUS changed"):
        sj.train(learner=mine(("BONUS = 0.0", "BONUS = 1.0")), seeds=3, **RESUME)
    sj.register(mine(("return table(obs)", "return -table(obs)")))
    with pytest.raises(sj.SwingyError, match=r"Mine\.values changed"):
        sj.evaluate("run")
    sj.register(mine(("0.99", "0.5")))  # the policy is still the same, but not how it was learned
    assert np.array_equal(sj.load_policy("run").parameters, first.policy().parameters)
    with pytest.raises(sj.SwingyError, match=r"Mine\.update changed"):
        sj.load_run("run").policy(at=0.5)

    def with_field(default):
        return mine(("    epsilon:", f"    bonus: float = {default}\n    epsilon:"), ("+ BONUS", "+ self.bonus"))

    with pytest.raises(sj.SwingyError, match=r"Mine\.update changed"):
        sj.train(learner=with_field(1.0), seeds=3, **RESUME)
    assert sj.train(learner=with_field(0.0), seeds=3, **RESUME).summary[:2] == first.summary


def test_retraining_is_held_to_the_stored_curve_even_with_no_fingerprint():
    sj.train(SMALL, learner=(learner := mine()), **FOLDER)
    manifest = json.loads(Path("run/run.json").read_text())
    del manifest["variants"][0]["fingerprint"]
    Path("run/run.json").write_text(json.dumps(manifest))
    sj.register(learner)
    assert sj.load_run("run").policy(at=0.9).parameters.any()
    learner.update.__globals__["SCALE"][0] = -1.0
    with pytest.raises(sj.SwingyError, match="seed 0 no longer trains as it did"):
        sj.load_run("run").policy(at=0.9)


def test_a_colleague_grows_the_run_from_its_sources():
    first = sj.train(SMALL, learner=mine(), **FOLDER)
    (plugin,) = Path("run/sources").glob("*/plugin.py")
    done = swingy("train", "--resume", "--out", "run", "--seeds", 2, "--plugin", plugin, "--no-pictures")
    assert done.returncode == 0, done.stderr
    assert sj.load_run("run").summary[:1] == first.summary


def test_a_librarys_object_is_known_by_what_it_holds():
    settings = {"model": "linear", "ticks": 300, "eval_games": 4}
    sj.train(settings, optimizer=optax.adam(1e-2), **FOLDER)
    with pytest.raises(sj.SwingyError, match="optimizer changed"):
        sj.train(optimizer=optax.adam(1e-3), seeds=2, **RESUME)
    assert len(sj.train(optimizer=optax.adam(1e-2), seeds=2, **RESUME).seeds) == 2


def test_two_classes_of_one_name_are_not_the_same_variant():
    edits = [("BONUS = 0.0", "BONUS = 0.0  # off"), ("", ""), ("SCALE = [1.0]", "SCALE = [1.0, 2.0]")]
    first, same, other = (sj.train(SMALL, learner=mine(edit)).variant() for edit in edits)
    assert first.same_as(same)
    assert not first.same_as(other)


def test_a_studys_setting_reaches_every_learner():
    variants = {"ours": {}, "jax": {"learner": mine()}, "python": {"learner": InPython}}
    ours, *theirs = load_study({"variants": variants, "games": 5}, {"epsilon": 0.05}).variants
    assert [ours.plain()["epsilon"], *(variant.plain()["learner.epsilon"] for variant in theirs)] == [0.05] * 3
    study = load_study({"learner": mine(), "grid": {"epsilon": [0.1, 0.2]}})
    assert [variant.settings.learner.epsilon for variant in study.variants] == [0.1, 0.2]
    assert load_study("dqn", {"learner": mine()}).variants[0].settings.learner.epsilon == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"gamma": 0.9}, "'mine': gamma has no effect here: Mine has no field"),
        ({"grid": {"alpha": [0.1, 0.2]}}, "alpha has no effect here: Mine has no field"),
        ({"epsilon": 0.1}, "the learner was made with 0.3"),
        ({"variants": {"a": {}, "b": {"model": "network"}}, "grid": {"hidden": [[4], [8]]}}, "'a, hidden=4'"),
    ],
)
def test_a_variant_that_cannot_take_a_setting_is_refused(content, message):
    with pytest.raises(sj.SwingyError, match=message):
        load_study({"variants": {"ours": {}, "mine": {"learner": mine()(epsilon=0.3)}}} | content)


@pytest.mark.parametrize("value", ["0.8,0.9", [0.8, 0.9], "high", float("nan")])
def test_a_field_that_holds_a_number_takes_nothing_else(value):
    with pytest.raises(sj.SwingyError, match=r"learner\.epsilon"):
        load_study({"learner": mine(), "learner.epsilon": value})


@pytest.mark.parametrize("format_2", [False, True])
def test_a_new_variant_gets_only_what_was_written_for_all(format_2):
    sj.sweep(SMALL, variants={"explores": {"epsilon": 0.3}}, seeds=1, **FOLDER)
    if format_2:
        manifest = json.loads(Path("run/run.json").read_text())
        del manifest["shared"]
        Path("run/run.json").write_text(json.dumps(manifest))
    variants = {"explores": {"epsilon": 0.3}, "greedy": {}, "network": {"model": "network"}}
    grown, fresh = (
        growth.resumed(Folder(Path("run")), {"variants": variants}),
        load_study(SMALL, {"variants": variants}),
    )
    assert [variant.plain() for variant in grown.variants] == [variant.plain() for variant in fresh.variants]


def test_growth_that_is_stopped_leaves_the_study_readable_and_can_be_withdrawn():
    first = sj.sweep(SMALL, grid={"alpha": [0.1]}, seeds=2, **FOLDER).summary
    stop = iter([signal.SIGINT])
    with pytest.raises(Interrupted):
        sj.sweep(
            grid={"alpha": [0.1, 0.5]},
            seeds=2000,
            callback=lambda point: [signal.raise_signal(number) for number in stop],
            **RESUME,
        )
    assert sj.load_run("run").summary == first
    assert sj.sweep(grid={"alpha": [0.1]}, seeds=3, **RESUME).summary[:2] == first
    assert (sj.load_run("run").variants, len(sj.sweep(**RESUME).seeds)) == (["alpha=0.1"], 3)


def test_a_run_in_memory_can_be_saved_and_then_grown():
    run = sj.train(SMALL, learner=(learner := mine()), seeds=2)
    assert run.save("run").summary == sj.load_run("run").summary == run.summary
    with pytest.raises(sj.SwingyError, match="already exists"):
        run.save("run")
    assert list(Path("run/sources").glob("*/plugin.py"))
    assert sj.train(learner=learner, seeds=3, **RESUME).summary[:2] == run.summary
