"""The built-in features of Swingy Monkey. Each set also has gravity. docs/learners.md says what each is for."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from swingy_jax.envs.swingy.rules import (
    FIRST_DIST,
    FIRST_TRUNK_AGE,
    LAST_TRUNK_AGE,
    MONKEY_HEIGHT,
    SCREEN_HEIGHT,
    TREE_SPEED,
)
from swingy_jax.features.encodings import Features

_STAND_IN_GAP, _MIDDLING_GAP = 50, 70


def _age(dist: Array) -> Array:
    return jnp.round((FIRST_DIST - dist) / TREE_SPEED)


def _gap_ahead(age: Array, tree_bot: Array, once_passed: int = 0) -> Array:
    """The gap's bottom, for as long as it can still be hit."""
    return jnp.where(age < LAST_TRUNK_AGE, tree_bot, once_passed)


class FreeFall(NamedTuple):
    """Pixels to spare if the monkey only swings from here on; below 0 it hits. A passed tree's are 0."""

    next_tick: Array  # over the floor, or over the lower trunk if the next tick is inside the tree
    entering: Array  # over the lower trunk, on the first tick inside the tree that is still to come
    leaving: Array  # and on the last
    upper_trunk: Array
    ceiling: Array

    @classmethod
    def of(cls, observations: Array) -> FreeFall:
        dist, tree_top, tree_bot, vel, _, bot, gravity = jnp.unstack(observations, axis=-1)
        age, gravity = _age(dist), jnp.maximum(gravity, 1)

        def height(ticks: Array) -> Array:
            return bot + ticks * vel - gravity * ticks * (ticks - 1) / 2

        first, last = jnp.maximum(FIRST_TRUNK_AGE - age, 1), jnp.maximum(LAST_TRUNK_AGE - age, 1)
        rising, ahead = jnp.maximum(jnp.ceil(vel / gravity), 1), age < LAST_TRUNK_AGE
        return cls(
            next_tick=bot + vel - jnp.where(ahead & (first == 1), tree_bot, 0),
            entering=jnp.where(ahead, height(first) - tree_bot, 0),
            leaving=jnp.where(ahead, height(last) - tree_bot, 0),
            upper_trunk=jnp.where(ahead, tree_top - MONKEY_HEIGHT - height(jnp.clip(rising, first, last)), 0),
            ceiling=SCREEN_HEIGHT - MONKEY_HEIGHT - height(rising),
        )


def standard(observations: Array) -> list[Array]:
    dist, _, tree_bot, vel, _, bot, _ = jnp.unstack(observations, axis=-1)
    return [dist, tree_bot, vel, bot]


def engineered(observations: Array) -> list[Array]:
    dist, tree_top, tree_bot, vel, top, bot, _ = jnp.unstack(observations, axis=-1)
    return [dist, tree_top - top, vel, bot - tree_bot]


def state(observations: Array) -> list[Array]:
    dist, _, tree_bot, vel, _, bot, _ = jnp.unstack(observations, axis=-1)
    return [_age(dist), tree_bot, bot, vel]


def aim(observations: Array) -> list[Array]:
    age, tree_bot, bot, vel = state(observations)
    return [bot + vel - _gap_ahead(age, tree_bot, _STAND_IN_GAP)]


def margins(observations: Array) -> list[Array]:
    (age, tree_bot, _, vel), spare = state(observations), FreeFall.of(observations)
    gap = _gap_ahead(age, tree_bot)
    return [age, gap, spare.next_tick, vel, spare.entering >= 0, jnp.minimum(spare.upper_trunk, spare.ceiling) >= 0]


def cases(observations: Array) -> list[Array]:
    """The state, and which of five things swinging leads to, from a death on the next tick to a clean pass."""
    (age, tree_bot, bot, vel), spare = state(observations), FreeFall.of(observations)
    gap = _gap_ahead(age, tree_bot)
    below = 2 + 1 * (spare.entering >= 0) + (spare.leaving >= 0)
    case = jnp.where(spare.next_tick < 0, 0, jnp.where(jnp.minimum(spare.upper_trunk, spare.ceiling) < 0, 1, below))
    return [age, gap, bot - gap, jnp.clip(vel, -24, 16), case]


