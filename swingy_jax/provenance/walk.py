"""Finding all that a user's function, class or object is made of: its code, and the values that the code can reach."""

import collections
import contextlib
import dataclasses
import enum
import functools
import inspect
import io
import logging
import os
import random
import sys
import types
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePath

import jax
import numpy as np

from swingy_jax.core.struct import Struct
from swingy_jax.core.user_code import is_users, is_users_module
from swingy_jax.learners.protocol import Learner
from swingy_jax.provenance import code

_CONSTANTS = (type(None), bool, int, float, complex, bytes, range, slice, types.EllipsisType, enum.Enum, np.dtype)
# What they hold says nothing of what is learned. Generators are seeded anew for each seed.
_KNOWN_BY_TYPE = (random.Random, np.random.Generator, np.random.RandomState, logging.Logger, io.IOBase)
_CALLBACKS = ("action_callback", "reward_callback", "reset")
_DEEPEST, _DEEPEST_IN_LIBRARIES = 50, 3


def is_users_class(cls: type) -> bool:
    module = sys.modules.get(cls.__module__)
    return module is None or cls.__module__ == "__main__" or is_users(getattr(module, "__file__", None))


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_plain(value: object) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))  # type: ignore[call-overload]
    return isinstance(value, str | int | float | None | np.ndarray | np.generic | jax.Array)


def attributes_of(thing: object) -> dict[str, object]:
    if dataclasses.is_dataclass(thing):
        names = [field.name for field in dataclasses.fields(thing)]
        names += [] if isinstance(thing, Struct) or hasattr(thing, "scope") else getattr(thing, "__dict__", ())
    else:
        slots = [name for name, slot in inspect.getmembers(type(thing), inspect.ismemberdescriptor)]
        names = [*getattr(thing, "__dict__", ()), *slots]
    return {name: getattr(thing, name) for name in sorted(names) if not _is_special(name) and hasattr(thing, name)}


def members_of(cls: type) -> dict[str, object]:
    """What the class's own body defines, without what Python and `dataclass` add."""
    members = {}
    for name, member in vars(cls).items():
        if not _is_special(name):
            is_setting = issubclass(cls, Learner) and name in cls.__dataclass_fields__  # type: ignore[attr-defined]
            if not is_setting and name != "_abc_impl":
                members[name] = member
        elif callable(member) and code.is_users_function(function := inspect.unwrap(member)):
            is_generated = function.__code__.co_name != name or "__create_fn__" in function.__code__.co_qualname
            if not is_generated:
                members[name] = member
    return members


