"""A function's code, known in ways that comments, layout and its place in a file don't change."""

import ast
import copy
import dis
import functools
import hashlib
import linecache
import warnings
from types import CodeType, FunctionType
from typing import NamedTuple

from swingy_jax.core.user_code import blocks_of, is_users

# They follow the layout of the source, or only say where it stands.
_PADDING = ("NOP", "EXTENDED_ARG", "NOT_TAKEN")
_POSITION = "__firstlineno__"


def digest(text: str | bytes) -> str:
    return hashlib.sha256(text if isinstance(text, bytes) else text.encode(errors="replace")).hexdigest()[:16]


def is_users_function(value: object) -> bool:
    return isinstance(value, FunctionType) and is_users(value.__code__.co_filename)


def blocks_in(code: CodeType) -> list[CodeType]:
    """`code`, and the functions and classes that it defines, without their annotations."""
    return [block for block in blocks_of(code) if block.co_name != "__annotate__"]


class Names(NamedTuple):
    globals: list[str]
    mentioned: set[str]  # attributes, and words that could name one
    assigned: set[str]  # attributes
    imported: list[str]


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    loaded, mentioned, assigned, imported = dict[str, None](), set[str](), set[str](), list[str]()
    for block in blocks_in(code):
        mentioned.update(block.co_names, (constant for constant in block.co_consts if isinstance(constant, str)))
        for instruction in dis.get_instructions(block):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                loaded[instruction.argval] = None
            elif instruction.opname == "STORE_ATTR":
                assigned.add(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                imported.append(instruction.argval)
    return Names(list(loaded), mentioned, assigned, imported)


def _operand(value: object) -> str:
    if isinstance(value, CodeType):
        return "" if value.co_name == "__annotate__" else bytecode_digest(value)
    if isinstance(value, frozenset):
        return repr(sorted(map(_operand, value)))
    return repr(value)


def bytecode_digest(code: CodeType) -> str:
    """Of what really runs. It changes with Python's version."""
    instructions = list(dis.get_instructions(code))
    steps, places = list[tuple[str, object]](), dict[int, int]()
    for instruction, following in zip(instructions, [*instructions[1:], instructions[-1]], strict=True):
        places[instruction.offset] = len(steps)
        if instruction.opname not in _PADDING and following.argval != _POSITION:
            target = instruction.jump_target
            steps.append((instruction.opname, _operand(instruction.argval) if target is None else target))
    steps = [(name, places[operand] if isinstance(operand, int) else operand) for name, operand in steps]
    return digest(repr((code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], steps)))


class SourceFile(NamedTuple):
    lines: list[str]
    tree: ast.Module
    blocks: list[CodeType]


@functools.lru_cache(maxsize=64)
def _parsed(text: str) -> SourceFile:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            code = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError:
        return SourceFile([], ast.Module([], []), [])
    return SourceFile(text.split("\n"), tree, blocks_in(code))


def source_file(name: str) -> SourceFile:
    """A file, or a notebook's cell. It is empty if its text can't be had."""
    linecache.checkcache(name)
    return _parsed("".join(linecache.getlines(name)))


def first_line(statement: ast.stmt | ast.Lambda) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])


def line_of(code: CodeType) -> int | None:
    """Where its file now has `code`. None if the file was edited after it ran, and so no longer has it."""
    running = bytecode_digest(code)
    namesakes = [block for block in source_file(code.co_filename).blocks if block.co_name == code.co_name]
    lines = [block.co_firstlineno for block in namesakes if bytecode_digest(block) == running]
    return min(lines, key=lambda line: abs(line - code.co_firstlineno), default=None)


class _WithoutProse(ast.NodeTransformer):
    """Drops docstrings and annotations."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)


def _source_digest(code: CodeType) -> str | None:
    if (line := line_of(code)) is None:
        return None
    texts = []
    for node in ast.walk(source_file(code.co_filename).tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda) and first_line(node) == line:
            bare = _WithoutProse().visit(copy.deepcopy(node))
            body = bare.body if isinstance(bare.body, list) else [bare.body]
            texts += [ast.unparse(piece) for piece in [bare.args, *body]]
    # Several lambdas may share a line, so its text can't tell them apart.
    alone = sum(block.co_firstlineno == line for block in source_file(code.co_filename).blocks[1:]) == 1
    return digest("\n".join(texts)) if texts and (alone or code.co_name != "<lambda>") else None


@functools.lru_cache(maxsize=1024)
def digests_of(code: CodeType) -> tuple[str, ...]:
    """Two functions are the same if they share one. The source's is the same under every version of Python."""
    source = _source_digest(code)
    return (bytecode_digest(code), source) if source else (bytecode_digest(code),)
