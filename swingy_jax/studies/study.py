"""A study: named variants of the settings, each trained on the same seeds. A single run has one variant."""

import dataclasses
import itertools
import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError, unknown, whole_number
from swingy_jax.studies.settings import BUILT_IN, Settings, canonical, resolve

Source = str | os.PathLike[str] | Mapping[str, Any]
"""A preset's name, a TOML file, or what such a file would hold."""

MAX_VARIANTS, MAX_RUNS, MAX_SEED, MAX_FILE_BYTES, MAX_NAME = 4096, 10**6, 2**32 - 1, 2**22, 200
PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
_STRUCTURE = ("name", "seeds", "seed", "preset", "grid", "variants")


@dataclasses.dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings
    coordinates: tuple[str, ...] = ()  # the pieces of its name: a named variant, then a value of each grid

    def plain(self) -> dict[str, Any]:
        """The settings in effect, as TOML and JSON can hold them."""
        values = self.settings.in_effect()
        values |= {name: plugins.name_of(values[name]) for name in (*BUILT_IN, "follow") if name in values}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


@dataclasses.dataclass(frozen=True)
class Study:
    name: str
    seeds: range
    variants: tuple[Variant, ...]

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

    def with_settings_of(self, other: "Study") -> "Study":
        """These names and grids, which a resolved config doesn't keep, with `other`'s parts, which a folder doesn't."""
        pairs = zip(self.variants, other.variants, strict=True)
        return dataclasses.replace(
            self, variants=tuple(dataclasses.replace(own, settings=new.settings) for own, new in pairs)
        )

    def difference(self, other: "Study") -> str | None:
        """The first way in which `other` would train differently."""
        if self.seeds != other.seeds:
            return f"seeds were {self.seeds[0]} to {self.seeds[-1]} and are now {other.seeds[0]} to {other.seeds[-1]}"
        names = [[variant.name for variant in study.variants] for study in (self, other)]
        if names[0] != names[1] and max(map(len, names)) > 1:
            return "the variants are not the same"
        for old, new in zip(self.variants, other.variants, strict=True):
            before, after = old.plain(), new.plain()
            for name in Settings.model_fields:
                if before.get(name) != after.get(name):
                    return f"{name} was {before.get(name)} and is now {after.get(name)}"
        return None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise SwingyError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB")
        if not (content := tomllib.loads(text)):
            raise SwingyError(f"{path} has no settings")
        return content
    except UnicodeDecodeError:
        raise SwingyError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        where = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(where[1]) - 1] if where else None  # as a repr, so that odd spaces show
        raise SwingyError(f"{path} is not valid TOML: {error}" + f": {line!r:.80}" * bool(line)) from None
    except OSError as error:
        raise SwingyError(f"can't read {path}: {error.strerror}") from None


def _table(value: Any, what: str, allowed: tuple[str, ...] = ()) -> dict[str, Any]:
    """A table of settings, under their canonical names."""
    if not isinstance(value, Mapping):
        raise SwingyError(f"{what} must be a table of settings, not {value!r:.60}")
    table: dict[str, Any] = {}
    for key, entry in value.items():
        name = canonical(key)
        if name in table:
            raise SwingyError(f"{name} is given twice")
        if name in _STRUCTURE and name not in allowed:
            raise SwingyError(f"{name} can't be set in {what}; put it at the top of the file")
        if name not in Settings.model_fields and name not in allowed:
            raise SwingyError(unknown("setting", name, [*Settings.model_fields, *allowed]))
        table[name] = entry
    return table


def _preset(name: Any) -> dict[str, Any]:
    key = canonical(name).replace("_", "-")
    if key not in PRESETS:
        raise SwingyError(unknown("preset", name, PRESETS))
    return read_toml(PRESETS[key])


def _content(source: Source) -> dict[str, Any]:
    if isinstance(source, Mapping):
        return {"name": "run"} | _table(source, "the settings", _STRUCTURE)
    if not isinstance(source, str | os.PathLike):
        raise SwingyError(f"expected a preset, a TOML file or a dict of settings, not {source!r:.60}")
    path = Path(source)
    if isinstance(source, str) and not path.suffix and len(path.parts) <= 1 and not path.is_file():
        return {"name": source.strip().lower(), "preset": source}
    return {"name": path.stem} | _table(read_toml(path), str(path), _STRUCTURE)


def _name(value: Any) -> str:
    name = str(value)
    if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise SwingyError(f"a name must be one line of 1 to {MAX_NAME} printable characters, not {name!r:.60}")
    return name


def _grid(value: Any) -> dict[str, list[Any]]:
    grid = _table(value, "a grid", ("preset",))
    for name, values in grid.items():
        grid[name] = values = values.tolist() if hasattr(values, "tolist") else values
        if not isinstance(values, list | tuple | range) or not values:
            raise SwingyError(f"the grid's {name} must be a list of at least one value, not {values!r:.60}")
    return grid


