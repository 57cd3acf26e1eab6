"""Single updates, against the lecture's numbers and against plain loops."""

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import swingy_jax as sj
from helpers import Bench, random_mdp
from swingy_jax.compiler import xla
from swingy_jax.config.settings import resolve
from swingy_jax.learners.parts import losses, modules, priorities
from swingy_jax.learners.parts.targets import RULES, NextState
from swingy_jax.studies import algorithms
from swingy_jax.studies.algorithms import value_range

ROVER_REWARDS = np.array([[1, 0, 0, 0, 0, 0, 10], [0, 0, 0, 0, 0, 0, 5]]).T
# (s3, a1, 0, s2, a2, 0, s3, a1, 0, s2, a2, 0, s1, a1, 1, terminal), counted from 0
ROVER_GAME = [(2, 0, 0, 1), (1, 1, 0, 2), (2, 0, 0, 1), (1, 1, 0, 0), (0, 0, 1, 0)]


def play(bench, steps, **ending):
    for step in steps[:-1]:
        bench.feed(*step)
    bench.feed(*steps[-1], **ending)


def test_mars_rover_q_learning_gives_5():
    rover = Bench(7, alpha=0.5, gamma=1, epsilon=1)
    rover.set_table(ROVER_REWARDS)
    rover.feed(5, 0, 0, 6)
    assert rover.values[5, 0] == 5


def test_mars_rover_sarsa_gives_2_5_when_it_goes_on_to_take_the_second_action():
    rover, outcomes = Bench(7, target="sarsa", alpha=0.5, gamma=1, epsilon=1), set()
    for _ in range(12):
        rover.set_table(ROVER_REWARDS)
        rover.feed(5, 0, 0, 6)
        taken = rover.act(6)
        outcomes.add((int(taken[0]), float(rover.values[5, 0])))
    assert outcomes == {(1, 2.5), (0, 5)}


def test_mars_rover_first_visit_monte_carlo_and_the_five_sixths():
    rover = Bench(7, target="monte-carlo-first", alpha=1, alpha_decay="visits", gamma=1)
    play(rover, ROVER_GAME, died=True)
    assert rover.values.T.tolist() == [[1, 0, 1, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0, 0]]
    assert rover.act([0, 1, 2]).tolist() == [0, 1, 0]
    assert sj.parts.EpsilonGreedy(1 / 3).probabilities(rover.values, rover.context())[0, 0] == pytest.approx(5 / 6)


@pytest.mark.parametrize("target", ["monte-carlo", "monte-carlo-first"])
def test_monte_carlo_is_the_mean_of_the_returns_that_a_plain_loop_finds(target):
    random, bench, returns = (
        np.random.default_rng(0),
        Bench(9, target=target, alpha=1, alpha_decay="visits", gamma=0.9),
        {},
    )
    for length in (1, 15, 16, 17, 50):
        steps = [(*random.integers([9, 2]).tolist(), random.normal(), 0) for _ in range(length)]
        play(bench, steps, died=True)
        pairs = [step[:2] for step in steps]
        for start, pair in enumerate(pairs):
            if target == "monte-carlo" or pair not in pairs[:start]:
                returns.setdefault(pair, []).append(sum(0.9**k * step[2] for k, step in enumerate(steps[start:])))
    for pair, seen in returns.items():
        assert bench.values[pair] == pytest.approx(np.mean(seen), abs=1e-4)


@pytest.mark.parametrize(
    ("horizon", "ending", "first"), [(9, {"died": True}, 2), (9, {"cut_off": True}, 4), (2, {}, 4), (9, {}, 0)]
)
def test_monte_carlo_finishes_a_cut_off_game_with_its_estimate(horizon, ending, first):
    bench = Bench(3, target="monte-carlo", alpha=1, gamma=0.5, horizon=horizon)
    bench.set_table([[0, 0], [0, 0], [3, 8]])
    play(bench, [(0, 0, 1, 1), (1, 0, 2, 2)], **ending)
    assert bench.values[0, 0] == first


def test_monte_carlo_learns_from_just_those_of_many_games_that_ended():
    games, died = np.arange(150), np.random.default_rng(0).random(150) < 0.5
    bench = Bench(150, target="monte-carlo", alpha=1, parallel_games=150, horizon=2)
    bench.feed(games, 0 * games, 1 + games, games, died=died)
    assert bench.values[:, 0].tolist() == ((1 + games) * died).tolist()


