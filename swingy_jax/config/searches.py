"""Searches: the values that each setting may take, and trials spread evenly over them."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np
import scipy

from swingy_jax.config.settings import canonical
from swingy_jax.config.settings.fields import plain
from swingy_jax.config.settings.model import NESTED
from swingy_jax.core.errors import SwingyError, as_number, unknown

_RANGE_KEYS = ("low", "high", "log", "whole")
_SOBOL_POINTS_LOG2 = 14  # four times the most variants that a study may have, since some points may repeat a trial


@dataclasses.dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, both included."""

    low: float
    high: float
    log: bool = False
    whole: bool | None = None  # None leaves it to the setting's type

    def at(self, share: float) -> float:
        """The value that lies a `share` of the way along, from 0 up to but not including 1."""
        # Each whole number gets the stretch up to the next, so that the ends are as likely as their neighbours.
        low, high = self.low, self.high + 1 if self.whole else self.high
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        if self.whole:
            return int(min(value, self.high))
        # Short enough to type: to a thousandth of the range, but never so coarse that a small value becomes 0.
        span = value * math.log(high / low) if self.log else high - low
        finest = min(span / 1000, abs(value) / 10) if value else span
        return min(max(round(value, -math.floor(math.log10(finest))), float(low)), float(high))

    def share_of(self, value: float) -> float:
        """How far along the range a value lies, from 0 to 1."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclasses.dataclass(frozen=True)
class Choices:
    values: tuple[object, ...]

    def at(self, share: float) -> object:
        return self.values[int(share * len(self.values))]


type Search = dict[str, Range | Choices]
type Trial = dict[str, object]
"""A value for each setting of a search."""


def _range(setting: str, table: Mapping[str, object]) -> Range:
    where = f"the range of {setting}"
    given = {canonical(key): value for key, value in table.items()}
    if strange := [key for key in given if key not in _RANGE_KEYS]:
        raise SwingyError(f"{where} has an {unknown('key', strange[0], _RANGE_KEYS)}")
    if not given.keys() >= {"low", "high"}:
        raise SwingyError(f"{where} needs both low and high")
    low, high = as_number(given["low"]), as_number(given["high"])
    if not all(type(end) in (int, float) and abs(end) < 1e100 for end in (low, high)):
        raise SwingyError(f"{where} needs finite numbers as low and high, not {low!r:.30} and {high!r:.30}")
    if low >= high:
        raise SwingyError(f"{where} needs a low that is below its high, not {low:g} and {high:g}")
    log, whole = given.get("log", False), given.get("whole")
    if not (isinstance(log, bool) and isinstance(whole, bool | None)):
        raise SwingyError(f"in {where}, log and whole must be true or false")
    if log and low <= 0:
        raise SwingyError(f"{where} is logarithmic, so its low must be above 0, not {low:g}")
    if whole and (low % 1 or high % 1):
        raise SwingyError(f"{where} is of whole numbers, so its ends must be whole, not {low:g} and {high:g}")
    return Range(low, high, log, whole)


def _choices(setting: str, values: object) -> Choices:
    if isinstance(values, range) and len(values) > 2**_SOBOL_POINTS_LOG2:
        raise SwingyError(f"the search's {setting} has too many values for a list; give low and high")
    if getattr(values, "ndim", 0) or isinstance(values, list | tuple | range):
        listed = [value if isinstance(value, str) else as_number(value) for value in values]  # type: ignore[attr-defined]
        if listed:
            return Choices(tuple(listed))
    raise SwingyError(f"the search's {setting} must be a list, or a range with low and high, not {values!r:.60}")


def read_search(table: object, prefix: str = "") -> Search:
    """From what a user wrote. TOML reads `learner.x = [1, 2]` as a table inside the table."""
    if not isinstance(table, Mapping):
        raise SwingyError(f"a search must be a table with a list or a range for each setting, not {table!r:.60}")
    search: Search = {}
    for key, entry in table.items():
        setting = canonical(f"{prefix}{key}")
        if not isinstance(entry, Mapping):
            found: Search = {setting: _choices(setting, entry)}
        elif setting.partition(".")[0] in NESTED and any(
            isinstance(inner, Mapping | list | tuple) for inner in entry.values()
        ):
            found = read_search(entry, f"{setting}.")
        else:
            found = {setting: _range(setting, entry)}
        if twice := search.keys() & found.keys():
            raise SwingyError(f"the search has {min(twice)} twice")
        search |= found
    return search


def draw_trials(search: Search, count: int) -> list[Trial]:
    """The first `count` different trials along a scrambled Sobol sequence, or all of them if there are fewer.

    A larger count begins with the same trials, and equal searches have equal trials.
    """
    if not search:
        return [{}]
    columns = sorted(search)  # so that the order in which they were written doesn't matter
    points = scipy.stats.qmc.Sobol(len(search), rng=np.random.default_rng(0)).random_base2(_SOBOL_POINTS_LOG2)
    trials: dict[tuple[object, ...], Trial] = {}
    for point in points:
        trial = {setting: values.at(float(point[columns.index(setting)])) for setting, values in search.items()}
        trials.setdefault(tuple(map(identity, trial.values())), trial)
        if len(trials) == count:
            break
    return list(trials.values())


def identity(value: object) -> object:
    """Equal for equal values. Two things of a user's may have one name, so those are equal only to themselves."""
    if isinstance(value, str | int | float):
        return value
    written = plain(value)
    return id(value) if isinstance(written, str) else repr(written)


def label(value: object) -> str:
    """A setting's value, as a file would have it."""
    written = plain(value)
    if isinstance(written, list):
        return f"[{', '.join(map(label, written))}]"
    if isinstance(written, bool):
        return str(written).lower()
    return f"{written:.12g}" if isinstance(written, float) else str(written)
