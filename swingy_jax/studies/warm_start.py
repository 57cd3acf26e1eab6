"""`init`: starting each seed from what the same seed learned in another run."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from swingy_jax.config.study import Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import as_saved
from swingy_jax.studies.building import digest_of
from swingy_jax.training.experiment import Experiment
from swingy_jax.training.policy import LearnedPolicy
from swingy_jax.training.program import policy_shapes
from swingy_jax.training.records import Record

_MEANING = ("learner", "model", "features", "bins", "encoding", "network", "hidden", "activation", "loss")
"""The settings that say what the numbers stand for."""


class WarmStart:
    """`source` is a `Run`: its only variant, or the one of the same name."""

    def __init__(self, source: Any, variant: Variant, experiment: Experiment, seeds: Sequence[int]) -> None:
        theirs = source.variant(variant.name if len(source.variants) > 1 else None)
        self.source, self.name, self.shapes = source, theirs.name, policy_shapes(experiment.config)
        try:
            source.sound_seeds(self.name, seeds)
        except SwingyError as error:
            raise SwingyError(f"init starts each seed from the same seed of another run, but {error}") from None
        before, after = theirs.plain(), variant.plain()
        # A network's outputs are measured from its initial value.
        for name in _MEANING if variant.settings.sparse else (*_MEANING, "initial_value"):
            if before.get(name) != after.get(name):
                raise SwingyError(f"init's values don't fit this learner: its {name} is not the same")
        first = source.policy(variant=self.name)
        if not isinstance(first, LearnedPolicy) or _layout(first.experiment, first.arrays) != _layout(
            experiment, self.shapes
        ):
            raise SwingyError("init's values don't fit this learner: their shapes or their features' ranges differ")
        self.signature = list(map(float, digest_of(dict(first.arrays))[:8]))

    def of(self, seed: int) -> Callable[[], Record]:
        """Read only when the seed's turn comes, so that a large study isn't held in memory."""
        return functools.partial(self._arrays, seed)

    def _arrays(self, seed: int) -> Record:
        stored = self.source.archive.policy_arrays(self.source.variant(self.name), seed)
        return {path: as_saved(stored[path][...], leaf.dtype) for path, leaf in self.shapes.items()}


def _layout(experiment: Experiment, arrays: Any) -> Any:
    ranges = [getattr(experiment.features, end, None) for end in ("low", "high")]
    return ranges, {path: array.shape for path, array in arrays.items()}
