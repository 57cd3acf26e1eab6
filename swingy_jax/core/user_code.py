"""Running users' plain Python: on a private copy, with seeded generators, and with errors traced to their line."""

import collections
import contextlib
import dis
import functools
import importlib
import io
import linecache
import marshal
import pickle
import random
import site
import sys
import sysconfig
import traceback
import types
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from swingy_jax.core.errors import SwingyError

GENERATORS: dict[type, Any] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    random.Random: random.Random,
}
"""Each kind of random generator, and what makes a new one."""


@functools.cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return *(str(Path(folder) / "_")[:-1] for folder in [*folders, str(Path(__file__).parents[1])]), "<frozen"


def is_users(filename: str | None) -> bool:
    """Whether code is from neither Python itself, an installed package nor this one."""
    return bool(filename) and not str(filename).startswith(_library_folders())


def names_used(code: types.CodeType) -> dict[str, set[str]]:
    """The names that each kind of instruction uses, in `code` and in the functions and classes that it defines."""
    names: dict[str, set[str]] = collections.defaultdict(set)
    blocks = [code]
    for block in blocks:
        blocks += [constant for constant in block.co_consts if isinstance(constant, types.CodeType)]
        for instruction in dis.get_instructions(block):
            if instruction.opcode in dis.hasname:
                names[instruction.opname].add(instruction.argval)
    return names


def _shared_generator(module: str) -> Any:
    return importlib.import_module(module).random.__self__


@functools.lru_cache(maxsize=256)
def _is_shared(kind: type) -> bool:
    """JAX's objects and our policies never change, and a copy would be compiled again. Files can't be copied."""
    homes = ("jax.", "jaxlib.", "swingy_jax.policies.kinds.", "_io.", "_thread.", "pygame.time.")
    return any(f"{base.__module__}.".startswith(homes) for base in kind.__mro__)


class _Thawer(pickle.Unpickler):
    shared: list[Any]

    def persistent_load(self, number: int) -> Any:
        return self.shared[number]


class _Freezer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, undo: contextlib.ExitStack) -> None:
        super().__init__(file)
        self.undo, self.shared = undo, list[Any]()

    def persistent_id(self, value: Any) -> int | None:
        kind: type = type(value)
        if not _is_shared(kind):
            return None
        self.shared.append(value)
        return len(self.shared) - 1

    def reducer_override(self, value: Any) -> Any:
        if type(value) in GENERATORS:
            shared = [name for name in ("numpy.random", "random") if value is _shared_generator(name)]
            return (_shared_generator, tuple(shared)) if shared else (GENERATORS[type(value)], ())
        if isinstance(value, types.ModuleType) and value.__name__ in sys.modules:
            return importlib.import_module, (value.__name__,)
        if isinstance(value, types.CodeType):  # cloudpickle would drop the file's name, which errors need
            return marshal.loads, (marshal.dumps(value),)
        if not isinstance(value, type | types.FunctionType):
            return NotImplemented
        self._copy_from(sys.modules.get(value.__module__))
        reduced = super().reducer_override(value)
        if isinstance(reduced, tuple) and getattr(reduced[0], "__name__", "") == "_make_skeleton_class":
            # With its tracking number, a class would be loaded over the original instead of beside it.
            return reduced[0], (*reduced[1][:4], None, *reduced[1][5:]), *reduced[2:]
        return reduced

    def _copy_from(self, module: Any) -> None:
        users = is_users(getattr(module, "__file__", None)) and sys.modules.get(module.__name__) is module
        if users and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.undo.callback(cloudpickle.unregister_pickle_by_value, module)


class Frozen:
    """An object as it is now, with the user's classes, closures and globals that it uses. Never written to disk.

    Its random generators are not kept: each copy gets new ones, or all copies would explore alike.
    """

    def __init__(self, value: Any, name: str) -> None:
        file = io.BytesIO()
        try:
            with contextlib.ExitStack() as undo, warnings.catch_warnings(action="ignore"):
                (freezer := _Freezer(file, undo)).dump(value)
        except (TypeError, pickle.PicklingError, AttributeError, RuntimeError) as error:
            raise SwingyError(
                f"{name} is played on a copy, and holds something that can't be copied: {error}"
            ) from None
        self._pickled, self._shared = file.getvalue(), freezer.shared

    def portable(self) -> Frozen:
        """Itself, if it can be sent to another process."""
        for value in self._shared:
            try:
                cloudpickle.dumps(value)
            except TypeError, pickle.PicklingError:
                raise SwingyError(
                    f"the learner is sent to other processes, and {value!r:.60} can't be; make it in __init__"
                ) from None
        return self

    def copy(self) -> Any:
        thawer = _Thawer(io.BytesIO(self._pickled))
        thawer.shared = self._shared
        return thawer.load()


def label_of(value: Any) -> str:
    return getattr(value, "__name__", None) or type(value).__name__


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[Callable[[int], int]]:
    """Seed NumPy's and Python's shared generators, and any that is made with no seed. They are put back afterwards.

    It yields the source of the missing seeds.
    """
    bit_generator: Any = np.random.bit_generator
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    seed_of_python, entropy_of_numpy = random.Random.seed, bit_generator.randbits
    entropy = random.Random(seed + 2**32).getrandbits

    def seed_python(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_of_python(self, entropy(128) if a is None else a, version)

    np.random.seed(seed)
    random.seed(seed)
    bit_generator.randbits, random.Random.seed = entropy, seed_python  # type: ignore[method-assign]
    try:
        yield entropy
    finally:
        bit_generator.randbits, random.Random.seed = entropy_of_numpy, seed_of_python  # type: ignore[method-assign]
        np.random.set_state(numpy_state)
        random.setstate(python_state)


class UserCodeError(SwingyError):
    """Its arguments are what happened, then the file and the line. The source is looked up only when it is shown,
    since a worker process doesn't have a notebook's."""

    @classmethod
    def of(cls, error: BaseException, who: str, when: str = "") -> UserCodeError:
        reason = f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(": ")
        return cls.at(error, f"{who} raised {reason[:200]}" + f" in {when}" * bool(when))

    @classmethod
    def at(cls, error: BaseException, message: str) -> UserCodeError:
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        # Compiled extensions report relative paths to their own sources.
        own = [place for place in places if is_users(place[0]) and not place[0].endswith((".pyx", ".pxd", ".pxi"))]
        return cls(message, *(own[-1] if own else ()))

    def __str__(self) -> str:
        if len(self.args) == 1:
            return self.args[0]
        message, filename, line = self.args
        name = "your notebook" if "ipykernel" in filename else Path(filename).name
        source = linecache.getline(filename, line).strip()
        return f"{message} ({name}, line {line}" + f": {source[:120]}" * bool(source) + ")"


@contextlib.contextmanager
def blaming(who: str, when: str = "") -> Iterator[None]:
    try:
        yield
    except UserCodeError:
        raise
    except (Exception, SystemExit) as error:
        raise UserCodeError.of(error, who, when) from None
