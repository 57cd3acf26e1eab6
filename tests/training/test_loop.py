import logging

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from helpers import experiment_of, python, same_results
from swingy_jax.compiler import xla
from swingy_jax.config.grids import load_study
from swingy_jax.config.sources import PRESETS
from swingy_jax.core import resources
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.struct import bytes_of
from swingy_jax.envs.swingy import rules
from swingy_jax.envs.swingy.draws import draw_game, draw_tick, jump_table
from swingy_jax.studies import building, driver
from swingy_jax.training import chunks, planning, pool, program
from swingy_jax.training.records import Job

EXPLORING = {
    "epsilon": 0.2,
    "epsilon_decay": "exponential",
    "epsilon_final": 0.01,
    "alpha": 0.3,
    "alpha_decay": "linear",
}


@pytest.mark.parametrize("as_published", [False, True])
def test_training_is_the_textbook_loop(as_published):
    """Q-learning in a dict, on the same draws."""
    course, ticks = sj.Rules(max_trees=4), 30_000
    quirks = {"swing_first": as_published, "bootstrap_from_death": as_published}
    run = sj.train({"games": 120, "alpha": 0.5, "gamma": 1, "max_trees": 4, "curve_points": 120, **quirks}, seed=5)
    rng = Rng.from_seed(5)
    each_tick = jax.vmap(lambda tick: rng.at(Purpose.TRAINING).at(0).at(tick).spread(1))(jnp.arange(ticks))

    def as_lists(fields):
        return list(zip(*(np.asarray(field).ravel().tolist() for field in fields), strict=True))

    starts = as_lists(draw_game(course, each_tick))
    draws = as_lists(draw_tick(course, jump_table(15.0), rules.Game(0, 0, jnp.int32(24), 0, 0, 0), each_tick))
    game = rules.Game(*as_lists(draw_game(course, rng.at(Purpose.FIRST_GAMES).spread(1)))[0])

    def row(game):
        dist, gap_top, gap_bot, vel, top, bot, gravity = rules.observe(course, game)
        heavy = (game.gravity if as_published else gravity) == 4
        return table.setdefault((*(int(x / 50) for x in (dist, gap_top - top, vel, bot - gap_bot)), heavy), [0.0, 0.0])

    table, scores, tick = {}, [], 0
    while len(scores) < 120:
        values = row(game)
        action = int(values[1] > values[0] and not (as_published and game.age == game.score == 0))
        game, reward, cause = rules.tick(course, game, action, rules.Draws(*draws[tick]))
        values[action] += 0.5 * (reward + (as_published or not cause) * max(row(game)) - values[action])
        if cause or game.score == 4:
            scores.append(game.score)
            game = rules.Game(*starts[tick])
        tick += 1
    results, learned = run.results(), np.asarray(run.policy().parameters)
    assert results.training("score")[0, :120].sum(axis=-1).tolist() == scores
    assert (results.ticks[0], results.best[0], results.mean_score[0]) == (tick, max(scores), np.mean(scores))
    np.testing.assert_allclose(
        np.sort(learned[learned != 0]), sorted(v for row in table.values() for v in row if v), atol=1e-3
    )


@pytest.mark.parametrize(
    "settings",
    [
        EXPLORING | {"games": 150, "target": "expected-sarsa"},
        {
            "ticks": 60_000,
            "parallel_games": 5,
            "epsilon": 1,
            "epsilon_decay": "glie",
            "alpha_decay": "visits",
            "evaluations": 2,
        },
        {"games": 60, "target": "monte-carlo-first", "features": "aim", "parallel_games": 2, "max_trees": 9},
    ],
    ids=["games", "ticks", "monte carlo"],
)
def test_a_seed_is_the_same_alone_among_others_in_a_sweep_and_in_any_chunks(settings, monkeypatch):
    crowd = sj.sweep(settings, grid={"gamma": [0.9, 0.99], "jump_mean": [12, 15]}, seeds=150)
    monkeypatch.setattr(chunks.ChunkSize, "size", property(lambda self: 97, lambda self, size: None), raising=False)
    alone = sj.train(settings, seed=141, jump_mean=12)
    assert same_results(crowd, alone, 141, ("gamma=0.99, jump_mean=12", None))
    assert not same_results(crowd, alone, 141, ("gamma=0.99, jump_mean=15", None))
    assert len(np.unique(crowd.results("gamma=0.9, jump_mean=15").curve, axis=0)) == 150


