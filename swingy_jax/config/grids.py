"""From what a user wrote, with its grids and variants, to a checked `Study`."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from swingy_jax.config.labels import labels, numbered
from swingy_jax.config.routing import is_off, routed
from swingy_jax.config.settings import BUILT_IN, Settings, conflicts, resolve
from swingy_jax.config.settings.effects import lacks
from swingy_jax.config.settings.fields import changed_settings, plain
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.settings.model import SCHEDULED
from swingy_jax.config.settings.names import refuse_ambiguous, written_name
from swingy_jax.config.sources import STRUCTURE, Source, content_of, preset_under, settings_table
from swingy_jax.config.study import MAX_SEED, Study, Variant
from swingy_jax.config.suites import tasks_of
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError, as_number, whole_number
from swingy_jax.core.struct import Struct

MAX_VARIANTS, MAX_RUNS, MAX_NAME = 4096, 10**6, 200
Layers = list[Written]
"""A variant's settings from the weakest to the strongest: the file's, its own, and its point of the grid."""


def kept_teacher(settings: Written, folder: Path) -> Written:
    """`settings`, with a `follow` that names a copy in `folder` as the path of that copy."""
    follow = settings.get("follow")
    if (
        isinstance(follow, str)
        and follow.startswith("teacher-")
        and (path := folder / "teachers" / f"{follow}.npz").is_file()
    ):
        return settings | {"follow": str(path.resolve())}
    return settings


def _name(value: object) -> str:
    name = str(value)
    if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise SwingyError(f"a name must be one line of 1 to {MAX_NAME} printable characters, not {name!r:.60}")
    return name


def _grid(value: object) -> dict[str, list[Any]]:
    grid = settings_table(value, "a grid", ("preset",))
    for name, values in grid.items():
        if not (isinstance(values, list | tuple | range) or getattr(values, "shape", None)) or not len(values):
            raise SwingyError(f"the grid's {name} must be a list of at least one value, not {values!r:.60}")
        grid[name] = [item if isinstance(item, str) else as_number(item) for item in values[: MAX_VARIANTS + 1]]
    return grid


def _top_layer(content: Written) -> Written:
    return {name: value for name, value in content.items() if name == "preset" or name not in STRUCTURE}


def _expand(content: Written) -> Iterator[tuple[tuple[str, ...], Layers]]:
    """Each variant's coordinates and layers."""
    named = content.get("variants", {None: {}})
    if not isinstance(named, Mapping) or not named:
        raise SwingyError("variants must hold at least one table, such as [variants.greedy]")
    if "grid" in content and not content["grid"]:
        raise SwingyError("the grid is empty")
    top, total = _top_layer(content), 0
    for name, table in named.items():
        of_variant = settings_table(table, f"variant {name!r}", ("preset", "grid"))
        grid = _grid(content.get("grid", {})) | _grid(of_variant.pop("grid", {}))
        if clash := grid.keys() & of_variant.keys():
            raise SwingyError(f"{min(clash)} is set both by variant {name!r} and by a grid")
        tasks = tasks_of(content.get("suite"), top | of_variant | grid)
        if (total := total + len(tasks) * math.prod(map(len, grid.values()))) > MAX_VARIANTS:
            raise SwingyError(f"a study may have at most {MAX_VARIANTS:,} variants")
        axes = [list(zip(labels(setting, values), values, strict=True)) for setting, values in grid.items()]
        for point in itertools.product(*axes):
            values = {setting: value for setting, (_, value) in zip(grid, point, strict=True)}
            coordinates = (*([] if name is None else [_name(name)]), *(label for label, _ in point))
            for task_coordinates, task in tasks:
                yield (*coordinates, *map(_name, task_coordinates)), [top, of_variant, values | task]


def _touched(layer: Written) -> set[str]:
    """A new budget replaces the old, in either unit."""
    return layer.keys() | ({"ticks", "games"} if layer.keys() & {"ticks", "games"} else set())


def _written(layers: Layers) -> Written:
    merged: Written = {}
    for layer in layers:
        merged = {name: value for name, value in merged.items() if name not in _touched(layer)} | layer
    return merged


def _settings(layers: Layers, folder: Path | None, strict: bool) -> Settings:
    written = _written(layers)
    preset = preset_under(written.pop("preset"), written) if "preset" in written else {}
    given = preset | (routed(written, layers[-2], stored=bool(folder)) if strict else written)
    settings = resolve(kept_teacher(given, folder) if folder else given, strict)
    for name, value in (layers[-1] if folder else written).items():
        refuse_ambiguous(name, value)
    if not folder:
        conflicts.check_as_written(settings, written)
    return settings


