"""A student's .py or .ipynb file as top-level statements. One that doesn't parse costs only itself."""

import ast
import codecs
import importlib.util
import json
import linecache
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from swingy_jax.core.errors import SwingyError

SUFFIXES = (".py", ".ipynb")
_MAGIC = re.compile(r"(\s*)(?:(?:[\w, ]+=\s*)?[%!]|\?|[\w.]+\?+\s*$|(?:pip|conda|cd|ls) )")
_NOT_PYTHON = re.compile(r"\s*%%(?!time|capture|prun|writefile|file)")
_NEW_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")


class Statement(NamedTuple):
    node: ast.stmt
    filename: str  # for a notebook, with the cell's number


class Unparsed(NamedTuple):
    text: str
    error: SyntaxError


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


def _cells(path: Path) -> dict[str, str]:
    text = _text_of(path)
    if path.suffix.lower() != ".ipynb":
        return {str(path): text}
    try:
        cells = enumerate(json.loads(text)["cells"], 1)
        return {f"{path}, cell {n}": "".join(cell["source"]) for n, cell in cells if cell["cell_type"] == "code"}
    except ValueError, KeyError, TypeError:
        raise SwingyError(f"{path.name} is damaged, or is not a notebook") from None


def _parse(lines: list[str], first: int, filename: str) -> list[ast.stmt]:
    """A line is taken for one of IPython's magics only if Python stumbles on it."""
    lines = [*["\n"] * first, *lines]
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("".join(lines), filename).body
        except SyntaxError as error:
            row = min(error.lineno or 1, len(lines)) - 1
            if not (magic := _MAGIC.match(lines[row])):
                raise
            lines[row] = f"{magic[1]}pass\n"


def _piece_by_piece(lines: list[str], filename: str) -> Iterator[ast.stmt | Unparsed]:
    ends = [row for row, line in enumerate(lines) if row and _NEW_STATEMENT.match(line)] + [len(lines)]
    start = 0
    while later := [end for end in ends if end > start]:
        errors = []
        for end in later:  # a line at the margin may still be inside a string or brackets
            try:
                yield from _parse(lines[start:end], start, filename)
                break
            except SyntaxError as error:
                errors.append(error)
        else:
            end = later[0]
            yield Unparsed("".join(lines[start:end]), errors[-1])
        start = end


def read_statements(path: Path) -> Iterator[Statement | Unparsed]:
    for filename, text in _cells(path).items():
        if _NOT_PYTHON.match(text):
            continue
        lines = [f"{line}\n" for line in re.split(r"\r\n?|\n", text)]
        linecache.cache[filename] = len(text), None, lines, filename  # so that errors can quote their line
        if margin := re.match(r"(?:[ \t]*\r?\n)*([ \t]+)[^\s#]", text):  # IPython allows an indented cell
            lines = [line.removeprefix(margin[1]) for line in lines]
        try:
            pieces: list[ast.stmt | Unparsed] = [*_parse(lines, 0, filename)]
        except SyntaxError:
            pieces = [*_piece_by_piece(lines, filename)]
        yield from (piece if isinstance(piece, Unparsed) else Statement(piece, filename) for piece in pieces)
