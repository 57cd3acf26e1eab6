import warnings

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.utils.play import play
from gymnasium.vector import AutoresetMode, SyncVectorEnv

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


def same_infos(ours, theirs):
    assert {key for key in ours if ours[key if key[0] == "_" else f"_{key}"].any()} == theirs.keys()
    for key, value in theirs.items():
        if key == "final_info":
            same_infos(ours[key], value)
        elif key == "final_obs":
            assert [seen is None or seen[UNDRAWN].tolist() for seen in ours[key]] == [
                seen is None or seen[UNDRAWN].tolist() for seen in value
            ]
        else:
            assert ours[key].tolist() == [item or 0 for item in value], key


UNDRAWN = [0, 3, 4, 5, 6]  # all of an observation but the gap


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("limit", [7, -1])
def test_each_reset_mode_matches_gymnasiums_own_vector_environment(mode, limit):
    """A monkey that only swings has no luck, so both sides play the same games. A reset puts them out of step."""
    options = {"gravities": 4, "max_episode_steps": limit}
    ours = gymnasium.make_vec(NAME, 3, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([lambda: gymnasium.make(NAME, **options)] * 3, autoreset_mode=mode)
    assert ours.metadata["autoreset_mode"] == mode
    ends = 0
    for envs in (ours, theirs):
        envs.reset(seed=0)
    for tick in range(40):
        found, other = ours.step(np.zeros(3, int)), theirs.step(np.zeros(3, int))
        assert np.array_equal(found[0][:, UNDRAWN], other[0][:, UNDRAWN])
        assert all(map(np.array_equal, found[1:4], other[1:4], strict=True))
        same_infos(found[4], other[4])
        ends += (found[2] | found[3]).sum()
        mask = (found[2] | found[3]) & (mode == AutoresetMode.DISABLED) | (np.arange(3) + 2 == tick)
        if mask.any():
            found, other = (envs.reset(options={"reset_mask": mask})[0] for envs in (ours, theirs))
            assert np.array_equal(found[:, UNDRAWN], other[:, UNDRAWN])
    assert ends >= 8


def test_a_games_own_seed_decides_its_luck():
    def first_ticks(seed):
        envs = gymnasium.make_vec(NAME, 3)
        envs.reset(seed=seed)
        return np.stack([envs.step(np.ones(3, int))[0] for _ in range(60)], axis=1)

    counted, listed = first_ticks(5), first_ticks([7, None, 5])
    assert np.array_equal(counted[[2, 0]], listed[[0, 2]])
    assert not np.array_equal(counted[0], counted[1])
    assert not np.array_equal(counted[1], listed[1])


def test_scores_in_infos_count_the_trees_and_gymnasiums_wrapper_agrees():
    envs = gymnasium.make_vec(NAME, 64, autoreset_mode="SameStep", reward_trunk=0, reward_edge=0)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    seen, total = envs.reset(seed=0)[0], 0
    for _ in range(200):
        seen, _, _, _, infos = envs.step(fixed_rule(seen))
        if "episode" in infos:
            survived_the_tree = infos["final_info"]["cause"] > sj.Cause.CEILING
            assert (infos["episode"]["r"] == infos["final_info"]["score"])[survived_the_tree].all()
            total += infos["final_info"]["score"].sum()
    assert total > 50


def test_the_vector_environment_draws_what_the_single_one_does():
    """A gap of 390 has its bottom at 1 to 7, so among a few games one has the single game's."""
    options = {"gravities": 4, "gap": 390, "render_mode": "rgb_array"}
    single, envs = gymnasium.make(NAME, **options), gymnasium.make_vec(NAME, 16, **options)
    same = np.flatnonzero(envs.reset(seed=0)[0][:, 2] == single.reset(seed=1)[0][2])[0]
    for tick in range(12):
        if tick in (0, 3, 11):
            assert np.array_equal(envs.render()[same], single.render())
        if tick < 11:
            single.step(0), envs.step(np.zeros(16, int))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda envs: envs.reset(seed=[1]), "a list of 3"),
        (lambda envs: envs.reset(seed=-1), "from 0 up"),
        (lambda envs: envs.reset(options={"reset_mask": [0, 2, 1]}), "3 booleans"),
        (lambda envs: envs.reset(options={"mask": 1}), "reset_mask"),
        (lambda envs: [envs.step(np.zeros(3)) for _ in range(8)], "game 0 is over"),
        (lambda envs: gymnasium.make_vec(NAME, autoreset_mode="never"), "autoreset_mode"),
        (lambda envs: gymnasium.make_vec(NAME, max_episode_steps=0), "max_episode_steps"),
    ],
)
def test_the_vector_environment_refuses_misuse(use, message):
    envs = gymnasium.make_vec(NAME, 3, autoreset_mode="disabled", gravities=4, max_episode_steps=7)
    envs.reset()
    with pytest.raises(sj.SwingyError, match=message):
        use(envs)


def test_gymnasiums_play_jumps_on_the_space_bar(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    actions, keys = [], {2: pygame.KEYDOWN, 3: pygame.KEYUP, 5: pygame.QUIT}

    def on_tick(before, after, action, *_):
        actions.append(action)
        if len(actions) in keys:
            pygame.event.post(pygame.event.Event(keys[len(actions)], key=pygame.K_SPACE))

    env = gymnasium.make(NAME, render_mode="rgb_array")
    play(env, fps=1000, callback=on_tick)
    assert actions == [0, 0, 1, 0, 0]
    assert env.render().any()  # although `play` has shut pygame down
