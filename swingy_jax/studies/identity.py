"""Whether the user's code and objects are still the ones that made a stored variant."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NoReturn

from swingy_jax.config.study import Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.provenance.fingerprint import Change, fingerprint_of, sources_of
from swingy_jax.training.policy import LearnedPolicy


def _things(variant: Variant) -> dict[str, object]:
    """A teacher that was learned is left out, since its name is a digest of its arrays."""
    things = variant.settings.users_things()
    return {name: thing for name, thing in things.items() if not isinstance(thing, LearnedPolicy)}


def fingerprinted(variants: Iterable[Variant]) -> Iterator[Variant]:
    """Each with the fingerprint and the sources of its things, as they are now."""
    sources: dict[str, dict[str, str]] = {}
    for variant in variants:
        if not (things := _things(variant)):
            yield variant
            continue
        fingerprint = fingerprint_of(things)
        if fingerprint.key not in sources:
            names = {name: str(variant.plain()[name]).removeprefix("own:") for name in things}
            sources[fingerprint.key] = sources_of(things, names)
        yield dataclasses.replace(
            variant, fingerprint=dataclasses.replace(fingerprint, sources=sources[fingerprint.key])
        )


def change_in(variant: Variant, training: bool) -> Change | None:
    """How its things now differ from its stored fingerprint. Unless for `training`, only its policy's count."""
    return variant.fingerprint.change_to(fingerprint_of(_things(variant)), training) if variant.fingerprint else None


def refuse(change: Change, what: str) -> NoReturn:
    raise SwingyError(
        f"{change} changed after {what} was trained; train a new run, "
        "or go back to the code that made it, which a run folder keeps under sources/"
    )


def refuse_if_certain(change: Change, what: str) -> None:
    if change.certain:
        refuse(change, what)
