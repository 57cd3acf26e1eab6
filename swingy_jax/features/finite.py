"""The features of a finite world, for a user who names none."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.envs.finite.mdp import MDP
from swingy_jax.features.encodings import Features


def state(observations: Array) -> Array:
    return observations


def one_bin_a_state(mdp: MDP) -> Features:
    return Features(state, [0], [mdp.num_states], [mdp.num_states])


@functools.lru_cache(maxsize=32)
def dense_features(mdp: MDP) -> Features:
    """The world's own features, or else a one-hot vector."""

    def state_vector(observations: Array) -> Array:
        states = observations[..., 0].astype(jnp.int32)
        if mdp.features is None:
            return jax.nn.one_hot(states, mdp.num_states, dtype=jnp.float32)
        return jnp.asarray(mdp.features, jnp.float32)[states]

    count = mdp.num_states if mdp.features is None else mdp.features.shape[1]
    # From −1 to 1, so that scaling leaves them as they are.
    return Features(state_vector, [-1] * count, [1] * count, [2] * count)
