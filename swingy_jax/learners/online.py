"""Learning from each transition once, as soon as its round is played.

With a window of 1 this is the textbook's online learner. With a longer one it learns from λ-returns, which
for Q-learning with a network is PQN (Gallici et al. 2025).
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.game.noise import Noise
from swingy_jax.learners import n_step
from swingy_jax.learners.agent import Learner
from swingy_jax.learners.targets import lambda_returns, one_step
from swingy_jax.learners.types import Choice, Knowledge, LearnerState, Moment, Transition

_UNDECIDED = -1


class _Pending(NamedTuple):
    backlog: Transition | None
    next_action: Array | None  # the one that the last update counted on


def flatten(tree: Any) -> Any:
    """[window, games, ...] as one batch axis."""
    return jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), tree)


class Online(Learner):
    def init(self, example: Transition, noise: Noise) -> LearnerState:
        s = self.agent.settings
        # SARSA must go on to take the action that it bootstrapped from, and so may a user's rule.
        commits = s.window == 1 and (s.target == "sarsa" or callable(s.target))
        next_action = jnp.full_like(example.action, _UNDECIDED) if commits else None
        return LearnerState(self.agent.init(noise), _Pending(n_step.no_backlog(example, s.n_step), next_action))

    def act(self, state: LearnerState, observations: Array, moment: Moment) -> Choice:
        choice, promised = super().act(state, observations, moment), state.experience.next_action
        return (
            choice
            if promised is None
            else choice._replace(action=jnp.where(promised == _UNDECIDED, choice.action, promised))
        )

    def update(self, state: LearnerState, transitions: Transition, moment: Moment) -> LearnerState:
        s, knowledge = self.agent.settings, state.knowledge
        backlog, steps = n_step.join(state.experience.backlog, transitions)
        batch = flatten(steps)
        worth, next_action, preferred = self.agent.look_ahead(knowledge, batch.next_inputs, moment)
        if s.window == 1:
            targets = one_step(batch.reward, batch.discount, worth)
        else:
            if s.cut_traces:
                explored = jnp.roll(steps.action, -1, axis=0) != preferred.reshape(steps.action.shape)
                steps = steps._replace(ended=steps.ended | explored)
            targets = lambda_returns(steps, worth.reshape(steps.reward.shape), s.td_lambda).ravel()
        if s.updates == 1:
            knowledge, _ = self.agent.learn(knowledge, batch, targets, moment)
        else:
            knowledge = self._learn_in_parts(knowledge, batch, targets, moment)
        promised = None if state.experience.next_action is None else jnp.where(batch.ended, _UNDECIDED, next_action)
        return LearnerState(self.agent.end_round(knowledge), _Pending(backlog, promised))

    def _learn_in_parts(self, knowledge: Knowledge, batch: Transition, targets: Array, moment: Moment) -> Knowledge:
        """The games are independent, so consecutive slices mix as well as shuffled ones, and cost nothing."""
        parts = self.agent.settings.updates
        size = -(-len(targets) // parts)

        def split(field: Array) -> Array:
            padding = [(0, parts * size - len(field))] + [(0, 0)] * (field.ndim - 1)
            return jnp.pad(field, padding).reshape(parts, size, *field.shape[1:])

        def learn(knowledge: Knowledge, part: tuple[tuple[Transition, Array], Array]) -> tuple[Knowledge, None]:
            (steps, targets), start = part
            now = moment._replace(noise=moment.noise.for_games(start))  # the luck that `look_ahead` gave these rows
            return self.agent.learn(knowledge, steps, targets, now)[0], None

        return jax.lax.scan(learn, knowledge, (jax.tree.map(split, (batch, targets)), size * jnp.arange(parts)))[0]
