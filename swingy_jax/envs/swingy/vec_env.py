"""Worlds: many games that step together and restart themselves. The loops play anything of this shape."""

import dataclasses
import itertools
import math
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.draws import draw_game, draw_tick, jump_table
from swingy_jax.envs.swingy.packing import Packed, pack, unpack
from swingy_jax.envs.swingy.rules import LIMITS, Game, Rules

jax.tree_util.register_dataclass(
    Rules, data_fields=[name for name in LIMITS if name != "jump_mean"], meta_fields=["jump_mean"]
)


class Step(NamedTuple):
    """What one tick did to each game, before any restart."""

    final_observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    score: Array
    cause: Array
    group: Array  # which of the world's groups the game is counted in: here, its gravity's place


class VecEnv(Protocol):
    @property
    def actions(self) -> int: ...

    @property
    def groups(self) -> int: ...

    @property
    def score_dtype(self) -> Any: ...

    def reset(self, rng: Rng) -> Any: ...

    def observe(self, state: Any) -> Array: ...

    def step(self, state: Any, action: Array, rng: Rng) -> tuple[Any, Step]: ...


def where_games(condition: Array, if_true: Any, if_false: Any) -> Any:
    """Choose between two pytrees, game by game."""

    def choose(first: Array, second: Array) -> Array:
        return jnp.where(condition.reshape(condition.shape + (1,) * (first.ndim - condition.ndim)), first, second)

    return jax.tree.map(choose, if_true, if_false)


def observation_of(rules: Rules, game: Game) -> Array:
    return jnp.stack([field.astype(jnp.float32) for field in game_rules.observe(rules, game)], axis=-1)


def gravity_place(gravities: tuple[Any, ...], gravity: Array) -> Array:
    """The index of the nearest of the rising `gravities`."""
    place = jnp.zeros(jnp.shape(gravity), jnp.int32)
    for lower, upper in itertools.pairwise(gravities):
        place += 2 * gravity > lower + upper
    return place


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class SwingyEnv:
    """Swingy Monkey. `jumps` stands in for `rules.jump_mean`, so that the mean can differ between runs."""

    rules: Rules
    jumps: Array | np.ndarray
    reveal_gravity: bool = dataclasses.field(default=False, metadata={"static": True})

    actions = 2
    score_dtype = jnp.int32

    @classmethod
    def of(cls, rules: Rules) -> "SwingyEnv":
        return cls(rules.replace(jump_mean=Rules.jump_mean), jump_table(rules.jump_mean))

    @property
    def groups(self) -> int:
        return len(self.rules.gravities)

    def reset(self, rng: Rng) -> Packed:
        return pack(draw_game(self.rules, rng))

    def observe(self, state: Packed) -> Array:
        game = unpack(state)
        # Gravity is hidden only while nothing has been scored and the tree is new.
        return observation_of(self.rules, game._replace(score=game.score + self.reveal_gravity))

    def step(self, state: Packed, action: Array, rng: Rng) -> tuple[Packed, Step]:
        final, step = self.play(state, action, rng)
        return where_games(step.terminated | step.truncated, self.reset(rng), final), step

    def play(self, state: Packed, action: Array, rng: Rng) -> tuple[Packed, Step]:
        """A tick with no restart."""
        before = unpack(state)
        after, _, cause = game_rules.tick(self.rules, before, action, draw_tick(self.rules, self.jumps, before, rng))
        # All that follows is read from the packed word, so that the tick is computed once.
        flight, record = pack(after, cause > 0)
        final = Packed(jax.lax.optimization_barrier(flight), record)
        game = unpack(final)
        reward, cause = game_rules.judge(self.rules, game)
        died = final.dead
        cut_off = ~died & (game.score >= self.rules.max_trees)
        group = gravity_place(self.rules.gravities, game.gravity)
        step = Step(self.observe(final), reward.astype(jnp.float32), died, cut_off, game.score, cause, group)
        return final, step


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class WithHistory:
    """A world whose observation is another's last few, oldest first. A new game repeats its first."""

    world: VecEnv
    length: int = dataclasses.field(metadata={"static": True})

    @property
    def actions(self) -> int:
        return self.world.actions

    @property
    def groups(self) -> int:
        return self.world.groups

    @property
    def score_dtype(self) -> Any:
        return self.world.score_dtype

    def _repeated(self, inner: Any) -> Array:
        return jnp.stack([self.world.observe(inner)] * self.length, axis=1)

    def reset(self, rng: Rng) -> tuple[Any, Array]:
        inner = self.world.reset(rng)
        return inner, self._repeated(inner)

    def observe(self, state: tuple[Any, Array]) -> Array:
        return state[1]

    def step(self, state: tuple[Any, Array], action: Array, rng: Rng) -> tuple[Any, Step]:
        inner, step = self.world.step(state[0], action, rng)
        final = jnp.concatenate([state[1][:, 1:], step.final_observation[:, None]], axis=1)
        history = where_games(step.terminated | step.truncated, self._repeated(inner), final)
        return (inner, history), step._replace(final_observation=final)


def with_history(world: VecEnv, length: int) -> VecEnv:
    return WithHistory(world, length) if length > 1 else world


class _Episode(NamedTuple):
    observation: Array
    inner: Any
    score: Array
    ticks: Array


@jax.tree_util.register_static
class GymnaxEnv:
    """Any environment with the calling convention of gymnax 1.0. A game's score is its sum of rewards."""

    groups = 1
    score_dtype = jnp.float32
    tick_limit = 100_000
    """Every game ends: if the environment has no limit of its own, it is cut off here."""

    def __init__(self, env: Any) -> None:
        self.env, self.params = env, env.default_params
        space = env.action_space(self.params)
        if not hasattr(space, "n"):
            raise SwingyError("value-based learners need an environment with discrete actions")
        self.actions = int(space.n)

    def reset(self, rng: Rng) -> _Episode:
        observation, inner = jax.vmap(lambda key: self.env.reset(key, self.params))(rng.at(Purpose.START).key())
        zeros = jnp.zeros(len(observation), jnp.int32)
        return _Episode(_as_vectors(observation), inner, zeros.astype(jnp.float32), zeros)

    def observe(self, state: _Episode) -> Array:
        return state.observation

    def step(self, state: _Episode, action: Array, rng: Rng) -> tuple[_Episode, Step]:
        observation, inner, reward, terminated, truncated, info = jax.vmap(
            lambda key, inner, action: self.env.step(key, inner, action, self.params)
        )(rng.at(Purpose.TREE).key(), state.inner, action)
        inner = jax.tree.map(lambda new, old: new.astype(old.dtype), inner, state.inner)
        reward, terminated = reward.astype(jnp.float32), terminated.astype(bool)
        score, ticks, ended = state.score + reward, state.ticks + 1, terminated | truncated.astype(bool)
        after = _Episode(_as_vectors(observation), inner, jnp.where(ended, 0, score), jnp.where(ended, 0, ticks))
        if not getattr(self.params, "max_steps_in_episode", math.inf) <= self.tick_limit:
            after = where_games(ticks >= self.tick_limit, self.reset(rng), after)
            ended |= ticks >= self.tick_limit
        final = _as_vectors(info["final_observation"])
        return after, Step(final, reward, terminated, ended & ~terminated, score, 1 * terminated, 0 * action)


def _as_vectors(observation: Array) -> Array:
    return observation.astype(jnp.float32).reshape(len(observation), -1)
