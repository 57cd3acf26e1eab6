"""Q-learning's overestimation against double Q and Maxmin, as value bias over training.

    python experiments/overestimation.py [FOLDER]

It is played at gravity 4, where the optimum never dies in practice. No policy can earn more than Q* there, and a fair
one earns nearly as much, so a value above Q* can only be an overestimate.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from scipy import stats

import swingy_jax as sj
from swingy_jax import parts

HIDDEN, BATCH_SIZE, REPLAY_SIZE, TARGET_PERIOD = (32, 32), 128, 100_000, 2048
ALPHA, GAMMA, EPSILON = 0.002, 0.98, 0.05


class MaxminDQN(sj.Learner):
    """Lan et al. 2020: several networks, of which the lowest is trusted. Each learns from batches of its own."""

    estimates: int = sj.static(2)
    gamma: float = GAMMA

    def init(self, key, spec):
        keys = jax.random.split(key, self.estimates)
        networks = [parts.Network(hidden=HIDDEN).init(network_key, spec) for network_key in keys]
        inputs = networks[0].encode(jnp.zeros((spec.parallel_games, *spec.observation_shape)))
        zeros = jnp.zeros(spec.parallel_games)
        buffer = parts.ReplayBuffer.create((inputs, zeros.astype(int), zeros, zeros, inputs), size=REPLAY_SIZE)
        targets = [network.weights for network in networks]
        return {"networks": networks, "targets": targets, "buffer": buffer, "ticks": 0}

    def values(self, state, obs):
        return jnp.stack([network(obs) for network in state["networks"]]).min(axis=0)

    def act(self, state, obs, ctx):
        return parts.EpsilonGreedy(EPSILON).sample(self.values(state, obs), ctx)

    def update(self, state, step, ctx):
        encode, discount = state["networks"][0].encode, jnp.where(step.terminated, 0, self.gamma)
        buffer = state["buffer"].add((encode(step.obs), step.action, step.reward, discount, encode(step.next_obs)))
        fixed = [state["networks"][0].replace(weights=weights) for weights in state["targets"]]
        networks = []
        for number, network in enumerate(state["networks"]):
            inputs, action, reward, discount, after = buffer.sample(ctx.replace(rng=ctx.rng.at(number)), BATCH_SIZE)
            lowest = jnp.stack([estimate.at(after) for estimate in fixed]).min(axis=0)
            target = reward + discount * lowest.max(axis=-1)
            network, fit = network.update(inputs, action, target, ALPHA)
            networks.append(network)
        ticks = (state["ticks"] + len(step.action)) % TARGET_PERIOD
        targets = [jnp.where(ticks == 0, new.weights, old.weights) for new, old in zip(networks, fixed, strict=True)]
        return {"networks": networks, "targets": targets, "buffer": buffer, "ticks": ticks}, fit.metrics


DQN = {"model": "network", "hidden": HIDDEN, "alpha": ALPHA, "gamma": GAMMA, "epsilon": EPSILON, "replay": True}
DQN |= {"batch_size": BATCH_SIZE, "replay_size": REPLAY_SIZE, "replay_start": 0, "target_period": TARGET_PERIOD}
VARIANTS = {"Q-learning": DQN, "double Q": DQN | {"target": "double"}, "Maxmin": {"learner": MaxminDQN()}}
GAME = {"gravities": [4], "features": "free-fall", "max_trees": 30, "parallel_games": 128}

if __name__ == "__main__":
    sj.use_all_cores()
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/overestimation")
    budget = {"ticks": 1.5e6, "seeds": 10, "snapshots": 20, "metrics": ["value_bias", "value_error"]}
    run = sj.sweep(variants=VARIANTS, **GAME, **budget, out=folder, resume=folder.exists(), progress=True)
    run.plot("value_bias").savefig(folder / "value-bias.png", dpi=130)
    final = run.curves("value_bias").sort_values("tick").groupby(["variant", "seed"]).value.last()
    print(run, "\n\nFinal value bias: the mean over seeds, and its 95% interval by Student's t")
    for name, bias in final.groupby("variant"):
        low, high = stats.ttest_1samp(bias, 0).confidence_interval()
        print(
            f"{name}: {bias.mean():+.2f} ({low:+.2f} to {high:+.2f}); above 0 in {sum(bias > 0)} of {len(bias)} seeds"
        )
