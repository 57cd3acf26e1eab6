"""Learning from each transition once, as soon as its round is played.

With a window of 1 this is the textbook's online learner. With a longer one it learns from λ-returns, which
for Q-learning with a network is PQN (Gallici et al. 2025).
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.rng import Rng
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
    def init(self, example: Transition, rng: Rng) -> LearnerState:
        s = self.agent.settings
        # SARSA must go on to take the action that it bootstrapped from, and so may a user's rule.
        commits = s.window == 1 and (s.target == "sarsa" or callable(s.target))
        next_action = jnp.full_like(example.action, _UNDECIDED) if commits else None
        return LearnerState(self.agent.init(rng), _Pending(n_step.no_backlog(example, s.n_step), next_action))

    @property
    def _keeps_values(self) -> bool:
        """That spares a network one pass in five. An accelerator would lose more by waiting on `_next_values`."""
        s = self.agent.settings
        return s.model == "network" and s.window > 2 and s.n_step == 1 and jax.default_backend() == "cpu"

    def act(self, state: LearnerState, observations: Array, moment: Moment) -> Choice:
        choice, promised = self.agent.act(state.knowledge, observations, moment), state.experience.next_action
        if promised is not None:
            choice = choice._replace(action=jnp.where(promised == _UNDECIDED, choice.action, promised))
        return choice if self._keeps_values else choice._replace(values=None)

    def _next_values(self, parameters: Array, steps: Transition) -> Array | None:
        """Acting has valued each next state already, but for the round's last and those of games that were cut off."""
        if steps.values is None:
            return None

        def value_one_of_each_game(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            values, missing = carry
            place = missing.argmax(axis=0), jnp.arange(missing.shape[1])
            found = self.agent.function.values(parameters, steps.next_inputs[place])
            return values.at[place].set(found), missing.at[place].set(False)

        start = jnp.roll(steps.values, -1, axis=0), (steps.ended & (steps.discount > 0)).at[-1].set(True)
        return flatten(jax.lax.while_loop(lambda carry: carry[1].any(), value_one_of_each_game, start)[0])

    def update(self, state: LearnerState, transitions: Transition, moment: Moment) -> LearnerState:
        s, knowledge = self.agent.settings, state.knowledge
        backlog, steps = n_step.join(state.experience.backlog, transitions)
        batch, next_values = flatten(steps), self._next_values(knowledge.weights.parameters, steps)
        worth, next_action, preferred = self.agent.look_ahead(knowledge, batch.next_inputs, moment, next_values)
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
            now = moment._replace(rng=moment.rng.for_games(start))  # the luck that `look_ahead` gave these rows
            return self.agent.learn(knowledge, steps, targets, now)[0], None

        return jax.lax.scan(learn, knowledge, (jax.tree.map(split, (batch, targets)), size * jnp.arange(parts)))[0]
