"""Which statements could matter to an agent, judged by the names that they share.

This never decides what an agent scores. It chooses the failures that a teacher is told of, and the statements that
are worth trying to leave out.
"""

import ast
from collections.abc import Collection, Sequence

from swingy_jax.course.programs.statements import Statement

_IMPORTS = ast.Import | ast.ImportFrom
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def _names_used_by_calls(statement: Statement, statements: Sequence[Statement]) -> set[str]:
    """Its own names, and those of the file's functions and classes that it might call."""
    used = set(statement.names.reads | statement.names.binds)
    waiting = [other for other in statements if isinstance(other.node, _DEFINITIONS)]
    while called := [other for other in waiting if other.names.binds & used]:
        waiting = [other for other in waiting if not other.names.binds & used]
        for definition in called:
            used |= definition.names.reads | definition.names.binds
    return used


def steps_that_could_touch(statements: Sequence[Statement], steps: Collection[int], class_name: str) -> set[int]:
    """Of the statements up to the last of `steps`, in which an agent of this class is made and plays."""
    earlier = statements[: max(steps) + 1]
    touching = {step for step in steps if step < len(earlier)}
    needed = {class_name}.union(*(earlier[step].names.reads for step in touching))
    while more := {step for step, other in enumerate(earlier) if other.names.binds & needed} - touching:
        touching |= more
        needed.update(*(earlier[step].names.reads for step in more))

    # Modules and functions are used all over a notebook, and using them changes nothing. Other values can change.
    variables = {class_name}
    for step in touching:
        if not isinstance(earlier[step].node, _IMPORTS | _DEFINITIONS):
            variables |= earlier[step].names.binds & needed
    for step, statement in enumerate(earlier):
        imports_all = isinstance(statement.node, ast.ImportFrom) and statement.node.names[0].name == "*"
        if imports_all or _names_used_by_calls(statement, earlier) & variables:
            touching.add(step)
    return touching
