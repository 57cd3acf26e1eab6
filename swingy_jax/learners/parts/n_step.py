"""Turning a stream of transitions into n-step transitions, for any learner to use as it would plain ones."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from swingy_jax.envs.interface import where_games
from swingy_jax.learners.parts.targets import Batch, one_step


def no_backlog(example: Batch, n: int) -> Batch | None:
    """Room for the last n − 1 ticks, with weights of 0."""
    if n == 1:
        return None
    return jax.tree.map(lambda field: jnp.zeros((n - 1, *field.shape), field.dtype), example)


def join(backlog: Batch | None, latest: Batch) -> tuple[Batch | None, Batch]:
    """The new backlog, and for each tick of `latest` the transition that started n − 1 ticks before it.

    A transition stops growing where its game ends.
    """
    if backlog is None:
        return None, latest
    window = len(latest.reward)
    stream = jax.tree.map(lambda old, new: jnp.concatenate([old, new]), backlog, latest)

    def from_tick(start: int) -> Batch:
        return jax.tree.map(lambda field: field[start : start + window], stream)

    joined = from_tick(0)
    for start in range(1, len(backlog.reward) + 1):
        step = from_tick(start)
        longer = joined._replace(
            reward=one_step(joined.reward, joined.discount, step.reward),
            discount=joined.discount * step.discount,
            next_inputs=step.next_inputs,
            ended=step.ended,
        )
        joined = where_games(joined.ended, joined, longer)
    return jax.tree.map(lambda field: field[window:], stream), joined


def join_while_playing(backlog: Batch | None, latest: Batch, valid: ArrayLike) -> tuple[Batch | None, Batch]:
    """`join`, but once no game is `valid` the run is over, and what is left of the backlog teaches nothing."""
    backlog, joined = join(backlog, latest)
    return backlog, joined if backlog is None else joined._replace(weight=joined.weight * jnp.any(valid))
