"""Reading what a learner has learned, to hold it against the exact values."""

import numpy as np

import swingy_jax as sj


def values_after(budgets, unit, states, variants, **settings):
    """For each variant, [seeds, budgets, states, actions]: what it learns from each budget in games or ticks."""
    run = sj.sweep(variants=variants, grid={unit: budgets}, eval_games=1, **settings)
    observations = np.arange(states, dtype=np.float32)[:, None]
    learned = [[policy.values(observations) for _, policy in sorted(run.policies(name))] for name in run.variants]
    learned = np.reshape(learned, (len(variants), len(budgets), len(run.seeds), states, -1)).swapaxes(1, 2)
    return dict(zip(variants, learned, strict=True))


def decades(first, last):
    """Whole numbers, two for each factor of ten."""
    return np.geomspace(first, last, round(2 * np.log10(last / first)) + 1).round().astype(int).tolist()


def rms(errors):
    """Over states and actions."""
    return np.sqrt(np.mean(errors**2, axis=(-2, -1)))
