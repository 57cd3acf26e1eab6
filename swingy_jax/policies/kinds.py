"""Policies as pytrees, so that compiled loops take them as arguments."""

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Callable, Mapping
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.frozen import Frozen
from swingy_jax.core.seeding import shared_generators_restored
from swingy_jax.core.user_code import label_of
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.swingy.callbacks import state_of
from swingy_jax.envs.swingy.rules import Game, Rules, new_game, observe
from swingy_jax.policies.checking import ImpureError, check_batched
from swingy_jax.policies.python_player import PythonPlayer, course_object

PolicyFunction = Callable[[Array], Array]


class Policy:
    """A function from observations, with any leading axes, to actions. Subclasses are pytrees."""

    rules: Rules = Rules()
    """Those that it was made for, which it is played under unless others are given."""

    @property
    def history(self) -> int:
        """Above 1, the policy takes that many of the latest observations, on the axis before the last."""
        return 1

    @property
    def env(self) -> VecEnv | None:
        """The environment that it was made for, if that isn't Swingy Monkey."""
        return None

    def __call__(self, observations: Array) -> Array:
        raise NotImplementedError

    def values(self, observations: Array) -> Array | None:
        """Each action's value, on a new last axis, if the policy has values."""
        return None


@dataclasses.dataclass(frozen=True)
class _Trace:
    """What a function computed when it was traced. Equal only if the code that it lowers to is."""

    function_id: int
    digest: bytes
    function: PolicyFunction = dataclasses.field(compare=False)  # keeps the id from being reused
    run: Callable[[list[Array], Array], Array] = dataclasses.field(compare=False)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Traced(Policy):
    captured: list[Array]
    trace: _Trace = dataclasses.field(metadata={"static": True})

    def __call__(self, observations: Array) -> Array:
        return self.trace.run(self.captured, observations)


@functools.cache
def _varied_observations() -> np.ndarray:
    low, high = Game(1, 0, 0, 11, 0, -25), Game(5, 2, 25, 141, 344, 25)
    games = Game(*np.random.default_rng(0).integers(low, high, (32, len(low))).T)
    return np.stack(observe(Rules(), games), axis=-1).astype(np.float32)


class _WatchedState(dict[str, Any]):
    read = False

    def __getitem__(self, key: Any) -> Any:
        self.read |= isinstance(key, str)
        return super().__getitem__(key)


def plays_as_python(player: Any) -> bool:
    """Whether this is a course object or a callback on the course's state, and not a function of observations."""
    if isinstance(player, PythonPlayer) or course_object(player) is not None:
        return True
    if isinstance(player, Policy) or not callable(player):
        return False
    state = _WatchedState(state_of(Rules(), new_game(1, 100)))
    with shared_generators_restored():
        with contextlib.suppress(Exception):  # what can't be copied may still be a policy
            player = cast(PolicyFunction, Frozen(player, "").copy())
        try:
            player(state)
        except Exception:
            return state.read
    if not state.read:  # it can still be compiled, if its answer never changes
        with contextlib.suppress(SwingyError):
            check_batched(player, _varied_observations(), "")
            return False
    return True


def _check(function: object, observations: np.ndarray, swingy: bool) -> None:
    name = function.name if isinstance(function, PythonPlayer) else label_of(function)
    if swingy and plays_as_python(function):
        raise SwingyError(
            f"{name} is plain Python, which can't be compiled for rollout, follow or exact evaluation; "
            "play it with sj.evaluate, or write a function of observations with jax.numpy"
        )
    if not callable(function):
        raise SwingyError(f"a policy is a function from observations to actions, not {function!r:.60}")
    try:
        check_batched(function, observations, f"the policy {name}")
    except ImpureError as error:
        if swingy:
            raise SwingyError(f"{error}, or be a callback on the course's state dict") from None
        raise


def as_policy(function: PolicyFunction, games: int, observations: np.ndarray | None = None) -> Policy:
    """A `Policy` for batches of `games` observations. For another environment, give a sample of its `observations`.

    A plain function is traced anew on each call. Were it only a static argument of `jit`, it would go on
    playing with the old value of a global or a captured array that its owner has since changed.
    """
    if isinstance(function, Policy):
        return function
    swingy = observations is None
    sample = _varied_observations() if observations is None else np.asarray(observations)
    _check(function, sample, swingy)
    batch = jax.ShapeDtypeStruct((games, *sample.shape[1:]), sample.dtype)
    closed = jax.make_jaxpr(lambda observations: jnp.asarray(function(observations)))(batch)
    if (shape := closed.out_avals[0].shape) not in ((), (games,)):
        raise SwingyError(f"the policy gave shape {shape} for observations of shape {batch.shape}, not ({games},)")
    jaxpr = closed.jaxpr

    def run(captured: list[Array], observations: Array) -> Array:
        (actions,) = jax.core.eval_jaxpr(jaxpr, captured, observations)
        return jnp.broadcast_to(actions != 0 if swingy else actions, (games,)).astype(jnp.int32)

    shapes = [jax.ShapeDtypeStruct(value.shape, value.dtype) for value in closed.consts]
    digest = hashlib.sha256(jax.jit(run).lower(shapes, batch).as_text().encode()).digest()
    return _Traced(list(closed.consts), _Trace(id(function), digest, function, run))


def rules_for(usual: Rules, asked: Rules | Mapping[str, object] | None) -> Rules:
    """The rules to play under. A dict changes only those of a player's `usual` rules that it names."""
    return usual.replace(**(asked or {})) if isinstance(asked, Mapping | None) else Rules.of(asked)