def test_a_batch_that_goes_in_blocks_teaches_what_a_whole_one_does(monkeypatch):
    def learned():
        bench = Bench(50, model="network", layer_norm=True, optimizer="sgd", alpha=0.1, parallel_games=50)
        bench.feed(np.arange(50), np.arange(50) % 2, np.linspace(-1, 3, 50), np.arange(50)[::-1])
        return bench.values

    whole = learned()
    monkeypatch.setattr(xla, "_CPU_BATCH", 32)
    np.testing.assert_allclose(learned(), whole, atol=1e-4)


def test_target_rules():
    after = NextState(jnp.array([[1.0, 5]]), jnp.array([[3.0, 2]]), jnp.array([0]), jnp.array([[0.25, 0.75]]))
    found = {name: float(rule(after)[0]) for name, rule in RULES.items()}
    assert found == {"q-learning": 5, "sarsa": 1, "expected-sarsa": 4, "double": 1}


def test_double_q_updates_one_twin_from_the_other():
    bench, outcomes = Bench(2, target="double", alpha=1, gamma=1), set()
    for _ in range(12):
        bench.set_table([[0, 0, 0, 0], [9, 1, 2, 7]])
        bench.feed(0, 1, 0, 1)
        outcomes.add(tuple(bench.weights[:4].tolist()))
    assert outcomes == {(0, 2, 0, 0), (0, 0, 0, 1)}


@pytest.mark.parametrize("games", [1, 2, 7, 300, 65_536])
@pytest.mark.parametrize("decay", ["constant", "visits"])
def test_colliding_updates_follow_the_stated_rule(games, decay):
    random, bench = (
        np.random.default_rng(games),
        Bench(5, parallel_games=games, alpha=0.3, alpha_decay=decay, gamma=0.9),
    )
    table, visits = np.zeros((5, 2)), np.zeros((5, 2))
    for _ in range(4):
        state, action, after = random.integers([[5], [2], [5]], size=(3, games))
        reward, died = random.normal(size=games), random.random(games) < 0.2
        bench.feed(state, action, reward, after, died=died)
        errors = {}
        for s, a, r, s_next, dead in zip(state, action, reward, after, died, strict=True):
            errors.setdefault((s, a), []).append(r + 0.9 * (not dead) * max(table[s_next]) - table[s, a])
        for cell, misses in errors.items():
            visits[cell] += len(misses)
            table[cell] += min(0.3 / (visits[cell] if decay == "visits" else 1), 1 / len(misses)) * sum(misses)
        np.testing.assert_allclose(bench.values, table, atol=1e-5)


def test_a_full_visit_count_neither_wraps_nor_hides_collisions():
    bench = Bench(1, parallel_games=4, alpha=1, gamma=0)
    bench.state = bench.state._replace(model=bench.state.model.replace(visits=jnp.full(2, 2**30 - 2)))
    for reward in (3.0, 5.0, 7.0):
        bench.feed([0] * 4, [0] * 4, [reward] * 4, [0] * 4)
        assert bench.values[0, 0] == reward
        assert abs(bench.state.model.visits[0] - 2**30) <= 4


def random_stream(ticks):
    """A new state on each tick, so that with α = 1 each value is its own target. Later values never change."""
    random = np.random.default_rng(1)
    reward, worth, ending = random.normal(size=ticks), random.normal(size=ticks), random.random(ticks)
    table = np.zeros((2 * ticks, 2))
    table[ticks:] = worth[:, None]
    return table, reward, worth, ending < 0.1, ending > 0.9


@pytest.mark.parametrize(("n", "window"), [(1, 1), (3, 1), (4, 5), (7, 2)])
def test_n_step_returns_match_a_plain_loop(n, window):
    table, reward, worth, died, cut = random_stream(60)
    bench = Bench(120, alpha=1, gamma=0.9, n_step=n, window=window)
    bench.set_table(table)
    for ticks in np.arange(60).reshape(-1, window):
        bench.feed(ticks, 0 * ticks, reward[ticks], 60 + ticks, died=died[ticks], cut_off=cut[ticks])
    expected = np.zeros(60)
    for start in range(60 - n + 1):
        last = next((tick for tick in range(start, start + n) if died[tick] or cut[tick]), start + n - 1)
        expected[start] = sum(0.9 ** (tick - start) * reward[tick] for tick in range(start, last + 1))
        expected[start] += 0.9 ** (last + 1 - start) * worth[last] * (not died[last])
    np.testing.assert_allclose(bench.values[:60, 0], expected, atol=1e-5)


