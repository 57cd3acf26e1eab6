"""Tuning from end to end. All the training in JAX here has one shape, so that it compiles once."""

import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from matplotlib.figure import Figure

import swingy_jax as sj
from swingy_jax.cli import main
from swingy_jax.studies.driver import Interrupted
from swingy_jax.tuning import driver

SMALL = {"features": "aim", "games": 20, "max_trees": 20, "eval_games": 16, "eval_max_trees": 20, "pictures": False}
ALPHA = {"low": 0.01, "high": 1, "log": True}
VARIANTS = {
    "far": {"search": {"alpha": ALPHA, "epsilon": [0, 0.1]}},
    "near": {"gamma": 0.5, "search": {"alpha": ALPHA}},
    "untuned": {},
}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    out = tmp_path_factory.mktemp("tunings") / "small"
    return sj.tune(variants=VARIANTS, trials=6, seeds=3, final_seeds=5, out=out, **SMALL)


@pytest.fixture
def copied(tuned):
    return Path(shutil.copytree(tuned.path, "copy"))


def test_the_winner_has_the_best_mean_and_its_result_is_that_of_a_plain_run_on_fresh_seeds(tuned):
    rows = tuned.search.table()
    assert rows.variant.nunique() == 6 + 6 + 1
    means = rows[rows.variant.str.startswith("far")].groupby(["alpha", "epsilon"]).mean_score.mean()
    assert tuple(tuned.best["far"].values()) == means.idxmax()
    assert tuned.best["untuned"] == {}
    assert not set(tuned.search.seeds) & set(tuned.final.seeds)

    plain = sj.train(seed=tuned.final.seeds[0], seeds=5, **tuned.best["far"], **SMALL).results().mean_score.mean()
    row = tuned.table().set_index("variant").loc["far"]
    assert (row.search, row.final) == pytest.approx((means.max(), plain))
    assert f"{means.max() / plain - 1:+.0%}" in next(line for line in str(tuned).splitlines() if line.startswith("far"))


def test_trials_that_differ_in_numbers_compile_nothing_new(tuned, caplog):
    with jax.log_compiles():
        sj.tune(
            search={"gamma": {"low": 0.5, "high": 1}, "initial_value": [0, 2]},
            trials=5,
            seeds=2,
            final_seeds=2,
            **SMALL,
        )
    assert "Compiling" not in caplog.text


def test_another_measure_chooses_anew_and_trains_no_trial_again(copied):
    before = set(copied.glob("search/checkpoint/*.npz"))
    again = sj.tune(out=copied, resume=True, measure="trees_per_death_g1", pictures=False)
    rows = again.search.table()
    medians = rows[rows.variant.str.startswith("near")].groupby("alpha").trees_per_death_g1.median()
    assert again.trials().query("variant == 'near'").set_index("alpha").trees_per_death_g1.to_dict() == pytest.approx(
        medians.to_dict(), rel=0.25
    )  # few deaths make the two medians differ a little
    assert set(copied.glob("search/checkpoint/*.npz")) == before


def test_a_search_evaluates_few_games_only_if_it_began_with_a_training_score():
    small = {name: value for name, value in SMALL.items() if name != "eval_games"} | {"eval_max_trees": 2}
    counts = {"search": {"alpha": ALPHA}, "trials": 2, "seeds": 2, "final_seeds": 2, "eval_ticks": 2000}
    tuned = sj.tune(out="training", **counts, **small)
    assert [run.study.variants[0].settings.eval_games for run in (tuned.search, tuned.final)] == [8, 1536]
    with pytest.raises(sj.SwingyError, match="only 8 games a seed, too few to judge by trees_per_death_g1"):
        sj.tune(out="training", resume=True, measure="trees_per_death_g1")

    sj.tune(out="final", measure="trees_per_death_g1", **counts, **small)
    assert sj.tune(out="final", resume=True, measure="mean_score", pictures=False).best == tuned.best


