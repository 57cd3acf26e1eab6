"""A study: named variants of the settings, each trained on the same seeds. A single run has one variant."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import tomli_w

from swingy_jax.config.settings import Settings
from swingy_jax.config.settings.fields import plain
from swingy_jax.config.settings.names import written_name
from swingy_jax.core import plugins

FORMAT, MAX_SEED = 2, 2**32 - 1
_TARGETS = {
    "q-learning": "Q-learning",
    "sarsa": "SARSA",
    "expected-sarsa": "Expected SARSA",
    "double": "double Q-learning",
    "monte-carlo": "Monte Carlo",
    "monte-carlo-first": "first-visit Monte Carlo",
}


@dataclasses.dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings
    coordinates: tuple[str, ...] = ()  # the pieces of its name: a named variant, then a value of each grid
    own_names: dict[str, str] = dataclasses.field(default_factory=dict, compare=False)  # where two things share one
    format: int = FORMAT  # of the folder that it was started in, which settles how it trains
    id: int = dataclasses.field(default=0, compare=False)  # what its records call it
    signature: dict[str, list[float]] = dataclasses.field(default_factory=dict, compare=False)

    @functools.cached_property
    def _plain(self) -> dict[str, Any]:
        values = self.settings.in_effect()
        for name, value in values.items():
            if (
                "." in name
                or (isinstance(value, tuple) and not hasattr(value, "update"))
                or isinstance(value, int | float)
            ):
                values[name] = plain(value)
            else:
                values[name] = self.own_names.get(name) or written_name(name, value)
        if "init" in values:
            values["init"] = str(getattr(self.settings.init, "path", self.settings.init) or "a run in memory")
        if isinstance(follow := self.settings.follow, str) and Path(follow).parent.name == "teachers":
            values["follow"] = Path(follow).stem
        return values

    def plain(self) -> dict[str, Any]:
        """The settings in effect, as TOML and JSON can hold them."""
        return dict(self._plain)

    def describe(self) -> str:
        """Which learner this is, in a few words."""
        s, name = self.settings, plugins.name_of
        where = "" if s.on_swingy else f", in {name(s.env)}"
        if s.learner is not None:
            return name(s.learner) + where
        method = _TARGETS[s.target] if isinstance(s.target, str) else f"the target {name(s.target)}"
        if s.follow is not None:
            method = f"the values of {self._plain['follow']} by {method if s.monte_carlo else 'TD'}"
        model = "a table" if s.model == "table" else "tiles" if s.sparse else f"a {s.model}".replace("ar", "ar model")
        extra = " with replay" if s.replay else f" with λ = {s.td_lambda:g}" if s.td_lambda else ""
        return f"{method}{extra}, in {model} on the features {name(s.features)}{where}"


@dataclasses.dataclass(frozen=True)
class Study:
    name: str
    seeds: range
    variants: tuple[Variant, ...]
    written: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)  # by the user, and not by a preset

    def to_toml(self) -> str:
        """A file that trains the same study again, whatever becomes of the presets and defaults."""
        each = {variant.name: variant.plain() for variant in self.variants}
        first = next(iter(each.values()))
        common = {name: value for name, value in first.items() if all(own.get(name) == value for own in each.values())}
        content = {"name": self.name, "seeds": len(self.seeds), "seed": self.seeds.start, **common}
        if list(each) != [self.name]:
            content["variants"] = {
                name: {k: v for k, v in own.items() if k not in common} for name, own in each.items()
            }
        return tomli_w.dumps(content)

    def describe(self) -> str:
        """What is trained, in a line."""
        learners = list(dict.fromkeys(variant.describe() for variant in self.variants))
        budgets = {
            f"{v.settings.games:,} games" if v.settings.games else f"{v.settings.ticks:,} ticks" for v in self.variants
        }
        counts = [f"{len(self.variants):,} variants"] * (len(self.variants) > 1) + [f"{len(self.seeds):,} seed"]
        size = " × ".join(counts) + "s" * (len(self.seeds) > 1) + (f" of {min(budgets)}" if len(budgets) == 1 else "")
        return f"{learners[0]}{f', and {len(learners) - 1} more' * (len(learners) > 1)}; {size}"

    def with_variants(self, variants: Any) -> Study:
        return dataclasses.replace(self, variants=tuple(variants))
