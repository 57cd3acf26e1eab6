"""Where settings come from: a preset, a TOML file or a dict."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from swingy_jax.config.settings import canonical
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.settings.model import NESTED
from swingy_jax.config.settings.names import check_name
from swingy_jax.core.errors import SwingyError, as_number, unknown

Source = str | os.PathLike[str] | Mapping[str, object]
"""A preset's name, a TOML file, or what such a file would hold."""

MAX_FILE_BYTES = 2**22
PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
STRUCTURE = ("name", "seeds", "seed", "preset", "grid", "variants", "suite")
# Each of a preset's parallel games gets at least this much of the budget, or most would end before any learning.
_LEAST_GAMES_EACH, _LEAST_TICKS_EACH = 64, 1000
# More games than this speed up only a GPU, and collide more in a table, so each needs this many times as much.
_WIDE, _MORE_IF_WIDE = 512, 20


def read_toml(path: Path) -> Written:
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
        line = text.split("\n")[int(where[1]) - 1] if where else None
        quoted = f": {line!r:.80}" if line else ""  # as a repr, so that odd spaces show
        raise SwingyError(f"{path} is not valid TOML: {error}{quoted}") from None
    except OSError as error:
        raise SwingyError(f"can't read {path}: {error.strerror}") from None


def settings_table(value: object, what: str, allowed: tuple[str, ...] = ()) -> Written:
    """A table of settings, under their canonical names. TOML reads `learner.x = 1` as a table inside it."""
    if not isinstance(value, Mapping):
        raise SwingyError(f"{what} must be a table of settings, not {value!r:.60}")
    table: Written = {}
    waiting = [(canonical(key), entry) for key, entry in value.items()]
    while waiting:
        name, entry = waiting.pop(0)
        if name.partition(".")[0] in NESTED and isinstance(entry, Mapping) and entry:
            waiting[:0] = [(f"{name}.{key}", inner) for key, inner in entry.items()]
            continue
        if name in table:
            raise SwingyError(f"{name} is given twice")
        if name in STRUCTURE and name not in allowed:
            raise SwingyError(f"{name} can't be set in {what}; put it at the top of the file")
        check_name(name, allowed)
        table[name] = entry
    return table


def content_of(source: Source) -> Written:
    if isinstance(source, Mapping):
        return {"name": "run"} | settings_table(source, "the settings", STRUCTURE)
    if not isinstance(source, str | os.PathLike):
        is_learner = hasattr(source, "update") or hasattr(source, "action_callback")
        advice = "; write learner=..." if is_learner else ""
        raise SwingyError(f"expected a preset, a TOML file or a dict of settings, not {source!r:.60}{advice}")
    path = Path(source)
    if isinstance(source, str) and not path.suffix and len(path.parts) <= 1 and not path.is_file():
        return {"name": source.strip().lower(), "preset": source}
    return {"name": path.stem} | settings_table(read_toml(path), str(path), STRUCTURE)


def preset_under(name: object, written: Written) -> Written:
    """A preset, without what the `written` settings replace or leave no place for."""
    key = canonical(name).replace("_", "-")
    if key not in PRESETS:
        raise SwingyError(unknown("preset", name, PRESETS))
    preset, dropped = read_toml(PRESETS[key]), set()
    if written.keys() & {"ticks", "games"}:
        dropped |= {"ticks", "games"}
    if written.get("features", preset["features"]) != preset["features"]:
        dropped.add("bins")
    if canonical(written.get("env", "swingy")) != "swingy":
        dropped |= {"features", "bins", "loss", "initial_value"}  # all made for this game's rewards and observations
    preset = {name: value for name, value in preset.items() if name not in dropped}
    for unit, least in (("games", _LEAST_GAMES_EACH), ("ticks", _LEAST_TICKS_EACH)):
        if type(budget := as_number(written.get(unit))) in (int, float) and "parallel_games" in preset:
            preset["parallel_games"] = _fitted(preset["parallel_games"], budget, least)
    return preset


def _fitted(parallel_games: int, budget: float, least_each: int) -> int:
    while parallel_games > 1:
        needed_each = least_each * _MORE_IF_WIDE if parallel_games > _WIDE else least_each
        if parallel_games * needed_each <= budget:
            break
        parallel_games //= 2
    return parallel_games
