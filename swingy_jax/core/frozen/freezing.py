"""The pickler that takes users' functions, classes and modules by value."""

import annotationlib
import ast
import dataclasses
import enum
import functools
import importlib
import io
import itertools
import os
import pickle
import random
import sys
import threading
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from swingy_jax.core.frozen import needs, thawing

type _Reduction = tuple[Any, ...] | str  # as `__reduce__` gives it

_CACHE = type(functools.cache(len))
_NEW_GENERATORS: dict[type, Callable[[], object]] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    random.Random: random.Random,
}
_NEW_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9  # of `type.__flags__`
# Python makes these itself. Annotations are left out too, since they may name what was never imported.
_NOT_COPIED = frozenset(
    """__dict__ __weakref__ __slots__ __builtins__ __loader__ __spec__ __warningregistry__ _abc_impl __annotate__
    __annotate_func__ __annotations_cache__ __conditional_annotations__ __type_params__""".split()  # noqa: SIM905
)
_HOLDS_NO_OBJECTS = (int, float, str, bytes, types.NoneType, np.ndarray, np.generic, types.ModuleType)
_METHODS = (types.FunctionType, type, classmethod, staticmethod, property, functools.cached_property, _CACHE)


def is_compiled(value: object) -> bool:
    """JAX's objects and our policies never change, and each copy of one would be compiled again."""
    kind: type = type(value)
    return _is_compiled_kind(kind)


@functools.lru_cache(maxsize=256)
def _is_compiled_kind(kind: type) -> bool:
    homes = ("jax.", "jaxlib.", "swingy_jax.policies.kinds.")
    return any(f"{base.__module__}.".startswith(homes) for base in kind.__mro__)


