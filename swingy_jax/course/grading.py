"""`grade`."""

import os
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from swingy_jax.callback_learners.one_seed import DEFAULT_MAX_TREES
from swingy_jax.callback_learners.workers import Workers
from swingy_jax.core.errors import SwingyError, checked_number, whole_number
from swingy_jax.core.files import claim_folder
from swingy_jax.core.waiting import progress_bar, showing_progress
from swingy_jax.course.leaderboard import Leaderboard
from swingy_jax.course.loading import COURSE_MODULES
from swingy_jax.course.marking import Task, Terms, mark
from swingy_jax.course.sources import SUFFIXES

_MOST_GAMES = 10**6


def _submissions(folder: Path) -> list[Path]:
    """Hidden files, such as those that macOS leaves, and the course's own game are nobody's work."""
    if not folder.is_dir():
        raise SwingyError(f"{folder} is not a folder")
    files = (path for path in folder.absolute().iterdir() if path.is_file() and path.suffix.lower() in SUFFIXES)
    found = sorted(path for path in files if path.name[0] != "." and path.stem not in COURSE_MODULES)
    if not found:
        raise SwingyError(f"{folder} holds no .py or .ipynb file (folders inside it are not searched)")
    return found


def _new_folder(out: str | os.PathLike[str] | bool | None) -> Path | None:
    if not out or out is True:
        return claim_folder(Path("runs"), "grades") if out else None
    path = Path(out)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SwingyError(f"can't create the folder {path}: {error.strerror}") from None
    if any(path.iterdir()):
        raise SwingyError(f"{path} is not empty; name a new folder for the grades")
    return path


def grade(
    folder: str | os.PathLike[str],
    *,
    games: int = 100,
    seeds: int = 20,
    seed: int = 0,
    max_trees: int = DEFAULT_MAX_TREES,
    timeout: float = 1800,
    memory: float = 2,
    out: str | os.PathLike[str] | bool | None = None,
    progress: bool = False,
) -> Leaderboard:
    """Train the learner in each .py and .ipynb file of `folder` on the same games, and rank them.

    This runs the students' code, and is no sandbox. Each file gets `timeout` seconds and `memory` GB for all its
    seeds. `out` names a new folder for the leaderboard and the replays, or is True for the next free one in runs/.
    """
    games, first = whole_number("games", games, 1, _MOST_GAMES), whole_number("seed", seed, 0, 2**31)
    terms = Terms(
        games,
        range(first, first + whole_number("seeds", seeds, 1, 10 * _MOST_GAMES // games)),
        whole_number("max_trees", max_trees, 1, 100_000),
        checked_number("timeout", timeout, 0.1, 10**7),
        checked_number("memory", memory, 0.1, 10**4),
    )
    files = _submissions(Path(folder))
    board, stems = Leaderboard(terms, len(files), _new_folder(out)), Counter(path.stem.casefold() for path in files)
    names = [path.stem if stems[path.stem.casefold()] == 1 else path.name for path in files]
    with tempfile.TemporaryDirectory(prefix="swingy-", ignore_cleanup_errors=True) as scratch:
        tasks = [Task(path, terms, Path(scratch)) for path in files]
        with showing_progress(progress), progress_bar("grading", "files", total=len(files)) as bar:
            bar.bar_format = "{l_bar}{bar}| {n:.1f} of {total} files [{elapsed}<{remaining}]"
            with closing(Workers(mark, tasks)) as workers:
                while not workers.done:
                    for number, marks in workers.collect():
                        board.add(files[number], names[number], marks)
                    bar.update(workers.progress[:, 0].sum() - bar.n)
    return board
