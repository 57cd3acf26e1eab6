"""Running a program statement by statement, in the process that it has to itself."""

import __future__

import ast
import base64
import builtins
import contextlib
import errno
import importlib
import linecache
import os
import pickle
import sys
import time
import traceback
import types
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.frozen import Frozen
from swingy_jax.core.signatures import parameters_of
from swingy_jax.core.user_code import UserCodeError, is_users
from swingy_jax.course.programs import saving, stand_ins, watched_game
from swingy_jax.course.programs.agents import Agent, Agents
from swingy_jax.course.programs.births import label_of_call
from swingy_jax.course.programs.confinement import confine
from swingy_jax.course.programs.messages import Order, Reporter
from swingy_jax.course.programs.statements import Statement

TAKEOVER_KEY = "takeover"
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC))


def import_libraries(names: Iterable[str]) -> None:
    """Before confinement, since some write caches; and before forking, so that it is paid for once."""
    for name in names:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):  # the program will say why
            importlib.import_module(name)


def _describe(error: BaseException, when: str = "") -> str:
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return str(UserCodeError(f"{type(error).__name__}: {error.msg}", error.filename, error.lineno))
    reason = f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(": ")[:200]
    return str(UserCodeError.at(error, f"{reason} in {when}" if when else reason))


def _needs_arguments(cls: type) -> bool:
    parameters = parameters_of(cls).values()
    return any(p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters)


