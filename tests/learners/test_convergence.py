"""Whole trainings on small problems whose answers are known."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from helpers import Mdp, cells, random_mdp

MDP = random_mdp()
BASE = {"env": MDP, "features": cells(4), "gamma": 0.8, "parallel_games": 32, "ticks": 400_000, "eval_games": 1}
BY_VISITS = {"alpha": 1, "alpha_decay": "visits", "alpha_visits": 5, "ticks": 3_000_000}
FALLING = {"epsilon": 1, "epsilon_decay": "linear", "epsilon_final": 0.02, "epsilon_span": 0.03}


def one_hot(observations):
    return jax.nn.one_hot(observations[..., 0].astype(int), 4)


class Tiny(nn.Module):
    @nn.compact
    def __call__(self, inputs):
        return nn.Dense(2)(nn.tanh(nn.Dense(12)(inputs)))


def soft_maximum(after):
    return jax.nn.logsumexp(200 * after.values, axis=-1) / 200


LINEAR = {"model": "linear", "features": one_hot, "encoding": "raw", "alpha": 0.01, "alpha_decay": "linear"}
NETWORK = LINEAR | {"model": "network", "hidden": [16], "epsilon": 0.5, "ticks": 200_000}
REPLAY = {"replay": True, "replay_size": 50_000, "batch_size": 48}
LEARNERS = {
    "q-learning": BY_VISITS | {"epsilon": 0.5},
    "sarsa": BY_VISITS | FALLING | {"target": "sarsa"},
    "expected sarsa, 3-step": BY_VISITS | FALLING | {"target": "expected-sarsa", "n_step": 3},
    "double q": BY_VISITS | {"target": "double", "epsilon": 0.5},
    "first-visit monte carlo": BY_VISITS | FALLING | {"target": "monte-carlo-first"},
    "a rule of the user's": BY_VISITS | {"target": soft_maximum, "epsilon": 0.5},
    "watkins's q(λ)": BY_VISITS | {"epsilon": 0.5, "window": 8, "td_lambda": 0.9, "cut_traces": True},
    "sarsa(λ)": FALLING | {"target": "sarsa", "td_lambda": 0.5, "alpha": 0.02, "alpha_decay": "linear"},
    "boltzmann": BY_VISITS | {"exploration": "boltzmann"},
    "tiles": BY_VISITS | {"model": "linear", "encoding": "tiles", "tilings": 3, "epsilon": 0.5},
    "linear sarsa": LINEAR | FALLING | {"target": "sarsa"},
    "linear monte carlo": LINEAR | FALLING | {"target": "monte-carlo", "alpha": 0.003},
    "online network of the user's": {name: NETWORK[name] for name in NETWORK.keys() - {"hidden"}} | {"network": Tiny()},
    "dqn": NETWORK | REPLAY | {"target_period": 1000, "max_grad_norm": 10},
    "double dueling prioritised": NETWORK
    | REPLAY
    | {"target": "double", "target_period": 1000, "dueling": True, "prioritised": True, "importance_exponent": 1},
    "pqn": NETWORK | FALLING | {"ticks": 2_000_000, "window": 32, "updates": 4, "td_lambda": 0.5, "layer_norm": True},
}


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_keeps_the_contract_and_finds_q_star(name):
    run = sj.train(BASE | LEARNERS[name], seeds=2, seed=7)
    first, second = (MDP.learned(run, seed) for seed in (7, 8))
    assert not np.array_equal(first, second)
    for learned in (first, second):
        assert (learned.argmax(axis=1) == MDP.values(0.8).argmax(axis=1)).all()
        np.testing.assert_allclose(learned, MDP.values(0.8), atol=0.09)
    assert run.policy(7)(np.zeros((3, 5, 1))).shape == (3, 5)
    assert (run.results().ticks >= run.variant().settings.ticks).all()


@pytest.mark.parametrize("model", [BY_VISITS, LINEAR], ids=["table", "linear"])
@pytest.mark.parametrize("method", [{"epsilon": 0.4}, {"target": "monte-carlo"}], ids=["td-off-policy", "monte-carlo"])
def test_policy_evaluation_finds_the_exact_values(model, method):
    policy = np.array([1, 0, 0, 1])
    run = sj.train(BASE | model | method, follow=lambda seen: jnp.asarray(policy)[seen[..., 0].astype(int)])
    np.testing.assert_allclose(MDP.learned(run)[:, 0], MDP.values(0.8, policy)[np.arange(4), policy], atol=0.03)


def test_a_game_that_is_cut_off_is_not_learned_from_as_a_death():
    """Every game is cut off after two ticks and restarts in the first state, whose value is not the final one's."""
    chain = Mdp([[[0, 1, 0]], [[0, 1, 0]]], [[0], [1]], [1, 0], limit=2)
    run = sj.train({"env": chain, "gamma": 0.5, "alpha": 0.5, "ticks": 500, "eval_games": 1})
    np.testing.assert_allclose(chain.learned(run)[:, 0], [1, 2], atol=1e-4)


