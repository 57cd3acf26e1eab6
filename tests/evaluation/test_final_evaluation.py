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
    assert (results.evaluated("trees")[:, -1, 1] < 2e5 / 24).all()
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
    assert resolve(given).eval_ticks_by_gravity == bounds


def test_each_seed_and_gravity_is_judged_as_if_it_were_alone():
    settings = {"preset": "first-100", "max_trees": 50, "eval_games": 1000, "eval_max_trees": 5}
    together = sj.train(settings, seeds=5, eval_ticks=15_000, eval_ticks_high_gravity=6000).results()
    for place, bound in enumerate((15_000, 6000)):
        alone = sj.train(settings, seed=3, eval_ticks=bound).results()
        for name in ("games", "deaths", "trees"):
            assert together.evaluated(name)[3, -1, place] == alone.evaluated(name)[0, -1, place]
