"""Going on with a stored study, which may have grown by seeds or variants and by nothing else."""

import dataclasses

from swingy_jax.config.study import Study, Variant
from swingy_jax.core.errors import SwingyError


class Changed(SwingyError):
    """The study would not train what the stored one has."""


def _difference(old: Variant, new: Variant) -> str | None:
    before, after = old.plain(), new.plain()
    name = next((name for name in before | after if before.get(name) != after.get(name)), None)
    return name and f"{name} was {before.get(name)} and is now {after.get(name)}"


def partners(stored: Study, study: Study) -> dict[str, Variant]:
    """The stored variant for each of `study`'s names that has one. Each must still be there, under any name."""
    if study.seeds.start > stored.seeds.start or study.seeds.stop < stored.seeds.stop:
        raise Changed(
            f"seeds were {stored.seeds[0]} to {stored.seeds[-1]} and are now {study.seeds[0]} to {study.seeds[-1]}"
        )
    free, found = {variant.name: variant for variant in study.variants}, {}
    for old in sorted(stored.variants, key=lambda old: old.name not in free):
        rivals = [free[old.name]] if old.name in free else list(free.values())
        if (new := next((rival for rival in rivals if not _difference(old, rival)), None)) is None:
            alone = len(rivals) == 1 and (old.name in free or len(stored.variants) == 1)
            raise Changed(_difference(old, rivals[0]) if alone else f"no variant has the settings of {old.name!r}")
        found[free.pop(new.name).name] = old
    return found


def grown(stored: Study, study: Study) -> Study:
    """`study`, whose variants keep the identities of the stored ones, and their grids, which a config doesn't keep."""

    def continuing(new: Variant, old: Variant | None) -> Variant:
        if old is None:
            return new
        named = old if old.name == new.name or not new.coordinates else new
        kept = {"id": old.id, "format": old.format, "signature": new.signature | old.signature}
        return dataclasses.replace(new, name=named.name, coordinates=named.coordinates, **kept)  # type: ignore[arg-type]

    old = partners(stored, study)
    return Study(stored.name, study.seeds, tuple(continuing(new, old.get(new.name)) for new in study.variants))
