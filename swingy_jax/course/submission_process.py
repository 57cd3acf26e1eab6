"""The process in which one student's file plays. It hands back only its actions: a line of 0s and 1s for each game."""

import contextlib
import json
import os
import sys
from pathlib import Path

from swingy_jax.callback_learners.one_seed import train_seed
from swingy_jax.callback_learners.workers import end_with
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.frozen import Frozen
from swingy_jax.course.loading import course_modules, load_submission
from swingy_jax.envs.swingy.callbacks import CallbackGame
from swingy_jax.envs.swingy.rules import Rules

ACTIONS, CLASS_NAME, ERROR = "actions", "class", "error"
_BUFFER_BYTES, _LARGEST_FILE = 256, 2**30  # a small buffer, since the grader takes a file that grows for a sign of life


def main(path: str, outbox: str, parent: int, seeds: list[int], games: int, max_trees: int) -> None:
    end_with(parent)
    if sys.platform != "win32":
        import resource

        largest = max(_LARGEST_FILE, len(seeds) * games * (max_trees + 1) * 26)
        with contextlib.suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))
    sys.modules.update(course_modules())
    skipped: list[str] = []
    with Path(outbox, ACTIONS).open("wb", _BUFFER_BYTES) as actions:

        class LoggedGame(CallbackGame):
            def move(self, jump: bool) -> float:
                actions.write(b"1" if jump else b"0")
                return super().move(jump)

        try:
            learner, skipped = load_submission(path)
            Path(outbox, CLASS_NAME).write_text(learner.__name__, "utf-8")
            frozen, rules = Frozen((learner, {}), learner.__name__), Rules(max_trees=max_trees)
            for seed in seeds:
                train_seed(frozen, seed, rules, range(games), lambda game: actions.write(b"\n"), LoggedGame)
        except SwingyError as error:
            Path(outbox, ERROR).write_text("; before that, ".join([str(error), *skipped[:1]]), "utf-8", "replace")


if __name__ == "__main__":
    main(**json.loads(sys.argv.pop()))
    os._exit(0)  # without waiting for a student's threads
