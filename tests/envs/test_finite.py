"""Finite worlds: their tables, their play, and their exact answers."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from helpers import python
from swingy_jax.core.rng import Rng
from swingy_jax.envs.catalog import canonical_name, make_env
from swingy_jax.plots.grid_map import grid_map
from swingy_jax.solver.finite import exact_return

TABLES = [canonical_name(f"gymnasium:{name}") for name in ("FrozenLake8x8", "Taxi", "CliffWalkingSlippery")]
STAY = np.eye(2)[:, None]


@jax.jit
def one_tick(env, states, actions):
    rng = Rng.from_seed(3).spread(len(states))
    start = env.reset(rng)
    return start.state, env.step(start._replace(state=states), actions, rng)[1]


def test_outcomes_and_starts_are_drawn_with_their_probabilities():
    random = np.random.default_rng(0)
    transitions = random.dirichlet(np.ones(6), (6, 2)) * (random.random((6, 2, 6)) < 0.7) + 0.1 * np.eye(6)[:, None]
    transitions /= transitions.sum(axis=-1, keepdims=True)
    rewards, start, games = random.normal(size=(6, 2, 6)), [0.5, 0, 0.3, 0.2, 0, 0], 400_000
    states, actions = np.arange(games) % 5, np.arange(games) % 2
    starts, step = jax.device_get(one_tick(make_env(sj.MDP(transitions, rewards, start, [5])), states, actions))
    after, counts = step.final_observation[:, 0].astype(int), np.zeros((5, 2, 6))
    np.add.at(counts, (states, actions, after), 10 / games)
    np.testing.assert_allclose(counts, transitions[:5], atol=0.01)
    assert not counts[transitions[:5] == 0].any()
    np.testing.assert_allclose(np.bincount(starts, minlength=6) / games, start, atol=0.005)
    np.testing.assert_allclose(step.reward, rewards[states, actions, after], rtol=1e-6)
    assert (step.terminated == (after == 5)).all()


def test_noisy_rewards_are_normal():
    states = np.arange(400_000) % 2
    reward = np.asarray(one_tick(make_env("maximisation-bias", {"std": 2}), states, 0 * states)[1].reward)
    assert not reward[::2].any()
    np.testing.assert_allclose(np.quantile(reward[1::2], [0.02275, 0.5, 0.84134]), [-4.1, -0.1, 1.9], atol=0.04)


def plain_value_iteration(table, gamma):
    values = [0.0] * len(table)
    while True:
        q = [
            [sum(p * (r + gamma * values[t] * (not done)) for p, t, r, done in ways) for ways in table[state].values()]
            for state in range(len(table))
        ]
        before, values = values, [max(row) for row in q]
        if np.abs(np.subtract(before, values)).max() < 1e-11:
            return q


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("gamma", [0.95, 1])
def test_the_solver_agrees_with_plain_value_iteration(name, gamma):
    expected = plain_value_iteration(gymnasium.make(name.partition(":")[2]).unwrapped.P, gamma)
    for method in ("value", "policy"):
        solution = sj.solve(env=name, gamma=gamma, method=method)
        np.testing.assert_allclose(solution.policy.values(solution.mdp.observations), expected, atol=1e-7)


@pytest.mark.parametrize("name", TABLES[:2])
def test_the_exact_return_is_what_gymnasiums_games_and_ours_average(name):
    """Taxi has many start states, and one game in ten on the lake meets its time limit."""
    solution, env, returns = sj.solve(env=name, gamma=1), gymnasium.make(name.partition(":")[2]), np.zeros(600)
    for game in range(len(returns)):
        (state, _), over = env.reset(seed=game), False
        while not over:
            state, reward, terminated, truncated, _ = env.step(solution.policy.actions[state])
            returns[game], over = returns[game] + reward, terminated or truncated
    assert returns.mean() == pytest.approx(solution.mean_return, abs=3.5 * returns.std() / 600**0.5)

    def tick(episode, number):
        action = solution.policy(solution.env.observe(episode))
        episode, step = solution.env.step(episode, action, Rng.from_seed(number).spread(20_000))
        return episode, (step.score, step.terminated | step.truncated)

    scores, ended = jax.lax.scan(tick, solution.env.reset(Rng.from_seed(999).spread(20_000)), jnp.arange(200))[1]
    first = np.asarray(scores, float)[np.argmax(ended, axis=0), np.arange(20_000)]
    assert first.mean() == pytest.approx(solution.mean_return, abs=3.5 * first.std() / 20_000**0.5)


def test_the_cliff_is_gymnasiums():
    ours, theirs = (make_env(name).mdp for name in ("cliff-walk", "gymnasium:CliffWalking-v1"))
    assert all(map(np.array_equal, ours.outcomes, theirs.outcomes, strict=True))
    assert (ours.grid, ours.arrows, ours.start.argmax()) == (theirs.grid, theirs.arrows, 36)


def test_answers_by_hand():
    assert sj.solve(env="cliff-walk").value == -13
    assert sj.solve(env="cliff-walk", gamma=0.5, columns=3).value == -(1 + 0.5 + 0.25 + 0.125)
    assert sj.solve(env="mars-rover", slip=0, gamma=0.5).q[[0, 5, 6]].tolist() == [[1, 0], [1.25, 5], [10, 5]]
    np.testing.assert_allclose(sj.solve(env="maximisation-bias", actions=2).q, [[-0.1, 0], [-0.1, -0.1]])
    assert not sj.solve(env="baird").q.any()
    cliff = sj.solve(env="cliff-walk", max_ticks=10**9)
    assert cliff.mean_return == -13
    assert exact_return(cliff.env, lambda seen: 1) == -100 * 10**9
    assert cliff.values_of(lambda seen: 2)[[35, 36], 2].tolist() == [-1, -np.inf]
    # A random walk from place k ends on the right k times in 6.
    walk = sj.solve(env="mars-rover").values_of(np.full((7, 2), 0.5)).mean(axis=1)
    np.testing.assert_allclose(walk, np.linspace(0.5, 7.5, 7))


@pytest.mark.parametrize("method", ["value", "policy"])
def test_with_no_discount_the_best_policy_ends_its_game_unless_staying_pays_more(method):
    lake = sj.solve(env="gymnasium:FrozenLake-v1", is_slippery=False, gamma=1, max_ticks=6, method=method)
    assert lake.mean_return == 1
    stay_or_pay = sj.MDP.from_table([[[(1, 0, -1, True)], [(1, 0, 0, False)]]])
    assert sj.solve(env=stay_or_pay, gamma=1, method=method).q.tolist() == [[-1, 0]]


def test_equal_worlds_share_a_compilation_and_a_changed_array_does_not():
    rewards = np.zeros(2)
    first, second = make_env(sj.MDP(STAY, rewards), {}, 5), make_env(sj.MDP(STAY.tolist(), [0, 0]), {}, 9)
    rewards[1] = 1
    changed = make_env(sj.MDP(STAY, rewards))
    assert jax.tree.structure(first) == jax.tree.structure(second) != jax.tree.structure(changed)
    assert first.signature == second.signature != changed.signature
    assert not first.mdp.outcomes.reward.any()


def test_a_gymnasium_environment_itself_gives_its_table_and_its_limit():
    env = make_env(gymnasium.make("FrozenLake-v1", desc=["SG"], is_slippery=False, max_episode_steps=3))
    assert (env.max_ticks, env.mdp.grid, env.mdp.reachable.tolist()) == (3, ("SG",), [True, False])


LAKE = gymnasium.make("FrozenLake-v1")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sj.MDP(np.ones((2, 2)), 0), r"shape \[states, actions, states\]"),
        (lambda: sj.MDP([[[1, 0]], [[0.5, 0.4]]], 0), r"transitions\[1, 0\] adds up to 0.9"),
        (lambda: sj.MDP([[[2, -1]], [[0, 1]]], 0), r"transitions\[0, 0\] has -1"),
        (lambda: sj.MDP([[[1]], [[0, 1]]], 0), "equal length"),
        (lambda: sj.MDP(STAY, [1, 2, 3]), r"rewards must have shape \[2\] or \[2, 1\]"),
        (lambda: sj.MDP(STAY, [1, np.nan]), "NaN"),
        (lambda: sj.MDP(STAY, 0, start=2), "states 0 to 1"),
        (lambda: sj.MDP(STAY, 0, start=[1, 1]), "start adds up to 2"),
        (lambda: sj.MDP(STAY, 0, terminal=[0]), "which is terminal"),
        (lambda: sj.MDP(STAY, [[0], [1]], terminal=[1]), r"terminal state 1 has a reward.*by \[state\]"),
        (lambda: sj.MDP(STAY, 0, grid=["..."]), "a letter for each"),
        (lambda: sj.MDP(STAY, 0, gamma=1), "not gamma"),
        (lambda: sj.MDP.from_table({0: {0: [(1, 0, 0)]}}), "probability, next state"),
        (lambda: make_env("clif-walk"), "did you mean 'cliff-walk'"),
        (lambda: make_env("FrozenLake-v1"), "write 'gymnasium:FrozenLake-v1'"),
        (lambda: make_env("gymnasium:this:FrozenLake-v1"), "unknown Gymnasium"),
        (lambda: make_env("mars-rover", {"slip": 2}), "env.slip must be a number from 0 to 1"),
        (lambda: make_env("baird", {"slip": 2}), "no parameters"),
        (lambda: make_env("gymnasium:FrozenLake-v1", {"map_name": "5x5"}), "can't make"),
        (lambda: make_env("gymnasium:Taxi", {"fickle_passenger": True}), "fickle"),
        (lambda: make_env(gymnasium.wrappers.ClipReward(LAKE, 0, 0.5)), "what ClipReward does"),
        (lambda: sj.solve(env=sj.MDP(STAY, 1), gamma=1), "gamma below 1"),
        (lambda: sj.solve(env="baird").policy.values(np.arange(7)), "on a last axis"),
        (lambda: sj.solve(env="baird", gravity=1), "Swingy Monkey's"),
        (lambda: grid_map(sj.solve(env="baird").policy), "no grid"),
    ],
)
def test_bad_input_gets_one_line(make, message):
    with pytest.raises(sj.SwingyError, match=message):
        make()


def test_the_picture_puts_each_arrow_and_value_in_its_cell():
    axes = grid_map(sj.solve(env="cliff-walk").policy).axes[0]
    cells = {}
    for text in axes.texts:
        cells.setdefault(tuple(map(round, text.get_position())), set()).add(text.get_text())
    assert (cells[0, 3], cells[5, 3], cells[11, 2]) == ({"S", "↑", "−13"}, {"C"}, {"", "↓", "−1"})
    assert axes.images[0].get_array()[2, 0] == -12


def test_names_are_known_without_jax():
    code = "import sys; from swingy_jax.envs.catalog import canonical_name as c; print(c('Maximization_Bias'), c('x'))"
    assert python(code + "; assert 'jax' not in sys.modules") == "maximisation-bias None\n"


def test_the_defaults_find_the_lakes_one_reward():
    run = sj.train({}, env="gymnasium:FrozenLake-v1", ticks=100_000, seeds=4, **{"env.is_slippery": False})
    assert [exact_return(policy.env, policy) for _, policy in run.policies()] == [1] * 4
