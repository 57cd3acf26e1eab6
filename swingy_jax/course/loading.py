"""`load_learner`: the class in a student's file, as their program has it when it first plays."""

import base64
import linecache
import os
import pickle
import sys
from pathlib import Path

from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.core.files import command_line
from swingy_jax.course.marking.candidates import Survey
from swingy_jax.course.marking.notes import all_failures, failed_learners
from swingy_jax.course.programs import interpreter, landlock, supervising
from swingy_jax.course.programs.confinement import program_environment
from swingy_jax.course.programs.dependence import steps_that_could_touch
from swingy_jax.course.programs.messages import AgentReport, Order, Origin, Plan, Report, Takeover
from swingy_jax.course.programs.scratch import Scratch
from swingy_jax.course.programs.statements import SUFFIXES, Program, read_program
from swingy_jax.course.programs.workspace import Workspace
from swingy_jax.course.submissions.layouts import read_one_file
from swingy_jax.course.submissions.overrides import split_class

_USUAL_NAME = "Learner"
_GAMES, _MAX_TREES = 100, 20  # enough to tell whether two loops play alike
_PATIENCE_SECONDS, _STALL_SECONDS, _SLOW_SECONDS, _MOST_RESTARTS = 3, 60, 0.3, 5


class _File:
    """It runs beside a copy of its data, so that it can't replace the results that its author has saved."""

    def __init__(self, program: Program, scratch: Scratch) -> None:
        self.program, self._scratch = program, scratch
        submission, _ = read_one_file(program.path, scratch.path)
        data = {name: path for name, path in submission.files.items() if path.suffix != ".py"}
        self._workspace, self._libraries = Workspace(scratch.path / "home", data), submission.libraries

    def run(self, plan: Plan) -> Report:
        workspace = self._workspace
        workspace.refresh()
        order = Order(
            self.program,
            folder=workspace.folder,
            workplace=workspace.top,
            import_paths=(workspace.top, self.program.path.parent, *(Path(entry).absolute() for entry in sys.path)),
            libraries=self._libraries,
            landlock=landlock.version() > 0,
            seed=0,
            games=_GAMES,
            max_trees=_MAX_TREES,
            patience=_PATIENCE_SECONDS,
            plan=plan,
            for_its_author=True,
        )
        process = self._scratch.start(interpreter.__name__, os.environ | program_environment())
        child = supervising.send_order(process, order)
        return supervising.supervise(child, workspace.folder, supervising.Limits(_STALL_SECONDS))

    def survey(self) -> Survey:
        plan = Plan()
        for _ in range(_MOST_RESTARTS):
            report = self.run(plan)
            if not report.stopped or not 0 <= report.step < len(self.program.statements):
                break
            print(f"Left out {self.program.statements[report.step].place}, which {report.stopped}.", file=sys.stderr)
            plan = plan._replace(skipped=plan.skipped | {report.step})
        if report.stopped:
            raise SwingyError(f"{self.program.path.name} {report.stopped}")
        return Survey(self.program, plan, report)


def _likeliest(report: Report) -> Origin:
    """The student's before the staff's, then one that the file plays, then any but a blank."""
    played = {agent.origin.name for agent in report.agents.values() if any(game.answered for game in agent.games)}

    def likelihood(origin: Origin) -> tuple[bool, ...]:
        return not origin.is_staffs, origin.name in played, not origin.is_trivial, origin.name == _USUAL_NAME

    return max(reversed(report.classes), key=likelihood)


def _choose(survey: Survey, wanted: str | None) -> str:
    report, file = survey.report, survey.program.path.name
    broken = [
        failure
        for failure in report.failures
        if failure.text in failed_learners([survey]) and _is_last_word(survey, failure.step, wanted)
    ]
    if broken or (report.failures and not report.classes):
        first, last = all_failures([survey])[0], (broken or report.failures)[-1].text
        raise SwingyError(
            f"{file} has no working learner: {last}" + ("" if first == last else f"; before that, {first}")
        )
    if not report.classes:
        raise SwingyError(f"there is no class with an action_callback in {file}")
    if wanted and wanted not in report.frozen:
        raise SwingyError(f"in {file}: {unknown('class', wanted, report.frozen)}")
    return wanted or _likeliest(report).name


def _is_last_word(survey: Survey, step: int, wanted: str | None) -> bool:
    """Whether a failed definition is one that no other class may stand in for."""
    names = survey.program.statements[step].names.binds
    is_redefined = any(
        later.names.binds & names for later in survey.program.statements[step + 1 :] if later.defines_learner
    )
    has_other_work = any(not origin.is_staffs and not origin.is_trivial for origin in survey.report.classes)
    return not is_redefined and ((wanted or _USUAL_NAME) in names or not (wanted or has_other_work))