class Interpreter:
    def __init__(self, order: Order, reporter: Reporter) -> None:
        self.order, self.reporter, self.statements = order, reporter, order.program.statements
        self.agents = Agents(order, reporter)
        self.agents.before_first_game = self._before_first_game
        self.classes = self.agents.authorship.bodies
        self.namespace = self._become_main()
        self._future_flags = 0
        self._names_not_run: set[str] = set()
        self._frozen: dict[type, str] = {}
        watched_game.report_games_to(self.agents)
        stand_ins.install(self.namespace, "\n".join(order.program.cells.values()))
        saving.keep_stray_files_in(order.folder)
        self._watch_classes()

    def _become_main(self) -> dict[str, Any]:
        program = self.order.program
        for filename, cell in program.cells.items():
            linecache.cache[filename] = len(cell), None, [f"{line}\n" for line in cell.split("\n")], filename
        self._our_main = sys.modules["__main__"]  # which must stay alive
        sys.modules["__main__"] = module = types.ModuleType("__main__")
        module.__file__ = str(program.path)
        sys.argv = [str(program.path)]
        first, *others = map(str, self.order.import_paths)
        sys.path = [first, *sys.path, *others]
        for neighbour in Path(first).glob("*.py"):  # it comes first, as it would if we had imported nothing
            if neighbour.stem not in ("__main__", *sys.builtin_module_names):
                sys.modules.pop(neighbour.stem, None)
        return vars(module)

    def _watch_classes(self) -> None:
        build_class = builtins.__build_class__

        def build_and_watch(body: Callable[..., Any], name: str, /, *bases: Any, **keywords: Any) -> Any:
            cls = build_class(body, name, *bases, **keywords)
            if not (isinstance(cls, type) and is_users(body.__code__.co_filename)):
                return cls
            if "SwingyMonkey" in name and "game_loop" in vars(cls) and not issubclass(cls, watched_game.SwingyMonkey):
                return watched_game.SwingyMonkey  # in place of a pasted copy of the course's
            self.classes[cls] = body.__code__
            if hasattr(cls, "action_callback"):
                self.agents.births.watch(cls)
            return cls

        builtins.__build_class__ = build_and_watch

    def _learner_classes(self) -> list[type]:
        """The last definition of each."""
        latest: dict[tuple[str, str], type] = {}
        for cls in self.classes:
            if hasattr(cls, "action_callback"):
                latest.pop((cls.__module__, cls.__qualname__), None)
                latest[cls.__module__, cls.__qualname__] = cls
        return list(latest.values())

    def run(self) -> NoReturn:
        plan = self.order.plan
        for step, statement in enumerate(self.statements):
            if plan.last_step is not None and step > plan.last_step:
                self.agents.finish()
            if step not in plan.skipped and not self._run_statement(step, statement):
                break
        classes = self._learner_classes()
        for cls in classes:
            self.reporter.send("class", self.agents.authorship.origin_of(cls))
        if plan.takeover:
            self.agents.begin_step(len(self.statements))
            for cls in reversed(classes):
                self._take_over_if_named(cls)
        elif self.order.for_its_author:
            for cls in classes:
                self.reporter.send("frozen", cls.__name__, self._frozen.get(cls) or self._freeze(cls))
        else:
            self._play_unplayed(classes)
        self.agents.finish()

    def _run_statement(self, step: int, statement: Statement) -> bool:
        """Whether the program goes on."""
        for cls in self._learner_classes():  # a decorator or a later cell may have given it a constructor
            self.agents.births.watch(cls)
        self.agents.begin_step(step)
        began, goes_on = time.perf_counter(), True
        try:
            if isinstance(statement.node, SyntaxError):
                raise statement.node
            module = ast.Module([statement.node], [])
            code = compile(module, statement.filename, "exec", self._future_flags, dont_inherit=True)
            self._future_flags |= code.co_flags & __future__.annotations.compiler_flag
            exec(code, self.namespace)
        except BaseException as error:
            if agent := self._crashed_agent(error):
                self._report_failure(error, agent)
            elif self._is_for_lack_of_a_call(error):
                self._names_not_run |= statement.names.binds
            elif isinstance(error, SystemExit) and not error.code and self._learner_classes():
                goes_on = self.order.program.path.suffix.lower() == ".ipynb"
            else:
                self._report_failure(error, None)
        watched_game.end_unfinished_games()
        self.reporter.send("took", time.perf_counter() - began)
        return goes_on

    def _is_for_lack_of_a_call(self, error: BaseException) -> bool:
        """Whether it comes of a call such as `sj.train` that we didn't run."""
        return isinstance(error, stand_ins.NotRun) or (
            isinstance(error, NameError) and error.name in self._names_not_run
        )

    def _crashed_agent(self, error: BaseException) -> Agent | None:
        """The agent that was playing, if the error came from a game or from one of its methods."""
        if (agent := self.agents.playing) is None:
            return None
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_code is watched_game.SwingyMonkey.game_loop.__code__:
                return agent
            if frame.f_code.co_name == "reset" and type(frame.f_locals.get("self")) in self.agents.played_classes:
                return agent
        return None

    def _report_failure(self, error: BaseException, agent: Agent | None) -> None:
        disk_was_full = isinstance(error, OSError) and error.errno in _NO_ROOM
        self.reporter.send("failure", _describe(error), disk_was_full)
        if agent is None:
            return
        watched_game.forget_unfinished_game(agent)
        if agent.is_listed and agent.games_reported < self.order.games:
            when = f"seed {self.order.seed}, game {max(agent.games_begun - 1, 0)}"
            cause = ", as calls such as sj.train are not run" if self._is_for_lack_of_a_call(error) else ""
            self.reporter.send("crash", agent.key, _describe(error, when) + cause)
            agent.games_reported = self.order.games  # so that none of its later games count
            if agent.key == self.order.plan.agent:
                self.agents.finish()

    def _before_first_game(self, cls: type) -> None:
        if self.order.plan.takeover:
            later = self.statements[self.agents.step + 1 :]
            if not any(isinstance(other.node, ast.ClassDef) and other.node.name == cls.__name__ for other in later):
                self._take_over_if_named(cls)
        elif self.order.for_its_author and cls in self.classes:
            self._frozen[cls] = self._freeze(cls)  # before it has learned, and before later cells reuse its names

    def _freeze(self, cls: type) -> str:
        try:
            frozen: Frozen | SwingyError = Frozen(cls, cls.__name__)
        except SwingyError as error:
            frozen = SwingyError(str(error))
        return base64.b64encode(pickle.dumps(frozen)).decode()

    def _take_over_if_named(self, cls: type) -> None:
        takeover = self.order.plan.takeover
        if takeover and cls.__name__ == takeover.name:
            self._play_in_our_loop(TAKEOVER_KEY, cls, takeover.arguments)
            self.agents.finish()

    def _play_unplayed(self, classes: list[type]) -> None:
        played, wanted = self.agents.played_classes | self.agents.wrapped_classes, self.order.plan.agent
        for step, cls in enumerate(classes, len(self.statements)):
            origin = self.agents.authorship.origin_of(cls)
            key = f"ours:{origin.file}:{cls.__qualname__}"
            is_new = cls not in played and not origin.is_staffs and step not in self.order.plan.skipped
            if key == wanted or (wanted is None and is_new):
                self.agents.begin_step(step)
                self._play_in_our_loop(key, cls, {})

    def _play_in_our_loop(self, key: str, cls: type, arguments: Mapping[str, object]) -> None:
        """If the class needs arguments and none are given, the last one that the file made plays."""
        agents, label = self.agents, label_of_call(cls, arguments)
        learner = agents.births.latest.get(cls) if not arguments and _needs_arguments(cls) else None
        if birth := agents.births.of(learner):
            label = birth.label
        made_in = birth.step if birth else agents.step
        agent = agents.enlist(key, label, agents.authorship.origin_of(cls), made_in, in_our_loop=True)
        agents.now_playing(agent)
        try:
            if learner is None:
                learner = cls(**arguments)
            agents.adopt(learner, agent)
            watched_game.play(learner, self.order.games)
        except BaseException as error:
            self._report_failure(error, agent)


def main(order: Order, report_descriptor: int) -> NoReturn:
    """Standard input, output and error all lead nowhere from here on."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    sys.stdin = open(os.devnull, encoding="utf-8")  # noqa: SIM115, PTH123
    warnings.simplefilter("ignore")
    import_libraries(order.libraries)
    confine(order.folder, order.landlock, may_read_anything=order.for_its_author)
    os.chdir(order.workplace)
    Interpreter(order, Reporter(report_descriptor)).run()


if __name__ == "__main__":
    main(pickle.load(sys.stdin.buffer), os.dup(1))
