"""Ticks a second on one core at every size, to show cliffs: python experiments/sizes.py

The rules and settings differ from those that anything was tuned on.
"""

import os

import swingy_jax as sj
from swingy_jax.benchmarks import cases

GAMES, SEEDS = (1, 64, 4096, 262_144), (1, 64, 100, 1024)
UNTUNED = {"features": "standard", "gravities": [2, 3, 5], "gap": 170, "epsilon": 0.03, "gamma": 0.95}
OTHER_ENV = sj.Env(gravities=(2, 3, 5), gap=170)


def ticks_for(games, total, fewest=200):
    return max(min(total // games, total // 30), fewest)


def evaluating(games):
    def work():
        (result,) = sj.evaluate(cases.fixed_rule, gravity=4, games=games, max_trees=100).results
        return 24 * result["trees"]

    return work


def by_games(settings, total):
    return lambda games: cases.training(
        UNTUNED | settings, parallel_games=games, ticks=games * ticks_for(games, total, 24), evaluations=0
    )


def by_seeds(settings, ticks):
    """Each seed has the same budget at every size, but for a seed alone, which gets enough to be timed."""
    return lambda seeds: cases.training(UNTUNED | settings, seeds=seeds, ticks=ticks * (32 if seeds == 1 else 1))


ROWS = {
    "sj.rollout": (GAMES, lambda games: cases.rollout(games, ticks_for(games, 200_000_000))),
    "env.step": (
        GAMES,
        lambda games: cases.stepping(OTHER_ENV, cases.fixed_rule, games, ticks_for(games, 10_000_000, 40)),
    ),
    "sj.evaluate": (GAMES, evaluating),
    "gymnasium.make_vec": (
        GAMES,
        lambda games: cases.gymnasium_vector("SwingyMonkey-v0", games, min(ticks_for(games, 10**7, 40), 10_000)),
    ),
    "one table": (GAMES, by_games({}, 60_000_000)),
    "tiles": (GAMES, by_games({"model": "linear", "encoding": "tiles"}, 10_000_000)),
    "linear": (GAMES, by_games({"model": "linear"}, 20_000_000)),
    "online network": (GAMES, by_games({"model": "network"}, 1_000_000)),
    "Monte Carlo table": (GAMES[:3], by_games({"target": "monte-carlo"}, 30_000_000)),
    "Q-learning seeds": (SEEDS, by_seeds({}, 200_000)),
    "SARSA seeds": (SEEDS, by_seeds({"target": "sarsa"}, 200_000)),
    "linear seeds": (SEEDS, by_seeds({"model": "linear"}, 50_000)),
    "Monte Carlo seeds": (SEEDS, by_seeds({"target": "monte-carlo"}, 50_000)),
}

if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before JAX starts its threads
    print({name: f"{rate / 1e6:.0f}M" for name, (rate, _) in cases.yardstick().items()})
    for name, (sizes, case) in ROWS.items():
        print(name, *(f"{size:,}: {cases.timed(case(size))[0] / 1e6:.3g}M" for size in sizes), sep="  |  ", flush=True)
