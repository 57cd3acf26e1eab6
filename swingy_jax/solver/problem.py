"""The game at one gravity as a finite decision problem over (gap, age, velocity, height)."""

import dataclasses
import functools
import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core.devices import free_device_memory
from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.draws import JUMP_SPEEDS, jump_probabilities
from swingy_jax.envs.swingy.rules import LATE_TREE_CHANCE, MIN_SPACING, Draws, Game, Number, Rules

HEIGHTS = game_rules.SCREEN_HEIGHT - game_rules.MONKEY_HEIGHT + 1
AGES = 29
"""A tree that is due later than this after the last is counted as due then."""
ENTRY_AGES = 2
"""A new tree is first observed at age 0 or 1."""
_NEGLIGIBLE = 1e-18


@dataclasses.dataclass(frozen=True)
class Problem:
    """With no `gamma`, the aim is the expected score. With one, it is the discounted reward."""

    rules: Rules
    gamma: float | None = None

    @classmethod
    def at(cls, gravity: int, rules: Rules, gamma: float | None = None) -> Problem:
        """Rules that can't change the answer are left out, so that equal problems are equal."""
        rewards = {} if gamma is None else {name: value for name, value in vars(rules).items() if "reward" in name}
        problem = cls(Rules((gravity,), rules.jump_mean, rules.gap, **rewards), gamma)
        needed, free = 16 * len(problem.gaps) * len(problem.velocities) * HEIGHTS, free_device_memory()
        if needed > free:
            raise SwingyError(
                f"solving these rules needs {needed / 1e9:.2f} GB of memory and {free / 1e9:.2f} GB is free"
            )
        return problem

    @property
    def gravity(self) -> int:
        return self.rules.gravities[0]

    @functools.cached_property
    def gap_probabilities(self) -> np.ndarray:
        """The chance of each of `gaps`."""
        counts = np.bincount(self._every_gap - self._every_gap.min())
        return counts / counts.sum()

    @functools.cached_property
    def gaps(self) -> np.ndarray:
        return np.unique(self._every_gap).astype(np.int32)

    @property
    def _every_gap(self) -> np.ndarray:
        return game_rules.gap_bottom(self.rules.gap, np.arange(game_rules.gap_places(self.rules.gap)))

    @functools.cached_property
    def jump_probabilities(self) -> np.ndarray:
        """The chance of each speed, up to where the rest is negligible."""
        probabilities = jump_probabilities(self.rules.jump_mean)
        return probabilities[: np.flatnonzero(probabilities > _NEGLIGIBLE)[-1] + 1]

    @property
    def wild_jump_chance(self) -> float:
        """The chance of a faster jump, which is counted as a death."""
        return float(jump_probabilities(self.rules.jump_mean, 2 * JUMP_SPEEDS)[len(self.jump_probabilities) :].sum())

    @property
    def misjudged_chance(self) -> float:
        """At most this often in a tree does something happen that is not modelled as it is."""
        return AGES * self.wild_jump_chance + LATE_TREE_CHANCE ** (AGES + 1 - MIN_SPACING)

    @functools.cached_property
    def velocities(self) -> np.ndarray:
        fastest_fall = math.ceil(math.sqrt(2 * self.gravity * HEIGHTS)) + self.gravity
        return np.arange(-fastest_fall, len(self.jump_probabilities), dtype=np.int32)

    @property
    def start(self) -> tuple[int, int]:
        """Where a new game is on the grid of (velocity, height)."""
        game = game_rules.new_game(self.gravity, 0)
        return game.vel - int(self.velocities[0]), game.bot

    def games(self, age: Number, gap_bot: Number) -> Game:
        """The whole grid of (velocity, height), some way into a game."""
        vel, bot = jnp.meshgrid(self.velocities, jnp.arange(HEIGHTS, dtype=jnp.int32), indexing="ij")
        return Game(*jnp.broadcast_arrays(*map(jnp.int32, (self.gravity, 1, age, gap_bot)), bot, vel))

    def place(self, vel: Number, bot: Number) -> Number:
        """The index in the flattened grid."""
        return (vel - self.velocities[0]).clip(0, len(self.velocities) - 1) * HEIGHTS + bot.clip(0, HEIGHTS - 1)

    def locate(self, observations: Array | np.ndarray) -> tuple[Number, Number, Number]:
        """The gap's index, the age, and the place on the grid."""
        dist, tree_bot, vel, bot = (observations[..., field].astype(np.int32) for field in (0, 2, 3, 5))
        gap = (tree_bot - self.gaps[0]).clip(0, len(self.gaps) - 1)
        return gap, game_rules.age_at(dist).clip(0, AGES - 1), self.place(vel, bot)


@functools.cache
def onward_probabilities() -> np.ndarray:
    """For a tick from each age: the probabilities of then observing a new tree of age 0, of age 1, or the same tree."""
    table = np.zeros((AGES, ENTRY_AGES + 1))
    for age in range(AGES):
        earliest = game_rules.earliest_spacing(age)
        for spacing in range(earliest, AGES + 1):
            chance = LATE_TREE_CHANCE ** (spacing - earliest) * (1 - LATE_TREE_CHANCE * (spacing < AGES))
            after = game_rules.turn_to_next_tree(Game(0, 0, age + 1, 0, 0, 0), Draws(0, 0, spacing), died=False)
            table[age, after.age if after.age <= age else ENTRY_AGES] += chance
    return table / table.sum(axis=1, keepdims=True)
