import math
import tomllib
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from helpers import ROOT
from swingy_jax.config.grids import load_study
from swingy_jax.config.settings import NAMES
from swingy_jax.config.sources import PRESETS

CLEAN = 'seeds = 3\nticks = 1000000\ntarget = "expected-sarsa"\ngravities = [1, 4]\n[grid]\nparallel_games = [1, 8]\n'


def from_text(text, encoding="utf-8", **overrides):
    Path("study.toml").write_bytes(text.encode(encoding))
    return load_study("study.toml", overrides)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("1000000", "1e6").replace("= 3", "= 3.0").replace("[1, 8]", "[1.0, 8e0]"),
        CLEAN.replace("1000000", '"1e6"').replace("[1, 4]", '"4, 1"').replace("= 3", '= "3"'),
        CLEAN.replace("parallel_games", "parallel-games").replace("expected-sarsa", " Expected_SARSA"),
        CLEAN.replace("expected-sarsa", "Expected SARSA"),
    ],
)
def test_a_file_as_people_save_and_type_it_is_the_clean_one(text):
    assert from_text(text) == from_text(CLEAN)


def test_layers_override_in_order_and_grids_multiply():
    text = 'preset = "first-100"\ngamma = 0.5\n[grid]\ngap = [150, 250]\n'
    text += "[variants.a]\n[variants.b]\nticks = 50\ngamma = 0.6\ngrid.alpha = [0.2, 1]\n"
    study = from_text(text, max_trees=7)
    found = [
        (v.name, *(getattr(v.settings, name) for name in ("gamma", "alpha", "games", "ticks"))) for v in study.variants
    ]
    assert found[:3] == [
        ("a, gap=150", 0.5, 0.1, 100, None),
        ("a, gap=250", 0.5, 0.1, 100, None),
        ("b, gap=150, alpha=0.2", 0.6, 0.2, None, 50),
    ]
    assert len(found) == 6
    assert {(v.settings.max_trees, v.settings.features) for v in study.variants} == {(7, "aim")}


