import functools
import itertools
import math
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from helpers import fixed_rule
from swingy_jax.policies.checking import check_batched
from swingy_jax.policies.kinds import as_policy

SAMPLE = np.random.default_rng(0).integers(0, 400, (100, 7)).astype(np.float32)
OWN_GENERATOR, TICKS, TABLE = np.random.default_rng(0), itertools.count(), np.arange(500) % 2


def unpacks(seen):
    _, _, _, vel, _, _, _ = seen
    return vel < 0


class Tires:
    calls = 0

    def __call__(self, seen):
        self.calls += 1
        return fixed_rule(seen) & (self.calls < 10_000)


def rarely(draw):
    return lambda seen: fixed_rule(seen) | (draw() < 1e-9)


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda o: np.floor(o[..., 5] / 200), r"jnp\.floor for np\.floor.*test_checking.py, line \d+: .*np.floor"),
        (lambda o: TABLE[o[..., 5].astype(int)], r"jnp\.asarray\(table\)"),
        (lambda o: 1 if o[..., 5] < 100 else 0, r"jnp\.where"),
        (lambda o: max(o[..., 5], 0), r"jnp\.maximum"),
        (lambda o: int(o[..., 5]), r"astype\(int\)"),
        (lambda o: math.floor(o[..., 5]), r"jnp\.floor"),
        (unpacks, r"jnp\.unstack"),
        (lambda o: o[..., 7] > 0, "column 7, but an observation has columns 0 to 6"),
        (lambda o: o[:, -8] > 0, "column -8"),
        (lambda o: jnp.floor(o / 50)[..., 9] > 0, "column 9"),
        (lambda o: o[..., [1, 7]].sum(axis=-1) > 0, "column 7"),
        (lambda o: jnp.array([o[..., 0] // 200, o[..., 3]]), r"jnp\.stack\(\[a, b\], axis=-1\)"),
        (lambda o: o[5] < 100, r"observations\[\.\.\., 3\]"),
        (lambda o: o[0, 5] < 100, "mixes up"),
        (lambda o: o[..., 5] < o[..., 5].mean(), "mixes up"),
        (lambda o: o[..., 5] < o[..., 4].missing, "AttributeError"),
        (rarely(np.random.rand), "draws random"),
        (rarely(random.random), "draws random"),
        (rarely(lambda: OWN_GENERATOR.random()), "draws random"),
        (rarely(lambda: np.random.default_rng().random()), "draws random"),
        (rarely(lambda: random.Random().random()), "draws random"),
        (rarely(lambda: 1 + next(TICKS)), "keeps state"),
        (Tires(), "keeps state"),
    ],
)
def test_a_function_that_cant_be_compiled_as_it_reads_gets_one_line_of_advice(function, advice):
    for attempt in (lambda: check_batched(function, SAMPLE, "f"), lambda: sj.rollout(function, jax.random.key(0))):
        with pytest.raises(sj.SwingyError, match=advice) as caught:
            attempt()
        assert "\n" not in str(caught.value)


def test_sound_functions_pass_and_the_shared_generator_is_left_alone():
    cache = {}

    def cached(seen):
        return jnp.asarray(cache.setdefault("table", TABLE))[seen[..., 5].astype(int)]

    np.random.seed(3)
    for function in (
        cached,
        jax.jit(fixed_rule),
        jax.vmap(lambda one: one[5] < one[2]),
        functools.partial(lambda margin, seen: seen.at[..., 0].set(0)[..., -1] < margin, 3),
        lambda seen: [seen[..., 0] // 200, seen[..., 3] > 0],
        lambda seen: jnp.tanh(seen @ SAMPLE[:7, :3] / 1e5),
        lambda seen: 0,
        lambda seen: jnp.arange(7)[seen[..., 5].astype(int)],  # a table of one's own may be read past its end
        jax.vmap(lambda one: jax.lax.while_loop(lambda n: n < one[n % 7], lambda n: n + 1, 0)),
    ):
        check_batched(function, SAMPLE, "f")
    assert np.random.rand() == np.random.RandomState(3).rand()


def test_rollout_refuses_plain_python_and_takes_rules_as_a_dict():
    key = jax.random.key(0)
    for callback in (lambda state: state["monkey"]["bot"] < 100, lambda state: np.random.rand() < 0.1):
        with pytest.raises(sj.SwingyError, match=r"plain Python.*sj\.evaluate"):
            sj.rollout(callback, key)
    trees = [sj.rollout(fixed_rule, key, 8, 200, rules).trees for rules in ({"gap": 90}, sj.Rules(gap=90), None)]
    assert trees[0] == trees[1] < trees[2]


def test_a_policy_may_close_over_a_traced_value_or_be_for_another_environment():
    actions = jax.jit(jax.vmap(lambda low: as_policy(lambda seen: seen[..., 5] < low, 100)(SAMPLE)))(jnp.arange(2) * 99)
    np.testing.assert_array_equal(actions, [SAMPLE[:, 5] < 0, SAMPLE[:, 5] < 99])
    states = np.arange(5, dtype=np.float32)[:, None]
    assert jax.jit(lambda: as_policy(lambda seen: seen[..., 0] % 3, 5, states)(states))().tolist() == [0, 1, 2, 0, 1]