@pytest.mark.parametrize(("td_lambda", "updates"), [(0, 1), (0.6, 7), (1, 4)])
def test_lambda_returns_are_the_weighted_mean_of_n_step_returns(td_lambda, updates):
    table, reward, worth, died, cut = random_stream(40)
    bench, ticks = (Bench(80, alpha=1, gamma=0.9, td_lambda=td_lambda, window=40, updates=updates), np.arange(40))
    bench.set_table(table)
    bench.feed(ticks, 0 * ticks, reward, 40 + ticks, died=died, cut_off=cut)
    for start in ticks:
        end = next((tick for tick in range(start, 40) if died[tick] or cut[tick]), 39)
        earned = np.cumsum(0.9 ** np.arange(end + 1 - start) * reward[start : end + 1])
        returns = earned + 0.9 ** np.arange(1, end + 2 - start) * (worth * ~died)[start : end + 1]
        weights = float(td_lambda) ** np.arange(len(returns)) * np.r_[[1 - td_lambda] * (len(returns) - 1), 1]
        assert bench.values[start, 0] == pytest.approx(weights @ returns, abs=1e-5)


@pytest.mark.parametrize(("cut_traces", "first"), [(False, 1 + 2 + 4 + 9), (True, 1 + 2 + 7)])
def test_watkins_cuts_a_return_before_an_exploratory_action(cut_traces, first):
    bench = Bench(4, alpha=1, gamma=1, td_lambda=1, window=3, epsilon=0.1, cut_traces=cut_traces)
    bench.set_table([[0, 5], [3, 1], [6, 7], [9, 8]])
    bench.feed([0, 1, 2], [0, 0, 0], [1, 2, 4], [1, 2, 3])  # only the second action is the greedy one
    assert bench.values[[0, 2], 0].tolist() == [first, 4 + 9]


def test_cross_entropy_is_least_at_the_mean_and_tells_tiny_risks_apart():
    loss, targets = losses.CrossEntropy(-10.0, 0.0), jnp.array([0.0, 0, -1, -9])
    assert loss.values(jnp.log(1 / 3)) == pytest.approx(targets.mean())
    assert jax.grad(lambda output: loss(output, targets).sum())(jnp.log(1 / 3)) == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(loss.values(jnp.log(jnp.array([1e-12, 1e-13]))), [-1e-11, -1e-12], rtol=1e-4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"gamma": 0.5 ** (1 / 24)}, (-10, 2)),
        ({"gamma": 1, "reward_tree": 0, "reward_trunk": -20}, (-20, 0)),
        ({"gamma": 0, "reward_tree": -1, "reward_edge": 3}, (-6, 3)),
    ],
)
def test_the_range_of_values(settings, expected):
    np.testing.assert_allclose(value_range(resolve(settings)), expected, rtol=1e-5)


def test_a_normalised_layer_has_the_outputs_and_gradients_of_flaxs_own_layers():
    random = np.random.default_rng(0)
    shapes = {"kernel": (3, 8), "bias": (1, 8), "scale": (1, 8), "offset": (1, 8)}
    weights = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}

    def ours(weights, inputs):
        return modules.NormalisedLayer(8).apply({"params": weights}, inputs)

    def flaxs(weights, inputs):
        norm = {"params": {"scale": weights["scale"][0], "bias": weights["offset"][0]}}
        return nn.relu(nn.LayerNorm().apply(norm, inputs @ weights["kernel"] + weights["bias"]))

    inputs, pull = (random.normal(size=(5, size)).astype(np.float32) for size in (3, 8))
    (found, back), (expected, flaxs_back) = (jax.vjp(layer, weights, inputs) for layer in (ours, flaxs))
    chex.assert_trees_all_close((found, back(pull)), (expected, flaxs_back(pull)), atol=1e-4)


def test_values_kept_from_acting_teach_what_fresh_ones_do(monkeypatch):
    settings = {"model": "network", "env": random_mdp(limit=3), "window": 8, "parallel_games": 4, "td_lambda": 0.5}
    settings |= {"ticks": 640, "epsilon": 0.5, "optimizer": "sgd", "alpha": 0.01, "eval_games": 1}
    kept = sj.train(settings).policy().parameters
    monkeypatch.setattr(algorithms, "on_cpu", lambda: False)
    np.testing.assert_allclose(kept, sj.train(settings).policy().parameters, atol=1e-5)


