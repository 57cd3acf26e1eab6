import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from helpers import fixed_rule
from swingy_jax.evaluation import value_errors as module
from swingy_jax.evaluation.players import players
from swingy_jax.evaluation.value_errors import value_errors
from swingy_jax.policies.kinds import as_policy

SMALL = {"gravities": (2,), "gap": 110, "jump_mean": 10}


class Constant(sj.Learner):
    """Plays the fixed rule, whose action it values at `level`, until it diverges."""

    level: float = 3.0
    gamma: float = 0.95
    diverge_at: float = 2.0

    def init(self, key, spec):
        return jnp.zeros(())

    def values(self, state, obs):
        return state + self.level - (fixed_rule(obs)[:, None] != jnp.arange(2)[None])

    def update(self, state, step, ctx):
        return state + jnp.where(ctx.progress > self.diverge_at, jnp.nan, 0), {}


def plain_games(rules, games):
    """The fixed rule's games, one by one: observations, actions and the cause of death."""
    player = next(players(fixed_rule, None, None, None, rules))
    player = player._replace(function=as_policy(fixed_rule, 1))
    return [player.trajectory(2, 1000, 0, number) for number in range(games)]


def test_errors_are_against_q_star_for_the_learners_gamma_where_the_policy_goes():
    grid = {"learner.diverge_at": [2, 0.6]}
    run = sj.sweep(learner=Constant(), grid=grid, ticks=2000, snapshots=4, seeds=2, **SMALL)
    sound, diverged = (value_errors(run, name) for name in run.variants)
    games = plain_games(SMALL, 300)
    seen, actions = np.concatenate([game[0][:-1] for game in games]), np.concatenate([game[1] for game in games])
    error = 3 - sj.solve(SMALL, gamma=0.95).optima[0].action_values(seen)[np.arange(len(seen)), actions]
    assert sound["tick"].tolist() == [[500, 1000, 1500, 2000]] * 2
    np.testing.assert_allclose(sound["value_bias"], np.full((2, 4, 1), error.mean()), rtol=0.03)
    np.testing.assert_allclose(sound["value_error"], np.full((2, 4, 1), np.mean(error**2) ** 0.5), rtol=0.03)
    assert np.isnan(diverged["value_error"][..., 0]).tolist() == [[False, False, True, True]] * 2


def test_a_pupil_is_held_to_the_values_of_the_policy_that_it_follows():
    run = sj.train(follow=fixed_rule, alpha=1e-9, gamma=0.95, ticks=100, snapshots=1, **SMALL)
    returns = []
    for seen, actions, cause in plain_games(SMALL, 300):
        rewards = 1.0 * (seen[1:, 0] == 35)
        rewards[-1] = -10 if cause in (sj.Cause.FLOOR, sj.Cause.CEILING) else -5
        returns += [rewards[tick:] @ 0.95 ** np.arange(len(actions) - tick) for tick in range(len(actions))]
    assert value_errors(run)["value_bias"].item() == pytest.approx(-np.mean(returns), rel=0.05)


def test_in_a_finite_world_by_hand_and_kept_while_the_study_grows(monkeypatch):
    # One state and action, which pays 1 for ever: worth 10. With α = 1, the table holds 10 (1 − 0.9ⁿ) after n ticks.
    world = sj.MDP(np.ones((1, 1, 1)), np.ones((1, 1)))
    settings = {"env": world, "gamma": 0.9, "alpha": 1, "ticks": 20, "snapshots": 2, "out": "run", "pictures": False}
    found = value_errors(sj.train(seeds=2, **settings))
    np.testing.assert_allclose(found["value_bias"][..., 0], [-10 * 0.9 ** np.array([10, 20])] * 2, rtol=1e-4)
    np.testing.assert_allclose(found["value_error"], -found["value_bias"])

    asked, measure = [], module._measure
    monkeypatch.setattr(module, "_measure", lambda *arguments: asked.append(arguments[2]) or measure(*arguments))
    grown = value_errors(sj.train(seeds=3, resume=True, **settings))
    assert np.array_equal(value_errors(sj.load_run("run"))["value_bias"], grown["value_bias"])
    assert (asked, grown["tick"].shape) == ([[2]], (3, 2))


def test_a_learner_with_no_values_is_refused_before_any_solve(monkeypatch):
    class Valueless(sj.Learner):
        def init(self, key, spec):
            return ()

        def greedy(self, state, obs):
            return fixed_rule(obs).astype(int)

        def update(self, state, step, ctx):
            return state, {}

    monkeypatch.setattr(module, "swingy_values", None)
    with pytest.raises(sj.SwingyError, match="no `values`"):
        value_errors(sj.train(learner=Valueless(), ticks=100, snapshots=1))
