"""Learners that would give a wrong number are refused before they train."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from helpers import experiment_of, fixed_rule
from swingy_jax import parts


class Remembers(sj.Learner):
    """Keeps each game's last change of velocity, which gives its gravity away."""

    def init(self, key, spec):
        return {"q": jnp.zeros((5, 2)), "fall": jnp.ones(spec.parallel_games)}

    def values(self, state, obs):
        return state["q"][(state["fall"] + 0 * obs[:, 0]).astype(int)]

    def update(self, state, step, ctx):
        return state | {"fall": step.obs[:, 3] - step.next_obs[:, 3]}, {}


class RemembersOneGame(Remembers):
    def init(self, key, spec):
        return {"q": jnp.zeros((5, 2)), "fall": jnp.ones(1)}


class RemembersForUpdate(Remembers):
    @jax.jit
    def values(self, state, obs):
        return state["q"][obs[:, 6].astype(int)]


@pytest.mark.parametrize(("learner", "games"), [(Remembers, 1), (Remembers, 4), (RemembersOneGame, 1)])
def test_a_policy_that_reads_a_memory_of_each_game_is_refused(learner, games):
    with pytest.raises(sj.SwingyError, match=r"reads the state's fall, which has a row for each .* frozen"):
        sj.train(learner=learner, parallel_games=games, ticks=1000)


@pytest.mark.parametrize("games", [1, 5])
def test_a_memory_that_only_update_reads_is_allowed(games):
    experiment = experiment_of({"learner": RemembersForUpdate(), "parallel_games": games})
    assert experiment.description.policy_arrays == ("q",)


@pytest.mark.parametrize(
    ("learner", "fields", "message"),
    [
        (sj.EligibilityTraces, {"target": parts.double}, "neither double"),
        (sj.EligibilityTraces, {"alpha": parts.ByVisits()}, "by visits"),
        (sj.EligibilityTraces, {"model": parts.Network()}, "need a table"),
        (sj.EligibilityTraces, {"length": 1}, "length must be a whole number from 2"),
        (sj.MonteCarlo, {"target": parts.double}, "neither double"),
        (sj.MonteCarlo, {"target_period": 100}, "target_period"),
        (sj.MonteCarlo, {"follow": fixed_rule, "exploration": parts.EpsilonGreedy(0.1)}, "one step"),
        (sj.TD, {"follow": fixed_rule, "n_step": 2, "exploration": parts.Boltzmann()}, "one step"),
        (sj.TD, {"follow": fixed_rule, "target": parts.double}, "no target rule"),
        (sj.TD, {"target": "sarsa"}, "such as sj.parts.sarsa"),
        (sj.TD, {"gamma": np.float32(1.5)}, "TD.gamma must be a number from 0 to 1"),
        (sj.TD, {"exploration": parts.EpsilonGreedy(2)}, "TD.exploration.epsilon must"),
        (sj.TD, {"exploration": 0.1}, "EpsilonGreedy"),
        (sj.DQN, {"target_period": 0}, "target_period must"),
        (sj.LambdaReturns, {"n_step": 2, "td_lambda": 0.5}, "not both"),
        (sj.LambdaReturns, {"n_step": 2, "reuse_values": True}, "reuse_values"),
        (sj.LambdaReturns, {"follow": fixed_rule, "cut_traces": True}, "cut traces"),
    ],
)
def test_a_built_in_learner_checks_its_fields_when_made_and_when_changed(learner, fields, message):
    with pytest.raises(sj.SwingyError, match=message):
        learner(**fields)
    with pytest.raises(sj.SwingyError, match=message):
        learner().replace(**fields)


def test_a_grid_over_a_built_in_learners_field_is_checked():
    with pytest.raises(sj.SwingyError, match="gamma must be a number from 0 to 1"):
        sj.sweep(learner=sj.TD(), grid={"learner.gamma": [0.9, 9]}, ticks=100)
