"""A seed's policy part of the way through its training. Training is repeatable, so it is simply played again."""

import dataclasses

import jax.numpy as jnp
import numpy as np

from swingy_jax.studies.run import StoredRun
from swingy_jax.training.pool import Job, Pool
from swingy_jax.training.recipe import LearnedPolicy, numbers_of


def policy_at(run: StoredRun, share: float, seed: int, variant: str | None = None) -> LearnedPolicy:
    final, settings = run.policy(seed, variant), run.variant(variant).settings
    unit = "games" if settings.games else "ticks"
    budget = max(round(share * getattr(settings, unit)), 1)
    # The schedules still run on the whole budget, which is among the numbers.
    numbers = numbers_of(settings) | ({"games": np.int32(budget)} if settings.games else {})
    shorter = settings.model_copy(update={unit: budget, "evaluations": 0, "eval_games": 1, "eval_max_trees": 1})
    pool = Pool(final.recipe, shorter, [Job(0, seed, numbers)])
    while not pool.done:
        pool.advance()
    return dataclasses.replace(final, parameters=jnp.asarray(pool.take_finished()[0]["parameters"]))
