"""A learner of your own in twenty lines: Q-learning that explores by a bonus for what it has seldom tried.

python count_bonus.py
swingy train --plugin count_bonus.py --learner CountBonus --learner.bonus 0.1 --games 100
"""

import jax.numpy as jnp

import swingy_jax as sj


class CountBonus(sj.Learner):
    alpha: float = 0.1  # traced: a grid over it compiles once
    bonus: float = 0.05
    bins: int = sj.static(12)  # shapes the program

    def cell(self, obs):
        """How far over the gap's bottom the monkey is about to be."""
        return jnp.clip((obs[..., 5] + obs[..., 3] - obs[..., 2]) // 30 + 3, 0, self.bins - 1).astype(int)

    def init(self, key, spec):
        zeros = jnp.zeros((self.bins, spec.num_actions))
        return {"q": zeros, "visits": zeros}

    def values(self, state, obs):
        return state["q"][self.cell(obs)]

    def act(self, state, obs, ctx):
        return jnp.argmax(self.values(state, obs) + self.bonus / jnp.sqrt(1 + state["visits"][self.cell(obs)]), -1)

    def update(self, state, step, ctx):
        at = self.cell(step.obs), step.action
        error = step.reward + 0.97 * ~step.terminated * self.values(state, step.next_obs).max(-1) - state["q"][at]
        state = {"q": state["q"].at[at].add(self.alpha * error), "visits": state["visits"].at[at].add(1)}
        return state, {"td_error": jnp.abs(error).mean()}


if __name__ == "__main__":
    print(sj.sweep(learner=CountBonus(), grid={"learner.bonus": [0, 0.05]}, games=100, max_trees=1000, seeds=64))
