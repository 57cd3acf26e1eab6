"""A student's .py or .ipynb file as top-level statements. One that doesn't parse costs only itself."""

import ast
import bisect
import codecs
import dataclasses
import functools
import importlib.util
import json
import re
import symtable
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from swingy_jax.core.errors import SwingyError

SUFFIXES = (".py", ".ipynb")
_WRAPPING_MAGIC = re.compile(r"\A(\s*)%%(?:time|timeit|capture|prun)\b.*")  # the cell's body is ordinary Python
_MAGIC_LINE = re.compile(r"^\s*[%!]\w", re.MULTILINE)
_BARE_SHELL_LINE = re.compile(r"(?:pip3?|conda|cd|ls|cat|mkdir) ")  # IPython runs these without a %
_NEW_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")
_UNFINISHED = re.compile(r"never closed|unterminated triple|unexpected EOF")
_MOST_MARGIN_LINES = 200  # inside one statement of a file that doesn't parse whole
_MAIN_TESTS = ("__name__ == '__main__'", "'__main__' == __name__")


class Names(NamedTuple):
    """The global names that a statement uses, in the bodies of its functions too."""

    binds: frozenset[str]
    reads: frozenset[str]


@dataclasses.dataclass
class Statement:
    filename: str  # for a notebook, with the cell's number
    line: int
    text: str
    node: ast.stmt | SyntaxError

    @property
    def place(self) -> str:
        return f"{Path(self.filename).name}, line {self.line}"

    @property
    def defines_learner(self) -> bool:
        return bool(re.search(r"def action_callback|^class Learner\b", self.text))

    @functools.cached_property
    def names(self) -> Names:
        if isinstance(self.node, ast.AST) and "get_ipython" not in self.text:
            try:
                return _global_names(ast.unparse(self.node))
            except SyntaxError:
                pass
        words = frozenset(re.findall(r"[^\W\d]\w*", self.text))
        bound = re.findall(r"(?:def|class)\s+(\w+)|(\w+)\s*[-+*/]?=(?!=)", self.text)
        return Names(frozenset(defined or assigned for defined, assigned in bound), words)


class Program(NamedTuple):
    path: Path
    cells: dict[str, str]  # the text of each cell by its filename; a script is one cell
    statements: list[Statement]


def _global_names(source: str) -> Names:
    with warnings.catch_warnings(action="ignore"):
        scopes = [symtable.symtable(source, "<statement>", "exec")]
    binds, reads = set(), set()
    for scope in scopes:
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if symbol.is_global() and (symbol.is_assigned() or symbol.is_imported()):
                binds.add(symbol.get_name())
            if symbol.is_global() and symbol.is_referenced():
                reads.add(symbol.get_name())
    return Names(frozenset(binds), frozenset(reads))


def _text_of(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SwingyError(f"can't read {path}: {error.strerror}") from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return importlib.util.decode_source(content)
    except SyntaxError, UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def read_cells(path: Path) -> dict[str, str]:
    text = _text_of(path)
    if path.suffix.lower() != ".ipynb":
        cells = {str(path): text}
    else:
        try:
            numbered = enumerate(json.loads(text)["cells"], 1)
            cells = {
                f"{path}, cell {n}": "".join(cell["source"]) for n, cell in numbered if cell["cell_type"] == "code"
            }
        except ValueError, KeyError, TypeError, RecursionError:
            raise SwingyError(f"{path.name} is damaged, or is not a notebook") from None
    return {filename: re.sub(r"\r\n?", "\n", cell) for filename, cell in cells.items()}


def _as_python(cell: str) -> str:
    """IPython's own translation of its magics, on the same lines."""
    from IPython.core.inputtransformer2 import TransformerManager

    cell = _WRAPPING_MAGIC.sub(r"\1", cell)
    blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            return "\n" * blank_lines + TransformerManager().transform_cell(cell)
    except SyntaxError, RuntimeError:
        return cell


def _parse(lines: list[str], first: int, filename: str) -> list[ast.stmt]:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse("\n" * first + "".join(lines), filename).body


def _simplest(node: ast.stmt) -> Iterator[ast.stmt]:
    """One import at a time, and what is under `if __name__ == "__main__"` as if it weren't."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield ast.copy_location(ast.Import([alias]), node)
    elif isinstance(node, ast.If) and ast.unparse(node.test) in _MAIN_TESTS:
        for inner in node.body:
            yield from _simplest(inner)
    else:
        yield node


def _statements(nodes: list[ast.stmt], lines: list[str], filename: str) -> Iterator[Statement]:
    for whole in nodes:
        for node in _simplest(whole):
            yield Statement(filename, node.lineno, "".join(lines[node.lineno - 1 : node.end_lineno]), node)


def _parse_one(lines: list[str], start: int, ends: list[int], filename: str) -> tuple[list[ast.stmt], int]:
    """The statement at `start`, and where it ends. A line at the margin may still be inside a string or brackets."""
    for end in ends[:-1]:
        try:
            return _parse(lines[start:end], start, filename), end
        except SyntaxError as error:
            if not (_UNFINISHED.search(error.msg) or lines[start].startswith("@")):
                raise
    return _parse(lines[start : ends[-1]], start, filename), ends[-1]


def _piece_by_piece(lines: list[str], filename: str) -> Iterator[Statement]:
    ends = [row for row, line in enumerate(lines) if row and _NEW_STATEMENT.match(line)] + [len(lines)]
    start = 0
    while later := ends[bisect.bisect(ends, start) :][:_MOST_MARGIN_LINES]:
        try:
            nodes, end = _parse_one(lines, start, later, filename)
            yield from _statements(nodes, lines, filename)
        except SyntaxError as error:
            end = later[0]
            if not _BARE_SHELL_LINE.match(lines[start]):
                yield Statement(filename, start + 1, "".join(lines[start:end]), error)
        start = end


def _cell_statements(cell: str, filename: str, is_notebook: bool) -> list[Statement]:
    lines = [f"{line}\n" for line in cell.split("\n")]
    try:
        return list(_statements(_parse(lines, 0, filename), lines, filename))
    except SyntaxError:
        if is_notebook or _MAGIC_LINE.search(cell):  # Colab leaves magics in the scripts that it exports
            lines = [f"{line}\n" for line in _as_python(cell).split("\n")]
    try:
        return list(_statements(_parse(lines, 0, filename), lines, filename))
    except SyntaxError:
        return list(_piece_by_piece(lines, filename))


def read_program(path: Path) -> Program:
    cells, statements = read_cells(path), []
    for filename, cell in cells.items():
        statements += _cell_statements(cell, filename, path.suffix.lower() == ".ipynb")
    return Program(path, cells, statements)
