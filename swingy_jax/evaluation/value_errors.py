"""How far a run's learned values are from the exact ones, at each stage of its training.

Each stage's greedy policy plays some games. In the states that it visits, the learned value of its action is set
against the exact one. `value_error` is the root mean square of the difference, and `value_bias` its mean.
"""

import contextlib
import functools
import hashlib
import itertools
import weakref
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from swingy_jax.compiler.xla import bounded_jit
from swingy_jax.config.study import Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import replacing, save_arrays
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.interface import VecEnv
from swingy_jax.envs.swingy.rules import NO_CAP
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.envs.wrappers import with_history
from swingy_jax.evaluation.exact_values import (
    ExactValues,
    discount_of,
    finite_values,
    follows,
    of_actions,
    swingy_values,
    visits,
)
from swingy_jax.policies.kinds import Policy
from swingy_jax.studies.run import Run

METRICS = ("value_error", "value_bias")
GAMES, PIXEL_GAMES, TICKS, STRIDE = 32, 4, 480, 5
"""Each game's state is taken every fifth tick. Five shares no factor with a tree's 24, so all ages count alike."""
_STAGES_AT_ONCE, _VERSION = 1024, 1

Rows = dict[str, np.ndarray]
"""For each seed's fingerprint, a row for each of its stages: the tick, then each metric at each gravity."""
_measured = weakref.WeakKeyDictionary[Run, dict[str, Rows]]()


class _Sample(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    learned: np.ndarray


def value_errors(run: Run, variant: str | None = None) -> dict[str, np.ndarray]:
    """The "tick" is [seeds, stages], and each of `METRICS` [seeds, stages, gravities]: NaN after a divergence."""
    chosen, results = run.variant(variant), run.results(variant)
    if chosen.settings.in_python:
        raise SwingyError("a learner in plain Python shows only its actions, so it has no value errors")
    # Neither name changes when the study grows, and the curve tells apart format 1's runs, whose ids all look alike.
    key = f"{_VERSION}-{chosen.id}"
    names = {seed: f"{seed}-{_digest(curve.tobytes())}" for seed, curve in zip(run.seeds, results.curve, strict=True)}
    path = run.path and run.path / "value-errors" / f"{key}.npz"
    kept = _measured.setdefault(run, {})
    rows = kept[key] = kept[key] if key in kept else _read(path)
    gravities = len(_gravities(chosen))
    if missing := [seed for seed in run.seeds if names[seed] not in rows]:
        found = _measure(run, chosen, missing)
        rows |= {names[seed]: np.reshape(sorted(found[seed]), (-1, 1 + len(METRICS) * gravities)) for seed in missing}
        _write(path, rows)
    by_seed = [rows[names[seed]] for seed in run.seeds]
    stages = max(chosen.settings.snapshots, *map(len, by_seed))
    table = np.stack([np.pad(part, ((0, stages - len(part)), (0, 0)), constant_values=np.nan) for part in by_seed])
    return {"tick": table[..., 0]} | dict(zip(METRICS, np.split(table[..., 1:], len(METRICS), axis=-1), strict=True))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _read(path: Path | None) -> Rows:
    """A file that is missing or damaged costs time, and nothing else."""
    unreadable = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)
    if path:
        with contextlib.suppress(*unreadable), np.load(path, allow_pickle=False) as file:
            return dict(file)
    return {}


def _write(path: Path | None, rows: Rows) -> None:
    if path:
        with contextlib.suppress(SwingyError), replacing(path) as scratch:
            save_arrays(scratch, rows)


def _gravities(variant: Variant) -> Sequence[int]:
    return variant.settings.gravities if variant.settings.on_swingy else [0]


def _measure(run: Run, variant: Variant, seeds: list[int]) -> dict[int, list[list[float]]]:
    found: dict[int, list[list[float]]] = {seed: [] for seed in seeds}
    stages, worlds = iter(progress_bar("value errors", "stages", run.snapshots(variant.name, seeds))), None
    while True:
        places, samples = [], []
        for seed, tick, policy in itertools.islice(stages, _STAGES_AT_ONCE):
            worlds = worlds or [_world(variant, policy, gravity) for gravity in _gravities(variant)]
            places.append((seed, tick))
            samples.append([_sample(env, policy) for env, _ in worlds])
        if not (worlds and places):
            return found
        by_world = zip(*samples, strict=True)
        errors = [_errors(sampled, exact()) for sampled, (_, exact) in zip(by_world, worlds, strict=True)]
        for (seed, tick), row in zip(places, np.stack(errors, axis=-1), strict=True):
            found[seed].append([tick, *row.ravel()])


def _world(variant: Variant, policy: Policy, gravity: int) -> tuple[VecEnv, Callable[[], ExactValues]]:
    """Where the policy plays, and the exact values there. Swingy Monkey's wait until the policy has shown values."""
    gamma, follow = discount_of(variant), policy if follows(variant) else None
    if policy.env is not None:
        exact = finite_values(policy.env, gamma, follow)
        return jax.device_put(policy.env), lambda: exact
    if not variant.settings.on_swingy:
        raise SwingyError("for value errors, train on this game with its rules as settings, and not through env=sj.Env")
    rules = variant.settings.rules.replace(gravities=gravity, max_trees=NO_CAP)
    env = jax.device_put(with_history(SwingyEnv.of(rules), policy.history))
    return env, functools.cache(lambda: swingy_values(rules, gravity, gamma, follow))


@bounded_jit
def _visited(env: VecEnv, policy: Policy) -> tuple[Array, Array, Array | None]:
    """Each game's count starts a tick later, so that games which all have one length are sampled evenly too."""
    observations, actions = visits(env, policy, PIXEL_GAMES if policy.history > 1 else GAMES, TICKS)
    tick, game = np.nonzero(np.add.outer(*map(np.arange, actions.shape)) % STRIDE == 0)
    seen = observations[tick, game]
    return seen[:, -1] if policy.history > 1 else seen, actions[tick, game], policy.values(seen)


def _sample(env: VecEnv, policy: Policy) -> _Sample:
    observations, actions, values = jax.device_get(_visited(env, policy))
    if values is None:
        raise SwingyError("this learner has no `values`, so there are none to set against the exact ones")
    return _Sample(observations, actions, of_actions(values, actions))


def _errors(samples: Sequence[_Sample], exact: ExactValues) -> np.ndarray:
    """[stages, METRICS]. The exact values of all stages' states are looked up in one pass."""
    observations, actions, learned = map(np.stack, zip(*samples, strict=True))
    error = learned - of_actions(exact(observations), actions)
    return np.stack([np.sqrt(np.mean(error**2, axis=1)), error.mean(axis=1)], axis=-1)
