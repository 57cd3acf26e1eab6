"""n-step temporal-difference learning, from each tick as it is played (Sutton and Barto, chapter 7).

    Q(s_t, a_t) ← Q(s_t, a_t) + α (r_t + γ r_{t+1} + … + γⁿ⁻¹ r_{t+n−1} + γⁿ V(s_{t+n}) − Q(s_t, a_t))

With n = 1, one update a tick and no fixed target, this is just q_learning.py, double_q.py or policy_evaluation.py.
"""

from jax import Array

from swingy_jax.core.struct import static
from swingy_jax.learners import fixed_target
from swingy_jax.learners.extension import Extension
from swingy_jax.learners.parts import n_step
from swingy_jax.learners.parts.batches import fit_in_minibatches, flatten
from swingy_jax.learners.parts.schedules import value_at
from swingy_jax.learners.parts.targets import one_step
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.q_learning import Pending, keep_to
from swingy_jax.learners.value_learner import Acted, TrainState


class TD(Extension):
    """Learns from each tick as it is played, by one-step or n-step returns."""

    n_step: int = static(1)
    updates: int = static(1)
    """Minibatches that a tick's transitions are cut into."""

    def init(self, key: Array, spec: Spec) -> TrainState:
        games = spec.parallel_games
        state = self.first_state(key, spec, games)
        backlog = n_step.no_backlog(self.blank_batch(state, spec, games), self.n_step)
        return state._replace(memory=Pending.first(self.target, games)._replace(backlog=backlog))

    def act(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        action, acted = super().act(state, obs, ctx)
        return keep_to(state.memory.next_action, action), acted

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        backlog, steps = n_step.join_while_playing(state.memory.backlog, self.batch_of(state, step, ctx), step.valid)
        batch = flatten(steps)
        after = self.bootstrap(state, batch.next_inputs, ctx)
        target = one_step(batch.reward, batch.discount, after.value)
        output, alpha = self.output_of(batch.action, after.twin), value_at(self.alpha, ctx)
        values = step.extras.values if step.extras and self.n_step == 1 else None
        model, metrics = fit_in_minibatches(state.model, batch, output, target, alpha, self.updates, values)
        memory = state.memory.committed_to(after.action, batch.ended)._replace(backlog=backlog)
        return fixed_target.kept_up(state._replace(model=model, memory=memory), step, self.target_period), metrics