class Walk:
    """Each piece that is found is a *part*, with a label that a user would know it by.

    A part is *firm* if any change to it is a change of meaning, as for code and numbers. A list may be a cache, and
    what is inside a library's object may change with the library, so those aren't.
    """

    def __init__(self, left_out: Collection[str] = ()) -> None:
        """A learner's members that are `left_out` are parts only if another part names them."""
        self.left_out = left_out
        self.parts: dict[str, tuple[str, ...]] = {}
        self.firm: set[str] = set()
        self.fields: set[str] = set()  # the attributes that learners have or assign
        self.definitions: list[types.FunctionType | type] = []  # of the user's own
        self._mentioned: set[str] = set()
        self._labels: dict[int, tuple[str, object]] = {}  # by id; the object is kept so that its id stays its own
        self._waiting: list[tuple[str, str, object]] = []  # name, label, value: parts once some code has that name
        self._is_firm, self._depth, self._depth_in_libraries = True, 0, 0
        self._described: dict[int, tuple[str, object]] = {}

    def add_setting(self, name: str, value: object) -> None:
        self._add_with_attributes(name, value)
        while ready := [entry for entry in self._waiting if {entry[0], "getattr"} & self._mentioned]:
            self._waiting = [entry for entry in self._waiting if not {entry[0], "getattr"} & self._mentioned]
            for _, label, member in ready:
                self._add(label, member)

    def _add_with_attributes(self, label: str, value: object) -> None:
        """A learner's attributes are parts of their own, so that a message can name the one that changed."""
        if not (isinstance(value, Struct) or (hasattr(value, "action_callback") and not isinstance(value, type))):
            self._add(label, value)
            return
        self._add(label, type(value))
        for name, attribute in attributes_of(value).items():
            self.fields.add(name)
            if isinstance(value, Struct) and _is_plain(attribute):
                continue  # it is stored as a setting
            if name in self.left_out:
                self._waiting.append((name, f"{label}.{name}", attribute))
            else:
                self._add_with_attributes(f"{label}.{name}", attribute)

    def _add(self, label: str, value: object) -> None:
        outer = self._is_firm, self._depth_in_libraries, self._described
        self._is_firm, self._depth_in_libraries, self._described = True, 0, {}
        digests = (code.digest(self._describe(value)),)
        if self.parts.get(label) != digests:  # a global that several functions read is one part
            self._keep(self._free(label), digests, self._is_firm)
        self._is_firm, self._depth_in_libraries, self._described = outer

    def _free(self, label: str) -> str:
        number, free = 1, label
        while free in self.parts:
            number += 1
            free = f"{label} #{number}"
        return free

    def _keep(self, label: str, digests: tuple[str, ...], firm: bool) -> None:
        self.parts[label] = digests
        if firm:
            self.firm.add(label)

    def _describe(self, value: object) -> str:
        if isinstance(value, str | PurePath):  # another machine keeps the same file in another folder
            return repr(PurePath(value).name if os.path.isabs(value) else os.fspath(value))  # noqa: PTH117
        if isinstance(value, _CONSTANTS):
            return repr(value.item() if isinstance(value, np.generic) else value)
        if isinstance(value, np.generic):
            return repr(value.item())
        if self._depth >= _DEEPEST or isinstance(value, _KNOWN_BY_TYPE):
            return type(value).__name__
        if id(value) not in self._described:
            self._described[id(value)] = "itself", value
            self._depth += 1
            self._described[id(value)] = code.digest(self._describe_whole(value)), value
            self._depth -= 1
        return self._described[id(value)][0]

    def _describe_all(self, values: Iterable[object]) -> list[str]:
        return [self._describe(value) for value in values]

    def _describe_whole(self, value: object) -> str:
        if isinstance(value, type):
            return self._class(value) if is_users_class(value) else value.__name__
        if isinstance(value, types.ModuleType):
            return self._module(value) if is_users_module(value) else value.__name__
        if isinstance(value, types.FunctionType) and code.is_users_function(value):
            return self._function(value)
        if isinstance(value, types.MethodType):
            return repr(self._describe_all([value.__func__, value.__self__]))
        if isinstance(value, functools.partial):
            return repr(self._describe_all([value.func, value.args, tuple(sorted(value.keywords.items()))]))
        if isinstance(value, property):
            return repr(self._describe_all([value.fget, value.fset]))
        if isinstance(value, functools.cached_property):
            return self._describe(value.func)
        if isinstance(value, tuple):
            of_the_user = is_users_class(type(value))
            return repr(self._describe_all([type(value), *value] if of_the_user else value))
        if isinstance(value, frozenset):
            return repr(sorted(self._describe_all(value)))
        if inspect.getattr_static(value, "__wrapped__", None) is not None:  # by jit, a cache, Flax or staticmethod
            return self._describe(value.__wrapped__)  # type: ignore[attr-defined]
        if inspect.isroutine(value) and "<locals>" not in getattr(value, "__qualname__", ""):
            return str(getattr(value, "__name__", ""))
        if is_users_class(type(value)) and not isinstance(value, Collection):
            return self._describe((type(value), *attributes_of(value).items()))
        self._is_firm = False
        return self._describe_changeable(value)

    def _describe_changeable(self, value: object) -> str:
        if isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
            value = jax.random.key_data(value)
        if isinstance(value, np.ndarray | jax.Array) and not isinstance(value, jax.core.Tracer):
            array = np.asarray(value)
            content = self._describe(array.tolist()) if array.dtype == object else code.digest(array.tobytes())
            return f"{array.dtype}{array.shape}{content}"
        if isinstance(value, Mapping):  # one that was filled from a set has another order in each process
            factory = getattr(value, "default_factory", None)
            return repr((self._describe(factory), sorted(self._describe_all(value.items()))))
        if isinstance(value, set):
            return repr(sorted(self._describe_all(value)))
        if isinstance(value, list | collections.deque):
            return repr(self._describe_all(value))
        if isinstance(value, types.FunctionType):  # one that a library made, such as a schedule of Optax's
            return self._describe((value.__qualname__, value.__defaults__, *_closure_of(value).values()))
        if self._depth_in_libraries >= _DEEPEST_IN_LIBRARIES:
            return type(value).__name__
        self._depth_in_libraries += 1
        public = [item for item in attributes_of(value).items() if not item[0].startswith("_")]
        description = self._describe((type(value), getattr(value, "__name__", None), *public))
        self._depth_in_libraries -= 1
        return description

    def _claim(self, thing: object, name: str) -> tuple[str, bool]:
        """The label of a function, a class or a module, and whether it is new."""
        if known := self._labels.get(id(thing)):
            return known[0], False
        label = self._free(name.rpartition("<locals>.")[2])
        self._labels[id(thing)], self.parts[label] = (label, thing), ()
        return label, True

    def _function(self, function: types.FunctionType) -> str:
        label, is_new = self._claim(function, function.__code__.co_qualname)
        if not is_new:
            return label
        self.definitions.append(function)
        self._keep(label, code.digests_of(function.__code__), firm=True)
        names = code.names_in(function.__code__)
        self._mentioned |= names.mentioned
        if function.__name__ in ("__init__", "reset"):
            self.fields |= names.assigned
        if function.__defaults__ or function.__kwdefaults__:
            keywords = sorted((function.__kwdefaults__ or {}).items())
            self._add(f"a default of {label}", (*(function.__defaults__ or ()), *keywords))
        for name, value in _closure_of(function).items():
            self._add(f"{name} in {label}", value)
        for name in names.globals:
            if name in function.__globals__ and not _is_special(name):
                self._add(f"the global {name}", function.__globals__[name])
        for name in names.imported:
            if (module := sys.modules.get(name)) and is_users_module(module):
                self._module(module)
        return label

    def _class(self, cls: type) -> str:
        label, is_new = self._claim(cls, f"class {cls.__name__}")
        if not is_new:
            return label
        self.definitions.append(cls)
        self._keep(label, (code.digest(self._describe(cls.__bases__)),), firm=True)
        is_learner = issubclass(cls, Learner) or hasattr(cls, "action_callback")
        libraries = [base for base in cls.__mro__ if not is_users_class(base)]
        for name, member in members_of(cls).items():
            if is_learner and not callable(member):
                self.fields.add(name)
            # We know which of a learner's methods we call. One that only plots, say, changes no result.
            is_called = _is_special(name) or name in _CALLBACKS or any(hasattr(base, name) for base in libraries)
            if not is_learner or (is_called and name not in self.left_out):
                self._add(f"{cls.__name__}'s {name}", member)
            else:
                self._waiting.append((name, f"{cls.__name__}'s {name}", member))
        return label

    def _module(self, module: types.ModuleType) -> str:
        if id(module) not in self._labels:
            self._labels[id(module)] = module.__name__, module
            public = [item for item in vars(module).items() if not _is_special(item[0])]
            self._waiting += [(name, f"{module.__name__}.{name}", value) for name, value in public]
        return module.__name__


def _closure_of(function: types.FunctionType) -> dict[str, object]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    return values
