"""Maxmin Q-learning (Lan et al. 2020) against Q-learning and double Q.

Maxmin keeps several estimates of each value, trusts the lowest, and teaches one of them at a time.
"""

import jax.numpy as jnp

import swingy_jax as sj
from swingy_jax import parts


class Maxmin(sj.Learner):
    estimates: int = sj.static(2)
    alpha: float = 0.1
    gamma: float = 0.99
    epsilon: float = 0.0

    uses_valid = True

    def init(self, key, spec):
        """One table, on the study's features, with an output for each estimate of each action."""
        return parts.Table().init(key, spec, outputs=self.estimates * spec.num_actions)

    def values(self, table, obs):
        return table(obs).reshape(len(obs), self.estimates, -1).min(axis=1)

    def act(self, table, obs, ctx):
        return parts.EpsilonGreedy(self.epsilon).sample(self.values(table, obs), ctx)

    def update(self, table, step, ctx):
        after = self.values(table, step.next_obs)
        target = step.reward + jnp.where(step.terminated, 0, self.gamma * after.max(axis=-1))
        taught = (ctx.uniform(len(target)) * self.estimates).astype(int)
        output = taught * after.shape[-1] + step.action
        table, fit = table.update(table.encode(step.obs), output, target, self.alpha, weight=step.valid)
        return table, fit.metrics


if __name__ == "__main__":
    variants = {
        "Q-learning": {},
        "double Q": {"target": "double"},
        "Maxmin": {"learner": Maxmin(), "grid": {"learner.estimates": [2, 4]}},
    }
    print(sj.sweep(variants=variants, features="aim", games=300, max_trees=100, seeds=16))
