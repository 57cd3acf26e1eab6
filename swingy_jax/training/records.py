"""What is kept of a run: a dict of arrays, which docs/run-folders.md lists."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swingy_jax.training.experiment import Experiment

Record = dict[str, np.ndarray]


class Job(NamedTuple):
    """A run to train."""

    variant: int
    seed: int
    experiment: Experiment
    saved: Record | None = None
    warm: Callable[[], Record] | None = None  # gives the arrays of a policy to start from


def stack(records: Sequence[Mapping[str, Any]]) -> Record:
    return {name: np.stack([record[name] for record in records]) for name in records[0]}


def under(prefix: str, arrays: Mapping[str, Any]) -> Record:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Mapping[str, Any]) -> Record:
    """The opposite of `under`."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
