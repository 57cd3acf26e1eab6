"""From what a user wrote, with its grids and variants, to a checked `Study`."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from swingy_jax.config.settings import BUILT_IN, Settings, conflicts, resolve
from swingy_jax.config.settings.fields import changed_settings, plain
from swingy_jax.config.settings.model import SCHEDULED
from swingy_jax.config.settings.names import refuse_ambiguous, written_name
from swingy_jax.config.sources import STRUCTURE, Source, content_of, preset_under, settings_table
from swingy_jax.config.study import MAX_SEED, Study, Variant
from swingy_jax.config.suites import tasks_of
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError, as_number, whole_number
from swingy_jax.core.struct import Struct

MAX_VARIANTS, MAX_RUNS, MAX_NAME = 4096, 10**6, 200
Layers = list[dict[str, Any]]
"""A variant's settings from the weakest to the strongest: the file's, its own, and its point of the grid."""


def kept_teacher(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """`settings`, with a `follow` that names a copy in `folder` as the path of that copy."""
    follow = settings.get("follow")
    if (
        isinstance(follow, str)
        and follow.startswith("teacher-")
        and (path := folder / "teachers" / f"{follow}.npz").is_file()
    ):
        return settings | {"follow": str(path.resolve())}
    return settings


def _name(value: Any) -> str:
    name = str(value)
    if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise SwingyError(f"a name must be one line of 1 to {MAX_NAME} printable characters, not {name!r:.60}")
    return name


def _grid(value: Any) -> dict[str, list[Any]]:
    grid = settings_table(value, "a grid", ("preset",))
    for name, values in grid.items():
        if not (isinstance(values, list | tuple | range) or getattr(values, "shape", None)) or not len(values):
            raise SwingyError(f"the grid's {name} must be a list of at least one value, not {values!r:.60}")
        grid[name] = [own if isinstance(own, str) else as_number(own) for own in values[: MAX_VARIANTS + 1]]
    return grid


def _label(setting: str, value: Any, digits: int = 6) -> str:
    if isinstance(value, Struct):
        return plugins.with_arguments(plugins.name_of(value), (), plugins.changed_fields(value))[:80]
    if isinstance(own := plain(value), list):
        return " ".join(_label(setting, item, digits) for item in own)
    if isinstance(own, float):
        return f"{own:.{digits if own % 1 else 12}g}"
    return str(own).lower() if isinstance(own, int) else written_name(setting, value) if value is not None else own


def _labels(setting: str, values: list[Any]) -> list[str]:
    """Tidy, unless that would give two numbers one label. Two things of the user's that share a name are numbered."""
    tidy, full = ([_label(setting, value, digits) for value in values] for digits in (6, 14))
    labels = tidy if len(set(tidy)) == len(set(full)) else full
    return [f"{setting}={label}" for label in _numbered(labels, values)]


def _numbered(names: list[str], things: list[Any]) -> list[str]:
    seen: dict[str, list[int]] = {}
    numbered = []
    for name, thing in zip(names, things, strict=True):
        own = isinstance(plain(thing), str) and not isinstance(thing, str)
        if own and id(thing) not in seen.setdefault(name, []):
            seen[name].append(id(thing))
        place = seen[name].index(id(thing)) if own else 0
        numbered.append(f"{name} #{place + 1}" if place else name)
    return numbered


def _top_layer(content: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in content.items() if name == "preset" or name not in STRUCTURE}


def _expand(content: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], Layers]]:
    """Each variant's coordinates and layers."""
    named = content.get("variants", {None: {}})
    if not isinstance(named, Mapping) or not named:
        raise SwingyError("variants must hold at least one table, such as [variants.greedy]")
    if "grid" in content and not content["grid"]:
        raise SwingyError("the grid is empty")
    top, total = _top_layer(content), 0
    for name, table in named.items():
        own = settings_table(table, f"variant {name!r}", ("preset", "grid"))
        grid = _grid(content.get("grid", {})) | _grid(own.pop("grid", {}))
        if clash := grid.keys() & own.keys():
            raise SwingyError(f"{min(clash)} is set both by variant {name!r} and by a grid")
        tasks = tasks_of(content.get("suite"), top | own | grid)
        if (total := total + len(tasks) * math.prod(map(len, grid.values()))) > MAX_VARIANTS:
            raise SwingyError(f"a study may have at most {MAX_VARIANTS:,} variants")
        axes = [list(zip(_labels(setting, values), values, strict=True)) for setting, values in grid.items()]
        for point in itertools.product(*axes):
            values = {setting: value for setting, (_, value) in zip(grid, point, strict=True)}
            coordinates = (*([] if name is None else [_name(name)]), *(label for label, _ in point))
            for task_coordinates, task in tasks:
                yield (*coordinates, *map(_name, task_coordinates)), [top, own, values | task]


def _touched(layer: dict[str, Any]) -> set[str]:
    """A new budget replaces the old, in either unit."""
    return layer.keys() | ({"ticks", "games"} if layer.keys() & {"ticks", "games"} else set())


def _written(layers: Layers) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        merged = {name: value for name, value in merged.items() if name not in _touched(layer)} | layer
    return merged


def _settings(layers: Layers, folder: Path | None, strict: bool) -> Settings:
    written = _written(layers)
    preset = preset_under(written.pop("preset"), written) if "preset" in written else {}
    settings = resolve(kept_teacher(preset | written, folder) if folder else preset | written, strict)
    for name, value in (layers[-1] if folder else written).items():
        refuse_ambiguous(name, value)
    if not folder:
        conflicts.check_as_written(settings, written)
    return settings


