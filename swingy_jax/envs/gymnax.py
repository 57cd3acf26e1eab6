"""Environments in the convention of gymnax 1.0, on our loops."""

import contextlib
import dataclasses
import functools
import math
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError, first_line, unknown
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.envs import parameters
from swingy_jax.envs.interface import Step, where_games

INSTALL = 'pip install --no-deps "gymnax>=1.1" seaborn'
TICK_LIMIT = 100_000
"""Every game ends: if neither the environment nor the user sets a limit, it is cut off here."""

_LIMIT = "max_steps_in_episode"
_CONVENTION = ("default_params", "reset", "step", "action_space")


class _Episode(NamedTuple):
    observation: Array
    inner: Any
    score: Array
    ticks: Array


@dataclasses.dataclass(frozen=True)
class _Source:
    """An environment, and the parameters that are compiled into it."""

    identity: object  # the environment, or its id if it can't be hashed
    fixed: parameters.Settings
    env: Any = dataclasses.field(compare=False)  # keeps the identity from being reused


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class GymnaxEnv:
    """Any environment with the calling convention of gymnax 1.0. A game's score is its sum of rewards."""

    traced: dict[str, Any]  # the parameters that can differ between the runs of one compilation
    max_ticks: np.int32 | Array | None  # None where the environment cuts its games off itself
    source: _Source = dataclasses.field(metadata={"static": True})

    groups = 1
    score_dtype = jnp.float32

    @property
    def env(self) -> Any:
        return self.source.env

    @property
    def params(self) -> Any:
        return _replaced(self.env.default_params, dict(self.source.fixed) | self.traced)

    @property
    def num_actions(self) -> int:
        return _shapes(self.source)[0]

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return _shapes(self.source)[1]

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The observations' lowest and highest values, which are infinite if the environment declares none."""
        declare = getattr(self.env, "observation_space", None)
        space: Any = declare and declare(self.params)
        low, high = getattr(space, "low", -math.inf), getattr(space, "high", math.inf)
        if hasattr(space, "n"):
            low, high = 0, space.n - 1
        shape = self.observation_shape
        return np.broadcast_to(np.asarray(low, np.float32), shape), np.broadcast_to(np.asarray(high, np.float32), shape)

    def scores(self, state: _Episode) -> tuple[Array, Array]:
        return state.score, jnp.zeros_like(state.ticks)

    def reset(self, rng: Rng) -> _Episode:
        env, params = self.env, self.params
        observation, inner = jax.vmap(lambda key: env.reset(key, params))(rng.at(Purpose.START).key())
        zeros = jnp.zeros(len(observation), jnp.int32)
        return _Episode(_as_floats(observation), inner, zeros.astype(jnp.float32), zeros)

    def observe(self, state: _Episode) -> Array:
        return state.observation

    def step(self, state: _Episode, action: Array, rng: Rng) -> tuple[_Episode, Step]:
        env, params = self.env, self.params
        observation, inner, reward, terminated, truncated, info = jax.vmap(
            lambda key, inner, action: env.step(key, inner, action, params)
        )(rng.at(Purpose.TREE).key(), state.inner, action)
        inner = jax.tree.map(lambda new, old: new.astype(old.dtype), inner, state.inner)
        reward, terminated, truncated = (
            field.reshape(action.shape) for field in (reward.astype(jnp.float32), terminated != 0, truncated != 0)
        )
        score, ticks, ended = state.score + reward, state.ticks + 1, terminated | truncated
        after = _Episode(_as_floats(observation), inner, jnp.where(ended, 0, score), jnp.where(ended, 0, ticks))
        if self.max_ticks is not None:
            after = where_games(ticks >= self.max_ticks, self.reset(rng), after)
            ended |= ticks >= self.max_ticks
        final = _as_floats(info["final_observation"])
        return after, Step(final, reward, terminated, ended & ~terminated, score, 1 * terminated, 0 * action)


def _as_floats(observation: Array) -> Array:
    return (observation[:, None] if observation.ndim == 1 else observation).astype(jnp.float32)


def from_name(name: str, env_settings: Mapping[str, object], max_ticks: int | None) -> GymnaxEnv:
    """One of gymnax's own. Its parameters are those of its `EnvParams` and of its constructor."""
    plain = _make(name, ())
    arguments, fields = parameters.defaults_of(type(plain)), _fields(plain.default_params)
    given = dict(parameters.checked(name, env_settings, arguments | fields))
    built = _make(name, tuple((key, value) for key, value in given.items() if key not in fields))
    return from_env(built, {key: value for key, value in given.items() if key in fields}, max_ticks)


@functools.cache
def _make(name: str, arguments: parameters.Settings) -> Any:
    """The same object each time, since gymnax's environments are equal only to themselves."""
    if sys.version_info >= (3, 15):  # where pip installs the old 0.0.9 without a word
        raise SwingyError(f"gymnax:{name} needs Python 3.14, since gymnax 1.1 has no release for a later one")
    try:
        import gymnax
    except ImportError as error:
        raise SwingyError(f"gymnax:{name} needs gymnax ({first_line(error)}); run: {INSTALL}") from None
    registered = {known.lower(): known for known in gymnax.registered_envs}
    if name.lower() not in registered:
        raise SwingyError(unknown("gymnax environment", name, registered.values()))
    try:
        with jax.ensure_compile_time_eval():
            return gymnax.make(registered[name.lower()], **dict(arguments))[0]
    except Exception as error:  # someone else's code, which may raise anything
        raise SwingyError(f"gymnax can't make {name}: {type(error).__name__}: {first_line(error)}") from error


