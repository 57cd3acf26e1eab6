"""What a variant records of the user's own code and objects, and whether two such records are of the same thing."""

import dataclasses
import functools
import json
import sys
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from swingy_jax.core.struct import Struct
from swingy_jax.provenance.code import digest
from swingy_jax.provenance.listing import Listing
from swingy_jax.provenance.walk import Walk

OF_TRAINING_ALONE = ("target", "optimizer", "exploration", "shaping", "alpha", "epsilon", "temperature")
"""The settings, and the fields of a learner, that a learned policy doesn't depend on."""
_METHODS_OF_TRAINING = ("act", "update", "warm_start")
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_MOST_NAMED = 3


class Change(NamedTuple):
    labels: list[str]
    certain: bool  # if not, it may be harmless, and only training again can tell
    now: str  # the key of the new fingerprint

    def __str__(self) -> str:
        more = len(self.labels) - _MOST_NAMED
        return ", ".join(self.labels[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


@dataclasses.dataclass(frozen=True)
class Fingerprint:
    parts: dict[str, list[str]]  # each part's label and digests
    firm: list[str]  # the labels of those for which any change is one of meaning
    of_policy: list[str]  # and of those that a learned policy depends on
    fields: list[str]
    python: str
    sources: dict[str, str] = dataclasses.field(default_factory=dict, compare=False, repr=False)  # texts, by path

    @functools.cached_property
    def key(self) -> str:
        return digest(json.dumps(self.to_json()))[:10]

    def to_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("parts", "firm", "of_policy", "fields", "python")}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Fingerprint:
        parts = {str(label): list(digests) for label, digests in dict(stored["parts"]).items()}
        return cls(parts, list(stored["firm"]), list(stored["of_policy"]), list(stored["fields"]), stored["python"])

    def change_to(self, now: Fingerprint, training: bool = True) -> Change | None:
        """Unless it is for `training`, only what the policy depends on counts."""
        labels = [*self.parts, *now.parts] if training else [*self.of_policy, *now.of_policy]
        changed = [
            label
            for label in dict.fromkeys(labels)
            if set(self.parts.get(label, ())).isdisjoint(now.parts.get(label, ()))
        ]
        if not changed:
            return None
        certain = [label for label in changed if label in self.firm and label in now.firm]
        # A new field comes with code that uses it. Code with no text is known only by one version's bytecode.
        if not certain or set(now.fields) - set(self.fields) or self.python != now.python:
            return Change(certain or changed, certain=False, now=now.key)
        return Change(certain, certain=True, now=now.key)


def _walk(things: Mapping[str, object], left_out: Collection[str]) -> Walk:
    walk = Walk(left_out)
    for setting, thing in things.items():
        if setting not in left_out:
            walk.add_setting(setting, thing)
    return walk


def _definition(thing: object) -> object:
    if isinstance(thing, functools.partial):
        return _definition(thing.func)
    return thing if hasattr(thing, "__name__") else type(thing)


def sources_of(things: Mapping[str, object], names: Mapping[str, str]) -> dict[str, str]:
    """The text of each file that would make `things` again, and register them under their stored `names`."""
    listing, walk = Listing(), _walk(things, ())
    for definition in [*map(_definition, things.values()), *walk.definitions]:
        listing.add(definition)
    for setting, thing in things.items():
        # Any other object's arguments are lost with it, so its class can't stand in for it.
        is_made_again = isinstance(thing, Struct | functools.partial) or hasattr(thing, "init_with_output")
        listing.register(_definition(thing) if is_made_again else thing, names[setting].partition("(")[0])
    return ({"plugin.py": listing.text()} if listing.text() else {}) | listing.modules


def fingerprint_of(things: Mapping[str, object]) -> Fingerprint:
    """`things` are settings that hold something of the user's."""
    whole, policy = _walk(things, ()), _walk(things, OF_TRAINING_ALONE + _METHODS_OF_TRAINING)
    return Fingerprint(
        parts={label: list(digests) for label, digests in whole.parts.items()},
        firm=sorted(whole.firm),
        of_policy=sorted(label for label in whole.parts if label.partition(" #")[0] in policy.parts),
        fields=sorted(whole.fields),
        python=_PYTHON,
    )
