"""How exploration and step sizes change over a run. Wherever a schedule goes, so does a number or Optax's."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.rounding import unfused
from swingy_jax.core.struct import Struct, static
from swingy_jax.learners.protocol import Context


class Schedule(Struct):
    """A number that changes over a run. A subclass defines `__call__(ctx)`."""

    def __call__(self, ctx: Context) -> Any:
        raise NotImplementedError


type Scheduled = ArrayLike | Schedule | Callable[[Array], ArrayLike]
type StepSize = ArrayLike | ByVisits


def value_at(schedule: Scheduled, ctx: Context) -> Any:
    """What a number, a `Schedule` or an Optax schedule of the round's number is now."""
    if isinstance(schedule, Schedule):
        return schedule(ctx)
    return OptaxSchedule(schedule)(ctx) if callable(schedule) else jnp.asarray(schedule, jnp.float32)


class LinearDecay(Schedule):
    """From `start` to `final` over the first `span` of the budget."""

    start: ArrayLike
    final: ArrayLike = 0.0
    span: ArrayLike = 1.0

    def _share(self, ctx: Context) -> Array:
        return jnp.minimum(jnp.divide(ctx.progress, self.span), 1)

    def __call__(self, ctx: Context) -> Array:
        return jnp.add(self.final, unfused(jnp.subtract(self.start, self.final) * (1 - self._share(ctx))))


class ExponentialDecay(LinearDecay):
    """From `start` to `final` by a constant factor, over the first `span` of the budget."""

    def __call__(self, ctx: Context) -> Array:
        start = jnp.asarray(self.start, jnp.float32)
        return start * jnp.where(start > 0, self.final / start, 1) ** self._share(ctx)


class PerGame(Schedule):
    """ε h / (h + k − 1) in game k, which is greedy in the limit with infinite exploration (GLIE). By default, 1 / k."""

    start: ArrayLike = 1.0
    halved_after: ArrayLike = 1.0

    def __call__(self, ctx: Context) -> Array:
        return jnp.multiply(self.start, self.halved_after) / (jnp.subtract(self.halved_after, 1) + self._count(ctx))

    def _count(self, ctx: Context) -> ArrayLike:
        return ctx.game


class PerTick(PerGame):
    """As `PerGame`, by the ticks that each parallel game has played, in rounds of `window`. By default, 1 / t."""

    window: int = static(1)

    def _count(self, ctx: Context) -> Array:
        return 1 + jnp.multiply(ctx.round, self.window)


class OptaxSchedule(Schedule):
    """A function of the number of steps so far, of which a round has `steps_per_round`."""

    function: Callable[[Array], ArrayLike] = static()
    steps_per_round: int = static(1)

    def __call__(self, ctx: Context) -> Array:
        steps = jnp.minimum(jnp.multiply(ctx.round, self.steps_per_round), 2**31 - 128).astype(jnp.int32)
        return jnp.asarray(self.function(steps), jnp.float32)


class ByVisits(Schedule):
    """A step size for each cell of a table: α h / (h + n − 1) on visit n.

    With a `power`, it is α (h / (h + n − 1)) to that power. Robbins and Monro's conditions hold from above 1/2 to 1.
    """

    start: ArrayLike = 1.0
    halved_after: ArrayLike = 1.0
    final: ArrayLike = 0.0
    power: ArrayLike | None = None

    def __call__(self, ctx: Context) -> ByVisits:
        return self  # only the table knows the visits

    def at(self, visits: Array) -> Array:
        falling = jnp.multiply(self.start, self.halved_after) / (self.halved_after + jnp.maximum(visits - 1, 0))
        if self.power is not None:
            falling = jnp.multiply(self.start, (falling / self.start) ** self.power)
        return jnp.maximum(falling, self.final)
