"""SARSA(λ), Q(λ) and TD(λ) with eligibility traces, for tables and tiles (Sutton and Barto, chapter 12).

    δ = r + γ V(s') − Q(s, a);    e ← γ λ e, and e(s, a) ← 1 (replacing) or e(s, a) + 1;    Q ← Q + α δ e

With `cut_traces`, an exploratory action clears the traces, which is Watkins's Q(λ). Only the traces of a game's last
`length` ticks are kept, so a tick costs that many cells, and not the whole table.
"""

from typing import NamedTuple, cast

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rounding import unfused
from swingy_jax.core.struct import static
from swingy_jax.learners import fixed_target
from swingy_jax.learners.extension import Extension
from swingy_jax.learners.parts.batches import flatten
from swingy_jax.learners.parts.model import td_error_of
from swingy_jax.learners.parts.schedules import ByVisits, value_at
from swingy_jax.learners.parts.table import Table
from swingy_jax.learners.parts.targets import one_step
from swingy_jax.learners.protocol import Context, Metrics, Spec, Transition
from swingy_jax.learners.q_learning import UNDECIDED, keep_to
from swingy_jax.learners.value_learner import Acted, TrainState


class Traces(NamedTuple):
    cells: Array  # [length − 1, games, tilings], the latest first
    eligibility: Array
    next_action: Array


class EligibilityTraces(Extension):
    """SARSA(λ), Q(λ) and TD(λ), in a table or tiles."""

    td_lambda: ArrayLike = 0.9
    replacing: bool = True
    cut_traces: bool = False
    length: int = static(64)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.model, Table):
            raise SwingyError("eligibility traces need a table or tiles; for other models, use sj.LambdaReturns")
        if self.has_twins or isinstance(self.alpha, ByVisits):
            raise SwingyError(
                "eligibility traces go with neither double Q's two tables nor a step size by visits; "
                "sj.LambdaReturns goes with both"
            )

    def init(self, key: Array, spec: Spec) -> TrainState:
        state = self.first_state(key, spec, spec.parallel_games)
        cells = jnp.zeros((self.length - 1, spec.parallel_games, cast(Table, state.model).tilings), jnp.int32)
        next_action = jnp.full(spec.parallel_games, UNDECIDED, jnp.int32)
        return state._replace(memory=Traces(cells, cells.astype(jnp.float32), next_action))

    def act(self, state: TrainState, obs: Array, ctx: Context) -> tuple[Array, Acted]:
        action, acted = super().act(state, obs, ctx)
        return (action if self.follow else keep_to(state.memory.next_action, action)), acted

    def update(self, state: TrainState, step: Transition, ctx: Context) -> tuple[TrainState, Metrics]:
        table, old, batch = cast(Table, state.model), state.memory, flatten(self.batch_of(state, step, ctx))
        after = self.bootstrap(state, batch.next_inputs, ctx)
        visited = batch.inputs + self.output_of(batch.action)[:, None]
        errors = table.errors(visited, one_step(batch.reward, batch.discount, after.value))

        faded = unfused(self.gamma * self.td_lambda * old.eligibility)
        if self.replacing:
            faded = jnp.where(old.cells == visited[None], 0, faded)
        cells = jnp.concatenate([visited[None], old.cells])
        eligibility = jnp.concatenate([jnp.ones_like(faded[:1]), faded]) * (batch.weight > 0)[None, :, None]
        rows = flatten((cells, unfused(eligibility * errors[None, :, None]), eligibility > 0))
        table = table.move(*rows, value_at(self.alpha, ctx))

        cleared = batch.ended | ((after.action != after.greedy) & self.cut_traces)
        next_action = jnp.where(batch.ended, UNDECIDED, after.action)
        traces = Traces(cells[:-1], jnp.where(cleared[None, :, None], 0, eligibility[:-1]), next_action)
        state = fixed_target.kept_up(state._replace(model=table, memory=traces), step, self.target_period)
        return state, td_error_of(errors, batch.weight)
