"""Finite worlds that are awkward to solve: large ones, and those with tiny values or rewards at their ends."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import swingy_jax as sj
from swingy_jax.envs.catalog import make_env


def bellman(mdp, gamma, values):
    probability, after, reward, ends = mdp.outcomes
    return (probability * (reward + gamma * ~ends * values[after])).sum(axis=-1)


def test_russell_and_norvigs_world_has_the_utilities_in_their_book():
    cells = [(x, y) for y in range(3) for x in range(4) if (x, y) != (1, 1)]
    transitions, rewards = np.zeros((11, 4, 11)), np.full(11, -0.04)
    for state, (x, y) in enumerate(cells):
        for action, (right, up) in enumerate([(0, 1), (1, 0), (0, -1), (-1, 0)]):
            for chance, to in ((0.8, (x + right, y + up)), (0.1, (x + up, y + right)), (0.1, (x - up, y - right))):
                transitions[state, action, cells.index(to) if to in cells else state] += chance
    rewards[[6, 10]] = -1, 1
    world = sj.MDP(transitions, rewards, terminal=[6, 10])
    solution = sj.solve(env=world, gamma=1)
    utilities = [0.705, 0.655, 0.611, 0.388, 0.762, 0.660, -1, 0.812, 0.868, 0.918, 1]
    np.testing.assert_allclose(solution.q.max(axis=1), utilities, atol=6e-4)
    assert solution.mean_return == pytest.approx(solution.value)
    assert sj.solve(env=world, gamma=0).q[9] == pytest.approx(-0.04)  # the end's reward comes a tick later


def test_one_cost_for_every_step_is_not_paid_again_at_the_end():
    for rewards in (-1, np.full((2, 1), -1), [[[0, -1]], [[0, -1]]]):
        assert sj.solve(env=sj.MDP([[[0, 1]], [[0, 1]]], rewards, terminal=[1]), gamma=1).value == -1


@pytest.mark.parametrize("method", ["value", "policy"])
@pytest.mark.parametrize(("size", "gamma"), [(28, 0.5), (36, 0.8)])
def test_tiny_values_still_lead_to_the_goal(size, gamma, method):
    lake = gymnasium.make("FrozenLake-v1", desc=generate_random_map(size, 0.9, seed=1), max_episode_steps=2000)
    solution, values = sj.solve(env=lake, gamma=gamma, method=method), np.zeros(size**2)
    for _ in range(500):
        values = bellman(solution.mdp, gamma, values).max(axis=1)
    assert 0 < values[0] < 1e-12
    np.testing.assert_allclose(solution.q, bellman(solution.mdp, gamma, values), rtol=1e-8)
    np.testing.assert_allclose(solution.values_of(solution.policy.actions), solution.q, rtol=1e-8)
    assert solution.mean_return > 0.01


def test_a_huge_penalty_hides_no_small_gain():
    transitions = np.zeros((3, 3, 3))
    transitions[0, :, 1] = transitions[1, :, 2] = 1
    world = sj.MDP(transitions, [[0, 0, 0], [0, 0.05, -1e9], [0, 0, 0]], terminal=[2])
    assert sj.solve(env=world, gamma=0.9).value == pytest.approx(0.045)


@pytest.mark.parametrize(("gamma", "method"), [(0.9, "value"), (0.9999, "policy"), (1, "value")])
def test_a_large_tangled_world_is_solved_without_elimination(gamma, method, monkeypatch):
    monkeypatch.setattr("scipy.sparse.linalg.spsolve", None)
    random, states = np.random.default_rng(0), 3000
    after, rewards = random.integers(states, size=(states, 2, 3)), random.normal(size=(states, 2, 3)) - 2 * (gamma == 1)
    ends = (after < 30) & (gamma == 1)
    world = sj.MDP.from_table(np.stack(np.broadcast_arrays(1 / 3, after, rewards, ends), axis=-1))
    q = sj.solve(env=world, gamma=gamma, method=method).q
    np.testing.assert_allclose(q, bellman(world, gamma, q.max(axis=1)), rtol=1e-11, atol=1e-11)


def test_a_long_corridor_has_the_values_of_a_random_walk():
    length = 5000
    table = [[[(0.5, (s + way) % length, -1, s + way in (-1, length)) for way in (-1, 1)]] for s in range(length)]
    places = np.arange(1, length + 1)
    q = sj.solve(env=sj.MDP.from_table(table), gamma=1).q
    np.testing.assert_allclose(q[:, 0], -places * (length + 1 - places), rtol=1e-7)


class Logged(FrozenLakeEnv):
    def step(self, action):
        self.last = super().step(action)
        return self.last


class Bonus(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 10 * reward, *rest


class Shaky(FrozenLakeEnv):
    def step(self, action):
        return super().step(action if action % 2 or self.np_random.random() < 0.5 else self.backwards(action))

    def backwards(self, action):
        self.P[self.s][-1] = self.P[self.s][action][:1]
        return -1


class Dropped(FrozenLakeEnv):
    def reset(self, **options):
        super().reset(**options)
        self.s = int(self.np_random.integers(2))
        return self.s, {}


class Tired(FrozenLakeEnv):
    def step(self, action):
        state, reward, terminated, _, info = super().step(action)
        return state, reward, terminated, self.np_random.random() < 0.01, info


def test_a_subclass_that_keeps_to_its_table_is_taken_with_its_time_limit():
    env = gymnasium.wrappers.TimeLimit(Logged(), 17)
    assert make_env(env).max_ticks == 17
    assert not hasattr(env.unwrapped, "last")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (Bonus(desc=generate_random_map(20, 0.7, seed=0)), "led to 399 with reward 10 and ended the game"),
        (Shaky(), "other probabilities"),
        (Dropped(), "reset gave 1"),
        (Tired(), "cut the game off"),
    ],
)
def test_a_subclass_that_departs_from_its_table_is_refused(env, cause):
    with pytest.raises(sj.SwingyError, match=f"doesn't do what its table P says: .*{cause}"):
        sj.solve(env=env)


def test_news_of_a_distant_reward_takes_policy_iteration_few_sweeps():
    length = 3000
    table = [[[(1, max(s - 1, 0), 0, 0)], [(1, min(s + 1, length - 1), s == length - 1, 0)]] for s in range(length)]
    solution = sj.solve(env=sj.MDP.from_table(table), gamma=0.999, method="policy")
    assert solution.value == pytest.approx(0.999 ** (length - 1) / 0.001)
    assert solution.sweeps < 5
