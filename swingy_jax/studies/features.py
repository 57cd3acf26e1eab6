"""The `Features` that settings ask for. A plain function gets its ranges from a sample of observations."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.rng import Purpose, Rng, below
from swingy_jax.envs.features import Features
from swingy_jax.envs.gymnax import GymnaxEnv
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.features import SETS
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.studies.settings import Settings

_GAMES, _TICKS = 256, 256
_UNBOUNDED = 1e9


def observation(observations: Array) -> Array:
    return observations


def choose_features(settings: Settings) -> Features:
    chosen = settings.features
    if isinstance(chosen, str):
        chosen = SETS.get(chosen, observation)
    if not isinstance(chosen, Features):
        try:
            chosen = Features.measured(chosen, _sample(settings))
        except TypeError as error:
            cause = str(error).splitlines()[0]
            raise SwingyError(f"the feature function failed on a batch of observations: {cause}") from error
    return chosen.with_bins(settings.bins) if settings.bins else chosen


def signature(settings: Settings) -> list[float] | None:
    """Numbers that change when a user's own features do, after which what was learned on them means nothing."""
    if isinstance(settings.features, str):
        return None
    features = choose_features(settings)
    columns = np.array(features(_sample(settings)), np.float64)
    return [
        *features.low,
        *features.high,
        *features.bins,
        *columns.mean(axis=1).tolist(),
        *columns.std(axis=1).tolist(),
    ]


def _sample(settings: Settings) -> Array:
    seen = _any_situation(settings.rules) if settings.on_swingy else _random_play(settings.env)
    return jnp.asarray(seen, jnp.float32)


def _spread_over(purpose: int, low: Any, high: Any) -> np.ndarray:
    """Whole numbers from `low` to `high`, with both ends common, so that the sample holds the corners."""
    share = np.asarray(Rng.from_seed(0).spread(_GAMES * _TICKS).uniform(purpose))
    return np.round(low + np.clip(1.5 * share - 0.25, 0, 1) * (high - low)).astype(int)


def _any_situation(rules: Rules) -> np.ndarray:
    room = game_rules.SCREEN_HEIGHT - game_rules.MONKEY_HEIGHT
    fastest_fall = np.sqrt(2 * max(rules.gravities) * room) + max(rules.gravities)
    game = game_rules.Game(
        gravity=np.array(rules.gravities)[_spread_over(1, 0, len(rules.gravities) - 1)],
        score=_spread_over(2, 0, 1),
        age=_spread_over(3, 0, game_rules.LAST_OBSERVED_AGE),
        gap_bot=game_rules.gap_bottom(rules.gap, _spread_over(4, 0, game_rules.gap_places(rules.gap) - 1)),
        bot=_spread_over(5, 0, room),
        vel=_spread_over(6, -fastest_fall, rules.jump_mean + 4 * rules.jump_mean**0.5),
    )
    return np.stack(game_rules.observe(rules, game), axis=-1)


@functools.lru_cache(maxsize=8)
def _random_play(env: Any) -> np.ndarray:
    """Observations under random actions, and the same moved to the bounds that the environment declares."""
    world, rng = GymnaxEnv(env), Rng.from_seed(0)

    def play(state: Any, tick: Array) -> tuple[Any, Array]:
        now = rng.at(tick).spread(_GAMES)
        after, _ = world.step(state, below(now.bits(Purpose.EXPLORE), world.num_actions)[0], now)
        return after, world.observe(state)

    _, played = jax.lax.scan(play, world.reset(rng.spread(_GAMES)), jnp.arange(_TICKS))
    seen = np.asarray(played).reshape(_GAMES * _TICKS, -1)
    space = world.env.observation_space(world.params)
    bounds = (0, space.n - 1) if hasattr(space, "n") else (np.ravel(space.low), np.ravel(space.high))
    return np.concatenate([seen, *(np.where(np.abs(bound) < _UNBOUNDED, bound, seen) for bound in bounds)])
