"""Finding each seed's arrays among a finished study's shards."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from swingy_jax.config.study import Study, Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.runs.shards import Key, Shard
from swingy_jax.training.records import Record, within

_LARGE = ("policy/", "snapshot")


class Archive:
    def __init__(self, study: Study, shards: Sequence[Shard], path: Path | None) -> None:
        self.study, self.shards, self.path = study, shards, path
        self._policies_in = functools.lru_cache(maxsize=2)(
            lambda shard: within("policy", shards[shard].read(lambda name: name.startswith("policy/")))
        )

    @functools.cached_property
    def _small_arrays(self) -> list[Record]:
        return [shard.read(lambda name: not name.startswith(_LARGE)) for shard in self.shards]

    @functools.cached_property
    def _places(self) -> dict[Key, tuple[int, int]]:
        """The shard and the row of each run. Shards of other studies may be there too, with other ids."""
        places, ids = dict[Key, tuple[int, int]](), {variant.id: variant for variant in self.study.variants}
        for number, shard in enumerate(self.shards):
            for row, key in enumerate(shard.keys()):
                other, other_row = places.setdefault(key, (number, row))
                if key[0] in ids and ids[key[0]].conventions.ids_repeat and other != number:
                    curves = self._small_arrays[other]["curve"][other_row], self._small_arrays[number]["curve"][row]
                    if not np.array_equal(*curves):
                        raise SwingyError(f"{self.path} holds checkpoint files of two different runs; remove the older")
        if any((variant, seed) not in places for variant in ids for seed in self.study.seeds):
            raise SwingyError(f"{self.path} is damaged: some runs are missing from its checkpoint folder")
        return places

    def _rows(self, variant: Variant) -> list[tuple[Record, int]]:
        places = [self._places[variant.id, seed] for seed in self.study.seeds]
        return [(self._small_arrays[shard], row) for shard, row in places]

    def columns(self, variant: Variant, names: Sequence[str]) -> Record:
        """Each of those arrays, with a row for each seed."""
        rows = self._rows(variant)
        return {name: np.stack([arrays[name][row] for arrays, row in rows]) for name in names}

    def metrics(self, variant: Variant) -> Record:
        """The same for each metric. A seed that an earlier format stored without one has NaN."""
        rows = self._rows(variant)
        shards = {id(arrays): arrays for arrays, _ in rows}.values()
        blank = np.full(rows[0][0]["curve"].shape[1] - 1, np.nan, np.float32)
        metrics = {}
        for name in sorted({name for arrays in shards for name in within("metrics", arrays)}):
            key = f"metrics/{name}"
            metrics[name] = np.stack([arrays[key][row] if key in arrays else blank for arrays, row in rows])
        return metrics

    def records(self, variant: Variant, seeds: Sequence[int], prefix: str = "") -> Iterator[tuple[int, Record]]:
        """Each seed with its arrays whose names start so. They come in the order stored, so a shard is read once."""
        read = functools.lru_cache(maxsize=1)(
            lambda shard: self.shards[shard].read(lambda name: name.startswith(prefix))
        )
        for seed in sorted(seeds, key=lambda seed: self._places[variant.id, seed]):
            shard, row = self._places[variant.id, seed]
            yield seed, {name: array[row] for name, array in read(shard).items()}

    def policy_arrays(self, variant: Variant, seed: int) -> Record:
        shard, row = self._places[variant.id, seed]
        return {path: array[row] for path, array in self._policies_in(shard).items()}
