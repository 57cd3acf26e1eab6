"""The game as an environment with the calling convention of gymnax 1.0."""

import dataclasses
import sys
from numbers import Real
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler.xla import in_own_loop
from swingy_jax.core.errors import SwingyError, unknown, whole_number
from swingy_jax.core.rng import Rng
from swingy_jax.envs.interface import where_games
from swingy_jax.envs.swingy.packing import Packed, pack, unpack
from swingy_jax.envs.swingy.rules import LIMITS, OBSERVATION_HIGH, OBSERVATION_LOW, Game, Number, Rules
from swingy_jax.envs.swingy.vec_env import SwingyEnv


@dataclasses.dataclass(frozen=True)
class Discrete:
    n: int
    shape = ()
    dtype = np.int32

    def sample(self, key: Array) -> Array:
        return jax.random.randint(key, (), 0, self.n, self.dtype)

    def contains(self, value: Array) -> Array:
        return (value >= 0) & (value < self.n)


@dataclasses.dataclass(frozen=True, eq=False)
class Box:
    low: np.ndarray
    high: np.ndarray
    dtype = np.float32

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    def sample(self, key: Array) -> Array:
        return jax.random.uniform(key, self.shape, self.dtype, self.low, self.high)

    def contains(self, value: Array) -> Array:
        return jnp.all((value >= self.low) & (value <= self.high))


@dataclasses.dataclass(frozen=True)
class EnvParams(Rules):
    """The `Rules`, and a limit on a game's ticks, which `replace(max_steps_in_episode=...)` sets as in gymnax."""

    max_ticks: Number = None

    def replace(self, **changes: Any) -> Self:
        limit = changes.pop("max_steps_in_episode", self.max_ticks)
        if isinstance(limit, Real | str):
            limit = whole_number("max_steps_in_episode", limit, 1, 2**31 - 1)
        return dataclasses.replace(super().replace(**changes), max_ticks=limit)

    @property
    def max_steps_in_episode(self) -> Number:
        return super().max_steps_in_episode if self.max_ticks is None else self.max_ticks


jax.tree_util.register_dataclass(
    EnvParams, data_fields=[*(name for name in LIMITS if name != "jump_mean"), "max_ticks"], meta_fields=["jump_mean"]
)

# What users call each field of a `Game`: the observation's name, where it has one.
_FIELDS = dict(zip(("gravity", "score", "age", "tree_bot", "monkey_bot", "vel"), Game._fields, strict=True))


def _unpacked(name: str) -> Any:
    return property(lambda state: getattr(unpack(state.packed), _FIELDS[name]))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False)
class EnvState:
    """A game between ticks. `age` is the observed tree's, and `time` counts the game's ticks.

    The other fields are read from two packed words, since each array that a tick writes costs about a tick.
    """

    packed: Packed
    time: Array

    gravity, score, age, tree_bot, monkey_bot, vel = map(_unpacked, _FIELDS)

    def replace(self, **changes: ArrayLike) -> EnvState:
        """A state with some fields changed, as in `state.replace(vel=-10)`."""
        game, time = unpack(self.packed), jnp.asarray(changes.pop("time", self.time), jnp.int32)
        for name, value in changes.items():
            if name not in _FIELDS:
                raise SwingyError(unknown("field", name, [*_FIELDS, "time"]))
            game = game._replace(**{_FIELDS[name]: value})
        *fields, time = jnp.broadcast_arrays(*game, time)
        state = EnvState(pack(Game(*fields)), time)
        for name, value in changes.items():
            kept = getattr(state, name) == value
            if not isinstance(kept, jax.core.Tracer) and not kept.all():
                raise SwingyError(f"{name} must be a whole number that a game can have, not {value!r:.60}")
        return state

    def __repr__(self) -> str:
        if not all(isinstance(word, Array | np.ndarray) and word.dtype == np.int32 for word in self.packed):
            return f"EnvState(packed={self.packed}, time={self.time})"  # shapes, axes or the like, in its place
        return f"EnvState({', '.join(f'{name}={getattr(self, name)}' for name in [*_FIELDS, 'time'])})"


class Env:
    """One game, for your own `jit`, `vmap` and `scan`. Keyword arguments change the default `EnvParams`."""

    name = "SwingyMonkey-v0"
    num_actions = SwingyEnv.num_actions

    def __init__(self, **rules: Any) -> None:
        self.default_params = EnvParams().replace(**rules)

    def reset(self, key: Array, params: Rules | None = None) -> tuple[Array, EnvState]:
        """The first observation and the state of a new game."""
        return _reset(key, params or self.default_params)

    def step(
        self, key: Array, state: EnvState, action: ArrayLike, params: Rules | None = None
    ) -> tuple[Array, EnvState, Array, Array, Array, dict[str, Array]]:
        """Play a tick: (observation, state, reward, terminated, truncated, info).

        When the monkey dies (`terminated`) or reaches `params.max_trees` or `params.max_steps_in_episode`
        (`truncated`), the observation and the state are a new game's. `info` speaks of the game that was played: its
        `final_observation`, `score`, `gravity` and `cause` of death.
        """
        return _step(key, state, action, params or self.default_params)

    def action_space(self, params: Rules | None = None) -> Any:
        spaces = _gymnax_spaces()
        return (spaces.Discrete if spaces else Discrete)(self.num_actions)

    def observation_space(self, params: Rules | None = None) -> Any:
        spaces, (low, high) = _gymnax_spaces(), np.array([OBSERVATION_LOW, OBSERVATION_HIGH], np.float32)
        return spaces.Box(low, high, low.shape, jnp.float32) if spaces else Box(low, high)


def _gymnax_spaces() -> Any:
    """gymnax's wrappers accept only its own spaces. Whoever uses them has imported it, and no one else need have it."""
    return sys.modules.get("gymnax.environments.spaces")


@jax.jit
def _reset(key: Array, rules: Rules) -> tuple[Array, EnvState]:
    env = SwingyEnv.of(rules)
    # Apart from `_step`'s draws, so that a caller who reuses a key doesn't get one game twice.
    packed = env.reset(Rng.from_key(key).at(0))
    return env.observe(packed), EnvState(packed, jnp.zeros_like(packed.flight))


@jax.jit
def _step(
    key: Array, before: EnvState, action: Array, rules: Rules
) -> tuple[Array, EnvState, Array, Array, Array, dict[str, Array]]:
    env, rng, time = SwingyEnv.of(rules), Rng.from_key(key), before.time + 1
    rng = rng._replace(near=in_own_loop(rng.near))  # hashed once, not for each draw
    final, step = env.play(before.packed, action, rng)
    if (limit := getattr(rules, "max_ticks", None)) is not None:
        step = step._replace(truncated=step.truncated | (~step.terminated & (time >= limit)))
    ended = step.terminated | step.truncated
    state = EnvState(where_games(ended, env.reset(rng), final), jnp.where(ended, 0, time))
    info = {name: getattr(step, name) for name in ("final_observation", "terminated", "truncated", "score", "cause")}
    info["gravity"] = before.gravity
    return env.observe(state.packed), state, step.reward, step.terminated, step.truncated, info
