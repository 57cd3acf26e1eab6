"""Whether a class is the student's work or the staff's."""

import ast
import copy
import functools
import hashlib
import inspect
import types
from pathlib import Path

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.user_code import is_users
from swingy_jax.course.programs.messages import Origin
from swingy_jax.course.programs.statements import Program, read_program

STAFF_NAMES = ("RandomJumper", "GravityLearner")
"""The handout's finished classes, for when there is no template to compare with."""
OUR_BLANK_CLASSES = ("9d91485297b6", "fc172b0b17c7")
"""The digests of the classes that examples/homework.ipynb leaves to be filled in."""

_WORKING = ast.Compare | ast.BinOp | ast.AugAssign | ast.If | ast.IfExp | ast.Subscript


def _does_nothing(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def shape_of(definition: ast.ClassDef) -> str:
    """Its code without its name, comments, docstrings or layout. Empty for a class that adds nothing to its bases."""
    definition = copy.deepcopy(definition)
    for node in ast.walk(definition):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            node.body = [inner for inner in node.body if not _does_nothing(inner)]
    return "\n".join(ast.unparse(node) for node in definition.body)


def digest_of(shape: str) -> str:
    return hashlib.sha256(shape.encode(errors="replace")).hexdigest()[:12]


def class_definitions(program: Program) -> dict[tuple[str, int], ast.ClassDef]:
    """By filename and first line, as a code object gives them."""
    definitions = {}
    for statement in program.statements:
        if isinstance(statement.node, ast.AST) and "class" in statement.text:
            for node in ast.walk(statement.node):
                if isinstance(node, ast.ClassDef):
                    first_line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
                    definitions[statement.filename, first_line] = node
    return definitions


class Authorship:
    def __init__(self, program: Program, handout: frozenset[str] | None, students_class: str | None) -> None:
        self.bodies: dict[type, types.CodeType] = {}  # of each class that the student's files define, in order
        self._program, self._handout = program, handout
        self._staff_names = {*STAFF_NAMES} - {students_class} if handout is None else set()
        self._definitions = class_definitions(program)
        self._files_read = set(program.cells)
        self._shape_of = functools.cache(shape_of)

    def _definition(self, cls: type) -> ast.ClassDef | None:
        if (body := self.bodies.get(cls)) is None:
            return None
        if body.co_filename not in self._files_read:
            self._files_read.add(body.co_filename)
            try:
                self._definitions |= class_definitions(read_program(Path(body.co_filename)))
            except SwingyError:  # it was made by `exec`
                return None
        return self._definitions.get((body.co_filename, body.co_firstlineno))

    def _is_unchanged(self, definition: ast.ClassDef) -> bool:
        if digest_of(self._shape_of(definition)) in OUR_BLANK_CLASSES:
            return True
        if self._handout is not None:
            return self._shape_of(definition) in self._handout
        examples = [other for other in self._definitions.values() if other.name in self._staff_names]
        return any(self._shape_of(definition) == self._shape_of(example) for example in examples)

    def _adds_work(self, cls: type) -> bool:
        definition = self._definition(cls)
        if definition is None or _was_given_methods(cls):
            return True
        return not all(map(_does_nothing, definition.body)) and not self._is_unchanged(definition)

    def _is_trivial(self, cls: type) -> bool:
        owner = next((base for base in cls.__mro__ if "action_callback" in vars(base)), cls)
        if (definition := self._definition(owner)) is None or _was_given_methods(owner):
            return False
        methods = [node for node in definition.body if getattr(node, "name", "") == "action_callback"]
        return bool(methods) and not any(isinstance(node, _WORKING) for node in ast.walk(methods[-1]))

    def origin_of(self, cls: type) -> Origin:
        lineage = [base for base in cls.__mro__ if base in self.bodies]
        if not lineage:
            return Origin(cls.__name__, self._program.path.name)
        filename = self.bodies[lineage[0]].co_filename
        file = self._program.path.name if filename in self._program.cells else Path(filename).name
        is_staffs = not any(map(self._adds_work, lineage)) or cls.__name__ in self._staff_names
        return Origin(cls.__name__, file, is_staffs, self._is_trivial(cls), self._borrowed_by(lineage))

    def _borrowed_by(self, lineage: list[type]) -> str:
        definitions = [definition for base in lineage if (definition := self._definition(base))]
        named = {node.id for whole in definitions for node in ast.walk(whole) if isinstance(node, ast.Name)}
        for other in self.bodies:
            if other.__name__ in named and hasattr(other, "action_callback") and other is not lineage[0]:
                definition = self._definition(other)
                if definition and self._is_unchanged(definition) and not self._is_trivial(other):
                    return other.__name__
        return ""


def _was_given_methods(cls: type) -> bool:
    """Notebooks often fill a class in from later cells."""
    return any(
        inspect.isfunction(value)
        and is_users(value.__code__.co_filename)
        and not value.__qualname__.startswith(f"{cls.__qualname__}.")
        for value in vars(cls).values()
    )