def cliff():
    """Sutton and Barto's example 6.6. Row 0 has the start, the cliff and the goal."""
    chances, rewards = np.zeros((48, 4, 49)), np.full((48, 4), -1.0)
    for state, action in np.ndindex(48, 4):
        row, column = np.clip(np.add(divmod(state, 12), [(1, 0), (0, 1), (-1, 0), (0, -1)][action]), 0, (3, 11))
        fell = row == 0 and 0 < column < 11
        chances[state, action, 0 if fell else 48 if (row, column) == (0, 11) else 12 * row + column] = 1
        rewards[state, action] -= 99 * fell
    return Mdp(chances, rewards, np.arange(48) == 0, limit=200)


def test_on_the_cliff_q_learning_walks_the_edge_and_sarsa_keeps_away():
    settings = {
        "env": cliff(),
        "gamma": 1,
        "epsilon": 0.1,
        "alpha": 0.3,
        "alpha_decay": "linear",
        "games": 2000,
        "eval_games": 1,
    }
    run = sj.sweep(settings, grid={"target": ["q-learning", "sarsa"]}, seeds=4)
    edge, safe = (run.results(name) for name in run.variants)
    assert (edge.performance[:, -1] == -13).all()
    assert np.isin(safe.performance[:, -1], (-15, -17)).all()
    assert safe.mean_score.min() > edge.mean_score.max()


def test_off_policy_linear_td_diverges_on_bairds_example_and_is_stopped_and_reported():
    """Action 6 is the solid one. The others, of which there are six to match the behaviour policy, are dashed."""
    chances = np.zeros((7, 7, 8))
    chances[:, :6, :6], chances[:, 6, 6] = 1 / 6, 1
    rewards = np.zeros((7, 7))
    rewards[6, 6] = 0.01  # our weights start at zero, which with no reward would be the solution already
    matrix = np.zeros((7, 8), np.float32)
    matrix[:6, :6], matrix[:6, 7], matrix[6, 6:] = 2 * np.eye(6), 1, (1, 2)
    settings = {
        "env": Mdp(chances, rewards, np.full(7, 1 / 7)),
        "features": lambda seen: jnp.asarray(matrix)[seen[..., 0].astype(int)],
        "follow": lambda seen: 6,
    }
    settings |= {
        "model": "linear",
        "encoding": "raw",
        "optimizer": "sgd",
        "alpha": 0.01,
        "gamma": 0.99,
        "ticks": 100_000,
    }
    run = sj.sweep(
        settings, variants={"off-policy": {"epsilon": 1}, "on-policy": {"epsilon": 0}}, seeds=2, eval_games=1
    )
    off, on = run.summary[:2], run.summary[2:]
    assert all(0 < row["diverged_at_tick"] == row["ticks"] < 100_000 and row["mean_score"] is None for row in off)
    assert all(row["diverged_at_tick"] is None and row["ticks"] == 100_000 for row in on)
    assert run.policy(0, "on-policy").values(np.array([6.0]))[0] == pytest.approx(1, abs=0.01)
    with pytest.raises(sj.SwingyError, match="diverged at tick"):
        run.policy(0, "off-policy")
