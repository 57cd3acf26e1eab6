"""The compiled functions for a pool of runs. Between calls, a run's state is a dict of arrays named by path."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.core import devices
from swingy_jax.core.rng import Rng
from swingy_jax.core.struct import named_arrays, with_arrays
from swingy_jax.envs.interface import VecEnv, where_games
from swingy_jax.training import episodes
from swingy_jax.training.episodes import Batch, Playing
from swingy_jax.training.evaluation_bound import EvaluationBound
from swingy_jax.training.experiment import Config, Experiment, by_config
from swingy_jax.training.loop import Loop, Report
from swingy_jax.training.policy import LearnedPolicy
from swingy_jax.training.timetable import Stretches

Arrays = dict[str, Any]
MAX_STRETCHES = 256


class Runs(NamedTuple):
    """What each run of a pool has of its own."""

    hyperparameters: list[Array]
    seed: Array


@by_config
def state_shapes(config: Config) -> Arrays:
    return jax.eval_shape(lambda experiment: named_arrays(Loop(experiment, jnp.uint32(0)).start()), config.blank)


def policy_of(config: Config, state: Arrays) -> Arrays:
    """The arrays of a run's state that its policy reads, by their paths within the learner's state."""
    return {name: state[f"learner/{name}".rstrip("/")] for name in config.blank.description.policy_arrays}


def policy_shapes(config: Config) -> Arrays:
    return policy_of(config, state_shapes(config))


class Program:
    """Each function is compiled when first called, and takes (state, what each run has, what all runs share)."""

    def __init__(self, config: Config, platform: str, device_count: int, width: int, threads: bool) -> None:
        self.config, self.width, self.lanes = config, width, device_count * width
        self.sharding = devices.by_run(devices.local_devices()[:device_count])
        self.platform = platform
        self._restart_all = devices.over_runs(self._restart, self.sharding, donate_argnums=0)
        self._advance_all = devices.over_runs(self._advance, self.sharding, donate_argnums=0, threads=threads)
        self._begin_all = devices.over_runs(self._begin, self.sharding)
        # One run's games fill a core. Alone, its table stays in the cache and it waits for no better policy.
        self._evaluate_all = devices.over_runs(self._evaluate, self.sharding, in_turn=platform == "cpu")
        self._placed: tuple[list[Experiment], Any] = [], None

    def place(self, tree: Any) -> Any:
        """Arrays with a row for each lane, each row on its lane's device."""
        return jax.device_put(tree, self.sharding)

    def rows(self, arrays: Arrays, lanes: Sequence[int]) -> list[Arrays]:
        """Copies on the host of some lanes' rows."""
        shards = {
            name: [np.asarray(shard.data) for shard in array.addressable_shards] for name, array in arrays.items()
        }
        return [
            {name: parts[lane // self.width][lane % self.width].copy() for name, parts in shards.items()}
            for lane in lanes
        ]

    def runs(self, experiments: list[Experiment], seeds: Sequence[int]) -> Runs:
        if experiments != self._placed[0]:  # each number costs a copy to each device
            columns = zip(*(experiment.hyperparameters for experiment in experiments), strict=True)
            self._placed = experiments, self.place([np.array(column) for column in columns])
        return Runs(self._placed[1], self.place(np.array(seeds, np.uint32)))

    def blank(self) -> Arrays:
        shapes = state_shapes(self.config)
        return self.place({name: np.zeros((self.lanes, *leaf.shape), leaf.dtype) for name, leaf in shapes.items()})

    def restart(self, state: Arrays, runs: Runs, chosen: np.ndarray, warm: Arrays | None) -> Arrays:
        """Start new runs in the `chosen` lanes, from the policies' arrays in `warm` if there are any."""
        return self._restart_all(state, (runs, *self.place((chosen, warm))), None)

    def play_stretches(self, state: Arrays, runs: Runs, stretches: Stretches) -> tuple[Arrays, Report]:
        padded = Stretches(*(np.pad(field, (0, MAX_STRETCHES - len(field))) for field in stretches))
        return self._advance_all(state, (runs, None), (padded, np.int32(len(stretches.rounds))))

    def play_games(self, state: Arrays, runs: Runs, rounds: int, pause_at: np.ndarray) -> tuple[Arrays, Report]:
        return self._advance_all(state, (runs, self.place(pause_at.astype(np.int32))), np.int32(rounds))

    def begin_evaluation(self, runs: Runs, wanted: np.ndarray, batch: Batch, max_trees: int) -> Playing:
        """A lane that is not `wanted` has no games to play."""
        return self._begin_all(self.place(wanted), runs, (batch, np.int32(max_trees)))

    def evaluate(
        self, playing: Playing, runs: Runs, policies: Arrays, batch: Batch, max_trees: int, ticks: int
    ) -> Playing:
        """Each field starts with the axes [lanes, gravities]."""
        return self._evaluate_all(playing, (runs, policies), (batch, np.int32(max_trees), np.int32(ticks)))

    def _loop(self, run: Runs) -> Loop:
        return Loop(self.config.structure.unflatten(run.hyperparameters), run.seed)

    def _restart(self, state: Arrays, per_run: tuple[Runs, Array, Arrays | None], _: None) -> Arrays:
        run, chosen, warm = per_run
        fresh = (loop := self._loop(run)).start()
        if warm is not None:
            fresh = fresh._replace(learner=loop.learner.warm_start(with_arrays(fresh.learner, warm)))
        return where_games(chosen, named_arrays(fresh), state)

    def _advance(self, arrays: Arrays, per_run: tuple[Runs, Array | None], shared: Any) -> tuple[Arrays, Report]:
        run, pause_at = per_run
        state = with_arrays((loop := self._loop(run)).start(), arrays)
        state, report = (
            loop.play_stretches(state, *shared) if pause_at is None else loop.play_games(state, shared, pause_at)
        )
        return named_arrays(state), report

    def _at_each_gravity[SoFar](
        self,
        run: Runs,
        batch: Batch,
        max_trees: Array,
        function: Callable[[VecEnv, Rng, Batch, SoFar], Playing],
        playing: SoFar,
    ) -> Playing:
        """The `batch` has a bound for each gravity."""
        experiment = self._loop(run).experiment

        def at_gravity(column: tuple[Array, EvaluationBound, SoFar]) -> Playing:
            gravity, bound, games = column
            env, rng = experiment.evaluation_env(gravity, max_trees), episodes.evaluation_rng(run.seed, 0, gravity)
            return function(env, rng, batch.replace(bound=bound), games)

        return jax.lax.map(at_gravity, (jnp.array(experiment.gravities, jnp.int32), batch.bound, playing))

    def _begin(self, wanted: Array, run: Runs, shared: tuple[Batch, Array]) -> Playing:
        def begin(env: VecEnv, rng: Rng, batch: Batch, _: None) -> Playing:
            return episodes.begin(env, rng, batch)._replace(going=wanted)

        return self._at_each_gravity(run, *shared, begin, None)

    def _evaluate(self, playing: Playing, per_run: tuple[Runs, Arrays], shared: tuple[Batch, Array, Array]) -> Playing:
        (run, arrays), (batch, max_trees, ticks) = per_run, shared
        policy = LearnedPolicy(arrays, self._loop(run).experiment)

        def play_on(env: VecEnv, rng: Rng, batch: Batch, games: Playing) -> Playing:
            return episodes.play_on(env, policy, rng, batch, games, ticks)

        return self._at_each_gravity(run, batch, max_trees, play_on, playing)


program_for = by_config(Program)
