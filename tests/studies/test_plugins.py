"""What is trained and judged is what the user named."""

import functools

import flax.linen as nn
import jax
import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.core import plugins

FOLDER = {"ticks": 3000, "out": "run", "pictures": False}
SEEN = np.array([[235, 300, 100, -5, 57 + bot, bot, 4] for bot in range(0, 300, 10)], np.float32)


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})


def state(seen, width=40):
    return (seen[..., 5] - seen[..., 2]) // width


def test_a_function_with_a_built_in_name_stays_the_users():
    def q_learning(after):
        return after.values.min(axis=-1)

    run = sj.sweep(grid={"features": ["state", state]}, target=q_learning, seeds=1, **FOLDER)
    assert run.variants == ["features=state", "features=own:state"]
    with pytest.raises(sj.SwingyError, match=r"'state'.*sj\.register"):
        sj.load_policy("run", variant=run.variants[1])
    sj.register(state)
    for name in run.variants:
        assert np.array_equal(sj.load_policy("run", variant=name).values(SEEN), run.policy(0, name).values(SEEN))
    with pytest.raises(sj.SwingyError, match="q_learning"):
        sj.train("run/config.toml")
    sj.register(q_learning)
    assert sj.train("run/config.toml").summary == run.summary
    with pytest.raises(sj.SwingyError, match="write 'own:state' or 'built-in:state'"):
        sj.train(features="state")


def test_partials_and_modules_share_a_grid_and_keep_their_arguments():
    class Small(nn.Module):
        width: int = 2

        @nn.compact
        def __call__(self, inputs):
            return nn.Dense(2)(nn.Dense(self.width)(inputs))

    variants = {
        "table": {"grid": {"features": [functools.partial(state, width=width) for width in (20, 90)]}},
        "net": {"model": "network", "network": Small(3)},
    }
    run = sj.sweep(variants=variants, seeds=1, **FOLDER)
    assert run.variants[:2] == ["table, features=state(width=20)", "table, features=state(width=90)"]
    sj.register(state), sj.register(Small)
    for name in run.variants:
        assert np.array_equal(sj.load_policy("run", variant=name).values(SEEN), run.policy(0, name).values(SEEN))


def test_two_functions_of_one_name_are_never_taken_for_each_other():
    def scaled(factor):
        return lambda after: factor * after.values.max(axis=-1)

    run = sj.sweep(grid={"target": [first := scaled(1), scaled(0)]}, seeds=1, **FOLDER)
    assert run.variants == ["target=<lambda>", "target=<lambda> #2"]
    sj.register(first)
    with pytest.raises(sj.SwingyError, match="#2"):
        sj.train("run/config.toml")


def test_a_policy_trained_through_the_env_class_is_judged_as_asked():
    policy = sj.train(env=sj.Env(gap=300), features=state, ticks=20_000, eval_games=1).policy()
    for asked in ({"gravity": 1}, {"gravity": 4, "rules": {"gap": 150}}):
        (found,) = sj.evaluate(policy, games=50, max_trees=20, **asked).results
        as_function = {"gravity": asked["gravity"], "rules": asked.get("rules", {"gap": 300})}
        (expected,) = sj.evaluate(lambda seen: policy(seen), games=50, max_trees=20, **as_function).results
        assert (found["gravity"], found["trees"]) == (asked["gravity"], expected["trees"])


def test_a_policy_can_be_jitted_and_compared(small_run):
    policy = sj.load_policy(small_run.path)
    assert jax.jit(policy)(SEEN).tolist() == policy(SEEN).tolist()
    assert policy == sj.load_policy(small_run.path) != small_run.policy(4)
    assert jax.jit(small_run.policy(4).values)(SEEN).tolist() != jax.jit(policy.values)(SEEN).tolist()


def test_calls_with_ever_new_functions_share_one_compiled_program(caplog):
    """Each would otherwise keep megabytes of machine code for as long as the process lives."""
    for number in range(3):
        with jax.log_compiles(number > 0):
            sj.train(features=functools.partial(state, width=40), ticks=100)
    assert "Compiling jit(_advance)" in caplog.text
    assert "Finished XLA compilation" not in caplog.text
