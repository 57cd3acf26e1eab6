"""What a copy of a function, class or module has to take with it, and what it can import instead."""

import enum
import functools
import gc
import sys
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from swingy_jax.core.frozen.thawing import Call, Copy
from swingy_jax.core.user_code import blocks_of, is_users_module, names_used

_FINDS_GLOBALS_BY_TEXT = frozenset({"globals", "eval", "exec"})
_FINDS_MODULES_BY_TEXT = frozenset({"import_module", "__import__", "modules"})
_IPYTHONS_NAMES = frozenset({"In", "Out", "exit", "quit", "get_ipython", "open"})


def library_of(namespace: dict[str, Any]) -> types.ModuleType | None:
    """The module whose globals these are, if another process can import it as it is."""
    module = sys.modules.get(namespace.get("__name__", ""))
    if isinstance(module, types.ModuleType) and vars(module) is namespace and not is_users_module(module):
        return module
    return None


def library_that_defines(definition: Any) -> str | None:
    """The name of the library's module in which a function or class can be looked up."""
    module = sys.modules.get(getattr(definition, "__module__", None) or "")
    if not isinstance(module, types.ModuleType) or is_users_module(module):
        return None
    found: object = module
    for name in getattr(definition, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return definition.__module__ if found is definition else None


def is_named_by_user(value: object) -> bool:
    """Whether something like a type alias or a sentinel belongs to a module that isn't a library's."""
    if (name := getattr(value, "__module__", None)) is None:
        return False
    module = sys.modules.get(name)
    return module is None or is_users_module(module)


class _Names(NamedTuple):
    globals: list[str]
    attributes: list[str]
    imports: list[str]


@functools.lru_cache(maxsize=4096)
def _names_in(code: types.CodeType) -> _Names:
    used = names_used(code)
    globals_ = set().union(*(used[kind] for kind in list(used) if "GLOBAL" in kind or kind == "LOAD_NAME"))
    attributes, imports = used["LOAD_ATTR"] | used["IMPORT_FROM"], used["IMPORT_NAME"]
    if _FINDS_MODULES_BY_TEXT & (globals_ | attributes):
        imports |= {text for block in blocks_of(code) for text in block.co_consts if isinstance(text, str)}
    return _Names(sorted(globals_), sorted(attributes), sorted(imports))


def all_names_in(namespace: dict[str, Any]) -> list[str]:
    if "get_ipython" in namespace:  # which keeps every cell's output there, and the whole shell
        return [name for name in namespace if name not in _IPYTHONS_NAMES and not name.startswith("_")]
    return list(namespace)


def globals_of(function: types.FunctionType) -> list[str]:
    """Only those that it names, since a notebook's globals hold all sorts of large things."""
    names = _names_in(function.__code__).globals
    if _FINDS_GLOBALS_BY_TEXT.intersection(names):
        return names + all_names_in(function.__globals__)
    return names


def modules_of(function: types.FunctionType) -> Iterator[types.ModuleType]:
    """Those that it imports as it runs, and parts of libraries that it takes for imported, such as `scipy.stats`."""
    names = _names_in(function.__code__)
    copy = getattr(function.__builtins__.get("__import__"), "__self__", None)  # type: ignore[attr-defined]
    loaded = sys.modules | copy.modules if isinstance(copy, Copy) and names.imports else sys.modules
    # An import may be relative, and a package holds all of its modules that are loaded.
    package = function.__globals__.get("__package__") if names.imports else None
    for name in [*names.imports, package or ""]:
        for module in (loaded.get(name), loaded.get(name.partition(".")[0])):
            if isinstance(module, types.ModuleType) and is_users_module(module):
                yield module
    values = [function.__globals__.get(name) for name in names.globals]
    packages = [value for value in values if isinstance(value, types.ModuleType) and library_of(vars(value))]
    for library in packages:
        for name in names.attributes:
            part = vars(library).get(name)
            if isinstance(part, types.ModuleType) and part.__name__ == f"{library.__name__}.{name}":
                packages.append(part)
                yield part


def is_enums(name: str, kind: type[enum.Enum]) -> bool:
    """Whether `enum` makes this attribute itself, for the class or for a member."""
    is_reserved = name[0] == name[-1] == "_" and not name.startswith("__") and name != "_missing_"
    return is_reserved or name in kind.__members__ or name in ("__new__", "__new_member__", "__objclass__")


def answers_in(cache: Any) -> list[tuple[Call, object]]:
    """What a `functools.lru_cache` has remembered, oldest first. A learner may keep its whole table in one.

    Only the garbage collector can see inside: a dict of answers or, if the size is bounded, each key and its answer.
    """
    parameters, size = cache.cache_parameters(), cache.cache_info().currsize
    held = gc.get_referents(cache)[1:]
    answers = held[0].items() if parameters["maxsize"] is None else zip(held[: 3 * size : 3], held[1::3], strict=False)
    return [(_call_of(key, parameters["typed"]), answer) for key, answer in answers]


def _call_of(key: object, typed: bool) -> Call:
    """A cache's key holds the arguments, a marker and the keywords, and then perhaps the type of each value."""
    if not isinstance(key, tuple):
        return (key,), {}
    marker = next((place for place, part in enumerate(key) if type(part) is object), None)
    if marker is None:
        return key[: len(key) // 2] if typed else key, {}
    after = key[marker + 1 :]
    count = (len(after) - marker) // 3 if typed else len(after) // 2
    return key[:marker], dict(zip(after[: 2 * count : 2], after[1 : 2 * count : 2], strict=True))
