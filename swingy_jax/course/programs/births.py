"""Watching agents being made: their arguments, and the random numbers that they start from.

Each agent draws as if it were the only one in the file, so its scores don't depend on what ran before it.
"""

import contextlib
import inspect
import random
import sys
import types
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from swingy_jax.core.seeding import seeded
from swingy_jax.core.signatures import parameters_of

_TOOL = 4  # one of sys.monitoring's numbers that no debugger or profiler claims
_LONGEST_ARGUMENT = 40


class _Generators(NamedTuple):
    """The states of the shared generators. PyTorch is imported ahead for the programs that name it."""

    numpy: dict[str, Any]
    python: tuple[object, ...]
    torch: object

    @classmethod
    def now(cls) -> _Generators:
        torch = sys.modules.get("torch")
        return cls(np.random.get_state(legacy=False), random.getstate(), torch.get_rng_state() if torch else None)

    def restore(self) -> None:
        np.random.set_state(self.numpy)
        random.setstate(self.python)
        if self.torch is not None:
            sys.modules["torch"].set_rng_state(self.torch)


class Birth(NamedTuple):
    label: str
    step: int
    generators: _Generators  # as its constructor left them
    seedings: int  # how many times the program had set a seed by then
    games_before: int  # that any agent had begun


class _Construction(NamedTuple):
    frame: types.FrameType
    newborn: object
    label: str
    generators_outside: _Generators


def _shown(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | int | float | str | tuple | list | dict | None):
        text = repr(value)
        return text if len(text) <= _LONGEST_ARGUMENT else f"{text[:_LONGEST_ARGUMENT]}…"
    return getattr(value, "__name__", type(value).__name__)


def label_of_call(cls: type, arguments: Mapping[str, object]) -> str:
    shown = ", ".join(f"{name}={_shown(value)}" for name, value in arguments.items())
    return f"{cls.__name__}({shown})" if shown else cls.__name__


def _is_default(value: object, default: object) -> bool:
    if isinstance(value, int | float) and isinstance(default, int | float):
        return value == default
    return _shown(value) == _shown(default) or repr(default) == "<factory>"  # a dataclass's default_factory


def _changed_arguments(cls: type, frame: types.FrameType) -> dict[str, object]:
    changed: dict[str, object] = {}
    for name, parameter in list(parameters_of(cls.__init__).items())[1:]:  # type: ignore[misc]
        value = frame.f_locals.get(name, parameter.default)
        if parameter.kind is parameter.VAR_KEYWORD and isinstance(value, dict):
            changed |= value
        elif parameter.kind is parameter.VAR_POSITIONAL:
            if value:
                changed[name] = value
        elif not _is_default(value, parameter.default):
            changed[name] = value
    return changed


class ByIdentity[Value]:
    """Values for objects that may not be hashable. It doesn't keep them alive, since a search may make hundreds."""

    def __init__(self) -> None:
        self._values: dict[int, Value] = {}
        self._kept_alive: list[object] = []

    def get(self, subject: object) -> Value | None:
        return self._values.get(id(subject))

    def set(self, subject: object, value: Value) -> None:
        self._values[id(subject)] = value
        try:
            weakref.finalize(subject, self._values.pop, id(subject), None)
        except TypeError:  # it has __slots__
            self._kept_alive.append(subject)


class Births:
    def __init__(self, seed: int, respect_their_seeds: bool) -> None:
        self.step, self.games_begun, self.in_game = 0, 0, False
        self.latest: dict[type, object] = {}
        self._seed, self._births = seed, ByIdentity[Birth]()
        self._seeding = contextlib.ExitStack()
        self._their_seeds: dict[str, Callable[[], None]] = {}
        self._seedings, self._is_reseeding = 0, False
        self._construction: _Construction | None = None
        self._reseed()
        if respect_their_seeds:
            self._watch_seeds(np.random, "seed")
            self._watch_seeds(random, "seed")
            if torch := sys.modules.get("torch"):
                self._watch_seeds(torch, "manual_seed")
        sys.monitoring.use_tool_id(_TOOL, "swingy")
        sys.monitoring.register_callback(_TOOL, sys.monitoring.events.PY_START, self._constructor_starts)
        sys.monitoring.register_callback(_TOOL, sys.monitoring.events.PY_RETURN, self._constructor_returns)

    def _watch_seeds(self, module: types.ModuleType, function: str) -> None:
        set_seed = getattr(module, function)

        def seed(value: object = None, **keywords: object) -> object:
            value = keywords.get("seed", keywords.get("a", value))
            if value is None:  # which asks for a seed from the clock
                return None
            if not self._is_reseeding:
                self._their_seeds[module.__name__] = lambda: set_seed(value)
                self._seedings += 1
            return set_seed(value)

        setattr(module, function, seed)

    def _reseed(self) -> None:
        """With the program's own latest seed if it has set one, and otherwise with ours."""
        self._is_reseeding = True
        self._seeding.close()
        self._seeding.enter_context(seeded(self._seed))
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(self._seed)
        self._is_reseeding = False
        for set_seed in self._their_seeds.values():
            set_seed()

    def watch(self, cls: type) -> None:
        """This leaves the class as it is, which a wrapper around its constructor wouldn't."""
        if inspect.isfunction(constructor := inspect.unwrap(cls.__init__)):  # type: ignore[misc]
            events = sys.monitoring.events.PY_START | sys.monitoring.events.PY_RETURN
            sys.monitoring.set_local_events(_TOOL, constructor.__code__, events)

    def _is_inside_construction(self, frame: types.FrameType | None) -> bool:
        while frame and self._construction:
            if frame is self._construction.frame:
                return True
            frame = frame.f_back
        return False

    def _constructor_starts(self, code: types.CodeType, offset: int) -> None:
        frame = sys._getframe(1)
        if self.in_game or not code.co_argcount or self._is_inside_construction(frame):
            return
        newborn = frame.f_locals[code.co_varnames[0]]
        if hasattr(type(newborn), "action_callback") and self._births.get(newborn) is None:
            label = label_of_call(type(newborn), _changed_arguments(type(newborn), frame))
            self._construction = _Construction(frame, newborn, label, _Generators.now())
            self._reseed()

    def _constructor_returns(self, code: types.CodeType, offset: int, result: object) -> None:
        if self._construction and sys._getframe(1) is self._construction.frame:
            _, newborn, label, generators_outside = self._construction
            self._construction = None
            self._births.set(newborn, Birth(label, self.step, _Generators.now(), self._seedings, self.games_begun))
            self.latest[type(newborn)] = newborn
            generators_outside.restore()

    def of(self, subject: object) -> Birth | None:
        return self._births.get(subject)

    def start_playing(self, subject: object) -> None:
        birth = self.of(subject)
        if birth and birth.seedings == self._seedings:
            birth.generators.restore()
        else:
            self._reseed()
