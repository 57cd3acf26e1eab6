"""A teacher's choice of a student's file, class or arguments."""

import ast
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.course.submissions.contents import is_code
from swingy_jax.course.submissions.layouts import Submission

_KINDS = {"file": (str, "text"), "class": (str, "text"), "arguments": (dict, "a table")}
_FILE_AND_CLASS = re.compile(r"(.+?\.(?:py|ipynb)):(\w+)(\(.*\))?", re.IGNORECASE | re.DOTALL)


class Override(NamedTuple):
    file: str | None = None
    class_name: str | None = None
    arguments: Mapping[str, object] | None = None  # with these, the class plays in our loop

    def after_filename(self) -> str:
        """What `split_class` reads."""
        if self.arguments is None:
            return f":{self.class_name}" if self.class_name else ""
        return f":{self.class_name}({', '.join(f'{name}={value!r}' for name, value in self.arguments.items())})"


def split_class(source: str | os.PathLike[str]) -> tuple[Path, Override]:
    """From a path, FILE:Class or FILE:Class(name=value)."""
    if Path(source).exists() or not (match := _FILE_AND_CLASS.fullmatch(os.fspath(source))):
        return Path(source).absolute(), Override()
    file, name, call = match.groups()
    arguments = None
    if call:
        try:
            written: Any = ast.parse(f"f{call}", mode="eval").body
            arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in written.keywords}
            if written.args or None in arguments:
                raise ValueError
        except SyntaxError, ValueError, AttributeError:
            raise SwingyError(f"write the arguments by name, as in {name}(alpha=0.1), not {name}{call}") from None
    return Path(file).absolute(), Override(None, name, arguments)


def _checked(name: str, table: object, submission: Submission) -> Override:
    if not isinstance(table, dict):
        raise SwingyError(f"the override for {name} must be a table, such as [{name}]")
    for key, value in table.items():
        if key not in _KINDS:
            raise SwingyError(f"in the override for {name}: {unknown('key', key, _KINDS)}")
        if not isinstance(value, _KINDS[key][0]):
            raise SwingyError(f"in the override for {name}: {key} must be {_KINDS[key][1]}")
    file, files = table.get("file"), [file for file in submission.files if is_code(file)]
    if file is not None and file not in files:
        alike = [other for other in files if Path(other).name == file]
        if len(alike) != 1:
            raise SwingyError(f"in the override for {name}: {unknown('file', file, files)}")
        file = alike[0]
    class_name = table.get("class", "Learner" if "arguments" in table else None)
    return Override(file, class_name, table.get("arguments"))


def read_overrides(path: Path, submissions: list[Submission]) -> dict[int, Override]:
    """By the number of the submission. A table is headed by a student's name or ID."""
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SwingyError(f"can't read {path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SwingyError(f"{path} is not valid TOML: {error}") from None
    numbers: dict[str, set[int]] = {}
    for number, submission in enumerate(submissions):
        for student in submission.students:
            for name in filter(None, (student.name, student.student_id)):
                numbers.setdefault(name.casefold(), set()).add(number)
    overrides = {}
    for name, table in tables.items():
        if name.casefold() not in numbers:
            raise SwingyError(f"in {path.name}: {unknown('student', name, numbers)}")
        number, *others = numbers[name.casefold()]
        if others:
            raise SwingyError(f"in {path.name}: several students are called {name}; use an ID")
        overrides[number] = _checked(name, table, submissions[number])
    return overrides
