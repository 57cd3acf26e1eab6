"""Copies of users' code. Each test writes its own modules, as a user would."""

import importlib
import linecache
import pickle
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import swingy_jax as sj
from helpers import python
from swingy_jax.core.frozen import Frozen
from swingy_jax.core.user_code import is_users


@pytest.fixture
def module(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def write_and_import(name, source):
        Path(f"{name}.py").write_text(textwrap.dedent(source))
        importlib.invalidate_caches()
        names.append(name)
        return importlib.import_module(name)

    yield write_and_import
    for name in names:
        del sys.modules[name]


def sent(value):
    """As another process would get it."""
    return pickle.loads(pickle.dumps(Frozen(value, "it")))


def test_each_copy_has_its_own_modules_however_it_reaches_them(module):
    tables = module("tables", "Q = [0]\ndef add():\n    Q[0] += 1")
    source = """
        import importlib
        import tables
        from tables import Q, add

        def step():
            import tables as again
            from tables import add as add_again
            add(), add_again(), again.add()
            return Q[0], tables.Q[0], again.Q[0], tables.RATE
    """
    step = module("agent", source).step
    tables.RATE = 0.5
    frozen = sent(step)
    tables.RATE = 0.9
    first, second = frozen.copy(), frozen.copy()
    assert (first(), first(), second()) == ((3, 3, 3, 0.5), (6, 6, 6, 0.5), (3, 3, 3, 0.5))
    assert sent(first).copy()() == (9, 9, 9, 0.5)
    assert sys.modules["tables"] is tables
    assert tables.Q == [0]


def test_every_usual_kind_of_class_survives(module):
    source = """
        import abc, collections, dataclasses, enum, functools, threading, typing

        class Move(enum.IntEnum):
            SWING, JUMP = 0, 1
            def other(self): return Move(1 - self)

        class Planet(enum.Enum):
            EARTH = (4, "heavy")
            def __init__(self, gravity, word): self.gravity = gravity

        @dataclasses.dataclass(frozen=True, slots=True)
        class Cell:
            row: Unimported
            tags: tuple = dataclasses.field(default_factory=tuple)
            def value(self): return Q[self]

        class Step(typing.NamedTuple):
            cell: Cell
            move: Move = Move.JUMP

        class Options(typing.TypedDict):
            rate: float

        Pair = collections.namedtuple("Pair", "a b")
        Q = collections.defaultdict(lambda: -1, {Cell(1): 10})
        MADE = []

        class Base[State](abc.ABC):
            def __init_subclass__(cls, *, title): MADE.append(title)
            @abc.abstractmethod
            def act(self, state: Unimported) -> Unimported: ...
            @classmethod
            def kind(cls): return cls.__name__

        class Agent(Base[int], title="first"):
            __secret = 3
            def __init__(self): self.lock, self.last = threading.Lock(), Step(Cell(1))
            @functools.cached_property
            def size(self): return self.__secret
            @property
            def twice(self): return 2 * self.size
            @staticmethod
            def pair(): return Pair(1, 2)
            def act(self, state):
                with self.lock:
                    return [
                        super().kind(), self.twice, self.pair()._asdict(), self.last.cell.value(), Cell(2).value(),
                        self.last.move.other() is Move.SWING, Planet.EARTH.gravity, MADE, Options(rate=1),
                        dataclasses.asdict(dataclasses.replace(Cell(1), row=5)), isinstance(self, Base), eval("len(Q)"),
                    ]
    """
    agent = module("kinds", source).Agent()
    copy = sent(sent(agent).copy()).copy()
    assert type(copy) is not type(agent)
    assert copy.act(None) == agent.act(None)


@pytest.mark.parametrize("decorator", ["cache", "lru_cache(3)", "lru_cache(None, typed=True)", "lru_cache(typed=True)"])
def test_a_cache_keeps_what_it_holds_and_a_count_its_place(module, decorator):
    source = f"""
        import functools, itertools
        TICKS = itertools.count(5, 2)

        @functools.{decorator}
        def row(*cell, **more): return [0]

        def visit():
            rows = row(1), row((1, 2), "a"), row(1, at=2, by=3)
            for step, values in enumerate(rows, 1):
                values[0] += step
            return [values[0] for values in rows], next(TICKS), row.cache_info().currsize
    """
    visit = module("cached", source).visit
    visit()
    frozen = sent(visit)
    copy = frozen.copy()
    assert copy() == frozen.copy()() == visit() == ([2, 4, 6], 7, 3)
    assert sent(copy).copy()() == ([3, 6, 9], 9, 3)


def test_functions_go_on_sharing_a_closure_and_generators_are_kept_or_made_anew():
    total, generator = 0, np.random.default_rng(1)

    def add():
        nonlocal total
        total += 1

    frozen = sent((add, lambda: total, generator))
    add_to_copy, read_copy, kept = frozen.copy()
    add_to_copy()
    assert (read_copy(), total) == (1, 0)
    assert kept.random() == generator.random() != frozen.copy(new_generators=True)[2].random()


def test_what_cant_be_copied_matters_only_if_it_is_used(module):
    source = """
        with open("notes.txt", "w") as closed: pass
        LOG, SQUARES = open("log.txt", "w"), (n * n for n in range(9))
        import typing
        State = typing.TypeVar("State")
        type Row = list[float]
        def write(): print("a line", file=LOG); LOG.close()
    """
    leftovers = module("leftovers", source)
    copy = sent(leftovers).copy()
    copy.write()
    leftovers.LOG.close()
    assert Path("log.txt").read_text() == "a line\n"
    with pytest.raises(sj.SwingyError, match="a generator can't be copied"):
        next(copy.SQUARES)


def test_a_cells_lines_go_with_its_code(monkeypatch):
    text, namespace = "def act():\n    return 1 / 0\n", {}
    monkeypatch.setitem(linecache.cache, "cell 7", (len(text), None, text.splitlines(True), "cell 7"))
    exec(compile(text, "cell 7", "exec"), namespace)
    frozen = sent(namespace["act"])
    del linecache.cache["cell 7"]
    frozen.copy()
    assert linecache.getline("cell 7", 2) == "    return 1 / 0\n"


def test_what_was_installed_into_any_folder_is_a_library(tmp_path):
    (tmp_path / "tool-1.0.dist-info").mkdir()
    (tmp_path / "tool-1.0.dist-info" / "RECORD").write_text("tool/core.py,sha256=0,1\n")
    files = [tmp_path / "tool" / "core.py", tmp_path / "mine.py", np.__file__, pickle.__file__, sj.__file__, __file__]
    assert [is_users(str(file)) for file in files] == [False, True, False, False, False, True]


def test_numpy_is_a_library_even_when_its_folder_was_simply_copied(monkeypatch, tmp_path):
    monkeypatch.setattr(np, "__file__", str(tmp_path / "numpy" / "__init__.py"))
    assert not is_users(str(tmp_path / "numpy" / "random" / "__init__.py"))
    assert is_users(str(tmp_path / "other" / "numpy" / "__init__.py"))


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs privileges, and no installer there makes one")
def test_the_standard_library_is_known_behind_a_linked_prefix(tmp_path):
    (tmp_path / "opt").symlink_to(sys.base_prefix)
    program = f"""
import sys
sys.base_prefix = {str(tmp_path / "opt")!r}
import random
from swingy_jax.core.user_code import is_users
print(is_users(random.__file__), is_users(random.__file__.replace({sys.base_prefix!r}, sys.base_prefix)))
"""
    assert python(program) == "False False\n"
