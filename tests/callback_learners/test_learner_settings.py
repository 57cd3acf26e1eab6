import pytest

import swingy_jax as sj
from swingy_jax.callback_learners.learner_settings import settable_names
from swingy_jax.callback_learners.pool import PythonJob, check_learner, trained
from swingy_jax.training.evaluation_bound import EvaluationBound


class Plain:
    BINS = 4

    def __init__(self, alpha: Unimported = 0.5):  # noqa: F821
        self.alpha, self.epsilon, self.games = alpha, 0.1, 0
        self.table = [0] * Plain.BINS

    def action_callback(self, state):
        return False


class Annealed(Plain):
    def __init__(self):
        super().__init__()
        self.epsilon = 0.2
        self.epsilon0 = self.epsilon

    def reset(self):
        self.games += 1
        self.epsilon = self.epsilon0 / (1 + self.games)


class Decaying(Plain):
    def reset(self):
        self.epsilon = max(0.1, self.epsilon / 2)


class Forgetful(Plain):
    def reset(self):
        self.epsilon = 0.1

    def reward_callback(self, reward):
        self.games += 1
        self.alpha = 1 / self.games


class Forwarding(Plain):
    def __init__(self, **options):
        self.rate = 10 * options.pop("speed", 1)
        super().__init__(**options)


class Swallowing(Plain):
    def __init__(self, **options):
        self.label = "gamma"
        super().__init__()


class Absorbing(Plain):
    def __init__(self, **options):
        vars(self).update(options)

    def reset(self):
        self.discounted = self.gamma / 2


class Counting(Plain):
    def __init__(self):
        self.ticks = (tick for tick in range(10**9))

    def action_callback(self, state):
        return next(self.ticks) % 9 == 0


@pytest.mark.parametrize(
    ("learner", "settings", "after_a_game"),
    [
        (Annealed, {"epsilon": 1.0}, {"epsilon0": 1.0, "epsilon": 0.5}),
        (Plain, {"BINS": 2, "alpha": 0.25}, {"table": [0, 0], "alpha": 0.25}),
        (Decaying, {"epsilon": 0.8}, {"epsilon": 0.4}),
        (Decaying, {"epsilon": 0.05}, {"epsilon": 0.1}),
        (Decaying(), {"epsilon": 0.8}, {"epsilon": 0.4}),
        (Forwarding, {"speed": 3, "alpha": 0.5, "epsilon": 0.3}, {"rate": 30, "alpha": 0.5, "epsilon": 0.3}),
        (Swallowing, {"alpha": 0.25}, {"alpha": 0.25}),
        (Absorbing, {"gamma": 0.5}, {"discounted": 0.25}),
    ],
)
def test_a_setting_holds_from_the_constructor_on(learner, settings, after_a_game):
    check_learner(learner, settings)
    result = trained(PythonJob(0, 0, learner, settings, sj.Rules(), 1, 1, 1, 1, (EvaluationBound(),) * 2))
    assert {name: getattr(result, name) for name in after_a_game} == after_a_game
    assert Plain.BINS == 4


@pytest.mark.parametrize(
    ("learner", "settings", "cause"),
    [
        (Plain, {"epsilom": 0}, r"did you mean 'learner\.epsilon'"),
        (Plain(), {"epsilom": 0}, r"did you mean 'learner\.epsilon'"),
        (Forwarding, {"epsilom": 0}, r"did you mean 'learner\.epsilon'"),
        (Swallowing, {"gamma": 0.9}, r"unknown setting 'learner\.gamma'"),
        (Absorbing, {"gama": 0.9}, r"unknown setting 'learner\.gama'"),
        (Forgetful, {"epsilon": 0.3}, r"learner\.epsilon would not hold.*overwritten it with 0\.1"),
        (Forgetful, {"alpha": 0.3}, r"learner\.alpha would not hold"),
        (Annealed(), {"epsilon": 1.0}, "has made epsilon0 from it; give the class"),
        (Plain, {"alpha": [0.8, 0.9]}, r"learner\.alpha must be a number"),
        (Plain, {"epsilon": "small"}, r"learner\.epsilon must be a number"),
        (Counting, {}, "a generator can't be copied"),
    ],
)
def test_what_would_not_work_is_refused_before_training(learner, settings, cause):
    with pytest.raises(sj.SwingyError, match=cause):
        check_learner(learner, settings)


def test_the_names_that_can_be_set_are_arguments_and_attributes():
    assert settable_names(Plain) == ["alpha", "BINS", "epsilon", "games", "table"]