def test_a_linear_step_is_the_lectures():
    bench = Bench(9, model="linear", encoding="raw", optimizer="sgd", alpha=0.1, gamma=0.5)
    bench.set_table([[1, 0], [0.5, 2]])  # the biases, then the weights
    bench.feed(2, 0, 1, 3)
    error = 1 + 0.5 * (0 + 2 * 3) - (1 + 0.5 * 2)
    np.testing.assert_allclose(bench.weights, [1 + 0.1 * error, 0, 0.5 + 0.1 * error * 2, 2])


@pytest.mark.parametrize(("limit", "step"), [({}, 30), ({"loss": "huber"}, 1), ({"max_grad_norm": 5}, 5)])
def test_hubers_loss_and_clipping_limit_a_step(limit, step):
    bench = Bench(1, model="linear", encoding="raw", optimizer="sgd", alpha=0.1, **limit)
    bench.feed(0, 0, 30, 0, died=True)
    assert bench.values[0, 0] == pytest.approx(0.1 * step)


def test_an_update_to_tiles_touches_the_active_ones_alone():
    bench = Bench(50, model="linear", encoding="tiles", tilings=4, bins=10, alpha=0.5)
    bench.feed(20, 1, 8, 0, died=True)
    weights = bench.weights
    assert weights[weights != 0].tolist() == [1, 1, 1, 1]
    assert bench.values[[20, 22, 25], 1].tolist() == [4, 3, 0]


def test_the_fixed_target_keeps_its_period_when_the_games_dont_divide_it():
    bench, copies = Bench(1, parallel_games=3, target_period=10, alpha=0.1, gamma=0.5), []
    for round_ in range(1, 21):
        before = bench.state.target_params
        bench.feed([0] * 3, [0] * 3, [1] * 3, [0] * 3)
        copies += [3 * round_] * (not np.array_equal(before, bench.state.target_params))
        if round_ == 4:  # so far every target was 1 + 0.5 × 0
            assert bench.values[0, 0] == pytest.approx(1 - 0.7**4)
    assert copies == [12, 21, 30, 42, 51, 60]


def test_replay_holds_the_latest_transitions_whatever_its_size_and_waits_to_start():
    bench = Bench(40, parallel_games=3, replay=True, replay_size=10, batch_size=7, replay_start=30, alpha=1, updates=40)
    for states in np.arange(30).reshape(-1, 3):
        assert not bench.values.any()
        bench.feed(states, [1] * 3, states + 1, states, died=True)
    np.testing.assert_allclose(bench.values[:, 1], [0] * 18 + list(range(19, 31)) + [0] * 10, atol=1e-4)
    assert not bench.values[:, 0].any()


@pytest.mark.parametrize("size", [1, 8, 9, 700])
def test_the_sum_tree_draws_in_proportion(size):
    random = np.random.default_rng(size)
    priority = (random.random(size) * (np.arange(size) % 3 != 1)).astype(np.float32)
    tree = priorities.assign(priorities.empty(size), jnp.arange(size), jnp.full(size, 1e6))
    tree = priorities.assign(tree, jnp.arange(size), priority)
    drawn = np.bincount(priorities.draw(tree, jnp.linspace(0, 1 - 2**-24, 100_000)), minlength=size)
    np.testing.assert_allclose(drawn, 100_000 * priority / priority.sum(), atol=2)
    assert not drawn[priority == 0].any()


@pytest.mark.parametrize(("importance", "progress", "expected"), [(1, 0, 1.0), (0, 0, 2.5), (0, 1, 1.0)])
def test_importance_weights_undo_the_bias_of_priorities_fully_by_the_end(importance, progress, expected):
    """Nine rewards of 0 and one of 10. Drawn by |error| and uncorrected, the value settles where 9 v² = (10 − v)²."""
    settings = {"priority_exponent": 1, "importance_exponent": importance, "replay_start": 0, "replay_size": 10}
    bench = Bench(
        1, parallel_games=10, replay=True, prioritised=True, updates=4000, batch_size=32, alpha=0.0005, **settings
    )
    bench.feed([0] * 10, [0] * 10, [0] * 9 + [10], [0] * 10, died=True, progress=progress)
    assert bench.values[0, 0] == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize(
    ("decay", "expected"),
    [
        ("constant", [0.8] * 3),
        ("linear", [0.8, 0.5, 0.2]),
        ("exponential", [0.8, 0.4, 0.2]),
        ("glie", [0.8, 0.4, 0.1]),
        ("per-tick", [0.8, 0.2, 0.05]),
    ],
)
def test_schedules(decay, expected):
    falling = {"final": 0.2, "span": 0.5} if decay in ("linear", "exponential") else {}
    for name in ("epsilon", "alpha") if decay in ("constant", "linear", "exponential") else ("epsilon",):
        bench = Bench(
            1, **{name: 0.8}, **{f"{name}_{key}": value for key, value in (falling | {"decay": decay}).items()}
        )
        schedule = bench.learner.alpha if name == "alpha" else bench.learner.exploration.epsilon
        contexts = [bench.context(*when) for when in ((0, 1, 0), (0.25, 2, 3), (0.9, 8, 15))]
        assert [float(sj.parts.value_at(schedule, ctx)) for ctx in contexts] == pytest.approx(expected)


