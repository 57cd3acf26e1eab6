"""Whether the GPU learns what the CPU does. `make check-gpu` runs this, with the tests that matter there and the bench.

One game to a table has no colliding updates, so the two must play the very same games. Where updates collide or
products round, they may part ways, and their scores must then agree within the seeds' spread.
"""

import sys

import numpy as np
from scipy import stats

import swingy_jax as sj

EXACT = {
    "Q-learning": {"games": 100, "max_trees": 50, "epsilon": 0.01},
    "double Q, 3-step": {"ticks": 50_000, "target": "double", "n_step": 3},
}
ALIKE = {
    "Monte Carlo": {"ticks": 10_000, "target": "monte-carlo", "features": "aim", "gamma": 0.9},
    "a shared table": {"preset": "tabular", "ticks": 1e7},
    "tiles": {"preset": "linear", "ticks": 3e6},
    "DQN": {"preset": "dqn", "ticks": 3e5},
    "PQN": {"preset": "best", "ticks": 1e6},
}


def main(device):
    failed = False
    for name, settings in (EXACT | ALIKE).items():
        small = settings | {"seeds": 8, "eval_games": 32, "eval_max_trees": 50}
        cpu, other = (sj.train(small, device=where).results().mean_score for where in ("cpu", device))
        agrees = np.array_equal(cpu, other) or (name in ALIKE and stats.ttest_ind(cpu, other).pvalue > 0.001)
        verdict = "" if agrees else ", WHICH DIFFER"
        print(f"{name}: {cpu.mean():.4g} on the cpu, {other.mean():.4g} on the {device}{verdict}")
        failed |= not agrees
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:] or ["gpu"]))
    except sj.SwingyError as error:
        sys.exit(str(error))