def test_work_too_narrow_for_a_gpu_goes_to_the_cores_and_says_so(monkeypatch, caplog):
    with pytest.raises(sj.SwingyError, match="unknown device"):
        sj.train(ticks=10, device="tpu")
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(driver, "_run_study", lambda *_: xla.platform())
    found = [
        driver.run_study(load_study({"seeds": seeds}), False, False, False, None, device)
        for seeds, device in ((8, None), (50_000, None), (50_000, "cpu"))
    ]
    assert found == ["cpu", "gpu", "cpu"]
    assert caplog.text.count("faster on the CPU") == 1


def test_a_first_sweep_from_python_uses_every_core_and_a_jax_that_has_started_is_left_alone():
    code = (
        "import jax, swingy_jax.api as api; {}; api._run = lambda *_, **__: 0; api.sweep(); print(jax.device_count())"
    )
    assert [int(python(code.format(first))) for first in ("pass", "jax.devices()")] == [resources.core_count(), 1]


def test_a_diverged_run_leaves_its_neighbours_as_they_would_be():
    settings = {"model": "linear", "encoding": "raw", "optimizer": "sgd", "ticks": 3000}
    mixed = sj.sweep(settings, grid={"alpha": [1e-7, 0.5]}, seeds=4)
    calm = sj.sweep(settings, grid={"alpha": [1e-7, 2e-7]}, seeds=4)
    assert mixed.results("alpha=0.5").diverged.all()
    assert all(same_results(mixed, calm, seed, ["alpha=1e-07"] * 2) for seed in range(4))


def test_a_network_seed_is_the_same_alone_and_starts_from_weights_of_its_own():
    settings = {"model": "network", "hidden": [8], "ticks": 2000, "parallel_games": 4, "epsilon": 0.1, "alpha": 1e-9}
    three, alone = sj.train(settings, seeds=3), sj.train(settings, seed=2)
    np.testing.assert_allclose(three.policy(2).parameters, alone.policy().parameters, atol=1e-6)
    assert np.array_equal(three.results().curve[2], alone.results().curve[0])
    assert np.abs(three.policy(0).parameters - three.policy(1).parameters).max() > 0.1


def test_a_budget_in_games_is_kept_exactly_by_parallel_games():
    """At gravity 4, only swinging dies on the eleventh tick, and so small a step doesn't change that."""
    settings = {"gravities": 4, "reward_edge": 0, "reward_trunk": 0, "parallel_games": 7}
    row = sj.train(settings, games=100).summary[0]
    assert (row["games"], row["ticks"], row["cut_off"], row["mean_score"]) == (100, 1100, 0, 0)
    row = sj.train(settings, ticks=7 * 25).summary[0]
    assert (row["games"], row["ticks"], row["cut_off"]) == (21, 175, 7)


def test_counters_and_rng_stay_right_past_32_bits():
    settings = {"ticks": 3 * (2**32 + 300), "parallel_games": 3, "epsilon": 1, "evaluations": 0, "eval_games": 1}
    (variant,), tables = load_study(settings).variants, []
    for start in (2**32 - 300, 2**32):
        lanes = pool.Pool(building.timetable_of(variant), [Job(0, 0, experiment_of(settings))])
        lanes._fill()
        high, low = (np.array([word], np.uint32) for word in divmod(start, 2**32))
        lanes.state, lanes.round = lanes.state | {"clock/high": high, "clock/low": low}, start
        lanes.recorder.arrays["curve"][0, 0, 0, 0] = 3 * start
        while not lanes.done:
            lanes.advance()
        (record,) = lanes.take_finished()
        assert record["curve"][..., 0].sum() == settings["ticks"]
        assert [int(lanes.state[word][0]) for word in ("clock/high", "clock/low")] == [1, 300]
        tables.append(record["policy/model/weights"])
    from_zero = sj.train({"ticks": 900, "parallel_games": 3, "epsilon": 1})
    assert not np.array_equal(tables[1], from_zero.policy().parameters)


