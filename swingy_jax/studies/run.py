"""A finished study, in memory or in a folder."""

import dataclasses
import functools
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.envs.policies import Policy
from swingy_jax.envs.swingy.rules import NO_CAP, Rules
from swingy_jax.solver import solve
from swingy_jax.studies.features import signature
from swingy_jax.studies.folder import Folder, Part
from swingy_jax.studies.results import FIELDS, Results
from swingy_jax.studies.settings import Settings, resolve
from swingy_jax.studies.study import Study, Variant
from swingy_jax.training.program import state_shapes
from swingy_jax.training.recipe import LearnedPolicy, Recipe, numbers_of

OPTIMAL = "optimal"


def is_optimal(source: Any) -> bool:
    return isinstance(source, str) and source.strip().lower() == OPTIMAL


def recipe_for(settings: Settings, study: object) -> Recipe:
    if isinstance(follow := settings.follow, str):
        policy = plugins.registered().get(follow.lower()) or load_policy(follow, rules=settings.rules)
        settings = settings.model_copy(update={"follow": policy})
    if getattr(settings.follow, "history", 1) > 1:
        raise SwingyError("follow needs a policy of one observation, not of stacked frames")
    return Recipe.of(settings, study)


def check_signature(settings: Settings, recorded: list[float] | None) -> None:
    now = signature(settings)
    if recorded and now and not (len(now) == len(recorded) and np.allclose(now, recorded, rtol=1e-4, atol=1e-4)):
        raise SwingyError(
            f"the features {plugins.name_of(settings.features)!r} are not the ones that this run was trained with"
        )


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StoredRun:
    study: Study
    parts: Sequence[Part]
    signatures: Sequence[list[float] | None]
    path: Path | None = None

    def __repr__(self) -> str:
        where = f" in {self.path}" if self.path else ""
        return f"<Run {self.study.name!r}: {len(self.variants)} variant(s) × {len(self.seeds)} seed(s){where}>"

    @property
    def variants(self) -> list[str]:
        return [variant.name for variant in self.study.variants]

    @property
    def seeds(self) -> range:
        return self.study.seeds

    @functools.cached_property
    def summary(self) -> list[dict[str, Any]]:
        """The rows of summary.csv. `pandas.DataFrame(run.summary)` makes a table of them."""
        return [row for name in self.variants for row in self.results(name).summary()]

    @functools.cached_property
    def _places(self) -> dict[tuple[int, int], tuple[int, int]]:
        """The part and the row of each (variant, seed)."""
        places = {
            key: (number, row)
            for number, arrays in enumerate(self._books)
            for row, key in enumerate(zip(arrays["variant"].tolist(), arrays["seed"].tolist(), strict=True))
        }
        if any((variant, seed) not in places for variant in range(len(self.variants)) for seed in self.seeds):
            raise SwingyError(f"{self.path} is damaged: some runs are missing from its checkpoint folder")
        return places

    @functools.cached_property
    def _books(self) -> list[dict[str, np.ndarray]]:
        return [part.read(("variant", *FIELDS)) for part in self.parts]

    def _index(self, variant: str | None) -> int:
        if variant is None and len(self.variants) > 1:
            raise SwingyError(f"this run has {len(self.variants)} variants; choose one, such as {self.variants[0]!r}")
        if variant is not None and variant not in self.variants:
            raise SwingyError(unknown("variant", variant, self.variants))
        return 0 if variant is None else self.variants.index(variant)

    def variant(self, name: str | None = None) -> Variant:
        return self.study.variants[self._index(name)]

    def results(self, variant: str | None = None) -> Results:
        index = self._index(variant)
        places = [self._places[index, seed] for seed in self.seeds]
        columns = (np.stack([self._books[part][name][row] for part, row in places]) for name in FIELDS)
        return Results(self.study.variants[index], *columns)

    def policies(
        self, variant: str | None = None, seeds: Sequence[int] | None = None
    ) -> Iterator[tuple[int, LearnedPolicy]]:
        """Each seed with its policy, in the order stored. By default, all the seeds that didn't diverge."""
        index, results = self._index(variant), self.results(variant)
        for seed in seeds or ():
            if seed not in self.seeds:
                raise SwingyError(f"this run has seeds {self.seeds[0]} to {self.seeds[-1]}, not {seed}")
            if results.diverged[row := self.seeds.index(seed)]:
                raise SwingyError(f"seed {seed} diverged at tick {results.ticks[row]:,.0f}, so it has no policy")
        if results.diverged.all():
            raise SwingyError("every seed diverged, so there is no policy")
        # Resolved again, since the user's own parts may have been registered after the folder was opened.
        settings = resolve(results.variant.settings.in_effect())
        check_signature(settings, self.signatures[index])
        recipe, numbers = recipe_for(settings, self), jax.device_put(numbers_of(settings))
        expected = state_shapes(recipe).learner.knowledge.weights.parameters.shape
        read = functools.lru_cache(maxsize=1)(lambda part: self.parts[part].read(["parameters"])["parameters"])
        for seed in sorted(seeds or results.sound().seed.tolist(), key=lambda seed: self._places[index, seed]):
            part, row = self._places[index, seed]
            if read(part)[row].shape != expected:
                raise SwingyError(
                    "the stored parameters don't fit the network or features that now go by this run's names"
                )
            yield (
                seed,
                LearnedPolicy(jnp.asarray(read(part)[row]), numbers, recipe, settings.rules.replace(max_trees=NO_CAP)),
            )

    def policy(self, seed: int | None = None, variant: str | None = None) -> LearnedPolicy:
        """The greedy policy of `seed`, or of the first seed that didn't diverge."""
        seeds = self.results(variant).sound().seed[:1].tolist() if seed is None else [seed]
        return next(self.policies(variant, seeds))[1]


RunSource = StoredRun | str | os.PathLike[str]


def load_run(source: RunSource) -> StoredRun:
    if isinstance(source, StoredRun):
        return source
    folder = Folder(Path(source))
    if not folder.manifest()["finished"]:
        raise SwingyError(
            f"{folder.path} has not finished; go on with: swingy train --resume --out {shlex.quote(str(folder.path))}"
        )
    return open_folder(folder)


def open_folder(folder: Folder, study: Study | None = None) -> StoredRun:
    signatures = [entry.get("signature") for entry in folder.manifest()["variants"]]
    return StoredRun(study or folder.study(), folder.finished_parts(), signatures, folder.path)


def load_policy(
    source: RunSource, seed: int | None = None, variant: str | None = None, rules: Rules | None = None
) -> Policy:
    """A run's greedy policy, or with "optimal" the best one under `rules`."""
    if is_optimal(source):
        return solve(rules).policy
    return load_run(source).policy(seed, variant)
