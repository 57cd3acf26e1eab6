"""Telling users' code from libraries', and tracing an error to the user's line."""

import collections
import contextlib
import csv
import dis
import functools
import linecache
import os
import site
import sys
import sysconfig
import traceback
import types
from collections.abc import Iterator
from pathlib import Path

from swingy_jax.core.errors import SwingyError

_PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages", "swingy_render"})
_EXTENSIONS = (".so", ".pyd")
_EXTENSION_SOURCES = (".pyx", ".pxd", ".pxi")  # which compiled extensions report with relative paths


@functools.cache
def _library_folders() -> list[Path]:
    standard = [Path(sysconfig.get_path("stdlib")), Path(os.__file__).parent, Path(sys.base_prefix, "DLLs")]
    # On Windows, the site folders include the environment's root, which may hold a project too.
    installed = [folder for folder in [*site.getsitepackages(), site.getusersitepackages()] if folder != sys.prefix]
    return [folder.resolve() for folder in [*standard, *map(Path, installed), Path(__file__).parents[1]]]


@functools.cache
def _installed_in(folder: Path) -> frozenset[str]:
    """The files that an installer put under `folder`, as `pip install --target` and clusters' modules do."""
    files: set[str] = set()
    with contextlib.suppress(OSError):
        for record in folder.glob("*.dist-info/RECORD"):
            files.update(row[0] for row in csv.reader(record.read_text("utf-8", "replace").splitlines()) if row)
    return frozenset(files)


@functools.cache
def is_users(filename: str | None) -> bool:
    """Whether code is from neither Python itself, an installed package nor this one."""
    if not filename or filename.startswith("<frozen"):
        return False
    if filename.startswith("<"):  # typed at a prompt, or run from a string
        return True
    for path in (Path(filename).absolute(), Path(filename).resolve()):  # either may be a link to the other
        if _PACKAGE_FOLDERS.intersection(path.parts) or any(map(path.is_relative_to, _library_folders())):
            return False
        if any(path.relative_to(folder).as_posix() in _installed_in(folder) for folder in path.parents):
            return False
    return not any(map(_is_built_library, Path(filename).absolute().parents))


def _is_built_library(folder: Path) -> bool:
    """Whether this is a package like NumPy, with a version and compiled parts, that came with no installer's record."""
    package = getattr(sys.modules.get(folder.name), "__dict__", {})
    if "__version__" not in package or Path(package.get("__file__") or "").parent != folder:
        return False
    parts = [module for name, module in sys.modules.copy().items() if name.startswith(f"{folder.name}.")]
    return any(str(getattr(part, "__dict__", {}).get("__file__")).endswith(_EXTENSIONS) for part in parts)


def is_users_module(module: types.ModuleType) -> bool:
    """Whether a module is the user's own Python. One that no other process could import counts as theirs."""
    namespace = vars(module)
    name = namespace.get("__name__", "__main__")
    if name == "__main__":
        return True
    if filename := namespace.get("__file__"):
        return is_users(filename) and not filename.endswith(_EXTENSIONS)
    package = sys.modules.get(name.rpartition(".")[0])
    if isinstance(package, types.ModuleType):
        return is_users_module(package)
    if folders := list(namespace.get("__path__", ())):  # a package with no __init__.py
        return all(is_users(folder) and not _holds_installed_files(Path(folder)) for folder in folders)
    return name not in sys.builtin_module_names and name not in sys.stdlib_module_names


def _holds_installed_files(package: Path) -> bool:
    return any(file.startswith(f"{package.name}/") for file in _installed_in(package.parent))


def names_used(code: types.CodeType) -> dict[str, set[str]]:
    """The names that each kind of instruction uses, in `code` and in the functions and classes that it defines."""
    names: dict[str, set[str]] = collections.defaultdict(set)
    for block in blocks_of(code):
        for instruction in dis.get_instructions(block):
            if instruction.opcode in dis.hasname:
                names[instruction.opname].add(instruction.argval)
    return names


def blocks_of(code: types.CodeType) -> Iterator[types.CodeType]:
    """`code`, and that of each function and class that it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from blocks_of(constant)


def label_of(value: object) -> str:
    return getattr(value, "__name__", None) or type(value).__name__


class UserCodeError(SwingyError):
    """Its arguments are what happened, then the file and the line. The source is looked up only when it is shown."""

    @classmethod
    def of(cls, error: BaseException, who: str, when: str = "") -> UserCodeError:
        reason = f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(": ")
        message = f"{who} raised {reason[:200]}"
        return cls.at(error, f"{message} in {when}" if when else message)

    @classmethod
    def at(cls, error: BaseException, message: str) -> UserCodeError:
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            filename = frame.f_code.co_filename
            if is_users(filename) and not filename.endswith(_EXTENSION_SOURCES):
                return cls(message, filename, line)
        return cls(message)

    def __str__(self) -> str:
        if len(self.args) == 1:
            return self.args[0]
        message, filename, line = self.args
        name = "your notebook" if "ipykernel" in filename else Path(filename).name
        if source := linecache.getline(filename, line).strip():
            return f"{message} ({name}, line {line}: {source[:120]})"
        return f"{message} ({name}, line {line})"


@contextlib.contextmanager
def blaming(who: str, when: str = "") -> Iterator[None]:
    try:
        yield
    except UserCodeError:
        raise
    except (Exception, SystemExit) as error:
        raise UserCodeError.of(error, who, when) from None