def test_a_grown_tuning_is_a_fresh_one_and_keeps_the_result_that_it_replaces(tuned, copied):
    before = set(copied.glob("search/checkpoint/*.npz"))
    larger = {"trials": 16, "seeds": 4, "final_seeds": 6}
    grown, fresh = (
        sj.tune(out=copied, resume=True, pictures=False, **larger),
        sj.tune(variants=VARIANTS, **larger, **SMALL),
    )
    assert grown.best == fresh.best != tuned.best
    assert (grown.search.summary, grown.final.summary) == (fresh.search.summary, fresh.final.summary)
    assert before < set(copied.glob("search/checkpoint/*.npz"))
    assert sj.load_run(copied / "earlier-1" / "final").summary == tuned.final.summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"resume": True, "trials": 3}, "started with other settings"),
        ({"resume": True, "games": 30}, "games was 20 and is now 30"),
        ({"resume": True, "final_seeds": 2}, "final_seeds was 5"),
        ({"resume": True, "seed": 1}, "seed was 0"),
        ({"variants": VARIANTS}, "already exists"),
    ],
)
def test_a_refusal_changes_nothing(copied, arguments, message):
    def contents():
        return {path: path.read_bytes() for path in copied.rglob("*") if path.is_file()}

    before = contents()
    with pytest.raises(sj.SwingyError, match=message):
        sj.tune(out=copied, **arguments)
    assert contents() == before


def test_the_command_goes_on_after_a_stop_between_its_two_runs(tuned, monkeypatch, capsys):
    def stop_before_the_final(*config, out, **settings):
        if out.name == "final":
            raise Interrupted(out)
        return sj.sweep(*config, out=out, **settings)

    monkeypatch.setattr(driver.LOG, "disabled", False)  # so that it is put back after the command
    Path("near.toml").write_text(
        "\ufefftrials = 6\r\nseeds = 3\r\nfinal-seeds = 5\r\n[variants.near]\r\ngamma = 0.5\r\n"
        "search.alpha = {low = 1e-2, high = 1, log = true}\r\n",
        encoding="utf-8",
        newline="",
    )
    options = [f"--{name}={value}" for name, value in SMALL.items() if name != "pictures"]
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(driver, "sweep", stop_before_the_final)
        main(["tune", "near.toml", "--out", "near", "--no-pictures", *options])
    assert "Go on with: swingy tune --resume --out near\n" in capsys.readouterr().err
    with pytest.raises(SystemExit) as ending:
        main(["tune", "--resume", "--out", "near", "--no-pictures"])
    assert not ending.value.code
    assert f"alpha={tuned.best['near']['alpha']}" in capsys.readouterr().out


def test_the_plot_has_every_trial_where_it_belongs(tuned):
    assert [axes.get_xlabel() for axes in tuned.plot().axes] == ["alpha", "epsilon", "alpha"]
    assert len(tuned.trials().query("variant == 'near'")) < 12  # too few to draw the best of nearby ones
    assert "nearby" not in str(tuned.plot("alpha", variant="near").legends[0].texts)
    axes = Figure().add_subplot()
    tuned.plot("alpha", variant="near", ax=axes)
    trials = tuned.trials().query("variant == 'near'")
    assert np.array_equal(axes.lines[0].get_xydata(), trials[["alpha", "mean_score"]])
    assert axes.get_xscale() == "log"
    with pytest.raises(sj.SwingyError, match="ax takes one panel"):
        tuned.plot(ax=axes)


class Jumper:
    """Plays well only if it aims a little over the lower trunk."""

    def __init__(self, margin=0.0):
        self.margin = margin

    def action_callback(self, state):
        return state["monkey"]["bot"] + state["monkey"]["vel"] < state["tree"]["bot"] + self.margin

    def reward_callback(self, reward):
        pass


def test_a_python_learner_is_tuned_beside_a_built_in_one():
    variants = {"ours": VARIANTS["near"], "theirs": {"learner": Jumper, "search": {"learner.margin": [-200, 20, 300]}}}
    tuned = sj.tune(variants=variants, trials=3, seeds=1, final_seeds=2, **SMALL)
    assert tuned.best["theirs"] == {"learner.margin": 20}
