import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import swingy_jax as sj
from helpers import fixed_rule, python

NAME = "swingy_jax:SwingyMonkey-v0"


def test_the_checker_passes_without_warnings(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(NAME, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize("imports", ["gymnasium", "swingy_jax, gymnasium"])
def test_it_is_registered_whichever_is_imported_first(imports):
    assert python(f"import {imports}; print(gymnasium.make('{NAME}').reset(seed=0)[0][0])") == "485.0\n"


def test_a_death_gives_the_final_observation_and_a_time_limit_is_no_death():
    env = gymnasium.make(NAME, gravities=4, render_mode="rgb_array")
    env.reset(seed=0)
    seen, reward, terminated, truncated, info = [env.step(0) for _ in range(11)][-1]
    assert (seen[5], reward, terminated, truncated, info["cause"]) == (-20, -10, True, False, sj.Cause.FLOOR)
    assert env.render().shape == (400, 600, 3)
    env = gymnasium.make(NAME, max_episode_steps=2)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]
    with pytest.raises(sj.SwingyError, match="0 to swing"):
        env.step(2)


def played(mode, games, ticks, seed=0, **options):
    envs = gymnasium.make_vec(NAME, games, vectorization_mode=mode, **options)
    assert envs.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.NEXT_STEP
    seen, steps = envs.reset(seed=seed)[0], []
    for _ in range(ticks):
        steps.append(envs.step(fixed_rule(seen).astype(int))[:4])
        seen = steps[-1][0]
    assert seen in envs.observation_space
    return [np.stack(field) for field in zip(*steps, strict=True)]


def test_the_vector_environment_resets_on_the_next_step():
    seen, rewards, died, cut = played(None, 64, 400, max_episode_steps=60)
    over = died | cut
    assert min(died.sum(), cut.sum()) > 50
    assert (rewards[died] < 0).all()
    assert (seen[over][:, 6] > 0).all()
    assert (seen[1:][over[:-1]][:, [0, 3, 5, 6]] == [485, 0, 200, 0]).all()
    assert not (rewards[1:][over[:-1]].any() or over[1:][over[:-1]].any())
    for game in range(64):
        ends = np.flatnonzero(over[:, game])
        assert ((np.diff(ends, prepend=-2) - 1 == 60) == cut[ends, game]).all()


def test_the_vector_environment_is_seeded_and_plays_the_single_ones_game():
    native = played(None, 64, 3000, gravities=1)
    assert np.array_equal(native[0][:50], played(None, 64, 50, gravities=1)[0])
    assert not np.array_equal(native[0][:50], played(None, 64, 50, seed=1, gravities=1)[0])
    single = played("sync", 16, 3000, gravities=1)
    assert native[2].mean() == pytest.approx(single[2].mean(), rel=0.15)