def _label(value: Any) -> str:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, list | tuple):
        return " ".join(map(_label, value))
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, int) else plugins.name_of(value)


def _expand(content: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], list[dict[str, Any]]]]:
    """Each variant's coordinates, and its layers of settings from the weakest to the strongest."""
    named = content.get("variants", {None: {}})
    if not isinstance(named, Mapping) or not named:
        raise SwingyError("variants must hold at least one table, such as [variants.greedy]")
    if "grid" in content and not content["grid"]:
        raise SwingyError("the grid is empty")
    top = {name: value for name, value in content.items() if name == "preset" or name not in _STRUCTURE}
    total = 0
    for name, table in named.items():
        own = _table(table, f"variant {name!r}", ("preset", "grid"))
        grid = _grid(content.get("grid", {})) | _grid(own.pop("grid", {}))
        if clash := grid.keys() & own.keys():
            raise SwingyError(f"{min(clash)} is set both by variant {name!r} and by a grid")
        if (total := total + math.prod(map(len, grid.values()))) > MAX_VARIANTS:
            raise SwingyError(f"a study may have at most {MAX_VARIANTS:,} variants")
        for values in itertools.product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            labels = [f"{setting}={_label(value)}" for setting, value in point.items()]
            yield (*([] if name is None else [_name(name)]), *labels), [top, own, point]


def _merge(layers: list[dict[str, Any]]) -> dict[str, Any]:
    presets = [layer["preset"] for layer in layers if "preset" in layer]
    merged = _preset(presets[-1]) if presets else {}
    for layer in layers:
        if layer.keys() & {"ticks", "games"}:  # a new budget replaces the old, in either unit
            merged = {name: value for name, value in merged.items() if name not in ("ticks", "games")}
        merged |= layer
    merged.pop("preset", None)
    return merged


def _refuse_rising(layers: list[dict[str, Any]], settings: Settings) -> None:
    """A schedule only falls. A preset's floor gives way to a lower start, but one that the user wrote is a mistake."""
    for start in ("epsilon", "alpha"):
        final = f"{start}_final"
        written = [layer[final] for layer in layers if final in layer and not settings.idle(final)]
        if written and float(written[-1]) > getattr(settings, start) > 0:
            raise SwingyError(f"{final} can't be above {start}")


def _variants(content: dict[str, Any], overrides: dict[str, Any], strict: bool) -> tuple[Variant, ...]:
    variants: dict[str, Variant] = {}
    for coordinates, layers in _expand(content):
        name = ", ".join(coordinates) or _name(content["name"])
        if clash := overrides.keys() & layers[-1].keys():
            raise SwingyError(f"{min(clash)} has a grid, so it can't also be given one value")
        if name in variants:
            raise SwingyError(f"two variants are both {name!r}")
        try:
            variants[name] = Variant(name, resolve(_merge([*layers, overrides]), strict), coordinates)
            _refuse_rising([*layers, overrides], variants[name].settings)
        except SwingyError as error:
            raise SwingyError(f"variant {name!r}: {error}" if coordinates else str(error)) from None
    return tuple(variants.values())


def _refuse_idle(names: set[str], variants: tuple[Variant, ...]) -> None:
    """A setting that changes nothing is a mistake, and a study of it would compare equal things."""
    for name in sorted(names):
        needs = [variant.settings.idle(name) for variant in variants]
        if all(needs):
            raise SwingyError(f"{name} has no effect here: it needs {needs[0]}")


def load_study(
    source: Source, overrides: Mapping[str, Any] | None = None, seeds: int = 1, strict: bool = True
) -> Study:
    """Read and check a whole study. `seeds` is the count if neither `source` nor `overrides` gives one."""
    given = _table(
        {name: value for name, value in (overrides or {}).items() if value is not None}, "the options", _STRUCTURE
    )
    content = _content(source) | {name: given.pop(name) for name in _STRUCTURE if name in given}
    variants = _variants(content, given, strict)
    _refuse_idle(set(given), variants)
    written = {name for _, layers in _expand(content) for layer in layers for name in layer} - {"preset"}
    if idle := {name for name in written if all(variant.settings.idle(name) for variant in variants)}:
        _refuse_idle(idle, _variants(content, {}, strict) if given else variants)  # unless an option made it so
    count = whole_number("seeds", content.get("seeds", seeds), 1, MAX_RUNS)
    first = whole_number("seed", content.get("seed", 0), 0, MAX_SEED - count + 1)
    if count * len(variants) > MAX_RUNS:
        raise SwingyError(f"a study may have at most {MAX_RUNS:,} runs, counting seeds × variants")
    return Study(_name(content["name"]), range(first, first + count), variants)
