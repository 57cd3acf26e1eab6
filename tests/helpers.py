"""Small environments with known answers, and other things that several test files use."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import swingy_jax as sj
from swingy_jax.core.rng import Rng
from swingy_jax.envs.swingy.env import Discrete
from swingy_jax.learners.types import Moment, Transition
from swingy_jax.studies.settings import resolve
from swingy_jax.training.recipe import Recipe, numbers_of

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
SWINGY = [sys.executable, "-m", "swingy_jax"]


def swingy(*arguments, **options):
    return subprocess.run([*SWINGY, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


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
        (run.policy(seed, variant).parameters, *(field[run.seeds.index(seed)] for field in _books(run, variant)))
        for run, variant in zip((first, second), variants, strict=True)
    ]
    return all(np.array_equal(one, other) for one, other in zip(*sides, strict=True))


def _books(run, variant):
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


class Bench:
    """A learner on numbered states, fed by hand."""

    def __init__(self, states, actions=2, **settings):
        env = Mdp(np.ones((states, actions, states + 1)), np.zeros((states, actions)), np.ones(states))
        self.settings = resolve({"env": env, "features": cells(states), **settings})
        self.states, self.ticks = states, 0
        self.learner = Recipe.of(self.settings).learner(numbers_of(self.settings))
        zeros = np.zeros(self.settings.parallel_games)
        example = jax.tree.map(lambda field: field[0], self.transitions(zeros, zeros, zeros, zeros))
        self.state = self.learner.init(example, Rng.from_seed(0))
        self._update = jax.jit(self.learner.update)

    def moment(self, progress=0.0, game=1.0):
        return Moment(jnp.float32(progress), jnp.float32(game), jnp.bool(True), Rng.from_seed(1).at(self.ticks))

    def observations(self, states):
        return jnp.asarray(states, jnp.float32).reshape(-1, 1)

    def transitions(self, state, action, reward, after, died=False, cut_off=False):
        shape = (-1, self.settings.parallel_games)
        action = jnp.asarray(action, jnp.int32).reshape(shape)
        died, cut_off = (np.broadcast_to(np.ravel(flag), action.size).reshape(shape) for flag in (died, cut_off))
        inputs, next_inputs = (
            self.learner.agent.encode(self.observations(states)).reshape(*action.shape, -1) for states in (state, after)
        )
        reward = jnp.asarray(reward, jnp.float32).reshape(shape)
        discount = jnp.asarray(self.settings.gamma * ~died, jnp.float32)
        return Transition(
            inputs, action, reward, discount, next_inputs, jnp.asarray(died | cut_off), jnp.ones_like(reward)
        )

    def feed(self, *step, **ending):
        self.state = self._update(self.state, self.transitions(*step, **ending), self.moment())
        self.ticks += 1

    def set_table(self, values):
        knowledge = self.state.knowledge
        weights = knowledge.weights._replace(parameters=jnp.asarray(values, jnp.float32).ravel())
        self.state = self.state._replace(knowledge=knowledge._replace(weights=weights))

    @property
    def values(self):
        parameters = self.state.knowledge.weights.parameters
        return np.asarray(self.learner.agent.values(parameters, self.observations(np.arange(self.states))))
