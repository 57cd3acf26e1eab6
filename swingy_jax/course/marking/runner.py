"""Running one submission's programs within its limits, and scoring their actions by replaying them."""

import errno
import os
import time

from swingy_jax.course.marking.marks import Job
from swingy_jax.course.programs import supervising
from swingy_jax.course.programs.messages import Order, Plan, Report
from swingy_jax.course.programs.statements import Program, read_program
from swingy_jax.course.programs.workspace import Workspace
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import Rules

STALL_SECONDS = 60
_LEAST_ROOM, _MODEST_BYTES = 2**22, 10**8


def replayed(rules: Rules, actions: str, seed: int, number: int, remember: bool = False) -> PythonGame:
    """The game that these actions give, for as long as they last."""
    game = PythonGame(rules, SeededRng(seed, number), remember)
    game.plant()
    for action in actions:
        game.step(action == "1")
        if game.cause or game.game.score >= rules.max_trees:
            break
    return game


class Runner:
    def __init__(self, job: Job) -> None:
        self.job, self.rules = job, Rules(max_trees=job.terms.max_trees)
        self._began = time.monotonic()
        self._workspace = Workspace(job.folder / "home", job.submission.files)
        stall = min(STALL_SECONDS, job.terms.timeout / 3)
        self._limits = supervising.Limits(stall, job.terms.memory, self._began + job.terms.timeout)

    @property
    def share_of_time_used(self) -> float:
        return (time.monotonic() - self._began) / self.job.terms.timeout

    def refund_stall(self) -> None:
        """The wait for another problem's statement is not taken from the student's time."""
        self._began += self._limits.stall
        self._limits = self._limits._replace(deadline=self._began + self.job.terms.timeout)

    def read(self, name: str) -> Program:
        self._workspace.refresh()
        return read_program(self._workspace.top / name)

    def name_of(self, program: Program) -> str:
        return program.path.relative_to(self._workspace.top).as_posix()

    def run(self, program: Program, seed: int, plan: Plan, negate_rewards: bool = False) -> Report:
        job, workspace = self.job, self._workspace
        workspace.refresh()
        # A notebook from Colab finds its helpers by a path that doesn't exist here.
        other_folders = sorted({(workspace.top / name).parent for name in job.submission.programs})
        order = Order(
            program,
            folder=workspace.folder,
            workplace=program.path.parent,
            import_paths=(program.path.parent, workspace.top, *other_folders),
            libraries=job.submission.libraries,
            landlock=job.landlock,
            seed=seed,
            games=job.terms.games,
            max_trees=job.terms.max_trees,
            patience=job.terms.timeout / 10,
            handout=job.handout,
            students_class=job.override.class_name,
            plan=plan,
            negate_rewards=negate_rewards,
        )
        report = supervising.supervise(supervising.start(order), workspace.folder, self._limits)
        if report.failures or report.stopped:
            self._check_disk(any(failure.disk_was_full for failure in report.failures))
        return report

    def _check_disk(self, program_found_it_full: bool) -> None:
        """Raises OSError if the disk is full, unless the program has filled it. The program's word isn't enough."""
        if not program_found_it_full or supervising.bytes_in(self._workspace.folder) > _MODEST_BYTES:
            return
        probe = self.job.folder / "room"
        try:
            probe.write_bytes(os.urandom(_LEAST_ROOM))
        except OSError as error:
            raise OSError(errno.ENOSPC, error.strerror) from None
        finally:
            probe.unlink(missing_ok=True)
