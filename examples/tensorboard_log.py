"""Watch training as it goes: pip install tensorboardX tensorboard, run this, then `tensorboard --logdir logs`."""

import functools

from tensorboardX import SummaryWriter

import swingy_jax as sj

writer = functools.cache(lambda seed: SummaryWriter(f"logs/seed-{seed}"))


def log(point):
    """`point` has the variant, the seed, the tick, and that point's metrics."""
    for name, value in point.items():
        if name not in ("variant", "seed", "tick"):
            writer(point["seed"]).add_scalar(name, value, point["tick"])


run = sj.train("tabular", ticks=2e7, seeds=2, evaluations=4, curve_points=40, callback=log, progress=True)
for seed in run.seeds:
    writer(seed).close()
