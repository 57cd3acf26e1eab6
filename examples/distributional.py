"""QR-DQN (Dabney et al. 2018), a distributional DQN: it learns quantiles of each return, and acts on their mean."""

import jax.numpy as jnp
import optax

import swingy_jax as sj
from swingy_jax import parts


class QuantileDQN(sj.Learner):
    quantiles: int = sj.static(8)
    alpha: float = 0.002
    gamma: float = 0.98
    target_rate: float = 0.05  # how fast the target network follows

    def init(self, key, spec):
        network = parts.Network(hidden=(64, 64)).init(key, spec, outputs=spec.num_actions * self.quantiles)
        obs, zeros = jnp.zeros((spec.parallel_games, *spec.observation_shape)), jnp.zeros(spec.parallel_games)
        buffer = parts.ReplayBuffer.create((obs, zeros.astype(int), zeros, zeros, obs), size=100_000)
        return {"network": network, "target": network.weights, "buffer": buffer}

    def returns(self, network, obs):
        return network(obs).reshape(len(obs), -1, self.quantiles)

    def values(self, state, obs):
        return self.returns(state["network"], obs).mean(axis=-1)

    def act(self, state, obs, ctx):
        return parts.EpsilonGreedy(parts.LinearDecay(0.1, 0.005, span=0.5)).sample(self.values(state, obs), ctx)

    def update(self, state, step, ctx):
        discount = jnp.where(step.terminated, 0, self.gamma)
        buffer = state["buffer"].add((step.obs, step.action, step.reward, discount, step.next_obs), step.valid)
        obs, action, reward, discount, next_obs = buffer.sample(ctx, 128)
        rows, levels = jnp.arange(len(obs)), (jnp.arange(self.quantiles) + 0.5) / self.quantiles
        after = self.returns(state["network"].replace(weights=state["target"]), next_obs)
        target = reward[:, None] + discount[:, None] * after[rows, after.mean(axis=-1).argmax(axis=-1)]

        def loss(network):
            errors = target[:, None, :] - self.returns(network, obs)[rows, action][:, :, None]
            pinball = jnp.abs(levels[None, :, None] - (errors < 0)) * optax.huber_loss(errors)
            return pinball.mean(), jnp.abs(errors.mean(axis=(1, 2))).mean()

        network, value, td_error = state["network"].minimise(loss, parts.LinearDecay(self.alpha)(ctx))
        target = optax.incremental_update(network.weights, state["target"], self.target_rate)
        return {"network": network, "target": target, "buffer": buffer}, {"loss": value, "td_error": td_error}


if __name__ == "__main__":
    print(sj.train(learner=QuantileDQN(), features="free-fall", ticks=1e6, parallel_games=64, max_trees=30))
