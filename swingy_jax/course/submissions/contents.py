"""What a student's files are, from their text: programs to run, helpers, data, or none of these."""

import functools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from swingy_jax.core.errors import SwingyError
from swingy_jax.course.programs.stand_ins import is_courses_game
from swingy_jax.course.programs.statements import SUFFIXES, read_cells
from swingy_jax.course.submissions.files import MOST_FILE_BYTES, Reader, why_ignored

DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".pages", ".rtf", ".html", ".tex")
_ABOUT_THE_GAME = re.compile(r"action_callback|SwingyMonkey|game_loop")
_IMPORT = re.compile(r"^[ \t]*(?:from|import|%run)[ \t]+([^#\n]+)", re.MULTILINE)
# Libraries that are slow to import and safe to fork, each with the word that shows that a program wants it.
_LIBRARIES = {"matplotlib.pyplot": "matplotlib", "IPython.display": "IPython", "tqdm.auto": "tqdm"}
_LIBRARIES |= {"torch._dynamo": "torch"}  # which the first optimizer imports
_LIBRARIES |= {name: name for name in ("pygame", "pandas", "seaborn", "sklearn")}
_LIBRARIES |= {f"scipy.{part}": f"scipy.{part}" for part in ("stats", "special", "optimize", "linalg")}


class Code:
    """A .py or .ipynb file."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path, self.name, self.damage = path, PurePosixPath(name or path.name), ""

    @functools.cached_property
    def text(self) -> str:
        try:
            if self.path.stat().st_size > MOST_FILE_BYTES:
                return ""
            return "\n".join(read_cells(self.path).values())
        except (SwingyError, OSError) as error:
            self.damage = str(error)
            return ""

    @functools.cached_property
    def imports(self) -> set[str]:
        return set(re.findall(r"\w+", " ".join(_IMPORT.findall(self.text))))

    @property
    def is_courses_game(self) -> bool:
        return is_courses_game(Path(self.name), self.text)

    @property
    def is_about_the_game(self) -> bool:
        return bool(_ABOUT_THE_GAME.search(self.text)) and not self.is_courses_game

    @property
    def holds_learner(self) -> bool:
        return "def action_callback" in self.text

    def uses(self, name: str) -> bool:
        """Whether it imports or names the file or the folder."""
        path = PurePosixPath(name)
        if path.suffix == ".py":
            return path.stem in self.imports or (path.stem == "__init__" and path.parent.name in self.imports)
        if path.name in self.imports or (path.suffix and path.name in self.text):
            return True
        return path.stem in self.text and bool(re.search(rf"""["'/]{re.escape(path.stem)}["'/]""", self.text))


def is_code(name: str | Path) -> bool:
    return Path(name).suffix.lower() in SUFFIXES


def libraries_of(codes: Iterable[Code]) -> tuple[str, ...]:
    text = "\n".join(line for code in codes if not code.is_courses_game for line in _IMPORT.findall(code.text))
    return tuple(library for library, word in _LIBRARIES.items() if word in text)


def programs_among(codes: list[Code]) -> list[Code]:
    """Those that name the game or import one that does. A file comes before those that it imports."""
    programs = [code for code in codes if code.is_about_the_game]
    for program in programs:
        programs += [code for code in codes if code not in programs and code.uses(str(program.name))]
    return sorted(programs, key=lambda code: (any(other.uses(str(code.name)) for other in programs), code.name))


def with_helpers(programs: list[Code], codes: list[Code]) -> list[Code]:
    used = list(programs)
    for user in used:
        used += [code for code in codes if code not in used and user.uses(str(code.name))]
    return used


class SharedFolder:
    """A folder whose files may be several people's. A program gets only those that it names."""

    def __init__(self, paths: Iterable[Path], reader: Reader) -> None:
        self.paths, self._reader = list(paths), reader
        self.codes = {path: Code(path) for path in self.paths if is_code(path) and path.is_file()}
        self.files_under = functools.cache(reader.files_under)

    @classmethod
    def around(cls, file: Path, reader: Reader) -> SharedFolder:
        neighbours = (path for path in file.parent.iterdir() if not why_ignored(path, follow_links=True))
        return cls({file, *neighbours}, reader)

    def holds_learner(self, path: Path) -> bool:
        if path.is_dir():
            return any(Code(file).holds_learner for file in self.files_under(path).values() if is_code(file))
        return path in self.codes and self.codes[path].holds_learner

    def files_for(self, file: Path, may_take_learners: bool) -> tuple[Mapping[str, Path], list[str]]:
        """The file with what it uses, and the names of those that it would have used but may be another student's."""
        files, withheld, users = {file.name: file}, [], [self.codes[file]]
        others = [path for path in self.paths if path != file and path.suffix.lower() not in (".ipynb", ".zip")]
        for user in users:
            for path in [path for path in others if user.uses(path.name)]:
                others.remove(path)
                if path.suffix.lower() in DOCUMENTS:
                    continue
                if self.holds_learner(path) and not may_take_learners:
                    withheld.append(path.name)
                elif path.is_dir():
                    inside = {f"{path.name}/{name}": inner for name, inner in self.files_under(path).items()}
                    files |= inside
                    users += [Code(inner) for inner in inside.values() if inner.suffix == ".py"]
                else:
                    files[path.name] = path
                    if path in self.codes:
                        users.append(self.codes[path])
        return self._reader.within_limits(files), withheld
