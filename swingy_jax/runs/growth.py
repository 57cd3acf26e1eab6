"""Going on with a stored study, which may have grown by seeds or variants and by nothing else."""

import contextlib
import dataclasses
from collections.abc import Collection, Mapping

from swingy_jax.config.grids import load_study
from swingy_jax.config.settings.fields import changed_settings, is_at_default
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.sources import STRUCTURE, content_of
from swingy_jax.config.study import Study, Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.runs.folder import Folder

_OF_EVALUATION = frozenset({"eval_games", "eval_max_trees", "eval_ticks", "eval_ticks_high_gravity", "evaluations"})


class Changed(SwingyError):
    """The study would not train what the stored one has."""


def _difference(old: Variant, new: Variant, ignored: Collection[str]) -> str | None:
    before, after = old.plain(), new.plain()
    for name in before | after:
        is_new_field = name.startswith("learner.") and name not in before and is_at_default(new.settings.learner, name)
        if before.get(name) != after.get(name) and not is_new_field and name not in ignored:
            return f"{name} was {before.get(name)} and is now {after.get(name)}"
    return None


def _kept_defaults(stored: Study, study: Study) -> frozenset[str]:
    """How a variant is judged by default may change between versions. A stored one goes on as it began."""
    return _OF_EVALUATION - study.written - (stored.shared or {}).keys()


def partners(stored: Study, study: Study, ignored: Collection[str] = ()) -> dict[str, Variant]:
    """The stored variant for each of `study`'s names that has one. Each must still be there, under any name."""
    if study.seeds.start > stored.seeds.start or study.seeds.stop < stored.seeds.stop:
        raise Changed(
            f"seeds were {stored.seeds[0]} to {stored.seeds[-1]} and are now {study.seeds[0]} to {study.seeds[-1]}"
        )
    free, found = {variant.name: variant for variant in study.variants}, {}
    for old in sorted(stored.variants, key=lambda old: old.name not in free):
        rivals = [free[old.name]] if old.name in free else list(free.values())
        if (new := next((rival for rival in rivals if not _difference(old, rival, ignored)), None)) is not None:
            found[free.pop(new.name).name] = old
        elif len(rivals) == 1 and (old.name in free or len(stored.variants) == 1):
            raise Changed(_difference(old, rivals[0], ignored))
        else:
            raise Changed(f"no variant has the settings of {old.name!r}")
    return found


def _continuing(new: Variant, old: Variant, kept_defaults: Collection[str]) -> Variant:
    """`new`, with the identity of `old`, and with its point of the grid, which a config doesn't keep."""
    named = old if old.name == new.name or not new.coordinates else new
    return dataclasses.replace(
        new,
        name=named.name,
        coordinates=named.coordinates,
        settings=new.settings.model_copy(update={name: getattr(old.settings, name) for name in kept_defaults}),
        id=old.id,
        format=old.format,
        conventions=old.conventions,
        signature=new.signature | old.signature,
        fingerprint=old.fingerprint,
    )


def grown(stored: Study, latest: Study, study: Study) -> Study:
    """`study`, as a continuation. It must hold all of `stored`. What only `latest` has added may be withdrawn."""
    kept_defaults = _kept_defaults(stored, study)
    old = partners(stored, study, kept_defaults)
    stored_ids = {variant.id for variant in stored.variants}
    added = {variant.name: variant for variant in latest.variants if variant.id not in stored_ids}
    for new in study.variants:
        if new.name not in old and new.name in added and not _difference(added[new.name], new, kept_defaults):
            old[new.name] = added[new.name]
    variants = [_continuing(new, old[new.name], kept_defaults) if new.name in old else new for new in study.variants]
    shared = latest.shared if study.shared is None else study.shared
    return dataclasses.replace(study, name=stored.name, variants=tuple(variants), shared=shared)


def _if_it_continues(stored: Study, shared: Mapping[str, object], given: Mapping[str, object]) -> Study | None:
    with contextlib.suppress(SwingyError):
        study = load_study(shared, given, stored.seeds)
        partners(stored, study, _kept_defaults(stored, study))
        return study
    return None


def _shared_in_earlier_formats(folder: Folder, given: Mapping[str, object]) -> Written:
    """They didn't say what was written for all the variants. It is the least that makes the stored ones again."""
    stored = folder.study()
    shared = {name: value for name, value in content_of(folder.config).items() if name not in STRUCTURE}
    judged = {name: value for name, value in shared.items() if name in _OF_EVALUATION}
    for name in [name for name in shared if name not in judged]:
        fewer = {other: value for other, value in shared.items() if other != name}
        # Most of a config's settings are defaults, and some of those would be refused as having no effect.
        with contextlib.suppress(SwingyError):
            partners(stored, load_study(fewer, given, stored.seeds, check_effects=False))
            shared = fewer
    return shared


def resumed(folder: Folder, given: Mapping[str, object]) -> Study:
    """The stored study, with the `given` settings. A grid or variants replace its own, and the rest may be left out."""
    given, latest = {name: value for name, value in given.items() if value is not None}, folder.latest()
    # A learner that is given again brings its own fields, which the stored ones must not silently replace.
    fields = changed_settings(given.get("learner"))
    if not given.keys() & {"grid", "variants", "suite"}:
        return load_study(latest.config, fields | given)
    stored = folder.study()
    if study := _if_it_continues(stored, {}, given):
        return study
    shared = _shared_in_earlier_formats(folder, given) if stored.shared is None else stored.shared
    return load_study(shared | fields, given, stored.seeds)
