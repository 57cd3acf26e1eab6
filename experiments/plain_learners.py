"""Learners and rules as a researcher would write them, in plain `jax.numpy`, timed beside the built-in table.

    python experiments/plain_learners.py [NAME ...]

Each trains 128 seeds on one core. A rate is the best of three calls of `sj.train`, taken in turn with the others.
"""

import runpy
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp

import swingy_jax as sj


class QLearning(sj.Learner):
    """The one in docs/own-learners.md."""

    alpha: float = 0.1
    bins: int = sj.static(12)

    def cell(self, obs):
        next_height = obs[:, 5] + obs[:, 3] - obs[:, 2]
        return jnp.clip(next_height // 30 + 3, 0, self.bins - 1).astype(int)

    def init(self, key, spec):
        return jnp.zeros((self.bins, spec.num_actions))

    def values(self, q, obs):
        return q[self.cell(obs)]

    def update(self, q, step, ctx):
        at = self.cell(step.obs), step.action
        error = step.reward + 0.97 * ~step.terminated * self.values(q, step.next_obs).max(axis=-1) - q[at]
        return q.at[at].add(self.alpha * error), {"td_error": jnp.abs(error).mean()}


class EpsilonGreedy(QLearning):
    epsilon: float = 0.01

    def act(self, q, obs, ctx):
        coin, choice = jax.random.split(ctx.key)
        explore = jax.random.uniform(coin, (len(obs),)) < self.epsilon
        return jnp.where(explore, jax.random.randint(choice, (len(obs),), 0, 2), self.values(q, obs).argmax(axis=-1))


class Softmax(QLearning):
    """Expected SARSA, with Boltzmann exploration."""

    temperature: float = 0.05

    def act(self, q, obs, ctx):
        return jax.random.categorical(ctx.key, self.values(q, obs) / self.temperature)

    def update(self, q, step, ctx):
        at, after = (self.cell(step.obs), step.action), self.values(q, step.next_obs)
        expected = jnp.sum(jax.nn.softmax(after / self.temperature) * after, axis=-1)
        error = step.reward + 0.97 * ~step.terminated * expected - q[at]
        return q.at[at].add(self.alpha * error), {"td_error": jnp.abs(error).mean()}


class FourAxes(QLearning):
    """A table with an axis for each feature, whose cells are set and not added to."""

    def cell(self, obs):
        dist, _, tree_bot, vel, _, bot, gravity = obs.T
        bins = [(dist + 150) // 50, (bot - tree_bot + 250) // 50, (vel + 50) // 20, gravity > 1]
        return tuple(jnp.clip(column.astype(int), 0, 12) for column in bins)

    def init(self, key, spec):
        return jnp.zeros((13, 13, 13, 2, spec.num_actions))

    def update(self, q, step, ctx):
        at = (*self.cell(step.obs), step.action)
        target = step.reward + jnp.where(step.terminated, 0, 0.97 * jnp.max(q[self.cell(step.next_obs)], axis=1))
        return q.at[at].set((1 - self.alpha) * q[at] + self.alpha * target), {}


CountBonus = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "count_bonus.py"))["CountBonus"]


class Traces(QLearning):
    """Q(λ), with a whole table of traces for each game."""

    td_lambda: float = 0.8

    def init(self, key, spec):
        q = super().init(key, spec)
        return {"q": q, "traces": jnp.zeros((spec.parallel_games, *q.shape))}

    def values(self, state, obs):
        return state["q"][self.cell(obs)]

    def update(self, state, step, ctx):
        q, cell = state["q"], self.cell(step.obs)
        error = step.reward + 0.97 * ~step.terminated * self.values(state, step.next_obs).max(-1) - q[cell, step.action]
        traces = (0.97 * self.td_lambda * state["traces"]).at[jnp.arange(len(cell)), cell, step.action].set(1)
        q = q + self.alpha * (error[:, None, None] * traces).sum(axis=0)
        return {"q": q, "traces": jnp.where(step.ended[:, None, None], 0, traces)}, {"td_error": jnp.abs(error).mean()}


