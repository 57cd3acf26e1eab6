"""Other people's environments on our loops, and ours under gymnax's wrappers."""

import dataclasses
import sys
import types
from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.core.rng import Rng
from swingy_jax.envs import gymnax as adapter
from swingy_jax.envs.catalog import make_env
from swingy_jax.envs.parameters import defaults_of
from swingy_jax.envs.swingy.env import Discrete

KEY = jax.random.key(0)


@pytest.fixture
def gymnax():
    return pytest.importorskip("gymnax")


class Params(NamedTuple):
    pay: float = 1.0
    width: int = 2


@dataclasses.dataclass
class Counter:
    """It never ends, pays `pay` each tick, and shows the time in a `width` × 3 image. It can't be hashed."""

    default_params: Params = dataclasses.field(default_factory=Params)

    def action_space(self, params):
        return Discrete(2)

    def reset(self, key, params):
        return jnp.zeros((params.width, 3)), jnp.int32(0)

    def step(self, key, time, action, params):
        seen, no = jnp.full((params.width, 3), time + 1), jnp.bool(False)
        return seen, time + 1, jnp.float32(params.pay), no, no, {"final_observation": seen}


class OldCounter(Counter):
    def step(self, *arguments):
        seen, time, reward, terminated, _, _ = super().step(*arguments)
        return seen, time, reward, terminated, {}


@jax.jit
def steps(env):
    """Seven ticks of two games that take action 0."""

    def tick(state, number):
        return env.step(state, jnp.zeros(2, int), Rng.from_seed(number).spread(2))

    return jax.lax.scan(tick, env.reset(Rng.from_seed(9).spread(2)), jnp.arange(7))[1]


def test_a_cap_cuts_games_off_and_keeps_the_final_observation_in_its_shape():
    step = steps(make_env(Counter(), {"pay": "0.5"}, 3))
    assert step.final_observation.shape == (7, 2, 2, 3)
    assert step.final_observation[:, 0, 0, 0].tolist() == [1, 2, 3, 1, 2, 3, 1]
    assert step.score[step.truncated].tolist() == [1.5] * 4
    assert not step.terminated.any()


def test_numbers_share_a_compilation_unless_they_set_a_shape():
    counter = Counter()
    first, second, wide = (make_env(counter, given, None) for given in ({"pay": 2}, {"pay": 3}, {"width": 5}))
    assert jax.tree.structure(first) == jax.tree.structure(second)
    both = jax.tree.map(lambda *leaves: np.stack(leaves), first, second)
    assert jax.vmap(steps)(both).reward[:, 0, 0].tolist() == [2, 3]
    assert (first.observation_shape, wide.observation_shape) == ((2, 3), (5, 3))


def test_gymnaxs_own_take_parameters_a_cap_and_their_constructors_arguments(gymnax):
    weak, strong = (make_env("gymnax:cartpole-v1", {"force_mag": force}, 4) for force in (0, 10))
    assert jax.tree.structure(weak) == jax.tree.structure(strong)
    # The cart weighs 1.1 with its pole, and a tick is 0.02 s.
    pushed = (steps(strong).final_observation - steps(weak).final_observation)[0, :, 1]
    np.testing.assert_allclose(pushed, -10 * 0.02 / 1.025, rtol=0.01)
    assert steps(weak).truncated[:, 0].tolist() == [0, 0, 0, 1, 0, 0, 0]
    breakout = make_env("gymnax:Breakout-MinAtar", {"use_minimal_action_set": "false"}, None)
    assert (breakout.num_actions, breakout.observation_shape) == (6, (10, 10, 4))


@pytest.mark.parametrize(
    ("env", "given", "message"),
    [
        (OldCounter(), {}, "from gymnax 1.0 on.*pip install --no-deps"),
        (Counter, {}, r"write env=Counter\(\)"),
        ((Counter(), Params()), {}, r"write env=gymnax.make\(NAME\)\[0\]"),
        (3, {}, "has no default_params"),
        (Counter(), {"pai": 1}, "did you mean 'env.pay'"),
        (Counter(), {"pay": "much"}, "env.pay must be a number"),
        (Counter(), {"width": 1.5}, "env.width must be a whole number"),
        (sj.Env(), {"gap": 5000}, "gap must be"),
        (gymnasium.make("CartPole-v1"), {}, 'write env="gymnax:NAME"'),
        (gymnasium.make("SwingyMonkey-v0"), {}, "leave env out"),
        ("CartPole-v1", {}, "write 'gymnax:CartPole-v1'"),
    ],
)
def test_what_cannot_be_played_gets_one_line(env, given, message):
    with pytest.raises(sj.SwingyError, match=message) as error:
        make_env(env, given, None)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(("name", "message"), [("Pendulum-v1", "discrete actions"), ("Breakout", "Breakout-MinAtar")])