@pytest.mark.parametrize(
    "source", [*PRESETS, *sorted(ROOT.glob("experiments/*.toml")), ROOT / "examples/targets.toml"], ids=str
)
def test_the_resolved_config_is_the_same_study(source):
    study = load_study(source)
    again = load_study(tomllib.loads(study.to_toml()))
    assert [(v.name, v.settings) for v in again.variants] == [(v.name, v.settings) for v in study.variants]
    assert (again.name, again.seeds) == (study.name, study.seeds)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alpah = 0.1", "unknown setting 'alpah'; did you mean 'alpha'"),
        ('preset = "tabluar"', "did you mean 'tabular'"),
        ('features = "standrad"', "did you mean 'standard'"),
        ('features = "os:system"', "unknown features"),
        ("alpha = 2", "alpha should be less than or equal to 1"),
        ("alpha = 0.1\nALPHA = 0.2", "alpha is given twice"),
        ("alpha = 0,1", "not valid TOML"),
        ("alpha = [0.1, 0.2]", r"alpha.*\[grid\]"),
        ("ticks = 10\ngames = 10", "not both"),
        ("# nothing", "has no settings"),
        ("alpha =\u00a00.1", r"TOML.*\\xa0"),
        ("seeds = 0", "seeds must be"),
        ("seeds = true", "seeds must be"),
        ("seed = 4294967295\nseeds = 2", "seed must be"),
        ("gravities = [1, 1]", "differ"),
        ("hidden = [8]", "hidden has no effect here: it needs model = network"),
        ('preset = "best"\ngamma = 1\nreward_tree = 1', "cross-entropy needs bounded values"),
        ("[grid]\nepsilon_final = [0.1, 0.2]", "epsilon_final has no effect"),
        ("[grid]", "empty"),
        ("[grid]\nalpha = []", "at least one value"),
        ("[grid]\nalpha = 0.1", "must be a list"),
        ("[grid]\nalpha = [0.1, 0.10]", "two variants"),
        ("[grid]\nalpha = [0.1]\nseeds = 3", "top of the file"),
        ("[grid]\nalpha = [0.1]\n[variants.a]\nalpha = 0.2", "both by variant"),
        ("[variants.a]\n[variants.b]\ngamma = -1", "variant 'b': gamma"),
        ('[variants."a\\nb"]', "one line"),
        ("variants = 3", "variants must"),
        (
            "[grid]\n" + "".join(f"{name} = {list(range(60, 160))}\n" for name in ("gap", "ticks", "max_trees")),
            "at most 4,096",
        ),
        ('model = "network"\nalpha_decay = "visits"', "needs a table or tiles"),
        ('epsilon = 1\nepsilon_decay = "exponential"', "above 0"),
        ("epsilon = 0.1\nepsilon_final = 0.5\nepsilon_decay = 'linear'", "epsilon_final.*above epsilon"),
        ("replay = true\nticks = 500", "replay_start"),
        ("[grid]\nepsilon_decay = ['linear', 'glie']", "epsilon_decay has no effect.*epsilon above 0"),
        ("epsilon_decay = 'linear'\nepsilon_final = 0.1", "has no effect.*epsilon above 0"),
        ("window = 8\nepsilon = 0.1\ncut_traces = true", "cut_traces has no effect.*td_lambda"),
        ("updates = 4", "updates has no effect"),
        ("temperature = 2", "needs exploration = boltzmann"),
        ("'learner.x' = 2", "needs a learner of your own"),
        ("model = 'network'\nhidden = '1,024'", "hidden is ambiguous"),
        ("model = 'network'\nhidden = '64,2,048'", "hidden is ambiguous"),
        ("games = 100\nparallel_games = 1024", "100 games is too small for 1,024"),
        ("ticks = 2000\nparallel_games = 1024", "too small"),
        ("target = 'q-lambda'", "unknown target"),
        ("lr = 0.1", "did you mean 'alpha'"),
        ("learning_rate = 0.1", "did you mean 'alpha'"),
        ("epochs = 9", "did you mean 'games'"),
        ("episodes = 9", "did you mean 'games'"),
        ("num_envs = 9", "did you mean 'parallel_games'"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(text, message):
    with pytest.raises(sj.SwingyError, match=message) as caught:
        from_text(text)
    assert "\n" not in str(caught.value)


def test_unreadable_files_are_named():
    with pytest.raises(sj.SwingyError, match="UTF-8"):
        from_text(CLEAN, "utf-16")
    with pytest.raises(sj.SwingyError, match=r"can't read missing\.toml"):
        load_study("missing.toml")


@pytest.mark.parametrize("name", NAMES)
def test_no_setting_takes_nonsense(name):
    for value in (math.nan, math.inf, -1e30, 1e30, "nonsense", {"a": 1}, [[1]], 10**400):
        with pytest.raises(sj.SwingyError):
            sj.train({}, **{name: value})


def test_numpy_values_are_numbers():
    study = load_study(
        {
            "gap": np.int64(150),
            "seeds": np.int32(2),
            "grid": {"alpha": np.linspace(0.1, 0.3, 3), "ticks": np.arange(5, 6)},
        }
    )
    assert [variant.name for variant in study.variants] == [f"alpha=0.{n}, ticks=5" for n in (1, 2, 3)]


def test_an_option_may_leave_a_files_settings_idle():
    (variant,) = from_text("replay = true\nbatch_size = 8", replay=False).variants
    assert "batch_size" not in variant.plain()


def test_grids_from_numpy_have_whole_values_and_tidy_names():
    def names(setting, values):
        return [variant.name.partition("=")[2] for variant in load_study({"grid": {setting: values}}).variants]

    assert names("parallel_games", np.geomspace(1, 64, 7)) == ["1", "2", "4", "8", "16", "32", "64"]
    assert names("alpha", np.array([0.1, 0.3], np.float32)) == ["0.1", "0.3"]
    assert names("alpha", np.geomspace(0.01, 0.1, 3)) == ["0.01", "0.0316228", "0.1"]
    assert names("gamma", [0.99999991, 0.99999992]) == ["0.99999991", "0.99999992"]
    assert load_study({"alpha": np.float32(0.1)}).variants[0].settings.alpha == 0.1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\ngames = [10, 20]", "games has a grid"),
        ("[variants.a]\ngames = 5\n[variants.b]\ngames = 9", "'a' and 'b' apart"),
    ],
)
def test_an_option_may_not_erase_what_is_being_compared(text, message):
    with pytest.raises(sj.SwingyError, match=message):
        from_text(text, ticks=1e5)


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ({}, 32768),
        ({"games": 100}, 1),
        ({"games": 10_000}, 128),
        ({"ticks": "1e5"}, 64),
        ({"ticks": 1e8}, 4096),
        ({"games": 100, "parallel_games": 9}, 9),
    ],
)
def test_a_presets_parallel_games_follow_from_the_budget(budget, expected):
    assert load_study("tabular", budget).variants[0].settings.parallel_games == expected


def test_settings_with_no_preset_start_from_the_defaults_everywhere(monkeypatch):
    monkeypatch.setattr("swingy_jax.api._run", lambda study, *_, **__: study.variants[0].settings)
    assert sj.train(ticks=1e5) == sj.sweep(ticks=1e5) == sj.train({"ticks": 1e5}) != sj.train("tabular", ticks=1e5)
    assert sj.train() == sj.train(seeds=3, seed=2) == sj.train("tabular")
    assert sj.train(env="cliff-walk").features == sj.train("dqn", env="cliff-walk").features == "observation"
