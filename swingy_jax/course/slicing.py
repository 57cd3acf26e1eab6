"""Which of a file's top-level statements a name depends on."""

import __future__

import ast
import dataclasses
import dis
import types
import warnings
from collections.abc import Iterable, Iterator

from swingy_jax.core.user_code import names_used
from swingy_jax.course.sources import Statement

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_LOOPS = ast.For | ast.While


@dataclasses.dataclass(frozen=True, eq=False)
class Step:
    node: ast.stmt
    code: types.CodeType
    binds: set[str]
    reads: set[str]  # globals, in its functions' bodies too
    assigns_later: set[str]  # globals that its functions assign
    plays: bool


def _simple(node: ast.stmt) -> Iterator[ast.stmt]:
    """One import at a time, and what is under `if __name__ == "__main__"` as if it weren't."""
    if isinstance(node, ast.Import):
        yield from (ast.copy_location(ast.Import([alias]), node) for alias in node.names)
    elif isinstance(node, ast.If) and ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__"):
        for inner in node.body:
            yield from _simple(inner)
    else:
        yield node


def steps_of(statement: Statement) -> Iterator[Step]:
    for node in _simple(statement.node):
        with warnings.catch_warnings(action="ignore"):
            code = compile(ast.Module([node], []), statement.filename, "exec", __future__.annotations.compiler_flag)
        names = names_used(code)
        binds = {step.argval for step in dis.get_instructions(code) if step.opname in ("STORE_NAME", "STORE_GLOBAL")}
        reads = names["LOAD_NAME"] | names["LOAD_GLOBAL"]
        plays = any("game_loop" in used for used in names.values())
        yield Step(node, code, binds, reads, names["STORE_GLOBAL"], plays)


def _root(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


class Program:
    def __init__(self, steps: Iterable[Step]) -> None:
        self.steps = list(steps)
        self._definitions = [step for step in self.steps if isinstance(step.node, _DEFINITIONS)]
        self._variables = {
            name for step in self.steps if isinstance(step.node, ast.Assign | ast.AnnAssign) for name in step.binds
        }

    def _called(self, step: Step) -> list[Step]:
        """The step, and the definitions that running it might call."""
        reached = [step]
        for caller in reached:
            reached += [other for other in self._definitions if other.binds & caller.reads and other not in reached]
        return reached

    def _shapes(self, step: Step) -> set[str | None]:
        """The names whose values a step sets or changes, if it is not one that plays games."""
        if isinstance(step.node, _DEFINITIONS):
            return {*step.binds}
        called = self._called(step)
        if not isinstance(step.node, ast.Assign | ast.AnnAssign) and any(other.plays for other in called):
            return set()
        # A loop's own variable is left over from an experiment, and is no constant.
        names: set[str | None] = set() if isinstance(step.node, _LOOPS) else {*step.binds}
        for node in ast.walk(step.node):
            if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
                names.add(_root(node))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                names |= {_root(node.value.func)} & self._variables
        if isinstance(step.node, ast.Expr):
            functions = (other for other in called if isinstance(other.node, ast.FunctionDef))
            names |= {name for function in functions for name in function.assigns_later}
        return names

    def needed_for(self, name: str) -> list[Step]:
        """In the file's order. Any `from … import *` counts, since what it binds can't be seen."""
        shapes, names = {step: self._shapes(step) for step in self.steps}, {name}
        needed = {
            step for step in self.steps if isinstance(step.node, ast.ImportFrom) and step.node.names[0].name == "*"
        }
        while more := [step for step in self.steps if step not in needed and shapes[step] & names]:
            needed.update(more)
            names.update(*(step.reads for step in more))
        return [step for step in self.steps if step in needed]
