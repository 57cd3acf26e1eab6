"""Anyone's learner in the loop, and ours on the same terms."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import swingy_jax as sj
from helpers import ROOT, example, fixed_rule, same_results
from swingy_jax import parts
from swingy_jax.core import plugins

CountBonus, Maxmin = example("count_bonus")["CountBonus"], example("maxmin")["Maxmin"]
SMALL = parts.Network(hidden=(4,))
BUILT_IN = {
    "td": sj.TD(target=parts.sarsa, n_step=2, exploration=parts.Boltzmann()),
    "q-learning": sj.TD(target=parts.sarsa).one_step_learner,
    "double q": sj.TD(target=parts.double).one_step_learner,
    "policy evaluation": sj.TD(follow=fixed_rule).one_step_learner,
    "traces": sj.EligibilityTraces(model=parts.Table("aim", tilings=2), length=4),
    "lambda returns": sj.LambdaReturns(model=SMALL, window=4, updates=2, reuse_values=True, alpha=0.001),
    "dqn": sj.DQN(prioritised=True, replay_size=16, replay_start=4, batch_size=4, target_period=9),
    "monte carlo": sj.MonteCarlo(first_visit=True, horizon=32),
}


class QLearning(sj.Learner):
    """From the public parts."""

    alpha: float = 0.1

    def init(self, key, spec):
        return parts.Table().init(key, spec)

    def values(self, table, obs):
        return table(obs)

    def update(self, table, step, ctx):
        target = parts.one_step(step.reward, 0.99 * ~step.terminated, table(step.next_obs).max(axis=-1))
        table, fit = table.update(table.encode(step.obs), step.action, target, self.alpha)
        return table, fit.metrics


class Threshold(sj.Learner):
    """No values: it jumps below a height that creeps up, and it counts what it is shown."""

    rate: float = 0.0

    def init(self, key, spec):
        return {"height": 20.0, "ticks": 0, "key": key, "unused": jnp.zeros(3, jnp.bfloat16)}

    def greedy(self, state, obs):
        return (obs[:, 5] + obs[:, 3] < obs[:, 2] + state["height"]) & (obs[:, 3] < 0)

    def update(self, state, step, ctx):
        metrics = {"progress": ctx.progress, "draw": jax.random.uniform(ctx.key), "reward": step.reward.mean()}
        return state | {"height": state["height"] * (1 + self.rate), "ticks": state["ticks"] + 1}, metrics


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_learner_keeps_the_contract(name):
    algorithms = {path.stem for path in (ROOT / "swingy_jax/learners").glob("*.py")}
    shared = {"__init__", "protocol", "contract", "value_learner", "field_checks", "extension", "fixed_target"}
    assert {type(learner).__module__.rpartition(".")[2] for learner in BUILT_IN.values()} == algorithms - shared
    sj.check_learner(BUILT_IN[name])


@pytest.mark.parametrize("budget", [{"games": 40}, {"ticks": 5000, "parallel_games": 3}], ids=str)
def test_q_learning_from_the_public_parts_is_the_built_in_one_and_stops_with_its_budget(budget):
    theirs, ours = (
        sj.train(budget, features="aim", max_trees=9, seeds=9, learner=learner) for learner in (QLearning, None)
    )
    assert all(same_results(theirs, ours, seed) for seed in range(9))


@pytest.mark.parametrize("settings", [{"games": 25, "learner": CountBonus()}, {"ticks": 3000, "epsilon": 0.1}], ids=str)
def test_make_train_is_train_as_a_pure_function(settings):
    train, run = sj.make_train(settings, max_trees=9), sj.train(settings, max_trees=9, seeds=3)
    states, metrics = jax.jit(jax.vmap(train))(jnp.arange(3))
    seen = jnp.array([[235, 300, 100, -5, 57 + bot, bot, 4] for bot in range(0, 300, 10)], jnp.float32)
    values = jax.vmap(train.learner.values, (0, None))(states, seen)
    np.testing.assert_allclose(values, [run.policy(seed).values(seen) for seed in range(3)], atol=1e-5)
    assert metrics["tick"][:, -1].tolist() == run.results().ticks.tolist()
    np.testing.assert_allclose(
        metrics["trees"].sum((1, 2)) / metrics["games"].sum((1, 2)), run.results().mean_score, 1e-6
    )
    np.testing.assert_allclose(metrics["td_error"][:, 5], run.results().metrics["td_error"][:, 5], 1e-5)


def test_a_learner_with_no_values_gets_a_folder_metrics_judging_and_pictures(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})
    grid = {"learner.rate": [0, 1]}
    sj.sweep(learner=Threshold, grid=grid, ticks=4000, curve_points=10, max_trees=9, seeds=2, out="run", pictures=False)
    sj.register(Threshold)
    run = sj.load_run("run")
    calm, wild = map(run.results, run.variants)
    assert (calm.diverged.tolist(), wild.diverged.tolist()) == ([False] * 2, [True] * 2)
    ends = np.r_[0, calm.training("ticks")[0, :-2].sum(axis=-1).cumsum(), 4000]
    np.testing.assert_allclose(calm.metrics["progress"][0], (ends[:-1] + ends[1:] - 1) / 2 / 4000, rtol=1e-4)
    assert calm.metrics["draw"][:, -1] == pytest.approx([0.5, 0.5], abs=0.05)
    assert np.nanmax(calm.metrics["weight_norm"]) == 20
    policy = run.policy(0, run.variants[0])
    assert (list(policy.arrays), policy.values(np.zeros(7))) == (["height"], None)
    exact = sj.evaluate(policy, gravity=1, exact=True).results[0]["trees_per_death"]
    low, high = sj.evaluate(policy, gravity=1).results[0]["interval"]
    assert low < exact < high
    assert Path(sj.policy_map(policy)).exists()
    assert sj.record(run, games=1).tracks[0].values is None


def test_shaping_changes_what_is_learned_from_and_nothing_that_is_scored():
    plain, shaped = (
        sj.train(learner=Threshold, ticks=2000, curve_points=1, shaping=shaping)
        for shaping in (None, lambda step: step.reward + 7)
    )
    assert shaped.summary == plain.summary
    assert shaped.results().metrics["reward"] == pytest.approx(plain.results().metrics["reward"] + 7, abs=1e-3)


def test_a_grid_of_traced_fields_is_one_program_and_a_static_one_is_not(caplog):
    def programs(grid):
        caplog.clear()
        with jax.log_compiles():
            sj.sweep(learner=CountBonus(), grid=grid, ticks=50, seeds=2)
        return caplog.text.count("Compiling jit(_advance)")

    assert programs({"learner.bonus": [0, 0.05, 1]}) <= 1
    assert programs({"learner.bins": [5, 6]}) == 2


def test_an_unchanged_learner_is_not_compiled_or_traced_in_its_loop_again_and_a_changed_one_is(caplog):
    rewards, hidden = np.zeros(2000, np.float32), {"scale": 1.0}  # long enough that printing it would leave some out

    class Reads(Threshold):
        def update(self, state, step, ctx):
            return state, {"read": hidden["scale"] * jnp.asarray(rewards.copy())[1000 + 0 * step.action[0]]}

    def read():
        return sj.train(learner=Reads(), ticks=10, curve_points=1, eval_games=1).results().metrics["read"].item()

    assert read() == 0
    with jax.log_compiles():
        assert read() == 0
    assert "_advance" not in caplog.text
    rewards[1000] = 3
    assert read() == 3
    hidden["scale"] = 2.0
    assert read() == 6


def broken(**methods):
    return type("Broken", (CountBonus,), methods)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (broken(update=lambda self, state, step, ctx: state), r"must return \(state, metrics\)"),
        (broken(update=lambda self, state, step, ctx: ({"q": state["q"]}, {})), r"built like init's \(visits\)"),
        (
            broken(update=lambda s, state, step, ctx: (state | {"q": state["q"][1:]}, {})),
            r"q from float32\[12, 2\] into",
        ),
        (broken(update=lambda self, state, step, ctx: (state, {"r": step.reward})), "'r' must be one number"),
        (
            broken(update=lambda self, state, step, ctx: state["p"]),
            r"update failed: KeyError.*\(test_protocol.py, line \d+",
        ),
        (
            broken(act=lambda self, state, obs, ctx: self.values(state, obs)),
            "act must give a whole number for each game",
        ),
        (broken(act=lambda self, state, obs, ctx: obs[:, 0] > 0 if self.bonus else 0), "sj.static"),
        (broken(init=lambda self, key, spec: jnp.zeros((self.alpha.astype(int), 2))), "init failed.*sj.static"),
        (broken(values=lambda self, state, obs: state["q"][self.cell(obs)].T), r"values must give \[games, actions\]"),
        (broken(values=sj.Learner.values), "must define values, or greedy"),
        (broken(update=sj.Learner.update), "must define update"),
        (broken(act=lambda self, state, obs, ctx: jnp.full(len(obs), 2)), "actions outside 0 to 1"),
        (broken(init=lambda self, key, spec: dict.fromkeys(("q", "visits"), np.random.rand(12, 2))), "doesn't repeat"),
        (broken(uses_valid=True), "learns from rows that aren't valid"),
        (object, "an sj.Learner"),
    ],
)
def test_a_learner_that_breaks_the_contract_gets_one_line_that_says_how(learner, message):
    with pytest.raises(sj.SwingyError, match=message) as caught:
        sj.check_learner(learner, max_trees=3)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner.bonsu": 1}, "did you mean 'learner.bonus'"),
        ({"epsilon": 0.5}, "CountBonus has no field of that name"),
        ({"features": "aim"}, "features has no effect"),
        ({"learner.bins": 2.5}, "learner.bins should be a valid integer"),
    ],
)
def test_a_setting_that_a_learner_does_not_have_is_refused(settings, message):
    with pytest.raises(sj.SwingyError, match=message):
        sj.train(settings, learner=CountBonus(), games=1)


def test_maxmin_with_one_estimate_is_q_learning_and_with_more_is_more_cautious():
    variants = {"q": {"epsilon": 1}, "maxmin": {"learner": Maxmin(epsilon=1), "grid": {"learner.estimates": [1, 4]}}}
    run = sj.sweep(variants=variants, env="maximisation-bias", gamma=0.99, games=2000, seeds=8)
    q, one, four = (
        np.mean([policy.values(np.ones(1)).max() for _, policy in run.policies(name)]) for name in run.variants
    )
    assert q == pytest.approx(one, abs=1e-4)
    assert four < q - 0.1


@pytest.mark.parametrize("name", ["count_bonus", "maxmin", "distributional"])
def test_an_example_is_short_and_public(name):
    lines = (ROOT / "examples" / f"{name}.py").read_text(encoding="utf-8").splitlines()
    assert len(lines) < 60
    assert {line for line in lines if "swingy_jax" in line} <= {
        "import swingy_jax as sj",
        "from swingy_jax import parts",
    }


def test_the_distributional_dqn_learns():
    learner = example("distributional")["QuantileDQN"]()
    run = sj.train(learner=learner, features="free-fall", ticks=4e5, parallel_games=64, max_trees=30)
    assert run.results().performance[0, -1, 1] > 10
    assert list(run.policy().arrays) == ["network/weights"]


def test_every_learner_trains_with_64_bit_floats_on():
    with jax.enable_x64():
        for learner in ("monte carlo", "dqn", "traces", "lambda returns"):
            assert sj.train(learner=BUILT_IN[learner], games=4, parallel_games=2).summary[0]["games"] == 4


def test_an_nnx_module_is_a_network():
    def small(rngs):
        return nnx.Sequential(nnx.Linear(5, 4, rngs=rngs), nnx.relu, nnx.Linear(4, 2, rngs=rngs))

    for network, alike in ((small, False), (small(nnx.Rngs(0)), True)):
        run = sj.train(model="network", network=network, ticks=100, seeds=2, snapshots=100)
        first, second = (run.policy(seed, at=0.01).parameters for seed in (0, 1))
        assert np.allclose(first, second, atol=0.01) == alike
        assert not np.allclose(first, run.policy(0).parameters, atol=1e-3)