@pytest.mark.parametrize("actions", [2, 7, 12])
def test_epsilon_greedy_takes_each_action_as_often_as_it_should(actions):
    bench = Bench(1, actions, epsilon=0.3)
    bench.set_table(np.arange(actions) == 1)
    taken = bench.act(np.zeros(200_000))
    np.testing.assert_allclose(
        np.bincount(taken) / 200_000, 0.3 / actions + 0.7 * (np.arange(actions) == 1), atol=0.004
    )


def test_step_sizes_by_visits_fall_by_their_power():
    bench = Bench(1, alpha=0.8, alpha_decay="visits", alpha_visits=2, alpha_power=2)
    assert bench.learner.alpha.at(jnp.array([1, 3, 7])).tolist() == pytest.approx([0.8, 0.2, 0.05])


def test_boltzmann_and_a_users_rule_take_each_action_as_often_as_they_should():
    for settings, weights in (
        ({"exploration": "boltzmann", "temperature": 2}, np.exp([0.5, 0, 1.5])),
        ({"exploration": lambda values, ctx: values}, np.array([1, 0, 3])),
    ):
        bench = Bench(1, 3, **settings)
        bench.set_table([1, 0, 3])
        shares = np.bincount(bench.act(np.zeros(200_000))) / 200_000
        np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.004)


@pytest.mark.parametrize(("target", "expected"), [("double", 2), ("q-learning", 7)])
def test_double_dqn_lets_the_online_values_choose_and_the_fixed_ones_judge(target, expected):
    replay = {"replay": True, "replay_size": 1, "replay_start": 0, "batch_size": 1}
    bench = Bench(2, target=target, target_period=1000, alpha=1, gamma=1, **replay)
    bench.set_table([[0, 0], [9, 1]])
    bench.state = bench.state._replace(target_params=jnp.array([0.0, 0, 2, 7]))
    bench.feed(0, 1, 0, 1)
    assert bench.values[0, 1] == expected


def test_each_minibatch_teaches_the_twin_that_did_not_give_its_target():
    bench, states = Bench(65, target="double", alpha=1, gamma=1, parallel_games=64, updates=4), np.arange(64)
    bench.set_table(np.r_[np.zeros(256), 9, 1, 2, 7])
    bench.feed(states, 0 * states + 1, 0 * states, 0 * states + 64)
    assert {tuple(row) for row in bench.weights.reshape(65, 4)[:64].tolist()} == {(0, 2, 0, 0), (0, 0, 0, 1)}


def test_a_new_transition_gets_the_highest_priority_so_far():
    settings = {"replay": True, "prioritised": True, "priority_exponent": 1, "replay_start": 99, "batch_size": 1}
    bench = Bench(1, replay_size=4, **settings)
    bench.feed(0, 0, 50, 0, died=True)
    buffer = bench.state.memory.buffer
    assert buffer.add(buffer.at(jnp.array([0]))).tree[0][:3].tolist() == pytest.approx([50, 50, 0], abs=0.01)


def test_a_batch_with_nothing_to_learn_from_leaves_adam_alone():
    bench = Bench(2, model="linear", alpha=0.1)
    bench.feed(1, 0, 5, 0)
    before = bench.state
    bench.feed(1, 0, 5, 0, valid=False)
    assert bench.weights.any()
    chex.assert_trees_all_equal(jax.tree.leaves(bench.state), jax.tree.leaves(before))


@pytest.mark.parametrize(("games", "alpha"), [(100, 0.1), (1, 1)])
def test_importance_weights_never_carry_a_cell_past_its_target(games, alpha):
    """With ε = 1, the followed action has a weight of 2."""
    bench, zeros = Bench(1, follow=lambda seen: 0, epsilon=1, parallel_games=games, alpha=alpha), np.zeros(games)
    bench.feed(zeros, zeros, zeros + 1, zeros, died=True)
    assert bench.values[0, 0] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("more", [{}, {"prioritised": True, "n_step": 2}])
