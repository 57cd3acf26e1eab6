"""A study: named variants of the settings, each trained on the same seeds. A single run has one variant."""

import dataclasses
import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import tomli_w

from swingy_jax.config.settings import Settings
from swingy_jax.config.settings.effects import in_effect
from swingy_jax.config.settings.fields import plain
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.settings.names import written_name
from swingy_jax.core import plugins
from swingy_jax.provenance.fingerprint import Fingerprint

FORMAT, MAX_SEED = 3, 2**32 - 1
_MODELS = {"table": "a table", "linear": "a linear model", "network": "a network"}
_TARGETS = {
    "q-learning": "Q-learning",
    "sarsa": "SARSA",
    "expected-sarsa": "Expected SARSA",
    "double": "double Q-learning",
    "monte-carlo": "Monte Carlo",
    "monte-carlo-first": "first-visit Monte Carlo",
}


class Conventions(NamedTuple):
    """Choices that no setting makes. A variant keeps those of the format that it was started in."""

    even_points: bool = False  # the curve's points are evenly spaced, whatever the budget
    flat_images: bool = False  # an observation that is an image is seen as a vector
    ids_repeat: bool = False  # other folders' variants have the same ids
    rewrites: bool = True  # its learner is rewritten for speed, which can move the last bit of a sum


@dataclasses.dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings
    coordinates: tuple[str, ...] = ()  # the pieces of its name: a named variant, then a value of each grid
    numbered_names: dict[str, str] = dataclasses.field(default_factory=dict, compare=False)  # where things share one
    format: int = FORMAT  # of the folder that it was started in
    conventions: Conventions = Conventions()  # noqa: RUF009
    id: int = dataclasses.field(default=0, compare=False)  # what its records call it
    signature: dict[str, list[float]] = dataclasses.field(default_factory=dict, compare=False)
    fingerprint: Fingerprint | None = dataclasses.field(default=None, compare=False)  # of the user's own things

    @functools.cached_property
    def _plain(self) -> Written:
        values = in_effect(self.settings)
        for name, value in values.items():
            if (
                "." in name
                or (isinstance(value, tuple) and not hasattr(value, "update"))
                or isinstance(value, int | float)
            ):
                values[name] = plain(value)
            else:
                values[name] = self.numbered_names.get(name) or written_name(name, value)
        if "init" in values:
            values["init"] = str(getattr(self.settings.init, "path", self.settings.init) or "a run in memory")
        if isinstance(follow := self.settings.follow, str) and Path(follow).parent.name == "teachers":
            values["follow"] = Path(follow).stem
        return values

    def plain(self) -> Written:
        """The settings in effect, as TOML and JSON can hold them."""
        return dict(self._plain)

    def same_as(self, other: Variant) -> bool:
        """Whether their seeds may be pooled. Users' code that has no fingerprint is the same only as itself."""
        if self._plain != other._plain or self.signature != other.signature:
            return False
        if self.conventions._replace(rewrites=True) != other.conventions._replace(rewrites=True):
            return False
        if self.fingerprint and other.fingerprint:
            return self.fingerprint.change_to(other.fingerprint) is None
        unsigned = self.settings.users_things().keys() - self.signature.keys()
        return not unsigned or (self.id == other.id and not self.conventions.ids_repeat)

    def describe(self) -> str:
        """Which learner this is, in a few words."""
        settings, name_of = self.settings, plugins.name_of
        where = "" if settings.on_swingy else f", in {name_of(settings.env)}"
        if settings.learner is not None:
            return name_of(settings.learner) + where
        method = _TARGETS[target] if isinstance(target := settings.target, str) else f"the target {name_of(target)}"
        if settings.follow is not None:
            method = f"the values of {self._plain['follow']} by {method if settings.monte_carlo else 'TD'}"
        if settings.replay:
            method += " with replay"
        elif settings.td_lambda:
            method += f" with λ = {settings.td_lambda:g}"
        model = "tiles" if settings.encoding == "tiles" else _MODELS[settings.model]
        return f"{method}, in {model} on the features {name_of(settings.features)}{where}"


@dataclasses.dataclass(frozen=True)
class Study:
    name: str
    seeds: range
    variants: tuple[Variant, ...]
    written: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)  # by the user, and not by a preset
    shared: dict[str, object] | None = dataclasses.field(default=None, compare=False)
    """What the user wrote for all the variants, which one that is added later gets too. Format 2 didn't keep it."""

    def to_toml(self) -> str:
        """A file that trains the same study again, whatever becomes of the presets and defaults."""
        tables = {variant.name: variant.plain() for variant in self.variants}
        common = {
            name: value
            for name, value in self.variants[0].plain().items()
            if all(table.get(name) == value for table in tables.values())
        }
        content = {"name": self.name, "seeds": len(self.seeds), "seed": self.seeds.start, **common}
        if list(tables) != [self.name]:
            content["variants"] = {
                variant: {name: value for name, value in table.items() if name not in common}
                for variant, table in tables.items()
            }
        return tomli_w.dumps(content)

    def describe(self) -> str:
        """What is trained, in a line."""
        what, *others = dict.fromkeys(variant.describe() for variant in self.variants)
        if others:
            what += f", and {len(others)} more"
        size = "1 seed" if len(self.seeds) == 1 else f"{len(self.seeds):,} seeds"
        if len(self.variants) > 1:
            size = f"{len(self.variants):,} variants × {size}"
        budgets = {(variant.settings.games, variant.settings.ticks) for variant in self.variants}
        if len(budgets) == 1:
            games, ticks = budgets.pop()
            size += f" of {games:,} games" if games else f" of {ticks:,} ticks"
        return f"{what}; {size}"

    def with_variants(self, variants: Iterable[Variant]) -> Study:
        return dataclasses.replace(self, variants=tuple(variants))