def _variants(content: Written, options: Written, folder: Path | None, strict: bool) -> list[Variant]:
    variants: dict[str, Variant] = {}
    distinct: dict[str, tuple[str, str]] = {}
    for coordinates, layers in _expand(content):
        name = ", ".join(coordinates) or _name(content["name"])
        if clash := _touched(options) & layers[-1].keys():
            raise SwingyError(f"{min(clash)} has a grid, so it can't also be given one value")
        if name in variants:
            raise SwingyError(f"two variants are both {name!r}")
        before, after = (repr(sorted(_written(stack).items())) for stack in (layers, [*layers, options]))
        if (twin := distinct.setdefault(after, (name, before)))[1] != before:
            raise SwingyError(f"the options replace all that sets the variants {twin[0]!r} and {name!r} apart")
        try:
            variants[name] = Variant(name, _settings([*layers, options], folder, strict), coordinates)
        except SwingyError as error:
            raise SwingyError(f"variant {name!r}: {error}" if coordinates else str(error)) from None
    return list(variants.values())


def _with_numbered_names(variants: list[Variant]) -> list[Variant]:
    """Two functions of one name must not be stored as one."""
    renamed: list[dict[str, str]] = [{} for _ in variants]
    for setting in (*BUILT_IN, *SCHEDULED, "follow"):
        things = [getattr(variant.settings, setting) for variant in variants]
        things = [type(thing) if setting == "learner" and isinstance(thing, Struct) else thing for thing in things]
        things = [thing.name if isinstance(thing, plugins.Unregistered) else thing for thing in things]
        written = [written_name(setting, thing) for thing in things]
        for names, before, after in zip(renamed, written, numbered(written, things), strict=True):
            if after != before and "(" not in before and not before.startswith("teacher-"):
                names[setting] = after
    pairs = zip(variants, renamed, strict=True)
    return [dataclasses.replace(variant, numbered_names=names) for variant, names in pairs]


def _lacked_by_all(name: str, variants: list[Variant]) -> str | None:
    needs = [lacks(variant.settings, name) for variant in variants]
    return needs[0] if all(needs) else None


def _refuse_idle(content: Written, options: Written, variants: list[Variant], strict: bool) -> None:
    """A setting that changes nothing is a mistake, and a study of it would compare equal things."""
    expanded = [layers for _, layers in _expand(content)]
    gridded = {name for layers in expanded for name in layers[-1]}
    written = [item for layers in expanded for layer in layers[:-1] for item in layer.items()]
    changed = {name for name, value in written if not is_off(name, value)}
    for name in sorted(gridded | changed | options.keys()):
        if (needed := _lacked_by_all(name, variants)) is None:
            continue
        # An option may switch off what a file's setting needs, unless the file has a grid of that setting.
        excusable = options and "learner" not in options and name not in gridded | options.keys()
        if not excusable or _lacked_by_all(name, _variants(content, {}, None, strict)):
            raise SwingyError(f"{name} has no effect here: it needs {needed}")


def _refuse_idle_labels(content: Written, variants: list[Variant]) -> None:
    """A row that is labelled with a value of a grid must have used it."""
    for variant, (_, layers) in zip(variants, _expand(content), strict=True):
        for name in layers[-1]:
            if needed := lacks(variant.settings, name):
                raise SwingyError(
                    f"variant {variant.name!r}: {name} has no effect here: it needs {needed}. "
                    "Put that grid inside the variants that use it, as in [variants.NAME.grid]"
                )


def _shared(content: Written, options: Written) -> dict[str, object]:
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
    overrides: Mapping[str, object] | None = None,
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
    is_stored = not isinstance(source, Mapping) and Path(source).name in ("config.toml", "growth.toml")
    folder = Path(source).parent if is_stored and Path(source).with_name("run.json").is_file() else None  # type: ignore[arg-type]
    variants = _variants(content, options, folder, strict)
    if check_effects:
        _refuse_idle({} if folder else content, options, variants, strict)
        if not folder:
            _refuse_idle_labels(content, variants)
    count = whole_number("seeds", content.get("seeds", len(seeds)), 1, MAX_RUNS)
    first = whole_number("seed", content.get("seed", seeds.start), 0, MAX_SEED - count + 1)
    if count * len(variants) > MAX_RUNS:
        raise SwingyError(f"a study may have at most {MAX_RUNS:,} runs, counting seeds × variants")
    with_ids = (
        dataclasses.replace(variant, id=number) for number, variant in enumerate(_with_numbered_names(variants))
    )
    written = frozenset(
        options if folder else (name for _, layers in _expand(content) for name in _written([*layers, options]))
    )
    shared = None if folder else _shared(content, options)
    return Study(_name(content["name"]), range(first, first + count), tuple(with_ids), written, shared)
