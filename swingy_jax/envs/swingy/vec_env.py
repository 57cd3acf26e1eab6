"""Swingy Monkey as a `VecEnv`."""

import dataclasses
import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.xla import compute_once
from swingy_jax.core.rng import Rng
from swingy_jax.envs.interface import Step, where_games
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.draws import draw_game, draw_tick, jump_table
from swingy_jax.envs.swingy.packing import Packed, pack, unpack
from swingy_jax.envs.swingy.rules import LIMITS, Game, Rules

jax.tree_util.register_dataclass(
    Rules, data_fields=[name for name in LIMITS if name != "jump_mean"], meta_fields=["jump_mean"]
)


def observation_of(rules: Rules, game: Game) -> Array:
    return jnp.stack([field.astype(jnp.float32) for field in game_rules.observe(rules, game)], axis=-1)


def gravity_place(gravities: tuple[Any, ...], gravity: Array) -> Array:
    """The index of the nearest of the rising `gravities`."""
    place = jnp.zeros(jnp.shape(gravity), jnp.int32)
    for lower, upper in itertools.pairwise(gravities):
        place += 2 * gravity > lower + upper
    return place


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class SwingyEnv:
    """Swingy Monkey. `jumps` stands in for `rules.jump_mean`, so that the mean can differ between runs."""

    rules: Rules
    jumps: Array | np.ndarray
    reveal_gravity: bool = dataclasses.field(default=False, metadata={"static": True})

    num_actions = 2
    observation_shape = (len(game_rules.OBSERVATION_FIELDS),)
    score_dtype = jnp.int32

    @classmethod
    def of(cls, rules: Rules) -> SwingyEnv:
        return cls(rules.replace(jump_mean=Rules.jump_mean), jump_table(rules.jump_mean))

    @property
    def groups(self) -> int:
        return len(self.rules.gravities)

    def reset(self, rng: Rng) -> Packed:
        return pack(draw_game(self.rules, rng))

    def observe(self, state: Packed) -> Array:
        game = unpack(state)
        # Gravity is hidden only while nothing has been scored and the tree is new.
        return observation_of(self.rules, game._replace(score=game.score + self.reveal_gravity))

    def scores(self, state: Packed) -> tuple[Array, Array]:
        game = unpack(state)
        return game.score, gravity_place(self.rules.gravities, game.gravity)

    def step(self, state: Packed, action: Array, rng: Rng) -> tuple[Packed, Step]:
        final, step = self.play(state, action, rng)
        return where_games(step.terminated | step.truncated, self.reset(rng), final), step

    def play(self, state: Packed, action: Array, rng: Rng) -> tuple[Packed, Step]:
        """A tick with no restart."""
        before = unpack(state)
        after, _, cause = game_rules.tick(self.rules, before, action, draw_tick(self.rules, self.jumps, before, rng))
        # All that follows is read from the packed word, so that the tick is computed once.
        flight, record = pack(after, cause > 0)
        final = Packed(compute_once(flight), record)
        game = unpack(final)
        reward, cause = game_rules.outcome(self.rules, game)
        died = final.dead
        cut_off = ~died & (game.score >= self.rules.max_trees)
        group = gravity_place(self.rules.gravities, game.gravity)
        step = Step(self.observe(final), reward.astype(jnp.float32), died, cut_off, game.score, cause, group)
        return final, step