def test_gymnax_names_that_cannot_be_played_get_one_line(gymnax, name, message):
    with pytest.raises(sj.SwingyError, match=message):
        make_env(f"gymnax:{name}", {}, None)


@pytest.mark.parametrize("installed", [None, types.SimpleNamespace(__version__="0.0.9", registered_envs=["Old-v0"])])
def test_a_later_python_is_told_to_use_3_14_whatever_pip_installed(monkeypatch, installed):
    monkeypatch.setattr(adapter, "sys", types.SimpleNamespace(version_info=(3, 15, 0)))
    monkeypatch.setitem(sys.modules, "gymnax", installed)
    with pytest.raises(sj.SwingyError, match=r"^gymnax:Old-v0 needs Python 3\.14, [^\n]*$") as error:
        make_env("gymnax:Old-v0")
    assert "pip" not in str(error.value)


def test_annotations_that_cannot_be_resolved_do_no_harm():
    @dataclasses.dataclass
    class Typed:
        pay: float = 1
        width: Unimported = 2  # noqa: F821

    def make(size: Unimported = 3, rate: float = 1) -> Unimported: ...  # noqa: F821

    assert steps(make_env(Counter(Typed()), {"pay": 0.5})).reward[0, 0] == 0.5
    assert repr(defaults_of(make)) == "{'size': 3, 'rate': 1.0}"


def test_env_works_under_gymnaxs_wrappers_and_obeys_their_time_limit(gymnax):
    from gymnax.wrappers import gym, purerl

    env = purerl.LogWrapper(purerl.FlattenObservationWrapper(purerl.StickyActionWrapper(sj.Env(), 0.25)))
    params = env.default_params.replace(max_steps_in_episode=4).replace(gap=150)
    assert (params.max_steps_in_episode, env.observation_space(params).shape) == (4, (7,))
    _, state = env.reset(KEY, params)
    cuts = []
    for _ in range(9):
        _, state, _, terminated, truncated, info = env.step(KEY, state, 0, params)
        cuts.append((bool(terminated), bool(truncated)))
    assert cuts == ([(False, False)] * 3 + [(False, True)]) * 2 + [(False, False)]
    assert info["returned_episode_lengths"] == 4
    envs = gym.GymnaxToVectorGymWrapper(sj.Env(), 3, params)
    envs.reset()
    assert np.asarray(envs.step(np.zeros(3, int))[0]) in envs.observation_space


def test_envs_state_shows_and_takes_named_fields():
    env = sj.Env(gravities=4)
    seen, state = env.reset(KEY)
    _, state, *_ = env.step(KEY, state, 0)
    assert repr(state) == f"EnvState(gravity=4, score=0, age=1, tree_bot={seen[2]:.0f}, monkey_bot=200, vel=-4, time=1)"
    _, state, *_ = env.step(KEY, state.replace(monkey_bot=50, vel=-10), 0)
    assert (state.monkey_bot, state.vel, state.time) == (40, -14, 2)
    for changes in ({"vel": 500}, {"height": 3}):
        with pytest.raises(sj.SwingyError, match=next(iter(changes))):
            state.replace(**changes)


def test_a_sweep_from_a_file_gives_each_variant_its_parameters_and_its_cap(gymnax, tmp_path):
    """Mountain Car costs 1 a tick. Its goal is out of reach so soon, unless it is moved to the left of the start."""
    (tmp_path / "car.toml").write_text(
        'env = "gymnax:MountainCar-v0"\nticks = 100\n"env.goal_velocity" = -1\n'
        '[grid]\n"env.goal_position" = [-1, 0.5]\nmax_ticks = [3, 5]\n'
    )
    assert [row["eval_mean_score"] for row in sj.sweep(tmp_path / "car.toml", seeds=1).summary] == [-1, -1, -3, -5]
