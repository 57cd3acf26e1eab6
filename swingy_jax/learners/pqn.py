"""Learning from the λ-returns of a window of ticks, each used once (Peng and Williams 1996).

    G_t = r_t + γ ((1 − λ) V(s_{t+1}) + λ G_{t+1})

For Q-learning with many parallel games and a network with layer norm, this is PQN (Gallici et al. 2025). With
`cut_traces` a return stops before an exploratory action, as in Watkins's Q(λ).
"""

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import static
from swingy_jax.learners import fixed_target
from swingy_jax.learners.extension import Extension
from swingy_jax.learners.field_checks import above_zero
from swingy_jax.learners.parts import n_step
from swingy_jax.learners.parts.batches import fit_in_minibatches, flatten
from swingy_jax.learners.parts.schedules import value_at
from swingy_jax.learners.parts.targets import Batch, lambda_returns
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.value_learner import Acted, TrainState


class LambdaReturns(Extension):
    """Learns from the λ-returns of a window of ticks. With a network, this is PQN."""

    window: int = static(16)
    td_lambda: float | Array = 0.0
    cut_traces: bool = False
    n_step: int = static(1)
    updates: int = static(1)
    """Minibatches that a window's transitions are cut into."""
    reuse_values: bool = False
    """Bootstrap from the values that acting computed. That spares a network one pass in five, and needs n_step = 1."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_step > 1 and above_zero(self.td_lambda):
            raise SwingyError("give LambdaReturns n_step or td_lambda, not both")
        if self.reuse_values and (self.n_step > 1 or self.window == 1):
            raise SwingyError("LambdaReturns.reuse_values needs n_step = 1 and a window above 1")

    def init(self, key: Array, spec: Spec) -> TrainState:
        state = self.first_state(key, spec, self.window * spec.parallel_games)
        return state._replace(memory=n_step.no_backlog(self.blank_batch(state, spec, spec.parallel_games), self.n_step))

    def act(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        action, acted = super().act(state, obs, ctx)
        return action, acted if self.reuse_values else Acted(acted.inputs)

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        backlog, steps = n_step.join_while_playing(state.memory, self.batch_of(state, step, ctx), step.valid)
        batch, shape = flatten(steps), steps.action.shape
        after = self.bootstrap(state, batch.next_inputs, ctx, _next_values(state, steps, step.extras))
        if self.cut_traces:
            explored = jnp.roll(steps.action, -1, axis=0) != after.greedy.reshape(shape)
            steps = steps._replace(ended=steps.ended | explored)
        target = lambda_returns(steps, after.value.reshape(shape), self.td_lambda).ravel()
        output, alpha = self.output_of(batch.action, after.twin), value_at(self.alpha, ctx)
        model, metrics = fit_in_minibatches(state.model, batch, output, target, alpha, self.updates)
        return fixed_target.kept_up(state._replace(model=model, memory=backlog), step, self.target_period), metrics


def _next_values(state: TrainState, steps: Batch, acted: Acted | None) -> Array | None:
    """Acting has valued each next state already, but for the window's last and those of games that were cut off."""
    if acted is None or acted.values is None:
        return None

    def value_one_of_each_game(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        values, missing = carry
        place = missing.argmax(axis=0), jnp.arange(missing.shape[1])
        return values.at[place].set(state.model.at(steps.next_inputs[place])), missing.at[place].set(False)

    start = jnp.roll(acted.values, -1, axis=0), (steps.ended & (steps.discount > 0)).at[-1].set(True)
    return flatten(jax.lax.while_loop(lambda carry: carry[1].any(), value_one_of_each_game, start)[0])
