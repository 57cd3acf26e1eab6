import numpy as np
import pytest
from scipy import stats

import swingy_jax as sj
from helpers import fixed_rule
from swingy_jax.classic import as_callback
from swingy_jax.envs.swingy.rules import Game, observe
from swingy_jax.evaluation.players import players


def rule_callback(state):
    monkey = state["monkey"]
    return monkey["bot"] + monkey["vel"] < state["tree"]["bot"] + 18 and monkey["vel"] < 0


class Detective:
    """Works gravity out from each pair of states, and follows the rule only at gravity 4. A death makes it give up."""

    def __init__(self):
        self.last, self.deaths = None, 0

    def reset(self):
        self.last = None

    def action_callback(self, state):
        last, self.last = self.last, state["monkey"]
        gravity = last and self.last["bot"] - last["bot"] - self.last["vel"]
        return not self.deaths and gravity == 4 and rule_callback(state)

    def reward_callback(self, reward):
        self.deaths += reward < 0


def detective_policy(seen):
    return fixed_rule(seen) & (seen[..., 6] == 4)


def player(source, rules=None):
    return next(players(source, None, None, None, rules))


@pytest.mark.parametrize("rules", [None, {"gap": 170, "jump_mean": 12}])
def test_a_callback_meets_the_very_games_of_a_compiled_policy(rules):
    python, compiled = player(rule_callback, rules), player(fixed_rule, rules)
    assert (python.python, compiled.python) == (True, False)
    for gravity in (1, 4):
        np.testing.assert_array_equal(python.play(gravity, 32, 30, 7), compiled.play(gravity, 32, 30, 7))
    late_trees = 0
    for ours, theirs in zip(*(side.trajectories(4, 100, 7, range(12)) for side in (python, compiled)), strict=True):
        for one, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(one, other)
        late_trees += (ours[0][1:, 0] == 485).sum()
    assert late_trees


def test_judging_plays_copies_and_teaches_nothing():
    learner = Detective()
    expected = player(detective_policy, {"gap": 150}).play(4, 32, 30, 0)
    assert 0 < (expected[1] > 0).sum() < 32
    for source in (learner, learner.action_callback, Detective, as_callback(detective_policy)):
        np.testing.assert_array_equal(player(source, {"gap": 150}).play(4, 32, 30, 0), expected)
    assert vars(learner) == vars(Detective())


@pytest.mark.parametrize("draw", [np.random.rand, np.random.default_rng(0).random])
def test_a_random_callback_is_not_frozen_and_explores_afresh_in_each_game(draw):
    jumper = player(lambda state: draw() < 0.1)
    actions = [game[1] for game in jumper.trajectories(4, 5, 0, range(200))]
    first = np.array([game[:4] for game in actions])
    assert stats.binomtest(first.sum(), first.size, 0.1).pvalue > 0.001
    assert len(np.unique(first, axis=0)) > 4
    np.testing.assert_array_equal(jumper.trajectory(4, 5, 0, 3)[1], actions[3])


@pytest.mark.parametrize("gravity", [1, 4])
def test_a_map_lets_a_learner_work_gravity_out(gravity):
    bot, age = np.mgrid[0:300:20, 0:25:4].reshape(2, -1)
    seen = np.stack(np.broadcast_arrays(*observe(sj.Rules(), Game(gravity, 1, age, 75, bot, -8))), axis=-1)
    np.testing.assert_array_equal(player(Detective()).actions(seen), detective_policy(seen))
    np.testing.assert_array_equal(player(detective_policy).actions(seen), detective_policy(seen))


def test_a_callbacks_mistake_shows_its_line_and_other_things_are_refused():
    with pytest.raises(sj.SwingyError, match=r"KeyError: 'height' in game 0 at gravity 1 .*line \d+: .*height"):
        player(lambda state: state["monkey"]["height"]).play(1, 1, 1, 0)
    with pytest.raises(sj.SwingyError, match="a player is a run"):
        player(3)
