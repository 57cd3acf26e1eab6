"""What a seed learned, as a policy."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.compiler.xla import bounded_jit
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import Struct, static, with_arrays
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.swingy.rules import SWING, Rules
from swingy_jax.learners.parts.table import NamedValues, tables_in
from swingy_jax.policies.kinds import Policy
from swingy_jax.training.experiment import Experiment


class LearnedPolicy(Struct, Policy):
    """The greedy policy of one seed: call it on observations with any leading axes."""

    arrays: Mapping[str, Any]
    """Those of the learner's state that the policy reads, by their paths."""
    experiment: Experiment
    rules: Rules = static(Rules())
    plays_swingy: bool = static(True)
    origin: str = static("")
    """Its variant as a run folder describes it, for a run that keeps a copy of the policy."""

    def __eq__(self, other: object) -> bool:
        """Whether both are the same function of the same numbers."""
        if not isinstance(other, LearnedPolicy):
            return NotImplemented
        ours, theirs = ((policy.arrays, policy.experiment.replace(owner=None)) for policy in (self, other))
        same_kind = self.rules == other.rules and len({jax.tree.structure(ours), jax.tree.structure(theirs)}) == 1
        return same_kind and all(map(np.array_equal, jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True))

    @property
    def name(self) -> str:
        """What a run that follows it calls it."""
        arrays = b"".join(np.asarray(array).tobytes() for _, array in sorted(self.arrays.items()))
        return f"teacher-{hashlib.sha256(self.origin.encode() + arrays).hexdigest()[:12]}"

    def __hash__(self) -> int:
        return hash((self.rules, *sorted(self.arrays)))

    def __repr__(self) -> str:
        size = sum(np.size(array) for array in self.arrays.values())
        return f"<the greedy policy of a {type(self.experiment.learner).__name__} learner, with {size:,} numbers>"

    @property
    def history(self) -> int:
        return self.experiment.history

    @property
    def env(self) -> VecEnv | None:
        return None if self.plays_swingy else self.experiment.env

    @property
    def parameters(self) -> Array:
        """All of `arrays` as one flat vector."""
        return jnp.concatenate([jnp.ravel(array) for _, array in sorted(self.arrays.items())] or [jnp.zeros(0)])

    @property
    def state(self) -> Any:
        """A state for the learner's `values` and `greedy`. What they don't read is as `init` made it."""
        return with_arrays(self.experiment.first_state(0), self.arrays)

    def __call__(self, observations: Array) -> Array:
        return _greedy(self, self._checked(observations))

    def values(self, observations: Array) -> Array | None:
        return _values(self, self._checked(observations)) if self.experiment.description.has_values else None

    def named_values(self) -> NamedValues:
        """A table's values, as an array with an axis for each feature, and the edges of their bins."""
        tables = tables_in(self.state)
        if len(tables) != 1 or tables[0].tilings > 1:
            raise SwingyError("only a learner with one table has values in bins; call policy.values(observations)")
        return tables[0].named(self.experiment.env.num_actions)

    def _checked(self, observations: ArrayLike) -> Array:
        observations, shape = jnp.asarray(observations, jnp.float32), self.experiment.spec.observation_shape
        if observations.shape[-len(shape) :] != shape:
            raise SwingyError(f"the policy takes observations that end in shape {shape}, not {observations.shape}")
        return observations


def _on_any_axes(policy: LearnedPolicy, method: Callable[[Any, Array], Array | None], observations: Array) -> Array:
    shape = policy.experiment.spec.observation_shape
    result = jnp.asarray(method(policy.state, observations.reshape(-1, *shape)))
    return result.reshape(observations.shape[: -len(shape)] + result.shape[1:])


@bounded_jit
def _greedy(policy: LearnedPolicy, observations: Array) -> Array:
    actions = _on_any_axes(policy, policy.experiment.sped_up(policy.experiment.learner.greedy), observations).astype(
        jnp.int32
    )
    if not policy.experiment.swing_first:
        return actions
    latest = observations[..., -1, :] if policy.history > 1 else observations
    return jnp.where(latest[..., -1] == 0, SWING, actions)


@bounded_jit
def _values(policy: LearnedPolicy, observations: Array) -> Array:
    return _on_any_axes(policy, policy.experiment.learner.values, observations)
