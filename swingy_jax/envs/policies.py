"""Policies as pytrees, so that compiled loops take them as arguments."""

import dataclasses
import hashlib
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.swingy.rules import OBSERVATION_FIELDS, Rules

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
    run: Callable[[list[Any], Array], Array] = dataclasses.field(compare=False)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Traced(Policy):
    captured: list[Any]
    trace: _Trace = dataclasses.field(metadata={"static": True})

    def __call__(self, observations: Array) -> Array:
        return self.trace.run(self.captured, observations)


def as_policy(function: PolicyFunction, games: int) -> Policy:
    """A `Policy` for batches of `games` observations.

    A plain function is traced anew on each call. Were it only a static argument of `jit`, it would go on
    playing with the old value of a global or a captured array that its owner has since changed.
    """
    if isinstance(function, Policy):
        return function
    if not callable(function):
        raise SwingyError(f"a policy is a function from observations to actions, not {function!r}")
    batch = jax.ShapeDtypeStruct((games, len(OBSERVATION_FIELDS)), jnp.float32)
    closed = jax.make_jaxpr(lambda observations: jnp.asarray(function(observations)))(batch)
    if (shape := closed.out_avals[0].shape) not in ((), (games,)):
        raise SwingyError(f"the policy gave shape {shape} for observations of shape {batch.shape}, not ({games},)")
    jaxpr = closed.jaxpr

    def run(captured: list[Any], observations: Array) -> Array:
        (actions,) = jax.core.eval_jaxpr(jaxpr, captured, observations)
        return jnp.broadcast_to(actions != 0, (games,)).astype(jnp.int32)

    shapes = [jax.ShapeDtypeStruct(value.shape, value.dtype) for value in closed.consts]
    digest = hashlib.sha256(jax.jit(run).lower(shapes, batch).as_text().encode()).digest()
    return _Traced(list(closed.consts), _Trace(id(function), digest, function, run))
