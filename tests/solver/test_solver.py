import os
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import swingy_jax as sj
from helpers import fixed_rule
from swingy_jax.envs.swingy import rules
from swingy_jax.evaluation.players import Player
from swingy_jax.plots.policy_map import Slice, mistakes
from swingy_jax.solver import cache, exact_score, problem, quick_best_score
from swingy_jax.solver.problem import Problem

# Few gaps and slow jumps make a small problem, which is quick to solve in every way.
SMALL = sj.Rules(gravities=(2,), gap=110, jump_mean=10)


def agrees(sampled, exact):
    """Within 4 standard errors, so that chance doesn't fail the test."""
    (result,) = sampled.results
    low, high = result["interval"]
    return abs(result["trees_per_death"] - exact) < high - low


def test_the_known_optima_are_found_without_leaking_double_precision():
    light, heavy = sj.solve().results
    assert light["trees_per_death"] == pytest.approx(22.323, abs=5e-4)
    assert 1 / heavy["trees_per_death"] == pytest.approx(3.02e-10, rel=2e-3)
    assert max(row["error_bound"] / row["trees_per_death"] for row in (light, heavy)) < 2e-5
    assert jnp.zeros(1).dtype == jnp.float32
    assert not sj.solve().policy.first_jumps.any()


@pytest.mark.parametrize(("gravity", "gap"), [(1, 200), (3, 130)])
def test_simulating_the_optimum_agrees(gravity, gap):
    course = sj.Rules(gravities=(gravity,), gap=gap)
    assert agrees(sj.evaluate("optimal", rules=course, games=20_000), sj.solve(course).optima[0].value)


def test_value_and_policy_iteration_agree_and_exact_evaluation_finds_the_same(monkeypatch):
    by_value, by_policy = (sj.solve(SMALL, method=method) for method in ("value", "policy"))
    best = by_value.optima[0].value
    assert by_policy.optima[0].value == pytest.approx(best, rel=1e-5)
    assert exact_score(by_policy.policy, 2, SMALL) == pytest.approx(best, rel=1e-5)
    assert quick_best_score(2, SMALL, deadline=0) == pytest.approx(best)  # with no wait, since it has been solved
    with monkeypatch.context() as patch:
        patch.setenv("SWINGY_CACHE", "empty")
        assert quick_best_score(2, SMALL, deadline=np.inf) == pytest.approx(best, rel=2e-3)
    assert agrees(sj.evaluate(by_value.policy, games=20_000), best)


def test_exact_evaluation_agrees_with_sampling_even_if_the_first_tick_differs():
    def eager(seen):
        return fixed_rule(seen) | (seen[..., 6] == 0)

    plain, first_jump = (exact_score(policy, 2, SMALL) for policy in (fixed_rule, eager))
    assert agrees(sj.evaluate(fixed_rule, rules=SMALL, games=50_000), plain)
    assert agrees(sj.evaluate(eager, rules=SMALL, games=50_000), first_jump)
    assert first_jump < plain / 2


def test_discounted_q_star_obeys_bellmans_equation_under_the_plain_rules():
    (optimum,) = sj.solve(SMALL, gamma=0.95).optima
    gap, speeds = 100, np.arange(50)
    for age, bot, vel in [(0, 200, 0), (9, 110, -6), (12, 120, 3), (17, 101, -9), (20, 30, -20), (23, 2, -8)]:
        game, expected = rules.Game(2, 1, age, gap, bot, vel), []
        for action, jumps, chances in ((0, speeds[:1], np.ones(1)), (1, speeds, stats.poisson.pmf(speeds, 10))):
            after, reward, cause = rules.tick(SMALL, game, action, rules.Draws(jumps, 0, 24))
            worth = optimum.action_values(np.stack(np.broadcast_arrays(*rules.observe(SMALL, after)), -1)).max(axis=-1)
            expected.append(chances @ (reward + 0.95 * (cause == 0) * worth))
        np.testing.assert_allclose(
            optimum.action_values(np.array([rules.observe(SMALL, game)]))[0], expected, atol=1e-9
        )


def test_the_optimum_makes_no_mistakes_on_its_own_map_and_the_fixed_rule_does():
    def lost(policy):
        actions, values, _ = mistakes(Player("", None, policy, SMALL), Slice(SMALL, 2, 100, -8))
        return (values.max(axis=-1) - np.take_along_axis(values, actions[..., None], -1)[..., 0]).max()

    assert lost(sj.solve(SMALL).policy) < 1e-4
    assert lost(fixed_rule) > 0.1
    assert sj.policy_map(fixed_rule, "map.png", rules=SMALL).read_bytes().startswith(b"\x89PNG")
    with pytest.raises(sj.SwingyError, match="gap's bottom"):
        sj.policy_map(fixed_rule, rules=SMALL, gap_bottom=999)


def test_the_optimal_policy_can_be_compiled_compared_and_shown():
    solution, seen = sj.solve(vars(SMALL)), np.array([[235, 210, 100, -9, 57 + bot, bot, 2] for bot in range(344)])
    policy = solution.policy
    assert np.array_equal(jax.jit(policy)(seen), policy(seen))
    assert 0 < policy(seen).sum() < len(seen)
    assert policy == sj.load_policy("optimal", rules=SMALL) != sj.solve(SMALL, gamma=0.95).policy
    assert repr(solution) == str(solution) in solution._repr_html_()
    assert str(solution).startswith("Gravity 2: ")


def test_the_cache_is_by_rules_and_survives_damage_races_and_being_unwritable(tmp_path, monkeypatch):
    settled, calls = sj.solve(SMALL).optima[0].settled, []
    monkeypatch.setenv("SWINGY_CACHE", str(tmp_path / "cache"))

    def fetch(course=SMALL):
        found = cache.cached(Problem.at(2, course), "value", lambda: calls.append(1) or settled)
        assert all(jax.tree.leaves(jax.tree.map(np.array_equal, found, settled)))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(fetch, [SMALL] * 3))
    calls.clear()
    fetch(SMALL.replace(max_trees=5, reward_edge=-1))
    assert not calls
    (path,) = (tmp_path / "cache" / "solutions").iterdir()
    os.truncate(path, 1000)
    fetch()
    fetch(SMALL.replace(gap=111))
    monkeypatch.setenv("SWINGY_CACHE", str(path))
    fetch()
    assert len(calls) == 3
    monkeypatch.setenv("SWINGY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * path.stat().st_size)
    for gap in (110, 112, 110):  # 111 is by now the least recently used
        fetch(SMALL.replace(gap=gap))
    assert (len(calls), len(list(path.parent.iterdir()))) == (4, 2)


def test_nobody_waits_past_the_deadline_for_a_solve_they_didnt_ask_for():
    assert quick_best_score(1, sj.Rules(gap=199), deadline=0) is None


def test_bad_requests_are_refused(monkeypatch):
    for request, message in (
        ({"gamma": 2}, "gamma"),
        ({"method": "valu"}, "did you mean"),
        ({"gravity": 0}, "gravities"),
    ):
        with pytest.raises(sj.SwingyError, match=message):
            sj.solve(**request)
    monkeypatch.setattr(problem, "free_device_memory", lambda: 10**6)
    with pytest.raises(sj.SwingyError, match="GB of memory"):
        sj.solve(gap=150)
