"""The fast path: many games under one policy, keeping totals alone."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.rewriting import rewritten
from swingy_jax.compiler.xla import repeat, tuned_jit
from swingy_jax.core.errors import whole_number
from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.envs.wrappers import with_history
from swingy_jax.policies.kinds import Policy, PolicyFunction, as_policy, rules_for

MAX_GAMES, MAX_TICKS = 2**24, 2**31 - 1


class Totals(NamedTuple):
    """Counts for each of the parallel games, restarts included. The sums are taken on the host, in 64 bits."""

    trees_by_game: Array
    deaths_by_game: Array

    @property
    def trees(self) -> Any:
        return np.asarray(self.trees_by_game).sum(axis=-1, dtype=np.int64)

    @property
    def deaths(self) -> Any:
        return np.asarray(self.deaths_by_game).sum(axis=-1, dtype=np.int64)


def rollout(
    policy: PolicyFunction,
    key: Array,
    games: int = 4096,
    ticks: int = 10_000,
    rules: Rules | Mapping[str, Any] | None = None,
) -> Totals:
    """Play `games` games side by side for `ticks` ticks each. A game that ends is replaced by a new one.

    The `rules` are by default those that a learned policy was trained under, with no cap, or else the course's.
    A dict changes only the rules that it names.
    """
    games, ticks = whole_number("games", games, 1, MAX_GAMES), whole_number("ticks", ticks, 0, MAX_TICKS)
    player = as_policy(policy, games)
    env = with_history(SwingyEnv.of(rules_for(player.rules, rules)), player.history)
    return _rollout(env, player, key, games, ticks)


@functools.partial(tuned_jit, static_argnames="games")
def _rollout(env: VecEnv, policy: Policy, key: Array, games: int, ticks: Array) -> Totals:
    rng = Rng.from_key(key)

    def play(tick: Array, carry: tuple[Any, Totals]) -> tuple[Any, Totals]:
        state, (trees, deaths) = carry
        action = rewritten(policy)(env.observe(state))
        state, step = env.step(state, action, rng.at(Purpose.EVALUATION).at(tick).spread(games))
        counted = step.terminated | step.truncated | (tick == ticks - 1)
        return state, Totals(trees + counted * step.score, deaths + step.terminated)

    state = env.reset(rng.at(Purpose.FIRST_GAMES).spread(games))
    zeros = jnp.zeros(games, jnp.int32)
    return repeat(ticks, play, (state, Totals(zeros, zeros)))[1]