def test_other_numbers_dont_compile_again(caplog):
    sj.train({"ticks": 1000}, seeds=4)
    with jax.log_compiles(), caplog.at_level(logging.WARNING):
        numbers = {"alpha": 1, "gamma": 0.5, "epsilon": 0.3, "epsilon_decay": "linear", "gap": 150, "jump_mean": 11}
        sj.train({"ticks": 7777, "gravities": [2, 3], "max_trees": 9, **numbers}, seeds=70, seed=40)
        assert "Compiling" not in caplog.text
        sj.train({"ticks": 1000, "parallel_games": 13})
        assert "Compiling" in caplog.text


def test_a_changed_global_in_the_users_features_is_not_hidden_by_a_cache():
    chosen = {"column": 3}
    features = sj.Features(lambda seen: seen[..., chosen["column"]], [-50], [350], [20])
    first = sj.train({"ticks": 2000}, features=features).policy().parameters
    chosen["column"] = 5
    assert not np.array_equal(first, sj.train({"ticks": 2000}, features=features).policy().parameters)


def test_a_stage_is_where_training_really_was():
    run = sj.train({"ticks": 10_000, "epsilon": 0.1})
    assert np.array_equal(run.policy(at=0.1).parameters, sj.train({"ticks": 1000, "epsilon": 0.1}).policy().parameters)


def test_a_job_too_large_for_memory_is_refused_and_a_smaller_one_goes_in_batches(monkeypatch):
    with pytest.raises(sj.SwingyError, match="GB of memory"):
        sj.train("dqn", replay_size=1e9, out="never")
    config = experiment_of({}).config
    monkeypatch.setattr(planning, "free_host_memory", lambda: 7 * planning.memory_per_run(config))
    assert planning.plan(config, 1000)[1:3] == (2, 3)


def test_runs_share_a_core_only_where_that_pays():
    def width(runs=1000, **settings):
        return planning.plan(experiment_of(settings).config, runs).width

    assert width(parallel_games=4096) == 1 < width(parallel_games=4) < width()  # many games fill the vectors alone
    assert width(model="network") == width(replay=True) == 1  # and so do matrices and batches
    assert width(target="monte-carlo", model="linear") == 1 < width(target="monte-carlo")
    assert width(runs=1) == 1
    assert width(runs=6) < 6  # both devices get some


def test_pixels_are_not_stored():
    state = program.state_shapes(experiment_of({"model": "network", "features": "pixels", "replay": True}).config)
    assert bytes_of([leaf for name, leaf in state.items() if "buffer" in name]) / 100_000 < 32 * 16


@pytest.mark.parametrize(
    ("preset", "ticks", "at_least"),
    [("tabular", 1e8, 8), ("linear", 1e7, 5), ("dqn", 1e6, 2), ("best", 2e6, 2), ("pixels", 6e5, 0.3)],
)
def test_each_preset_learns_from_a_little_of_its_budget(preset, ticks, at_least):
    run = sj.train(
        preset, ticks=ticks, eval_games=64, eval_max_trees=30, evaluations=0, seed=11, swing_first=preset == "pixels"
    )
    assert not run.results().diverged.any()
    assert run.results().performance[0, -1].min() >= at_least
    if preset == "pixels":
        assert sj.record(run, games=1).tracks[0].values.shape[1:] == (2,)
        assert sj.rollout(run.policy(), jax.random.key(0), 4, 50).deaths > 0
        with pytest.raises(sj.SwingyError, match="stacked frames"):
            sj.evaluate(run, exact=True)


def test_first_100_beats_the_best_published_mean():
    assert set(PRESETS) == {"tabular", "linear", "dqn", "quick", "best", "pixels", "first-100"}
    assert sj.train("first-100", seeds=64, seed=5000).results().mean_score.mean() >= 330


def test_where_rewards_are_costs_an_unfinished_game_is_not_the_best():
    assert sj.train(env="cliff-walk", ticks=50_001, eval_games=1).summary[0]["max_score"] == -13


def test_trees_are_counted_when_they_are_passed():
    """A monkey that doesn't die passes one every 24 ticks, though its game never ends."""
    hover = {"follow": lambda seen: seen[..., 5] < 120, "gravities": 4, "gap": 380, "max_trees": 10_000}
    results = sj.train(hover, ticks=48_000, curve_points=6).results()
    trees, ticks = (results.training(column)[0].sum(axis=-1) for column in ("trees", "ticks"))
    assert not results.training("deaths").any()
    np.testing.assert_allclose(trees, ticks / 24, atol=1.5)
    assert trees.sum() == results.training("score").sum()
