"""The learner in a student's file. Only the imports, definitions and constants that it uses are run."""

import ast
import contextlib
import os
import re
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.seeding import seeded
from swingy_jax.core.user_code import UserCodeError
from swingy_jax.course import game
from swingy_jax.course.slicing import Program, Step, steps_of
from swingy_jax.course.sources import SUFFIXES, Statement, Unparsed, read_statements

COURSE_MODULES = ("SwingyMonkey", "SwingyMonkeyNoAnimation")
_USUAL_NAME, _COURSE_EXAMPLE, _MODULE = "Learner", "RandomJumper", "swingy_submission"


class Submission(NamedTuple):
    learner: type
    skipped: list[str]  # why each statement that the learner refers to, and that failed, did


class SwingyMonkey(game.SwingyMonkey):
    """What a file gets from the course's modules."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        if _MODULE in sys.modules:
            raise SwingyError("games are not played while a file is loaded")
        super().__init__(*arguments, **options)


def course_modules() -> dict[str, types.ModuleType]:
    modules = {"p3src": types.ModuleType("p3src")}
    modules["p3src"].__path__ = []
    for name in COURSE_MODULES:
        modules[name] = modules[f"p3src.{name}"] = module = types.ModuleType(name)
        vars(module)["SwingyMonkey"] = SwingyMonkey
        setattr(modules["p3src"], name, module)
    return modules


@contextlib.contextmanager
def _as_a_script(path: Path) -> Iterator[dict[str, Any]]:
    module = types.ModuleType(_MODULE)
    module.__file__ = str(path)
    added = course_modules() | {_MODULE: module}
    hidden, arguments = {name: sys.modules[name] for name in added if name in sys.modules}, sys.argv
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for good, since workers import the file's neighbours again
    sys.modules.update(added)
    sys.argv = [str(path)]
    try:
        with seeded(0), contextlib.redirect_stdout(sys.stderr):
            yield vars(module)
    finally:
        for name in added:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
        sys.argv = arguments


def _read(path: Path) -> tuple[Program, dict[str, Step | SyntaxError]]:
    """The file, and the last definition of each class that may be a learner, the likeliest last."""
    steps: list[Step] = []
    candidates: dict[str, Step | SyntaxError] = {}

    def propose(name: str, definition: Step | SyntaxError) -> None:
        candidates.pop(name, None)
        candidates[name] = definition

    for piece in read_statements(path):
        if isinstance(piece, Statement):
            try:
                own = list(steps_of(piece))
            except SyntaxError as error:  # one that only compiling finds, such as a stray `return`
                piece = Unparsed(ast.unparse(piece.node), error)
        if isinstance(piece, Unparsed):
            named = re.search(r"^class\s+(\w+)", piece.text, re.MULTILINE)
            if "def action_callback" in piece.text or (named and named[1] == _USUAL_NAME):
                propose(named[1] if named else _USUAL_NAME, piece.error)
            continue
        steps += own
        for step in own:
            for name in _learners_in(step, candidates):
                propose(name, step)
    order = sorted(candidates, key=lambda name: (name == _USUAL_NAME) - (name == _COURSE_EXAMPLE))
    return Program(steps), {name: candidates[name] for name in order}


def _learners_in(step: Step, known: dict[str, Any]) -> set[str]:
    names = step.binds & {_USUAL_NAME}
    for node in ast.walk(step.node):
        if isinstance(node, ast.ClassDef) and node.name in step.binds:
            inherits = any(ast.unparse(base) in known for base in node.bases)
            if inherits or "action_callback" in ast.unparse(node):
                names.add(node.name)
    return names


def load_submission(path: str | os.PathLike[str]) -> Submission:
    path = Path(path).absolute()
    if path.suffix.lower() not in SUFFIXES:
        raise SwingyError(f"a learner's file must end in {' or '.join(SUFFIXES)}, and {path.name} doesn't")
    program, candidates = _read(path)
    for name, definition in reversed(candidates.items()):
        if isinstance(definition, SyntaxError):
            problem = f"{name} has a {type(definition).__name__}: {definition.msg}"
            raise UserCodeError(problem, definition.filename or str(path), definition.lineno or 1)
        skipped: list[str] = []
        with _as_a_script(path) as namespace:
            for step in program.needed_for(name):
                try:
                    exec(step.code, namespace)
                except (Exception, SystemExit) as error:
                    skipped.append(str(UserCodeError.of(error, "loading")))
                    if step is definition:
                        raise SwingyError("; before that, ".join(skipped[:-3:-1])) from None
        learner = namespace.get(name)
        if isinstance(learner, type) and hasattr(learner, "action_callback"):
            return Submission(learner, skipped)
    raise SwingyError(f"there is no class with an action_callback in {path.name}")


def load_learner(path: str | os.PathLike[str]) -> type:
    """The class called Learner in a .py or .ipynb file, or else the last one with an `action_callback`."""
    learner, skipped = load_submission(path)
    for reason in skipped:
        print(f"Skipped a statement: {reason}", file=sys.stderr)
    return learner
