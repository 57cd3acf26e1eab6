"""The most that any learner could score in a finite world, whatever discount it learns with."""

import numpy as np

from swingy_jax.envs.finite.vec_env import FiniteEnv

_TOLERANCE = 1e-12


def best_return(env: FiniteEnv) -> float:
    """The best expected sum of a game's rewards, undiscounted and up to `env.max_ticks`, by backward induction."""
    probability, after, reward, terminated = env.mdp.outcomes
    values = np.zeros(env.mdp.num_states)
    for _ in range(int(env.max_ticks)):
        longer = (probability * (reward + ~terminated * values[after])).sum(axis=-1).max(axis=-1)
        if np.abs(longer - values).max() < _TOLERANCE:  # more time is no longer worth anything
            break
        values = longer
    return float(env.mdp.start @ values)
