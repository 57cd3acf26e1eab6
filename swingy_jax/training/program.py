"""A recipe's compiled functions for a pool of runs, and how wide that pool should be."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core import devices
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.xla import COMPILES_WHOLE_LOOPS
from swingy_jax.envs.interface import where_games
from swingy_jax.envs.swingy import pixels
from swingy_jax.training import evaluation
from swingy_jax.training.evaluation import Played
from swingy_jax.training.loop import MAX_STRETCHES, Loop, Report, RunState
from swingy_jax.training.recipe import LearnedPolicy, Numbers, Recipe, numbers_of

Own = tuple[Numbers, Any]
"""What each run of a pool has of its own: its numbers and its seed."""

# Games in flight on a device. A core needs just enough to fill its vectors, and more would push tables out
# of its cache. An accelerator needs enough to hide the start of each kernel.
_CPU_GAMES, _CPU_EVALUATION_GAMES, _ACCELERATOR_GAMES = 32 if COMPILES_WHOLE_LOOPS else 256, 256, 2**18


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


@functools.lru_cache(maxsize=256)
def state_shapes(recipe: Recipe) -> RunState:
    return jax.eval_shape(lambda numbers: Loop(recipe, numbers, jnp.uint32(0)).start(), numbers_of(recipe.shape))


def bytes_of(tree: Any) -> int:
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def memory_per_run(recipe: Recipe) -> int:
    """A generous estimate: the state, its copies on the way to a checkpoint, and a round's scratch space."""
    s, state = recipe.shape, state_shapes(recipe)
    floats = 32 + bytes_of(state.games) // s.parallel_games + 4 * s.tilings * s.sparse
    if s.model == "network":
        floats += 4 * sum(s.hidden) + (recipe.history > 1) * 4 * pixels.STACKED * pixels.ROWS * pixels.COLUMNS
    return 3 * bytes_of(state) + 4 * floats * max(s.round_ticks, s.replay * s.batch_size)


def check_recipe(recipe: Recipe) -> None:
    """Refuse a run that can't fit in memory, or a user's own target rule that can't be traced."""
    needed, free = memory_per_run(recipe), devices.free_device_memory()
    if needed > free:
        raise SwingyError(
            f"one run needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free; "
            "use fewer parallel games, fewer bins, a smaller buffer or a smaller network"
        )
    if callable(recipe.shape.target) or recipe.shape.follow is not None:
        _trace_a_round(recipe)


@functools.lru_cache(maxsize=256)
def _trace_a_round(recipe: Recipe) -> None:
    def play(numbers: Numbers, state: RunState) -> Any:
        return Loop(recipe, numbers, jnp.uint32(0)).advance(state, jnp.ones(1, jnp.int32), jnp.int32(1), jnp.int32(0))

    jax.eval_shape(play, numbers_of(recipe.shape), state_shapes(recipe))


def plan(recipe: Recipe, runs: int) -> tuple[int, int]:
    """How many devices to use, and how many runs each holds at a time. No result depends on either."""
    s, count = recipe.shape, min(jax.local_device_count(), runs)
    fitting = max(devices.free_device_memory() // memory_per_run(recipe), 1)
    if devices.on_cpu():
        count = min(count, fitting)
        fitting //= count
        stands_alone = s.model == "network" or s.monte_carlo or s.replay
        wanted = 1 if stands_alone else _CPU_GAMES // s.parallel_games
    else:
        wanted = _ACCELERATOR_GAMES // s.parallel_games
    indexable = 2**31 // bytes_of(state_shapes(recipe).learner.knowledge.weights.parameters)
    return count, max(1, min(wanted, fitting, indexable, _power_of_two(-(-runs // count))))


class Program:
    """Each function is compiled when first called, and takes (state or parameters, `Own`, what all runs share)."""

    def __init__(self, recipe: Recipe, device_count: int, width: int) -> None:
        self.recipe, self.lanes = recipe, device_count * width
        self.sharding = devices.by_run(jax.local_devices()[:device_count])
        self._restart_all = devices.over_runs(self._restart, self.sharding, donate_argnums=0)
        long_kernels = recipe.shape.model == "network" or recipe.shape.round_ticks >= 2**16
        self._advance_all = devices.over_runs(
            self._advance, self.sharding, donate_argnums=0, threads=long_kernels and device_count == 1
        )
        self._evaluate_all = devices.over_runs(self._evaluate, self.sharding)

    def place(self, tree: Any) -> Any:
        """Arrays with a row for each lane, each row on its lane's device."""
        return jax.device_put(tree, self.sharding)

    def blank(self) -> RunState:
        shapes = state_shapes(self.recipe)
        return self.place(jax.tree.map(lambda leaf: np.zeros((self.lanes, *leaf.shape), leaf.dtype), shapes))

    def restart(self, state: RunState, own: Own, chosen: np.ndarray) -> RunState:
        return self._restart_all(state, (own, self.place(chosen)), None)

    def advance(self, state: RunState, own: Own, stretches: np.ndarray, closing: int) -> tuple[RunState, Report]:
        padded = np.pad(stretches.astype(np.int32), (0, MAX_STRETCHES - len(stretches)))
        return self._advance_all(state, own, (padded, np.int32(len(stretches)), np.int32(closing)))

    def evaluate(self, parameters: Any, own: Own, games: range, occasion: int, cap: int) -> Played:
        shared = np.array(games, np.uint32), np.uint32(occasion), np.int32(cap)
        return self._evaluate_all(parameters, own, shared)

    def _restart(self, state: RunState, own: tuple[Own, Array], _: None) -> RunState:
        return where_games(own[1], Loop(self.recipe, *own[0]).start(), state)

    def _advance(self, state: RunState, own: Own, shared: tuple[Array, Array, Array]) -> tuple[RunState, Report]:
        return Loop(self.recipe, *own).advance(state, *shared)

    def _evaluate(self, parameters: Array, own: Own, shared: tuple[Array, Array, Array]) -> Played:
        """[gravities, games]"""
        (numbers, seed), (games, occasion, cap) = own, shared
        policy = LearnedPolicy(parameters, numbers, self.recipe)

        def at_gravity(gravity: Array) -> Played:
            world = self.recipe.world(numbers | {"gravities": (gravity,), "max_trees": cap}, training=False)
            return evaluation.play_out(world, policy, evaluation.evaluation_rng(seed, occasion, gravity), games)

        return jax.lax.map(at_gravity, jnp.stack(numbers["gravities"][: self.recipe.world(numbers).groups]))


program_for = functools.lru_cache(maxsize=64)(Program)