def test_replay_keeps_nothing_of_games_that_are_past_their_budget(more):
    bench = Bench(40, parallel_games=4, games=8, replay=True, replay_size=8, batch_size=2, **more)
    for tick in range(1, 12):
        bench.feed([tick, 30, 31, 32], [0] * 4, [1] * 4, [0] * 4, valid=[True, False, False, False])
    rows, lag = bench.state.memory.buffer.rows, more.get("n_step", 1) - 1
    assert rows.weight.all()
    assert sorted(rows.inputs[:, 0] // 2) == list(range(4 - lag, 12 - lag))


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "sarsa", "traces": "accumulating"},
        {"target": "sarsa"},
        {"cut_traces": True},
        {"model": "linear", "encoding": "tiles", "tilings": 3, "bins": 2, "target": "sarsa"},
    ],
    ids=str,
)
def test_eligibility_traces_are_the_textbooks(settings):
    bench = Bench(4, alpha=0.2, gamma=0.9, td_lambda=0.7, epsilon=0.5, **settings)
    active = np.asarray(bench.state.model.encode(bench.observations(np.arange(4))))
    weights, traces, random, state = np.zeros(len(bench.weights)), 0, np.random.default_rng(0), 0
    for _ in range(60):
        action, reward, after, died = (
            int(bench.act(state)[0]),
            random.normal(),
            random.integers(4),
            random.random() < 0.1,
        )
        bench.feed(state, action, reward, after, died=died)
        next_values = np.array([weights[active[after] + a].sum() for a in (0, 1)])
        next_action, cells_ = int(bench.act(after)[0]), active[state] + action
        worth = next_values[next_action] if settings.get("target") else next_values.max()
        error = reward + 0.9 * worth * (not died) - weights[cells_].sum()
        traces = traces * 0.9 * 0.7 + 0 * weights
        traces[cells_] = traces[cells_] + 1 if "traces" in settings else 1
        weights += 0.2 / active.shape[1] * error * traces
        traces *= not (died or ("cut_traces" in settings and next_action != next_values.argmax()))
        state = after
    np.testing.assert_allclose(bench.weights, weights, atol=1e-4)


def test_any_optax_optimiser_or_schedule_takes_the_step_that_optax_would():
    def first_step(**settings):
        bench = Bench(1, model="linear", encoding="raw", **settings)
        bench.feed(0, 0, 3, 0, died=True)
        return bench.values[0, 0]

    rmsprop = optax.rmsprop(0.01)
    expected = rmsprop.update(jnp.float32(-3), rmsprop.init(jnp.float32(0)))[0]
    for settings in (
        {"optimizer": rmsprop},
        {"optimizer": optax.rmsprop, "alpha": 0.01},
        {"optimizer": "RMSprop", "alpha": 0.01},
    ):
        assert first_step(**settings) == pytest.approx(expected)
    bench = Bench(1, alpha=optax.linear_schedule(0.5, 0.1, 4), epsilon=optax.linear_schedule(1, 0, 4))
    assert bench.learner.alpha(bench.context(round=2)) == pytest.approx(0.3)
    assert bench.learner.exploration.probabilities(bench.values, bench.context(round=2))[0, 1] == 0.25


def test_the_td_error_is_the_mean_size_of_the_valid_rows_errors():
    bench = Bench(3, parallel_games=3, model="linear")
    bench.feed([0, 1, 2], [0] * 3, [2, -4, 99], [0] * 3, valid=[True, True, False])
    assert {name: total / weight for name, (total, weight) in bench.metrics.items()} == {"td_error": 3, "loss": 5}


@pytest.mark.parametrize(("activation", "function"), [("relu", lambda x: x * (x > 0)), ("tanh", np.tanh)])
def test_the_activation_comes_after_each_hidden_layer(activation, function):
    settings = {"model": "network", "features": "observation", "encoding": "raw", "hidden": [3, 2], "ticks": 1}
    policy = sj.train(settings, activation=activation, eval_games=1, eval_max_trees=1).policy()
    model, seen = policy.state.model, np.random.default_rng(0).normal(size=(20, 7))
    *hidden, last = model.unravel(model.weights)["params"].values()
    x = seen
    for layer in hidden:
        x = function(x @ np.asarray(layer["kernel"]) + np.asarray(layer["bias"]))
    np.testing.assert_allclose(
        policy.values(seen), x @ np.asarray(last["kernel"]) + np.asarray(last["bias"]), atol=1e-5
    )
