"""What a frozen object's pickle calls to put a copy together.

Functions, classes and modules are first made empty, and are filled in afterwards, so they may refer to each other.
"""

import builtins
import functools
import importlib
import importlib.util
import io
import pickle
import types
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NoReturn

from swingy_jax.core.errors import SwingyError

type Call = tuple[tuple[object, ...], dict[str, object]]
"""A function's positional and keyword arguments."""


class UncopiedError(SwingyError):
    """A copy needed something that couldn't be copied."""


class Uncopied:
    """Stands in for something that can't be copied. Most such things are leftovers in a module, and are never used."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    @classmethod
    def of(cls, value: object) -> Uncopied:
        return value if isinstance(value, cls) else cls(type(value).__name__)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Uncopied, (self._kind,)

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise UncopiedError(f"a {self._kind} can't be copied, and learners play as copies; make it where it is used")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # Python and its libraries look for optional methods
            raise AttributeError(name)
        self._refuse()

    __call__ = __iter__ = __next__ = __len__ = __getitem__ = __setitem__ = __enter__ = __exit__ = _refuse


class Copy:
    """What the parts of one copy have in common."""

    def __init__(self, shared: Sequence[object], new_generators: bool) -> None:
        self.shared, self.new_generators = shared, new_generators
        self.modules: dict[str, types.ModuleType] = {}  # those that were copied whole
        self.folders: list[str] = []  # where the user's files are, and so any neighbours that they have yet to import
        self.builtins = vars(builtins) | {"__import__": self.import_module}

    def import_module(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> types.ModuleType:
        """An `import` inside a copied function must find the copy's module, and not the original."""
        full_name = importlib.util.resolve_name("." * level + name, (globals or {}).get("__package__"))
        wanted = full_name if fromlist else full_name.partition(".")[0]
        module = self.modules.get(wanted)
        is_complete = full_name in self.modules and all(hasattr(module, part) for part in fromlist or ())
        if module is not None and is_complete:
            return module
        return __import__(name, globals, locals, fromlist, level)


def this_copy() -> Copy:
    """In a pickle, a call of this stands for the `Copy` that is being made."""
    raise NotImplementedError


def thaw(pickled: bytes, copy: Copy) -> object:
    class Thawer(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> object:
            if (module, name) == (__name__, "this_copy"):
                return lambda: copy
            return super().find_class(module, name)

    return Thawer(io.BytesIO(pickled)).load()[-1]


def shared_part(copy: Copy, place: int) -> object:
    return copy.shared[place]


def shared_generator(module: str) -> object:
    return importlib.import_module(module).random.__self__


def new_generator(copy: Copy, make: Callable[[], object], pickled: bytes) -> object:
    return make() if copy.new_generators else pickle.loads(pickled)


def new_module(copy: Copy, name: str, filename: str | None) -> types.ModuleType:
    module = types.ModuleType(name)
    vars(module)["__builtins__"] = copy.builtins
    if filename and "." not in name and Path(filename).name != "__init__.py":
        copy.folders.append(str(Path(filename).parent))
    return module


def make_importable(copy: Copy, name: str, module: types.ModuleType) -> None:
    copy.modules[name] = module


def new_function(code: types.CodeType, home: types.ModuleType, cells: tuple[types.CellType, ...] | None) -> object:
    return types.FunctionType(code, vars(home), closure=cells)


def new_cell() -> types.CellType:
    return types.CellType()


def new_class(metaclass: type, name: str, bases: tuple[object, ...], body: dict[str, object]) -> type:
    def fill(namespace: dict[str, object]) -> None:
        for key, value in body.items():  # one by one, since an enumeration's namespace watches
            namespace[key] = value

    return types.new_class(name, bases, {"metaclass": metaclass}, fill)


def assign(target: object, name: str, value: object) -> None:
    """Without asking any `__setattr__` of the user's."""
    if isinstance(target, type):
        type.__setattr__(target, name, value)
    else:
        object.__setattr__(target, name, value)


def new_cache(function: Callable[..., object], maxsize: int | None, typed: bool) -> Callable[..., object]:
    """A `functools.lru_cache` that `refill` can give its answers."""
    known: list[object] = []

    def answer(*arguments: object, **keywords: object) -> object:
        return known.pop() if known else function(*arguments, **keywords)

    cache = functools.lru_cache(maxsize, typed)(answer)
    vars(cache).update(__wrapped__=function, known_answers=known)
    return cache


def refill(cache: Callable[..., object], answers: list[tuple[Call, object]]) -> None:
    for (arguments, keywords), answer in answers:
        vars(cache)["known_answers"][:] = [answer]
        cache(*arguments, **keywords)
    vars(cache)["known_answers"].clear()


def reopened(path: str, encoding: str | None) -> IO[Any]:
    """A log that was open for writing. It holds nothing back, since a worker's process ends abruptly."""
    if encoding is None:
        return Path(path).open("ab", buffering=0)
    return Path(path).open("a", buffering=1, encoding=encoding)


def same[Value](value: Value) -> Value:
    return value