class _Call:
    """Pickled as the result of calling `function`."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self.function, self.arguments = function, arguments


class _Step(NamedTuple):
    """Fills in part of a function, class or module."""

    call: _Call
    is_late: bool  # as data is, since an object in a set or among a dict's keys needs its class's methods in place


@dataclasses.dataclass
class Contents:
    """What has been found in an object so far."""

    shares_compiled: bool
    copy: _Call = dataclasses.field(default_factory=lambda: _Call(thawing.this_copy))
    steps: list[_Step] = dataclasses.field(default_factory=list)
    shared: list[object] = dataclasses.field(default_factory=list)
    libraries: set[str] = dataclasses.field(default_factory=set)
    has_stand_ins: bool = False
    reductions: dict[int, tuple[object, _Reduction]] = dataclasses.field(default_factory=dict)  # by id
    modules: dict[int, tuple[_Call, set[str]]] = dataclasses.field(default_factory=dict)  # by the namespace's id


def freeze(value: object, contents: Contents) -> bytes:
    """A first pickle only finds the steps, so that the second can take them in a safe order before the value."""
    scout, waiting = _Freezer(io.BytesIO(), contents), [value]
    while waiting:
        taken = len(contents.steps)
        scout.dump(waiting)
        waiting = [step.call for step in contents.steps[taken:]]
    steps = [step.call for step in sorted(contents.steps, key=lambda step: step.is_late)]
    # Skeletons come first, so that no hook of the user's, such as `__init_subclass__`, is run a second time.
    classes = [found for found, _ in contents.reductions.values() if isinstance(found, type)]
    file = io.BytesIO()
    _Freezer(file, contents).dump([classes, steps, value])
    return file.getvalue()


class _Freezer(cloudpickle.Pickler):
    """cloudpickle supplies the small things, such as properties. It would load a class over the original."""

    def __init__(self, file: io.BytesIO, contents: Contents) -> None:
        super().__init__(file)
        self.contents = contents

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is np.ndarray:
            return NotImplemented
        if kind is _Call:
            return value.function, value.arguments
        if id(value) in self.contents.reductions:
            return self.contents.reductions[id(value)][1]
        if (reduction := self._special(value)) is not None:
            self.contents.reductions[id(value)] = value, reduction
            return reduction
        if issubclass(kind, type | types.FunctionType):
            return super().reducer_override(value)
        if kind in self.dispatch_table:
            return NotImplemented
        try:
            reduction = value.__reduce_ex__(self.proto)
        except TypeError, pickle.PicklingError, RuntimeError, NotImplementedError:
            reduction = None
        # A string is a name to look up, which only a library is sure to have.
        if reduction is None or (isinstance(reduction, str) and needs.is_named_by_user(value)):
            self.contents.reductions[id(value)] = value, (reduction := self._uncopyable(value))
        return reduction

    def _special(self, value: Any) -> _Reduction | None:
        kind = type(value)
        if issubclass(kind, (type, types.FunctionType, _CACHE)):
            return self._definition(value)
        if issubclass(kind, types.ModuleType):
            return self._module(value)
        if kind is types.CodeType or (self.contents.shares_compiled and is_compiled(value)):
            return self._shared(value)
        if kind is types.CellType:
            if value != types.CellType():
                self._assign(value, "cell_contents", value.cell_contents)
            return thawing.new_cell, ()
        if kind in _NEW_GENERATORS:
            for module in ("numpy.random", "random"):
                if value is thawing.shared_generator(module):
                    return thawing.shared_generator, (module,)
            return thawing.new_generator, (self.contents.copy, _NEW_GENERATORS[kind], pickle.dumps(value))
        if kind in _NEW_LOCKS:
            return _NEW_LOCKS[kind], ()
        if kind is itertools.count:
            return kind, ast.literal_eval(repr(value).removeprefix("count").removesuffix(")") + ",)")
        if kind is annotationlib.ForwardRef:  # which holds on to all of its module's globals
            return kind, (value.__forward_arg__,)
        if kind in (typing.TypeVar, typing.ParamSpec, typing.TypeVarTuple):
            return kind, (value.__name__,)
        if kind is functools.partialmethod:  # whose own pickle can't be loaded
            return functools.partial(functools.partialmethod, **value.keywords), (value.func, *value.args)
        if value is os.environ:
            return getattr, (os, "environ")
        if value is dataclasses.MISSING:
            return getattr, (dataclasses, "MISSING")
        if issubclass(kind, io.IOBase) and not issubclass(kind, io.StringIO | io.BytesIO):
            return self._file(value)
        return None

    def _shared(self, value: object) -> _Reduction:
        self.contents.shared.append(value)
        return thawing.shared_part, (self.contents.copy, len(self.contents.shared) - 1)

    def _uncopyable(self, value: object) -> _Reduction:
        if isinstance(value, Iterator) and not isinstance(value, io.IOBase):  # were it shared, each copy would move it
            self.contents.has_stand_ins = True
            return thawing.Uncopied.of(value).__reduce__()
        return self._shared(value)

    def _file(self, file: Any) -> _Reduction:
        for name in ("stdout", "stderr"):
            if file is getattr(sys, name) or file is getattr(sys, f"__{name}__"):
                return getattr, (sys, name)
        path = getattr(file, "name", None)
        if isinstance(path, str) and not file.closed and file.writable() and Path(path).is_file():
            file.flush()
            return thawing.reopened, (str(Path(path).absolute()), getattr(file, "encoding", None))
        return self._uncopyable(file)

    def _assign(self, target: object, name: str, value: object) -> None:
        is_early = name.startswith("__") or isinstance(value, _HOLDS_NO_OBJECTS + _METHODS)
        if name not in _NOT_COPIED:
            self.contents.steps.append(_Step(_Call(thawing.assign, target, name, value), not is_early))

    def _definition(self, value: Any) -> _Reduction | None:
        if (library := needs.library_that_defines(value)) is not None:
            self.contents.libraries.add(library)
            return None
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, _CACHE):
            return self._cache(value)
        is_written_in_c = value.__flags__ & _IMMUTABLE_TYPE or not value.__flags__ & _HEAP_TYPE
        return None if is_written_in_c else self._class(value)

    def _function(self, function: types.FunctionType) -> _Reduction:
        for name in ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__"):
            self._assign(function, name, getattr(function, name))
        for name, value in vars(function).items():
            self._assign(function, name, value)
        home: object = needs.library_of(function.__globals__)
        if home is None:
            home = self._namespace(function.__globals__, needs.globals_of(function))
            for module in needs.modules_of(function):
                self.contents.steps.append(_Step(_Call(id, module), is_late=False))  # only so that it is taken along
        return thawing.new_function, (function.__code__, home, function.__closure__)

    def _namespace(self, namespace: dict[str, Any], names: Iterable[str]) -> _Call:
        """The one module that stands for `namespace`, which is to hold those names among others."""
        if id(namespace) not in self.contents.modules:
            about = namespace.get("__name__", "__main__"), namespace.get("__file__")
            self.contents.modules[id(namespace)] = _Call(thawing.new_module, self.contents.copy, *about), set()
        module, taken = self.contents.modules[id(namespace)]
        for name in ["__file__", "__package__", "__path__", *names]:
            if name in namespace and name not in taken:
                taken.add(name)
                self._assign(module, name, list(namespace[name]) if name == "__path__" else namespace[name])
        return module

    def _module(self, module: types.ModuleType) -> _Reduction:
        if needs.library_of(vars(module)) is not None:
            self.contents.libraries.add(module.__name__)
            return importlib.import_module, (module.__name__,)
        whole = self._namespace(vars(module), needs.all_names_in(vars(module)))
        if module.__name__ != "__main__":
            call = _Call(thawing.make_importable, self.contents.copy, module.__name__, whole)
            self.contents.steps.append(_Step(call, is_late=False))
        return thawing.same, (whole,)

    def _class(self, kind: type) -> _Reduction:
        body: dict[str, object] = {"__module__": kind.__module__}
        attributes = {**vars(kind), "__qualname__": kind.__qualname__}
        if attributes.get("__slots__"):
            body["__slots__"] = attributes["__slots__"]
        if issubclass(kind, enum.Enum):
            body |= {name: member.value for name, member in kind.__members__.items()}
            attributes = {name: value for name, value in attributes.items() if not needs.is_enums(name, kind)}
            for member in kind:
                for name, value in vars(member).items():
                    if not needs.is_enums(name, kind):
                        self._assign(member, name, value)
        for name, value in attributes.items():
            if not isinstance(value, types.MemberDescriptorType | types.GetSetDescriptorType):
                self._assign(kind, name, value)
        return thawing.new_class, (type(kind), kind.__name__, types.get_original_bases(kind), body)

    def _cache(self, cache: Any) -> _Reduction:
        self.contents.steps.append(_Step(_Call(thawing.refill, cache, needs.answers_in(cache)), is_late=True))
        parameters = cache.cache_parameters()
        for name in ("__name__", "__qualname__", "__module__"):
            self._assign(cache, name, getattr(cache, name, None))
        return thawing.new_cache, (cache.__wrapped__, parameters["maxsize"], parameters["typed"])
