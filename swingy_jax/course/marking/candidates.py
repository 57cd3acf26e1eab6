"""Finding a submission's agents, by running each of its programs whole."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple

from swingy_jax.course.marking.runner import Runner
from swingy_jax.course.programs.dependence import steps_that_could_touch
from swingy_jax.course.programs.messages import AgentReport, Failure, Plan, Report, Takeover
from swingy_jax.course.programs.statements import Program

_MOST_RESTARTS, _TELLING_GAMES = 12, 50


class Survey(NamedTuple):
    """A run of a whole program, less any statements that ended an earlier one."""

    program: Program
    plan: Plan
    report: Report


@dataclasses.dataclass(eq=False)
class Candidate:
    survey: Survey
    agent: AgentReport
    trials: list[tuple[bool, int, float]] = dataclasses.field(default_factory=list)  # passed, total and mean score

    @functools.cached_property
    def touching_steps(self) -> set[int]:
        return steps_that_could_touch(self.survey.program.statements, self.agent.steps, self.agent.origin.name)

    @property
    def is_blank(self) -> bool:
        """The handout's empty class."""
        is_quiet = not self.agent.crash or self.agent.crash.startswith("NotImplementedError")
        return self.agent.origin.is_trivial and is_quiet and not any(game.answered for game in self.agent.games)


def survey(runner: Runner, program: Program) -> Iterator[Survey]:
    """A statement that hangs or ends the process is left out, and the program is run again."""
    override, plan = runner.job.override, Plan()
    if override.class_name and override.arguments is not None:
        plan = Plan(hurry_others=True, takeover=Takeover(override.class_name, override.arguments))
    earlier_stops: list[Failure] = []
    for _ in range(_MOST_RESTARTS):
        report = runner.run(program, runner.job.terms.survey_seed, plan)
        if report.stopped:
            place = f" ({program.statements[report.step].place})" if 0 <= report.step < len(program.statements) else ""
            earlier_stops.append(Failure(report.step, f"{report.stopped}{place}"))
            if report.playing and len(report.agents[report.playing].games) < runner.job.terms.games:
                report.agents[report.playing].crash = report.stopped
        if report.stalled and not report.playing:
            runner.refund_stall()
        report.failures += earlier_stops
        yield Survey(program, plan, report)
        if not report.stopped or report.step in plan.skipped:
            return
        plan = plan._replace(skipped=plan.skipped | {report.step})


def candidates_in(surveys: list[Survey]) -> list[Candidate]:
    """A class plays in our loop only if none of the student's programs plays it."""
    found = [Candidate(one, agent) for one in surveys for agent in one.report.agents.values()]
    candidates: dict[object, Candidate] = {}
    for candidate in found:
        agent, program = candidate.agent, candidate.survey.program
        if not agent.in_our_loop:
            candidates.setdefault((program.path, agent.key), candidate)
        elif not any(_plays_same_class(other, candidate) for other in found):
            candidates.setdefault((agent.key, _actions(agent)), candidate)
    return list(candidates.values())


def _actions(agent: AgentReport) -> tuple[str, ...]:
    return tuple(game.actions for game in agent.games)


def _plays_same_class(other: Candidate, unplayed: Candidate) -> bool:
    """Within one run the interpreter has seen to this, and knows two classes of one name apart."""
    same_class = other.agent.origin[:2] == unplayed.agent.origin[:2]
    return same_class and not other.agent.in_our_loop and other.survey is not unplayed.survey


def without_repeats(candidates: list[Candidate]) -> dict[Candidate, Candidate]:
    """For each, the first of its class that plays just as it does. Programs often repeat an experiment."""
    firsts: dict[object, Candidate] = {}
    originals = {}
    for candidate in candidates:
        agent = candidate.agent
        # Over many games, equal actions show two agents to be alike however their settings were given.
        name = agent.origin.name if len(agent.games) >= _TELLING_GAMES else agent.label
        originals[candidate] = firsts.setdefault((name, _actions(agent)), candidate)
    return originals
