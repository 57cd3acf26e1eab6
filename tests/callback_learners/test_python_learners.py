import random
import time

import numpy as np
import psutil
import pytest
from scipy import stats

import swingy_jax as sj
from helpers import python
from swingy_jax.callback_learners.pool import PythonJob, PythonPool, trained
from swingy_jax.classic import SwingyMonkey
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.training.evaluation_bound import EvaluationBound

VISITS = []


class Explorer:
    """Draws from both shared generators, and what it does depends on all of its past."""

    def __init__(self, margin=18):
        self.margin, self.epsilon, self.total, self.resets = margin, 0.02, 0, 0

    def action_callback(self, state):
        if np.random.rand() < self.epsilon:
            return random.random() < 0.5
        monkey = state["monkey"]
        return monkey["bot"] + monkey["vel"] < state["tree"]["bot"] + self.margin + self.total % 7

    def reward_callback(self, reward):
        self.total += reward

    def reset(self):
        self.resets += 1


class Untidy(Explorer):
    """Keeps state in its class and in a global, and has unseeded generators of its own."""

    shared = [0]  # noqa: RUF012

    def __init__(self, **options):
        super().__init__(**options)
        self.numpy, self.python = np.random.default_rng(), random.Random()

    def reward_callback(self, reward):
        VISITS.append(reward)
        self.shared[0] += 1
        self.total = len(VISITS) + 2 * self.shared[0] + self.numpy.integers(7) + self.python.randrange(7)


def job(learner, seed=0, variant=0, games=12, **settings):
    return PythonJob(variant, seed, learner, settings, sj.Rules(max_trees=6), games, 6, 3, 4, (EvaluationBound(),) * 2)


def finish(jobs):
    pool = PythonPool(jobs)
    while not pool.done:
        pool.advance()
    pool.close()
    records = {(int(record["variant"]), int(record["seed"])): record for record in pool.take_finished()}
    assert pool.runs_done == len(jobs)
    assert pool.ticks_played == sum(record["curve"][..., 0].sum() for record in records.values())
    return records


@pytest.fixture(scope="module")
def records():
    repeats = [job(Untidy, seed, variant) for variant in (1, 2, 3) for seed in (0, 1)]
    return finish([job(Explorer, 5, margin=30, epsilon=0.05), *repeats])


def test_a_seed_is_the_students_own_loop(records):
    np.random.seed(5)
    random.seed(5)
    learner, expected, scores = Explorer(30), np.zeros((7, 2, 5)), []
    learner.epsilon = 0.05
    for number in range(12):
        game = SwingyMonkey(
            False, "", learner.action_callback, learner.reward_callback, rules={"max_trees": 6}, seed=(5, number)
        )
        ticks = 1
        while game.game_loop():
            ticks += 1
        learner.reset()
        expected[number // 2, int(game.gravity == 4)] += ticks, 1, game.score < 6, game.score, game.score
        scores.append(game.score)
    record = records[0, 5]
    np.testing.assert_array_equal(record["curve"], expected)
    assert record["best"] == max(scores) == 6
    assert record["evaluations"][0, :, 0].tolist() == [3, 3]
    assert vars(trained(job(Explorer, 5, margin=30, epsilon=0.05), curve=record["curve"])) == vars(learner)
    assert trained(job(Explorer), 0.25).resets == 3
    with pytest.raises(sj.SwingyError, match="no longer plays seed 5"):
        trained(job(Explorer, 5, margin=90), curve=record["curve"])


def test_a_seed_repeats_whatever_ran_before_it_and_leaves_the_caller_alone(records):
    for name in ("curve", "evaluations"):
        assert not np.array_equal(records[1, 0][name], records[1, 1][name])
        for variant in (2, 3):
            np.testing.assert_array_equal(records[variant, 1][name], records[1, 1][name])
    np.random.seed(1)
    trained(job(Untidy, 1), curve=records[1, 1]["curve"])
    assert (VISITS, Untidy.shared, np.random.rand()) == ([], [0], np.random.RandomState(1).rand())


def test_an_exception_shows_the_students_line_seed_and_game():
    class Clumsy(Explorer):
        def reward_callback(self, reward):
            np.zeros(4).reshape(2 + (self.resets == 7), 2)

    with pytest.raises(
        sj.SwingyError, match=r"Clumsy raised ValueError.* seed 3, game 7 .*learners.py, line \d+: np.zeros\(4\)"
    ):
        finish([job(Clumsy, 3)])


def test_closing_stops_the_workers_at_once():
    pool = PythonPool([job(Explorer, games=10**9)])
    while not pool.ticks_played:
        pool.advance()
    workers = [child for child in psutil.Process().children() if "worker_process" in str(child.cmdline())]
    began = time.monotonic()
    pool.close()
    assert time.monotonic() - began < 1
    assert workers
    assert not any(worker.is_running() for worker in workers)


def test_workers_start_without_jax():
    assert python("import sys, swingy_jax.callback_learners.tasks; print('jax' in sys.modules)") == "False\n"


def test_a_seeded_game_has_the_same_course_whatever_the_player_does():
    def course(margin, seed):
        learner, trees = Explorer(margin), {}

        def act(state):
            trees.setdefault(state["score"], state["tree"]["bot"])
            return learner.action_callback(state) and state["monkey"]["vel"] < 0

        learner.epsilon = 0
        game = SwingyMonkey(action_callback=act, seed=seed, rules={"gravities": 4, "max_trees": 8})
        while game.game_loop():
            pass
        return trees

    assert course(18, (2, 3)) == course(35, (2, 3)) != course(18, (3, 2))
    assert len(course(18, (2, 3))) == 9
    assert course(18, 2) == course(18, (2, 0))
    with pytest.raises(sj.SwingyError, match="seed must be"):
        SwingyMonkey(action_callback=bool, seed=-1)


def test_seeded_luck_has_the_games_distributions():
    rules, lucks = sj.Rules(), [SeededRng(seed, game) for seed in range(100) for game in range(100)]
    gaps, spacings = np.array([luck.tree(rules, number) for luck in lucks for number in range(5)]).T
    jumps = np.array([luck.jump(rules, tick) for luck in lucks for tick in range(5)])
    assert stats.binomtest(sum(luck.gravity(rules) == 1 for luck in lucks), len(lucks)).pvalue > 0.001
    assert stats.binomtest((spacings > 24).sum(), len(spacings), 0.8**25).pvalue > 0.001
    assert (gaps.min(), gaps.max()) == (11, 140)
    assert stats.chisquare(np.bincount(gaps - 11)).pvalue > 0.001
    expected = np.diff([0, *stats.poisson.cdf(range(5, 28), 15), 1]) * len(jumps)
    assert stats.chisquare(np.bincount(jumps.clip(5, 28) - 5), expected).pvalue > 0.001
    assert abs(np.corrcoef([gaps, jumps, np.roll(jumps, 1), np.roll(gaps, 5)]) - np.eye(4)).max() < 0.02


def test_a_sweep_of_a_class_goes_on_from_its_folder():
    study = {"learner": Explorer, "grid": {"learner.epsilon": [0, 0.1]}, "games": 4, "max_trees": 6, "eval_games": 2}
    sj.sweep(**study, seeds=1, out="run", pictures=False)
    grown = sj.sweep(**study, seeds=2, out="run", resume=True, pictures=False)
    assert grown.summary == sj.sweep(**study, seeds=2).summary
