"""Each preset on five seeds that it was not tuned on: python experiments/presets.py [PRESET ...]

Scores are exact. Stacked frames can't be evaluated exactly, so `pixels` plays 1,000 games at gravity 1 and 40 at 4.
"""

import sys

import numpy as np

import swingy_jax as sj

PRESETS, SEEDS = ("quick", "tabular", "linear", "dqn", "best", "pixels"), range(100, 105)


def trees_per_death(preset, seed):
    policy = sj.train(preset, seed=seed, evaluations=0, eval_games=1, eval_max_trees=1).policy()
    if policy.history == 1:
        return [result["trees_per_death"] for result in sj.evaluate(policy, exact=True).results]
    played = (sj.evaluate(policy, gravity=gravity, games=games) for gravity, games in ((1, 1000), (4, 40)))
    return [evaluation.results[0]["trees_per_death"] for evaluation in played]


if __name__ == "__main__":
    for name in sys.argv[1:] or PRESETS:
        each = np.array([trees_per_death(name, seed) for seed in SEEDS])
        for gravity, scores in zip((1, 4), each.T, strict=True):
            print(
                f"{name}, gravity {gravity}: median {np.median(scores):,.2f} of {scores.round(2).tolist()}", flush=True
            )