def from_env(env: Any, env_settings: Mapping[str, object], max_ticks: int | None) -> GymnaxEnv:
    """An environment under its `default_params`, but for `env_settings`. `max_ticks` replaces its time limit."""
    name = type(env).__name__
    if isinstance(env, type):
        raise SwingyError(f"env must be an environment, not its class; write env={env.__name__}()")
    if isinstance(env, tuple) and env and hasattr(env[0], "default_params"):
        raise SwingyError('gymnax.make gives a pair; write env=gymnax.make(NAME)[0], or env="gymnax:NAME"')
    if missing := [part for part in _CONVENTION if not hasattr(env, part)]:
        raise SwingyError(f"env must be a name, an sj.MDP or in gymnax's convention, but a {name} has no {missing[0]}")
    fields = _fields(env.default_params)
    given = dict(parameters.checked(name, env_settings, fields))
    if _LIMIT in given and (max_ticks is not None or given[_LIMIT] < 1):
        raise SwingyError(f"env.{_LIMIT} must be at least 1, and max_ticks sets it too; give only one of them")
    if _LIMIT in fields and max_ticks is not None:
        given[_LIMIT], max_ticks = max_ticks, None
    elif max_ticks is None and _LIMIT not in given:
        max_ticks = None if getattr(env.default_params, _LIMIT, math.inf) <= TICK_LIMIT else TICK_LIMIT

    _replaced(env.default_params, given)  # lets the parameters' own class check the values, before they are traced
    identity = env if _hashable(env) else id(env)
    traced = {key: value for key, value in given.items() if type(value) in (int, float)}
    traced = {key: (np.int32 if type(value) is int else np.float32)(value) for key, value in traced.items()}
    source = _Source(identity, tuple(item for item in given.items() if item[0] not in traced), env)
    if not _can_trace(source, tuple((key, value.dtype) for key, value in traced.items())):
        traced, source = {}, _Source(identity, tuple(given.items()), env)
    _shapes(source)
    return GymnaxEnv(traced, None if max_ticks is None else np.int32(max_ticks), source)


def _hashable(value: object) -> bool:
    with contextlib.suppress(TypeError):
        return isinstance(hash(value), int)
    return False


def _fields(params: Any) -> dict[str, Any]:
    """The parameters that can be set, with their values."""
    if dataclasses.is_dataclass(params):
        return {
            field.name: parameters.like_annotation(getattr(params, field.name), field.type)
            for field in dataclasses.fields(params)
        }
    if hasattr(params, "_asdict"):
        return params._asdict()
    return dict(params) if isinstance(params, Mapping) else {}


def _replaced(params: Any, changes: dict[str, Any]) -> Any:
    if not changes:
        return params
    fields = _fields(params)
    changes = {
        name: jnp.asarray(value) if isinstance(value, tuple) and hasattr(fields[name], "shape") else value
        for name, value in changes.items()
    }
    if dataclasses.is_dataclass(params):
        return dataclasses.replace(params, **changes)  # type: ignore[type-var]
    return params._replace(**changes) if hasattr(params, "_replace") else {**params, **changes}


def _trace(source: _Source, traced: dict[str, Any]) -> tuple[int, tuple[int, ...]]:
    """The number of actions and the shape of an observation, from tracing a tick."""
    env, found = source.env, []

    def tick(traced: dict[str, Any]) -> None:
        params, key = GymnaxEnv(traced, None, source).params, jax.random.key(0)
        space = env.action_space(params)
        if not hasattr(space, "n"):
            raise SwingyError("value-based learners need an environment with discrete actions")
        observation, state = env.reset(key, params)
        if not jax.tree_util.all_leaves([observation]):
            raise SwingyError("an environment's observation must be one array; wrap it so that its parts are joined")
        results = env.step(key, state, jnp.int32(0), params)
        if len(results) != 6 or "final_observation" not in results[-1]:
            raise SwingyError(
                "step must give (obs, state, reward, terminated, truncated, info) with info['final_observation'], as "
                "it does from gymnax 1.0 on, so that a time limit can be told from an end; "
                f"with Python 3.14, run: {INSTALL}"
            )
        found.append((int(space.n), jnp.shape(observation) or (1,)))

    jax.eval_shape(tick, traced)
    return found[0]


@functools.lru_cache(maxsize=256)
def _shapes(source: _Source) -> tuple[int, tuple[int, ...]]:
    try:
        return _trace(source, {})
    except SwingyError:
        raise
    except Exception as error:  # someone else's code, which may raise anything
        name = type(source.env).__name__
        raise SwingyError(f"JAX can't trace a tick of {name}: {type(error).__name__}: {first_line(error)}") from error


@functools.lru_cache(maxsize=256)
def _can_trace(source: _Source, kinds: parameters.Settings) -> bool:
    """Whether the environment runs without knowing these parameters' values, which it can't if they set a shape."""
    try:
        return not kinds or _trace(source, {name: np.ones((), kind) for name, kind in kinds}) == _shapes(source)
    except Exception:  # with the values compiled in, a fault of another kind shows again
        return False