def _variants(content: dict[str, Any], options: dict[str, Any], folder: Path | None, strict: bool) -> list[Variant]:
    variants: dict[str, Variant] = {}
    distinct: dict[str, tuple[str, str]] = {}
    for coordinates, layers in _expand(content):
        name = ", ".join(coordinates) or _name(content["name"])
        if clash := _touched(options) & layers[-1].keys():
            raise SwingyError(f"{min(clash)} has a grid, so it can't also be given one value")
        if name in variants:
            raise SwingyError(f"two variants are both {name!r}")
        before, after = (repr(sorted(_written(own).items())) for own in (layers, [*layers, options]))
        if (twin := distinct.setdefault(after, (name, before)))[1] != before:
            raise SwingyError(f"the options replace all that sets the variants {twin[0]!r} and {name!r} apart")
        try:
            variants[name] = Variant(name, _settings([*layers, options], folder, strict), coordinates)
        except SwingyError as error:
            raise SwingyError(f"variant {name!r}: {error}" if coordinates else str(error)) from None
    return list(variants.values())


def _with_own_names(variants: list[Variant]) -> list[Variant]:
    """Two functions of one name must not be stored as one."""
    names: list[dict[str, str]] = [{} for _ in variants]
    for setting in (*BUILT_IN, *SCHEDULED, "follow"):
        things = [getattr(variant.settings, setting) for variant in variants]
        things = [type(thing) if setting == "learner" and isinstance(thing, Struct) else thing for thing in things]
        things = [thing.name if isinstance(thing, plugins.Unregistered) else thing for thing in things]
        written = [written_name(setting, thing) for thing in things]
        for own, before, after in zip(names, written, _numbered(written, things), strict=True):
            if after != before and "(" not in before and not before.startswith("teacher-"):
                own[setting] = after
    return [dataclasses.replace(variant, numbered_names=own) for variant, own in zip(variants, names, strict=True)]


def _refuse_idle(content: dict[str, Any], options: dict[str, Any], variants: list[Variant], strict: bool) -> None:
    """A setting that changes nothing is a mistake, and a study of it would compare equal things."""
    expanded = [layers for _, layers in _expand(content)]

    def need(name: str, variants: list[Variant]) -> str | None:
        needs = [variant.settings.idle(name) for variant in variants]
        return needs[0] if all(needs) else None

    gridded = {name for layers in expanded for name in layers[-1]}
    written = [item for layers in expanded for layer in layers[:-1] for item in layer.items()]
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    # Spelling out that something is off, as a run's own config does, is no mistake.
    changed = {name for name, value in written if not (isinstance(value, str | bool) and value == defaults.get(name))}
    for name in sorted(gridded | changed | options.keys()):
        if (needed := need(name, variants)) is None:
            continue
        # An option may switch off what a file's setting needs, unless the file has a grid of that setting.
        excusable = options and "learner" not in options and name not in gridded | options.keys()
        if not excusable or need(name, _variants(content, {}, None, strict)):
            own = name in variants[0].settings.learner_settings
            raise SwingyError(
                f"{name} has no effect here: " + (f"write learner.{name}" if own else f"it needs {needed}")
            )


def _shared(content: dict[str, Any], options: dict[str, Any]) -> dict[str, object]:
    """What is written for all the variants, as a file can hold it."""
    written = _written([_top_layer(content), options])
    shared = {name: plain(value) for name, value in written.items()}
    for name in written.keys() & {*BUILT_IN, *SCHEDULED, "follow"}:
        if not isinstance(plain(written[name]), int | float):
            shared[name] = written_name(name, written[name])
    for name in written.keys() & {"init", "follow"}:
        if isinstance(path := getattr(written[name], "path", written[name]), Path):
            shared[name] = str(path)
    return changed_settings(written.get("learner")) | shared


def load_study(
    source: Source,
    overrides: Mapping[str, Any] | None = None,
    seeds: range = range(1),
    strict: bool = True,
    check_effects: bool = True,
) -> Study:
    """Read and check a whole study. `seeds` serve where neither `source` nor `overrides` gives any."""
    given = {name: value for name, value in (overrides or {}).items() if value is not None}
    options = settings_table(given, "the options", STRUCTURE)
    content = content_of(source) | {name: options.pop(name) for name in STRUCTURE if name in options}
    tasks_of(content.get("suite"), options)  # which refuses an option that the tasks set
    # A run's own config was checked when the run began, perhaps by an earlier version.
    is_own = not isinstance(source, Mapping) and Path(source).name in ("config.toml", "growth.toml")
    folder = Path(source).parent if is_own and Path(source).with_name("run.json").is_file() else None  # type: ignore[arg-type]
    variants = _variants(content, options, folder, strict)
    if check_effects:
        _refuse_idle({} if folder else content, options, variants, strict)
    count = whole_number("seeds", content.get("seeds", len(seeds)), 1, MAX_RUNS)
    first = whole_number("seed", content.get("seed", seeds.start), 0, MAX_SEED - count + 1)
    if count * len(variants) > MAX_RUNS:
        raise SwingyError(f"a study may have at most {MAX_RUNS:,} runs, counting seeds × variants")
    numbered = (dataclasses.replace(variant, id=number) for number, variant in enumerate(_with_own_names(variants)))
    written = frozenset(
        options if folder else (name for _, layers in _expand(content) for name in _written([*layers, options]))
    )
    shared = None if folder else _shared(content, options)
    return Study(_name(content["name"]), range(first, first + count), tuple(numbered), written, shared)
