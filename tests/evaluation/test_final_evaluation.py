import jax
import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.config.settings import resolve
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.training import episodes


def test_by_default_a_seed_dies_about_1500_times_at_gravity_1_and_gravity_4_is_bounded(small_run):
    results = small_run.results()
    assert (results.evaluated("deaths")[:, -1, 0] >= 1500).all()
    assert (results.evaluated("trees")[:, -1, 1] < 1.02e6 / 24).all()
    assert (results.evaluated("games")[:, -1, 1] < 1536).all()


@pytest.mark.parametrize("lanes", [32, 128])
def test_the_games_that_count_are_those_that_a_plain_loop_would_play(lanes, monkeypatch):
    monkeypatch.setattr(episodes, "evaluation_lanes", lambda runs, games: lanes)
    monkeypatch.setattr(episodes, "_BATCH_GAMES", 64)
    run = sj.train("first-100", max_trees=50, gravities=1, eval_games=1000, eval_max_trees=5, eval_ticks=15_000)
    env, policy = jax.device_put(SwingyEnv.of(sj.Rules(gravities=(1,), max_trees=5))), run.policy()
    games = ticks = deaths = 0
    while ticks < 15_000:
        _, actions, cause = episodes.play_one(env, policy, episodes.evaluation_rng(0, 0, 1), games)
        games, ticks, deaths = games + 1, ticks + len(actions), deaths + (cause > 0)
    assert 128 < games < 1000
    np.testing.assert_array_equal(
        [run.results().evaluated(name).item() for name in ("games", "deaths")], [games, deaths]
    )


@pytest.mark.parametrize(
    ("given", "bounds"),
    [
        ({"ticks": 1e5}, (1e6, 1e5)),
        ({"ticks": 2e6}, (1e6, 5e5)),
        ({"ticks": 1e9}, (5e7, 5e7)),
        ({"ticks": 1e4, "features": "pixels", "model": "network"}, (1e5, 25_000)),
        ({"ticks": 1e5, "gravities": 4}, (1e6,)),
        ({"ticks": 1e5, "eval_ticks": 3e5}, (3e5, 3e5)),  # as a run is stored that has only one bound
        ({"ticks": 1e5, "eval_games": 50}, (np.inf, np.inf)),
    ],
)
def test_only_a_short_run_with_no_bound_of_its_own_plays_less_at_a_high_gravity(given, bounds):
    assert tuple(min(bound.ticks, bound.fewer_ticks) for bound in resolve(given).eval_bounds) == bounds


def test_a_high_gravity_stops_sooner_only_once_there_have_been_enough_deaths(monkeypatch):
    monkeypatch.setattr(episodes, "_BATCH_GAMES", 64)
    settings = {"ticks": 2000, "eval_games": 1000, "eval_max_trees": 5}
    run = sj.train(settings, seeds=5, eval_ticks=20_000, eval_ticks_high_gravity=6000)
    env, endings = jax.device_put(SwingyEnv.of(sj.Rules(gravities=(4,), max_trees=5))), set()
    for seed, policy in run.policies():
        games = ticks = deaths = 0
        while ticks < (20_000 if deaths < 50 else 6000):
            _, actions, cause = episodes.play_one(env, policy, episodes.evaluation_rng(seed, 0, 4), games)
            games, ticks, deaths = games + 1, ticks + len(actions), deaths + (cause > 0)
        assert [run.results().evaluated(name)[seed, -1, 1] for name in ("games", "deaths")] == [games, deaths]
        endings.add("most ticks" if ticks >= 20_000 else "deaths" if deaths == 50 else "fewer ticks")
    assert len(endings) == 3
    assert (run.results().evaluated("games")[:, -1, 0] > 20_000 / (5 * 24 + 24)).all()
