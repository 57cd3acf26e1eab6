"""Users' code as text that stands alone, for a colleague to read or to pass to --plugin. Nothing here runs it."""

import ast
import inspect
import linecache
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType, ModuleType

from swingy_jax.core.user_code import is_users_module
from swingy_jax.provenance import code
from swingy_jax.provenance.walk import is_users_class, members_of

_LONGEST_LITERAL = 2000


def _function_in(definition: object) -> FunctionType | None:
    """A function of the user's that says where `definition` was written."""
    is_class = isinstance(definition, type)
    for candidate in members_of(definition).values() if is_class else [definition]:  # type: ignore[arg-type]
        if callable(candidate) and code.is_users_function(function := inspect.unwrap(candidate)):
            return function  # type: ignore[no-any-return]
    return None


def _literal(value: object) -> str | None:
    if not isinstance(value, str | bytes | int | float | tuple | list | dict | set | None):
        return None
    try:
        text = repr(value)
        return text if len(text) <= _LONGEST_LITERAL and ast.literal_eval(text) == value else None
    except ValueError, SyntaxError:
        return None


def _binds(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.ClassDef | ast.FunctionDef):
        return statement.name == name
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    stored = [node for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return any(node.id == name for node in stored)


class Listing:
    """The top-level statements that some definitions need, and not the rest of their script, which may train."""

    def __init__(self) -> None:
        self.imports: dict[str, None] = {}  # in order, and each once
        self.statements: dict[str, None] = {}
        self.modules: dict[str, str] = {}  # the whole text of each module of the user's that is imported, by its path
        self._seen: set[object] = set()

    def add(self, definition: object) -> None:
        if (function := _function_in(definition)) is None:
            return
        file, line = function.__code__.co_filename, code.line_of(function.__code__)
        if line is None:
            self.statements[f"# The text of {function.__qualname__}, as it ran, could not be had."] = None
            return
        for statement in code.source_file(file).tree.body:
            if code.first_line(statement) <= line <= (statement.end_lineno or line):
                self._add_statement(self._innermost(statement, line), file, function.__globals__)

    @staticmethod
    def _innermost(statement: ast.stmt, line: int) -> ast.stmt:
        """A definition under `if __name__ == "__main__"` is taken without the program around it."""
        if isinstance(statement, ast.If | ast.With | ast.Try | ast.For):
            for inner in ast.iter_child_nodes(statement):
                if isinstance(inner, ast.stmt) and code.first_line(inner) <= line <= (inner.end_lineno or line):
                    return Listing._innermost(inner, line)
        return statement

    def _add_statement(self, statement: ast.stmt, file: str, namespace: Mapping[str, object]) -> None:
        if (file, statement.lineno) in self._seen:
            return
        self._seen.add((file, statement.lineno))
        lines = code.source_file(file).lines[code.first_line(statement) - 1 : statement.end_lineno]
        text = textwrap.dedent("\n".join(lines))
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef) and self._calls_swingy(statement, namespace):
            self.statements[textwrap.indent(text, "# ")] = None  # such as a lambda that was written inside sj.train
            return
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in namespace:
                self._add_name(node.id, file, namespace)
        self.statements[text] = None

    @staticmethod
    def _calls_swingy(statement: ast.stmt, namespace: Mapping[str, object]) -> bool:
        called = [node.func for node in ast.walk(statement) if isinstance(node, ast.Call)]
        names = {getattr(function, "attr", None) or getattr(function, "id", None) for function in called}
        return not names.isdisjoint({"train", "sweep", "tune"})

    def _add_name(self, name: str, file: str, namespace: Mapping[str, object]) -> None:
        if (name, id(namespace)) in self._seen or name.startswith("__"):
            return
        self._seen.add((name, id(namespace)))
        value, defined_as = namespace[name], getattr(namespace[name], "__name__", None)
        home = sys.modules.get(getattr(value, "__module__", None) or "")
        if isinstance(value, ModuleType):
            self._import(f"import {value.__name__}", value.__name__, name)
            self._copy(value)
        elif (literal := _literal(value)) is not None:
            self.statements[f"{name} = {literal}"] = None  # its value in training, whatever the file began with
        elif home and home.__name__ != "__main__" and vars(home) is not namespace and self._offers(home, value):
            self._import(f"from {home.__name__} import {defined_as}", defined_as, name)
            self._copy(home)
        elif defined_as == name and (not isinstance(value, type) or is_users_class(value)) and _function_in(value):
            self.add(value)
        elif binding := [statement for statement in code.source_file(file).tree.body if _binds(statement, name)]:
            self._add_statement(binding[-1], file, namespace)
        else:
            self.statements[f"# {name} was a {type(value).__name__} that was made elsewhere."] = None

    @staticmethod
    def _offers(module: ModuleType, value: object) -> bool:
        return getattr(module, getattr(value, "__name__", ""), None) is value

    def _import(self, statement: str, defined_as: str | None, name: str) -> None:
        self.imports[statement if defined_as == name else f"{statement} as {name}"] = None

    def _copy(self, module: ModuleType) -> None:
        file = getattr(module, "__file__", None)
        if not (file and is_users_module(module)) or module in self._seen:
            return
        self._seen.add(module)
        path = module.__name__.replace(".", "/") + ("/__init__.py" if Path(file).stem == "__init__" else ".py")
        self.modules[path] = "".join(linecache.getlines(file))
        for value in list(vars(module).values()):
            home = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", None) or "")
            if home and home.__name__ != "__main__":
                self._copy(home)

    def register(self, thing: object, name: str) -> None:
        """End by registering `thing` under its stored `name`, if it is a top-level function or class."""
        function, defined_as = _function_in(thing), getattr(thing, "__name__", "")
        if function and function.__globals__.get(defined_as) is thing and code.line_of(function.__code__):
            self.imports["import swingy_jax as sj"] = None
            self.statements[f"sj.register({defined_as}, {name!r})"] = None

    def text(self) -> str:
        blocks = ["\n".join(self.imports), *self.statements]
        return "\n\n\n".join(block for block in blocks if block) + "\n" if self.statements else ""
