"""Noticing that a function draws random numbers or keeps state, however rarely that shows in its answers."""

import functools
import itertools
import random
import types
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from swingy_jax.core.user_code import is_users, names_used

_MOST_VALUES, _MOST_ITEMS, _MOST_BYTES = 5000, 256, 2**20


class Memory(NamedTuple):
    """All that a function can reach, as values that can be compared with those of another moment."""

    generators: dict[int, Any]
    variables: list[Any]

    def drawn_since(self, earlier: Memory) -> bool:
        return any(self.generators.get(key, state) != state for key, state in earlier.generators.items())


def _generator_state(value: Any) -> Any:
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if isinstance(value, np.random.RandomState):
        state: Any = value.get_state(legacy=False)
        return [np.asarray(part).tobytes() for part in (*state["state"].values(), state["has_gauss"])]
    return value.getstate() if type(value) is random.Random else None


def _globals_of(function: types.FunctionType) -> list[Any]:
    """Those that it names, and what it takes from the user's other modules."""
    names = names_used(function.__code__)
    named = [function.__globals__.get(name) for name in sorted(names["LOAD_GLOBAL"] | names["STORE_GLOBAL"])]
    modules = [vars(value) for value in named if isinstance(value, types.ModuleType)]
    attributes = sorted(names["LOAD_ATTR"] | names["LOAD_METHOD"])
    return named + [module.get(name) for module in modules if is_users(module.get("__file__")) for name in attributes]


def _held_by(value: Any) -> Iterable[Any]:
    """Only the user's own functions and classes are looked into: libraries keep harmless caches."""
    if isinstance(value, types.FunctionType):
        if not is_users(value.__code__.co_filename):
            return [getattr(value, "__wrapped__", None)]
        return [*_globals_of(value), value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
    if isinstance(value, types.CellType):
        return [value.cell_contents] if value != types.CellType() else []
    if isinstance(value, types.MethodType | types.BuiltinMethodType):
        return [value.__self__, getattr(value, "__func__", None)]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, dict):
        return itertools.islice(value.values(), _MOST_ITEMS)
    if isinstance(value, list | tuple | deque):
        return itertools.islice(value, _MOST_ITEMS)
    if isinstance(value, type):
        return [*vars(value).values(), *value.__bases__] if _is_users_class(value) else []
    if isinstance(value, types.SimpleNamespace) or _is_users_class(type(value)):
        return [type(value), getattr(value, "__dict__", None)]
    return []


def _is_users_class(kind: type) -> bool:
    methods = (method for base in kind.__mro__ for method in vars(base).values())
    return any(isinstance(method, types.FunctionType) and is_users(method.__code__.co_filename) for method in methods)


def _summary(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return zlib.crc32(value.tobytes()) if value.nbytes < _MOST_BYTES else value.shape
    if isinstance(value, dict | list | tuple | set | deque):
        return len(value)
    if isinstance(value, int | float | str | np.generic):
        return repr(value)
    if isinstance(value, Iterator) and not hasattr(value, "write"):
        return object()  # its place can't be read, and it is there to be advanced
    return id(value)


def memory_of(*roots: Any) -> Memory:
    memory, waiting, seen = Memory({}, []), deque([np.random.random, random.random, *roots]), dict[int, Any]()
    while waiting and len(seen) < _MOST_VALUES:
        value = waiting.popleft()
        memory.variables.append(_summary(value))
        if id(value) not in seen:
            seen[id(value)] = value
            if (state := _generator_state(value)) is not None:
                memory.generators[id(value)] = state
            waiting.extend(_held_by(value))
    return memory
