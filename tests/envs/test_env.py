import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from helpers import fixed_rule, python
from swingy_jax.classic import SwingyMonkey


def play(env, params, games=64, ticks=400):
    """Observations, actions, rewards, terminated, truncated and info, each [ticks, games, ...]."""

    def one(key):
        def tick(carry, key):
            observation, state = carry
            action = fixed_rule(observation)
            after, state, *results = env.step(key, state, action, params)
            return (after, state), (observation, action, *results)

        return jax.lax.scan(tick, env.reset(key, params), jax.random.split(key, ticks))[1]

    return jax.device_get(jax.jit(jax.vmap(one, out_axes=1))(jax.random.split(jax.random.key(0), games)))


def test_env_resets_itself_keeps_the_final_observation_and_tells_death_from_a_cut():
    env = sj.Env(max_trees=3)
    seen, actions, rewards, died, cut, info = play(env, env.default_params)
    final, over = info["final_observation"], died | cut
    assert seen.dtype == np.float32
    assert died.sum() > 50
    assert cut.sum() > 50
    assert not (died & cut).any()
    assert (info["score"][cut] == 3).all()
    assert (rewards[cut] == 1).all()
    assert (seen[1:][~over[:-1]] == final[:-1][~over[:-1]]).all()
    assert (seen[1:][over[:-1]][:, [0, 3, 5, 6]] == [485, 0, 200, 0]).all()
    assert (final[..., 5] - seen[..., 5] - final[..., 3] == info["gravity"]).all()
    assert (final[..., 6] == info["gravity"]).all()
    assert (final[..., 5] == seen[..., 5] + seen[..., 3])[~actions].all()
    _, gap_top, gap_bot, _, top, bot, _ = np.moveaxis(final[died], -1, 0)
    expected = np.select([bot < 0, top > 400, bot < gap_bot, top > gap_top], [1, 2, 3, 4])
    assert (info["cause"][died] == expected).all()
    assert (rewards[died] == np.where(expected <= sj.Cause.CEILING, -10, -5)).all()
    assert not info["cause"][~died].any()


def test_params_change_the_game():
    env = sj.Env()
    params = env.default_params.replace(gravities=(2,), gap=300, jump_mean=9, reward_tree=0.5)
    seen, actions, rewards, _, _, info = play(env, params)
    assert (info["gravity"] == 2).all()
    assert (seen[..., 1] - seen[..., 2] == 300).all()
    assert rewards.max() == 0.5
    assert (info["final_observation"][..., 3][actions] + 2).mean() == pytest.approx(9, abs=0.2)


def test_params_can_be_mapped_over():
    env = sj.Env()
    gaps = jnp.array([100, 250])
    seen = jax.vmap(lambda gap: env.reset(jax.random.PRNGKey(0), env.default_params.replace(gap=gap))[0])(gaps)
    assert (seen[:, 1] - seen[:, 2] == gaps).all()


def test_a_step_keeps_its_types_and_so_is_traced_once():
    env = sj.Env()
    step = jax.jit(chex.assert_max_traces(env.step, n=1))
    _, state = env.reset(jax.random.key(0))
    for tick in range(3):
        seen, state, *_ = step(jax.random.key(tick), state, jnp.int32(0), env.default_params)
    assert seen[0] == 485 - 75


def test_rollout_agrees_with_the_game_in_plain_python():
    np.random.seed(0)
    scores = []
    for _ in range(3000):
        game = SwingyMonkey(
            action_callback=lambda s: (
                s["monkey"]["bot"] + s["monkey"]["vel"] < s["tree"]["bot"] + 18 and s["monkey"]["vel"] < 0
            )
        )
        game.gravity = 1
        while game.game_loop():
            pass
        scores.append(game.score)
    totals = sj.rollout(fixed_rule, jax.random.key(0), games=512, ticks=20_000, rules=sj.Rules(gravities=(1,)))
    assert totals.trees / totals.deaths == pytest.approx(np.mean(scores), abs=4 * np.std(scores) / 3000**0.5)


def test_rollout_counts_by_hand():
    """At gravity 4 a monkey that only swings falls 220 pixels in 11 ticks."""
    totals = sj.rollout(lambda seen: 0, jax.random.key(0), games=3, ticks=111, rules=sj.Rules(gravities=(4,)))
    assert (totals.trees, totals.deaths) == (0, 30)


def test_rollout_counts_trees_of_unfinished_and_cut_off_games():
    easy = sj.Rules(gravities=(4,), gap=380)

    def hover(seen):
        return seen[..., 5] < 120

    assert sj.rollout(hover, jax.random.key(0), 5, 18 + 24 + 2, easy).trees == 10
    capped = sj.rollout(hover, jax.random.key(0), 5, 18 * 7, easy.replace(max_trees=1))
    assert (capped.trees, capped.deaths) == (35, 0)


def test_rollout_sees_a_changed_global_and_works_under_jit_and_vmap():
    setting = {"margin": 18}

    def rule(seen):
        return (seen[..., 5] + seen[..., 3] < seen[..., 2] + setting["margin"]) & (seen[..., 3] < 0)

    key = jax.random.key(1)
    first = sj.rollout(rule, key, 64, 500)
    setting["margin"] = 150
    second = sj.rollout(rule, key, 64, 500)
    assert second.deaths > 2 * first.deaths

    def with_margin(margin):
        setting["margin"] = margin
        return sj.rollout(rule, key, 64, 500)

    assert jax.jit(jax.vmap(with_margin))(jnp.array([18, 150])).deaths.tolist() == [first.deaths, second.deaths]


@pytest.mark.parametrize(
    ("policy", "games", "message"), [(fixed_rule, 0, "games"), (lambda seen: seen, 4, "shape"), (3, 4, "function")]
)
def test_rollout_refuses_bad_input(policy, games, message):
    with pytest.raises(sj.SwingyError, match=message):
        sj.rollout(policy, jax.random.key(0), games, 10)


def test_importing_changes_no_global_setting_and_light_parts_stay_light():
    python(
        "import sys, swingy_jax.cli, swingy_jax.classic, swingy_jax.viewing.replay, swingy_render.window\n"
        "assert 'jax' not in sys.modules\n"
        "import jax, swingy_jax as sj\n"
        "before = dict(jax.config.values)\n"
        "[getattr(sj, name) for name in sj.__all__]\n"
        "assert all(jax.config.values[name] == value for name, value in before.items())"
    )