def _agents_of(survey: Survey, name: str) -> list[AgentReport]:
    return [agent for agent in survey.report.agents.values() if agent.origin.name == name]


def _actions(agent: AgentReport) -> list[str]:
    return [game.actions for game in agent.games]


def _differ(agents: list[AgentReport]) -> bool:
    """In the games that all of them played."""
    return any(len(set(game)) > 1 for game in zip(*map(_actions, agents), strict=False))


def _how_it_plays_otherwise(file: _File, survey: Survey, name: str) -> str:
    """Empty if the program never plays the class, or plays it as our loop does."""
    agents = _agents_of(survey, name)
    plain = [agent for agent in agents if agent.label == name]
    if not plain:
        return f"makes it as {agents[0].label}" if agents else ""
    touching = steps_that_could_touch(survey.program.statements, plain[-1].steps, name)
    slow = {step for step, seconds in survey.report.seconds.items() if seconds > _SLOW_SECONDS} - touching
    for skipped in dict.fromkeys([survey.plan.skipped | slow, survey.plan.skipped]):
        report = file.run(Plan(skipped=skipped, hurry_others=True, takeover=Takeover(name, {})))
        ours = report.agents.get(interpreter.TAKEOVER_KEY)
        if ours and any(_actions(agent) == _actions(ours)[: len(agent.games)] for agent in plain):
            return ""
    if ours and ours.crash:
        return f"plays it in a way that our loop can't ({ours.crash})"
    return "plays it otherwise than our loop does, for example by changing it before or between games"


def _tell_of_failures(survey: Survey, name: str) -> None:
    statements = survey.program.statements
    played_in = [agent.steps[-1] for agent in _agents_of(survey, name)]
    last_step = min(played_in, default=len(statements))
    if failures := [failure for failure in survey.report.failures if failure.step < last_step]:
        touching = steps_that_could_touch(statements, [last_step], name)
        for failure in failures:
            if failure.step in touching:
                print(f"A statement failed: {failure.text}", file=sys.stderr)


def load_learner(path: str | os.PathLike[str]) -> type:
    """The class in a .py or .ipynb file, to train in our loop. "FILE:Class" names it.

    The file is run in another process. If its own program plays the class otherwise than our loop would, it is
    refused unless the class is named.
    """
    source, named = split_class(path)
    if source.suffix.lower() not in SUFFIXES:
        raise SwingyError(f"a learner's file must end in {' or '.join(SUFFIXES)}, and {source.name} doesn't")
    if named.arguments is not None:
        raise SwingyError("give the class alone, and its arguments as settings, such as --learner.alpha 0.1")
    program = read_program(source)
    for filename, cell in program.cells.items():  # so that errors can quote their line
        linecache.cache[filename] = len(cell), None, [f"{line}\n" for line in cell.split("\n")], filename
    with Scratch() as scratch:
        file = _File(program, scratch)
        survey = file.survey()
        name = _choose(survey, named.class_name)
        difference = _how_it_plays_otherwise(file, survey, name)
    as_typed = os.fspath(path).removesuffix(f":{name}")
    grading = command_line(["swingy", "grade", as_typed])
    if difference and not named.class_name:
        raise SwingyError(
            f"{source.name} {difference}, so our loop's scores for {name} wouldn't be yours. To score your own "
            f"program, run `{grading}`. To train the class in our loop anyway, give `--learner {as_typed}:{name}`, "
            "with any arguments as --learner.NAME VALUE"
        )
    if difference:
        print(f"{source.name} {difference}. These are our loop's scores; `{grading}` gives yours.", file=sys.stderr)
    elif other_ways := [agent.label for agent in _agents_of(survey, name) if agent.label != name]:
        print(f"Using {name} with its defaults. {source.name} also plays {other_ways[-1]}.", file=sys.stderr)
    elif _differ(_agents_of(survey, name)):
        print(f"{source.name} plays {name} in several ways, and this is one. `{grading}` tries all.", file=sys.stderr)
    others = [one.name for one in survey.report.classes if one.name != name and not (one.is_staffs or one.is_trivial)]
    if others and not named.class_name:
        print(f"Using {name}. For another class, give {as_typed}:{others[-1]}.", file=sys.stderr)
    _tell_of_failures(survey, name)
    frozen = pickle.loads(base64.b64decode(survey.report.frozen[name]))  # from the user's own program, and no file
    if isinstance(frozen, SwingyError):
        raise frozen
    return frozen.copy()
