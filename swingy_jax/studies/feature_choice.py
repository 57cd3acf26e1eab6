"""The `Features` that settings ask for. A plain function gets its ranges from a sample of observations."""

import dataclasses
import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.config.settings import Settings
from swingy_jax.core.plugins import name_of
from swingy_jax.core.rng import Purpose, Rng, below
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.features import pixels
from swingy_jax.features.encodings import Features, Images
from swingy_jax.features.finite import dense_features, one_bin_a_state
from swingy_jax.features.swingy import SETS
from swingy_jax.policies.checking import check_batched

_GAMES, _TICKS = 256, 256
_UNBOUNDED, _MOST_SAMPLED = 1e9, 2**25


def observation(observations: Array) -> Array:
    return observations


def _flat(function: Any, rank: int) -> Any:
    def flat_observation(observations: Array) -> Any:
        return function(observations.reshape(*observations.shape[:-rank], -1))

    return flat_observation


_flat_observation = functools.cache(functools.partial(_flat, observation))


def choose_features(settings: Settings, env: Any, flat: bool = False) -> Features | Images:
    """With `flat`, an image is a vector."""
    chosen, rank = settings.features, len(env.observation_shape)
    if chosen == "pixels":
        return Images(pixels.frames)
    if chosen == "observation" and not settings.on_swingy:
        if rank == 3 and not flat and (settings.model == "network" or settings.learner is not None):
            return Images()
        if isinstance(env, FiniteEnv):
            chosen = one_bin_a_state(env.mdp) if settings.sparse else dense_features(env.mdp)
        elif rank > 1:
            chosen = _flat_observation(rank)
    elif isinstance(chosen, str):
        chosen = SETS.get(chosen, chosen)
    elif isinstance(chosen, Features):
        check_batched(chosen.function, sample(settings, env), f"the feature function {name_of(chosen)}")
        chosen = dataclasses.replace(chosen, observation_rank=rank)
    else:
        chosen = _flat(chosen, rank) if flat and rank > 1 else chosen
        check_batched(chosen, sample(settings, env), f"the feature function {name_of(chosen)}")
    if not isinstance(chosen, Features):
        chosen = Features.measured(observation if isinstance(chosen, str) else chosen, sample(settings, env))
    return chosen.with_bins(settings.bins) if settings.bins else chosen


def signature(features: Features, observations: Array) -> list[float]:
    """Numbers that change when a user's own features do, after which what was learned on them means nothing."""
    columns = np.array(features(observations), np.float64)
    return [
        *features.low,
        *features.high,
        *features.bins,
        *columns.mean(axis=1).tolist(),
        *columns.std(axis=1).tolist(),
    ]


def sample(settings: Settings, env: Any) -> Array:
    """Observations that span those of the environment."""
    if settings.on_swingy:
        return jnp.asarray(_any_situation(settings.rules), jnp.float32)
    leaves, structure = jax.tree.flatten(env)
    return _random_play(structure, tuple(np.asarray(leaf).item() for leaf in leaves))


def _spread_over(purpose: int, low: Any, high: Any) -> np.ndarray:
    """Whole numbers from `low` to `high`, with both ends common, so that the sample holds the corners."""
    share = np.asarray(Rng.from_seed(0).spread(_GAMES * _TICKS).uniform(purpose))
    return np.round(low + np.clip(1.5 * share - 0.25, 0, 1) * (high - low)).astype(int)


@functools.lru_cache(maxsize=4)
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


@functools.lru_cache(maxsize=4)
def _random_play(structure: Any, parameters: tuple[Any, ...]) -> Array:
    """Observations under random actions, and the same moved to the bounds that the environment declares."""
    env, rng = structure.unflatten(parameters), Rng.from_seed(0)

    def play(state: Any, tick: Array) -> tuple[Any, Array]:
        now = rng.at(tick).spread(_GAMES)
        after, _ = env.step(state, below(now.bits(Purpose.EXPLORE), env.num_actions)[0], now)
        return after, env.observe(state)

    ticks = min(_TICKS, max(_MOST_SAMPLED // (_GAMES * math.prod(env.observation_shape)), 1))
    played = jax.jit(lambda: jax.lax.scan(play, env.reset(rng.spread(_GAMES)), jnp.arange(ticks))[1])()
    seen = np.asarray(played).reshape(-1, *env.observation_shape)
    moved = (np.where(np.abs(bound[None]) < _UNBOUNDED, bound[None], seen) for bound in env.bounds())
    return jnp.asarray(np.concatenate([seen, *moved]), jnp.float32)
