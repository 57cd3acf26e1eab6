"""Small environments with known answers, and other things that several test files use."""

import dataclasses
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import swingy_jax as sj
from swingy_jax.config.grids import load_study
from swingy_jax.core.rng import Rng
from swingy_jax.core.struct import with_arrays
from swingy_jax.envs.swingy.env import Discrete
from swingy_jax.studies import building

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
SWINGY = [sys.executable, "-m", "swingy_jax"]


def swingy(*arguments, **options):
    return subprocess.run(
        [*SWINGY, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=300, **options
    )


def with_ctrl_c(code):
    """A command for `code`, which `press_ctrl_c` can interrupt. Windows can't send Ctrl-C to a single process."""
    listening = """
import os, signal, threading, time
def listen():
    while not os.path.exists("ctrl-c"):
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=listen, daemon=True).start()
"""
    return [sys.executable, "-c", listening + code]


def press_ctrl_c(process):
    if os.name == "nt":
        Path("ctrl-c").touch()
    else:
        process.send_signal(signal.SIGINT)


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fixed_rule(observations):
    """The C yardstick's."""
    vel, bot, tree_bot = observations[..., 3], observations[..., 5], observations[..., 2]
    return (bot + vel < tree_bot + 18) & (vel < 0)


def same_results(first, second, seed, variants=(None, None)):
    """Whether a seed learned the very same values, and had the very same games, in two runs."""
    sides = [
        (run.policy(seed, variant).parameters, *(field[run.seeds.index(seed)] for field in _arrays(run, variant)))
        for run, variant in zip((first, second), variants, strict=True)
    ]
    metrics = [
        [values[run.seeds.index(seed)] for values in run.results(variant).metrics.values()]
        for run, variant in zip((first, second), variants, strict=True)
    ]
    same_metrics = np.allclose(*metrics, rtol=1e-4, equal_nan=True)  # a sum's order depends on the pool's width
    return same_metrics and all(np.array_equal(one, other) for one, other in zip(*sides, strict=True))


def _arrays(run, variant):
    results = run.results(variant)
    return results.curve, results.best, results.evaluations


@dataclasses.dataclass(frozen=True)
class Limit:
    max_steps_in_episode: int


class Mdp:
    """A finite decision process in the convention of gymnax 1.0.

    `chances` is [states, actions, states + 1], where the extra state is the end; `rewards` is [states, actions].
    """

    def __init__(self, chances, rewards, start, limit=1000):
        self.chances, self.rewards = np.asarray(chances, float), np.asarray(rewards, float)
        self.start, self.default_params = np.asarray(start, float), Limit(limit)
        self.states, self.actions = self.rewards.shape

    def action_space(self, params):
        return Discrete(self.actions)

    def observation_space(self, params):
        return Discrete(self.states)

    @staticmethod
    def _draw(key, chances):
        return (jax.random.uniform(key) >= jnp.cumsum(chances)[:-1]).sum()

    def reset(self, key, params):
        place = self._draw(key, jnp.asarray(self.start))
        return place, (place, 0 * place)

    def step(self, key, state, action, params):
        (place, time), (move, again) = state, jax.random.split(key)
        after = self._draw(move, jnp.asarray(self.chances)[place, action])
        terminated, truncated = after == self.states, time + 1 >= params.max_steps_in_episode
        first, _ = self.reset(again, params)
        over = terminated | truncated
        state = jnp.where(over, first, after), jnp.where(over, 0, time + 1)
        reward = jnp.asarray(self.rewards)[place, action]
        return state[0], state, reward, terminated, truncated, {"final_observation": after}

    def values(self, gamma, policy=None):
        """Q*, or a policy's Q, by plain iteration."""
        q = np.zeros_like(self.rewards)
        for _ in range(2000):
            worth = q.max(axis=1) if policy is None else q[np.arange(self.states), policy]
            q = self.rewards + gamma * self.chances[..., :-1] @ worth
        return q

    def learned(self, run, seed=None):
        return np.asarray(run.policy(seed).values(np.arange(self.states, dtype=np.float32)[:, None]))


def random_mdp(states=4, actions=2, limit=1000):
    random = np.random.default_rng(7)
    chances = random.dirichlet(np.ones(states + 1), (states, actions))
    return Mdp(chances, random.uniform(-1, 1, (states, actions)), np.full(states, 1 / states), limit)


def cells(count):
    return sj.Features(lambda observations: observations, [0], [count], [count])


def experiment_of(settings):
    return building.experiment_of(load_study(settings).variants[0], object())


class Bench:
    """A learner on numbered states, fed by hand."""

    def __init__(self, states, actions=2, **settings):
        env = Mdp(np.ones((states, actions, states + 1)), np.zeros((states, actions)), np.ones(states))
        experiment = experiment_of({"env": env, "features": cells(states), **settings})
        self.states, self.ticks, self.games = states, 0, experiment.parallel_games
        self.learner, self.state = experiment.learner, experiment.first_state(0)
        self._update = jax.jit(self.learner.update)

    def context(self, progress=0.0, game=1.0, round=0.0):
        return sj.Context(Rng.from_seed(1).at(self.ticks), *map(jnp.float32, (progress, game, round)))

    def observations(self, states):
        return jnp.asarray(states, jnp.float32).reshape(-1, 1)

    def feed(self, state, action, reward, after, died=False, cut_off=False, valid=True, progress=0.0):
        shape = (self.learner.window,) * (self.learner.window > 1) + (self.games,)
        obs, next_obs = (self.observations(states).reshape(*shape, 1) for states in (state, after))
        flags = (np.broadcast_to(np.ravel(flag), np.prod(shape)).reshape(shape) for flag in (died, cut_off, valid))
        action, reward = np.reshape(action, shape).astype(np.int32), np.reshape(reward, shape).astype(np.float32)
        step = sj.Transition(obs, action, reward, next_obs, *flags)
        self.state, self.metrics = self._update(self.state, step, self.context(progress).for_update())
        self.ticks += 1

    def act(self, states):
        return self.learner.act(self.state, self.observations(states), self.context())[0]

    def set_table(self, values):
        self.state = with_arrays(self.state, {"model/weights": jnp.asarray(values, jnp.float32).ravel()})

    @property
    def weights(self):
        return np.asarray(self.state.model.weights)

    @property
    def values(self):
        return np.asarray(self.learner.values(self.state, self.observations(np.arange(self.states))))


def example(name):
    """The names that a file in examples/ defines."""
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