def free_fall(observations: Array) -> list[Array]:
    """Each margin comes at three scales, since play at gravity 1 turns on single pixels."""
    age, tree_bot, bot, vel = state(observations)
    ahead = age < LAST_TRUNK_AGE
    gap = _gap_ahead(age, tree_bot)
    near = jnp.clip((age - FIRST_TRUNK_AGE + 1) / 2, -1, 1)
    situation = [age / 12 - 1, gap / 70 - 1, bot / 170 - 1, vel / 25, jnp.clip((bot - gap) / 200, -1, 1), ahead, near]
    return situation + [
        jnp.clip((spare + 0.5) / scale, -1, 1) for spare in FreeFall.of(observations) for scale in (100, 12, 0.5)
    ]


def ticks_to_fall(observations: Array, height: Array | float) -> Array:
    """Until the monkey comes down to `height` if it only swings, or until it peaks if it never gets so high."""
    *_, vel, _, bot, gravity = jnp.unstack(observations, axis=-1)
    gravity = jnp.maximum(gravity, 1)
    speed = vel + gravity / 2  # of the parabola through the heights of whole ticks
    return (speed + jnp.sqrt(jnp.maximum(speed * speed + 2 * gravity * (bot - height), 0))) / gravity


def timing(observations: Array) -> list[Array]:
    """`free_fall`, and when the fall ends, which decides where the next jump must come."""
    (age, tree_bot, bot, vel), gravity = state(observations), jnp.maximum(observations[..., -1], 1)
    gap = _gap_ahead(age, tree_bot)
    at_floor, at_gap, at_next_gap = (age + ticks_to_fall(observations, height) for height in (0, gap, _MIDDLING_GAP))
    peak = bot + jnp.maximum(vel + gravity / 2, 0) ** 2 / (2 * gravity)
    ages = [at_floor / 24 - 1, (at_gap - 17) / 8, (at_floor - 30) / 6, (at_next_gap - 35) / 8]
    return free_fall(observations) + [jnp.clip(x, -1, 1) for x in (*ages, vel / 8 - 1, (peak - gap - 100) / 60)]


def _set(
    function: Callable[[Array], list[Array]], names: str, *axes: tuple[float, float, int], truncate_to: int = 0
) -> Features:
    low, high, bins = zip(*axes, strict=True)
    return Features(function, low, high, bins, with_gravity=True, truncate_to=truncate_to, names=names.split())


_AGE, _DIST, _VEL, _YES_OR_NO = (0, 25, 25), (-150, 500, 13), (-50, 100, 3), (0, 2, 2)
SETS = {
    "standard": _set(standard, "dist tree_bot vel monkey_bot", _DIST, (0, 250, 5), _VEL, (-50, 400, 9), truncate_to=50),
    "engineered": _set(
        engineered, "dist below_top vel above_bot", _DIST, (-250, 400, 13), _VEL, (-250, 400, 13), truncate_to=50
    ),
    "state": _set(state, "age tree_bot monkey_bot vel", _AGE, (0, 144, 9), (0, 344, 43), (-40, 32, 36)),
    "aim": _set(aim, "next_height", (-56, 94, 5)),
    "margins": _set(
        margins,
        "age tree_bot next_clearance vel clears_below clears_above",
        _AGE,
        (0, 144, 6),
        (-16, 352, 23),
        (-40, 32, 72),
        _YES_OR_NO,
        _YES_OR_NO,
    ),
    "cases": _set(
        cases, "age tree_bot above_bot vel case", _AGE, (0, 144, 6), (-144, 256, 50), (-24, 17, 41), (0, 5, 5)
    ),
    "free-fall": _set(free_fall, "", *[(-1, 1, 2)] * 22),
    "timing": _set(timing, "", *[(-1, 1, 2)] * 28),
}
