"""What a program finds in place of the course's modules, IPython, pools of processes, and our heavy functions."""

import builtins
import concurrent.futures
import contextlib
import importlib
import importlib.util
import itertools
import multiprocessing
import os
import re
import runpy
import shlex
import sys
import types
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import tqdm

from swingy_jax.course import game
from swingy_jax.course.programs.watched_game import SwingyMonkey

COURSE_MODULES = ("SwingyMonkey", "SwingyMonkeyNoAnimation")
_COURSE_PACKAGE = re.compile(r"(?:p\d|hw\d)?_?src")
_PACKAGE_OF_THE_GAME = re.compile(r"(?:from|import) +(\w[\w.]*)\.SwingyMonkey")
_COURSES_IMPORTS = {"sys": "sys", "math": "math", "npr": "numpy.random", "pg": "pygame"}  # which `import *` passes on
# Many students still have a NumPy with these names.
_OLD_NUMPY = {"int": int, "float": float, "float_": np.float64, "NaN": np.nan, "product": np.prod}
_OLD_NUMPY |= {"Inf": np.inf, "infty": np.inf, "Infinity": np.inf, "NINF": -np.inf}
_HEAVY = ("train", "sweep", "tune", "evaluate", "record", "replay", "review", "report", "policy_map", "solve", "play")


class NotRun(Exception):
    """A statement that we leave out on purpose, which is no failure of the student's."""


def is_courses_game(path: Path, text: str) -> bool:
    """Unless the student has written their learner into it."""
    return path.stem in COURSE_MODULES and "def action_callback" not in text


class _CourseModules:
    """A finder and loader for the course's game, in whichever package it is looked for."""

    def __init__(self, source: str) -> None:
        # The packages around the game are seldom handed in.
        self._packages: set[str] = set()
        for package in _PACKAGE_OF_THE_GAME.findall(source):
            self._packages.update(itertools.accumulate(package.split("."), "{}.{}".format))

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        last_part = name.rpartition(".")[2]
        is_game = last_part.startswith("SwingyMonkey")  # students rename their copies, and don't always hand them in
        if not (is_game or name in self._packages or _COURSE_PACKAGE.fullmatch(name)):
            return None
        theirs = PathFinder.find_spec(name, path)
        if not is_game:
            return theirs or ModuleSpec(name, None, is_package=True)
        if theirs and theirs.origin:
            file = Path(theirs.origin)
            if not is_courses_game(file, file.read_text("utf-8", "replace")):
                return theirs
        elif theirs and any(
            Path(folder, "SwingyMonkey.py").exists() for folder in theirs.submodule_search_locations or ()
        ):
            return theirs  # a folder of the game's name
        return importlib.util.spec_from_loader(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        def import_when_asked(name: str) -> types.ModuleType:
            if name not in _COURSES_IMPORTS:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return importlib.import_module(_COURSES_IMPORTS[name])

        names = ["SwingyMonkey", *_COURSES_IMPORTS]
        vars(module).update(SwingyMonkey=SwingyMonkey, __getattr__=import_when_asked, __all__=names)


class _Shell:
    """The magics that affect what a notebook's Python does. The others, and shell lines, do nothing."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.user_ns = namespace

    def system(self, command: str) -> None:
        pass

    def getoutput(self, command: str) -> list[str]:
        return []

    def magic(self, line: str) -> object:
        name, _, rest = line.partition(" ")
        return self.run_line_magic(name, rest)

    def run_line_magic(self, name: str, line: str) -> object:
        if name in ("time", "prun"):
            return self._run(line)
        if name == "run":
            script = next(word for word in shlex.split(line) if not word.startswith("-"))
            script = script if Path(script).exists() else f"{script}.py"
            self.user_ns.update(runpy.run_path(str(Path(script).absolute()), run_name="__main__"))
        return None

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        if name in ("time", "timeit", "capture", "prun"):
            exec(cell, self.user_ns)
        elif name in ("writefile", "file"):
            words = shlex.split(line)
            with Path(words[-1]).open("a" if {"-a", "--append"} & set(words) else "w", encoding="utf-8") as file:
                file.write(cell)
            importlib.invalidate_caches()

    def _run(self, source: str) -> object:
        caller = sys._getframe(2)
        try:
            code = compile(source.strip(), "<%time>", "eval")
        except SyntaxError:
            code = compile(source.strip(), "<%time>", "exec")
        return eval(code, caller.f_globals, caller.f_locals)


class _Ready(NamedTuple):
    result: object

    def get(self, timeout: float | None = None) -> object:
        return self.result


class _SerialPool(contextlib.AbstractContextManager):
    """`multiprocessing.Pool` in this process, where its games can be seen."""

    def __init__(self, processes: int | None = None, initializer: Any = None, initargs: Iterable[object] = ()) -> None:
        if initializer:
            initializer(*initargs)

    def map(self, function: Callable[[Any], object], items: Iterable[object], chunksize: int = 1) -> list[object]:
        return [function(item) for item in items]

    def starmap(self, function: Callable[..., object], items: Iterable[Any], chunksize: int = 1) -> list[object]:
        return [function(*item) for item in items]

    def apply(self, function: Callable[..., object], args: Iterable[object] = (), kwds: Any = None) -> object:
        return function(*args, **(kwds or {}))

    def __getattr__(self, name: str) -> Callable[..., _Ready]:
        """`apply_async`, `map_async` and `starmap_async`."""
        method = object.__getattribute__(self, name.removesuffix("_async"))
        return lambda *arguments, **keywords: _Ready(method(*arguments, **keywords))

    def __exit__(self, *error: object) -> None:
        pass

    imap = imap_unordered = map
    close = join = terminate = __exit__


def _keep_to_one_process() -> None:
    vars(multiprocessing)["Pool"] = _SerialPool
    vars(concurrent.futures)["ProcessPoolExecutor"] = lambda *_, **__: concurrent.futures.ThreadPoolExecutor(1)
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"


def _draw_no_figures() -> None:
    """Drawing is slow, and fails for want of LaTeX or a font. A saved figure is an empty file."""

    def save(figure: object, fname: str | os.PathLike[str], *more: object, **options: object) -> None:
        with contextlib.suppress(OSError, TypeError):
            Path(fname).touch()

    if figures := sys.modules.get("matplotlib.figure"):  # it is imported ahead for programs that name it
        figures.Figure.savefig = save
        figures.Figure.draw = figures.Figure.tight_layout = lambda *arguments, **options: None


def _not_run(*arguments: object, **keywords: object) -> NoReturn:
    raise NotRun


def install(namespace: dict[str, Any], source: str) -> None:
    """For good, so only in a process of our own."""
    sys.meta_path.insert(0, _CourseModules(source))
    _keep_to_one_process()
    _draw_no_figures()
    vars(np).update(_OLD_NUMPY)
    sys.modules["tqdm.notebook"] = bars = types.ModuleType("tqdm.notebook")  # the real one needs Jupyter's widgets
    vars(bars).update(tqdm=tqdm.tqdm, tqdm_notebook=tqdm.tqdm, trange=tqdm.trange, tnrange=tqdm.trange)
    vars(tqdm)["notebook"] = bars
    shell = _Shell(namespace)
    vars(builtins).update(get_ipython=lambda: shell, display=lambda *values, **options: None)
    vars(game)["SwingyMonkey"] = SwingyMonkey  # which swingy_jax.classic passes on
    sys.modules.pop("swingy_jax.classic", None)
    # These would train the student's class many times over in other processes, only to draw or to print.
    vars(sys.modules["swingy_jax"]).update(dict.fromkeys(_HEAVY, _not_run))