class DynaQ(QLearning):
    """After each real step, it learns again from the last outcomes of a few pairs of a cell and an action."""

    planning_steps: int = sj.static(5)

    def init(self, key, spec):
        q = super().init(key, spec)
        return {"q": q, "reward": q, "discount": q, "next": q.astype(int), "seen": q.astype(bool)}

    def values(self, state, obs):
        return state["q"][self.cell(obs)]

    def update(self, state, step, ctx):
        at = self.cell(step.obs), step.action
        outcome = {"reward": step.reward, "discount": 0.97 * ~step.terminated, "next": self.cell(step.next_obs)}
        model = {name: state[name].at[at].set(value) for name, value in (outcome | {"seen": True}).items()}

        def learn(q, at):
            error = model["reward"][at] + model["discount"][at] * q[model["next"][at]].max(axis=-1) - q[at]
            return q.at[at].add(self.alpha * error * model["seen"][at]), error

        q, error = learn(state["q"], at)
        pairs = jax.random.randint(ctx.key, (self.planning_steps,), 0, q.size)
        q, _ = jax.lax.scan(learn, q, (pairs // 2, pairs % 2))
        return model | {"q": q}, {"td_error": jnp.abs(error).mean()}


class ActorCritic(sj.Learner):
    """Linear in five features, with gradients from `jax.grad`."""

    alpha: float = 0.01

    def features(self, obs):
        dist, _, tree_bot, vel, _, bot, _ = obs.T
        return jnp.stack([dist / 500, (bot - tree_bot) / 200, vel / 30, bot / 400, jnp.ones_like(vel)], axis=-1)

    def init(self, key, spec):
        return {"actor": jnp.zeros((5, spec.num_actions)), "critic": jnp.zeros(5)}

    def greedy(self, state, obs):
        return jnp.argmax(self.features(obs) @ state["actor"], axis=-1)

    def act(self, state, obs, ctx):
        return jax.random.categorical(ctx.key, self.features(obs) @ state["actor"])

    def update(self, state, step, ctx):
        features = self.features(step.obs)
        target = step.reward + 0.97 * ~step.terminated * (self.features(step.next_obs) @ state["critic"])

        def loss(weights):
            error = target - features @ weights["critic"]
            taken = jnp.take_along_axis(jax.nn.log_softmax(features @ weights["actor"]), step.action[:, None], axis=1)
            return jnp.mean(error**2 / 2 - jax.lax.stop_gradient(error) * taken[:, 0])

        return jax.tree.map(lambda weights, slope: weights - self.alpha * slope, state, jax.grad(loss)(state)), {}


def over_the_gap(observations):
    _, _, tree_bot, vel, _, bot, gravity = jnp.unstack(observations, axis=-1)
    return [(bot + vel - tree_bot) // 40, gravity > 1]


def cautious(after):
    return 0.9 * after.values.max(axis=-1) + 0.1 * after.values.min(axis=-1)


def costly_jumps(step):
    return step.reward - 0.01 * step.action


TABLE = {"alpha": 0.3, "gamma": 1}
LEARNERS = (QLearning, FourAxes, CountBonus, EpsilonGreedy, Softmax, Traces, DynaQ, ActorCritic)
CASES = {learner.__name__: {"learner": learner()} for learner in LEARNERS}
CASES |= {
    "features": TABLE | {"features": over_the_gap},
    "target": TABLE | {"target": cautious},
    "shaping": TABLE | {"shaping": costly_jumps},
}
SEEDS = 128


def seconds(settings, ticks):
    began = time.perf_counter()
    sj.train(settings, seeds=SEEDS, ticks=ticks, eval_games=8, eval_max_trees=10, progress=False)
    return time.perf_counter() - began


def main(names):
    jax.config.update("jax_num_cpu_devices", 1)
    cases = {"built-in table": TABLE} | {name: CASES[name] for name in names}
    ticks = {name: 100_000 if name in ("DynaQ", "ActorCritic") else 500_000 for name in cases}
    turns = [{name: seconds(cases[name], ticks[name]) for name in cases} for _ in range(4)][1:]
    rates = {name: SEEDS * ticks[name] / min(turn[name] for turn in turns) for name in cases}
    print(f"{'':16}{'ticks a second':>16}{'ratio':>8}")
    for name, rate in rates.items():
        print(f"{name:16}{rate / 1e6:15.1f}M{rate / rates['built-in table']:8.2f}")


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
