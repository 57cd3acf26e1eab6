"""The process that marks submissions, one after another, with none of the teacher's environment.

It imports the libraries that they use once for all. Where it can fork, each is marked in a process of its own, so
that no program inherits memory that has held another student's code.
"""

import os
import pickle
import sys
from pathlib import Path

from swingy_jax.core.errors import first_line
from swingy_jax.course.marking.marker import Marker
from swingy_jax.course.marking.marks import CRASHED, EMBEDDED_REPLAY, MARKS, RECORDING, Job, Marks
from swingy_jax.course.marking.runner import replayed
from swingy_jax.course.programs.interpreter import import_libraries
from swingy_jax.course.programs.supervising import CAN_FORK
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.viewing.live import recording_of
from swingy_render.page import embedded
from swingy_render.recording import load

REPLAY_TICKS = 60  # a page's video is most of what grading costs, in time and in disk


def _mark(job: Job) -> str:
    """Why it couldn't be done, if so. That is never the student's fault."""
    try:
        marks, best = Marker(job).mark()
        if best and job.wants_replay:
            rules = Rules(max_trees=job.terms.max_trees)
            game = replayed(rules, best.actions, best.seed, best.number, remember=True)
            recording_of(game, f"seed {best.seed}, game {best.number}").save(job.folder / RECORDING)
        (job.folder / MARKS).write_text(marks.to_text(), "utf-8")
    except OSError as error:
        return f"can't work in {job.folder.parent}: {error.strerror or error}"
    except Exception as error:  # one strange file must not stop a whole class
        note = f"the grader itself failed on it, so check it by hand: {type(error).__name__}: {first_line(error)}"
        (job.folder / MARKS).write_text(Marks(CRASHED, [note]).to_text(), "utf-8")
    return ""


def _mark_apart(job: Job) -> str:
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.write(writing, _mark(job).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as answer:
        problem = answer.read().decode()
    return problem if os.waitpid(pid, 0)[1] == 0 else "the process that was marking it was killed"


def _draw_replay(folder: Path) -> str:
    try:
        if (folder / RECORDING).exists():
            (folder / EMBEDDED_REPLAY).write_text(embedded(load(folder / RECORDING), REPLAY_TICKS), "utf-8")
    except Exception as error:
        return f"can't draw its replay in {folder.parent}: {error}"
    return ""


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # libraries print when they are imported
    while True:
        try:
            job: Job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        if CAN_FORK:
            import_libraries(job.submission.libraries)
            if any(name.lower().endswith(".ipynb") for name in job.submission.programs):
                import_libraries(["IPython.core.inputtransformer2"])
        problem = _mark_apart(job) if CAN_FORK else _mark(job)
        pickle.dump(problem or _draw_replay(job.folder), answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
