"""What a teacher would want to know about a submission, besides its scores."""

import re
from collections.abc import Iterator

from swingy_jax.course.marking.candidates import Candidate, Survey
from swingy_jax.course.marking.contestant import Contestant, Played
from swingy_jax.course.marking.marks import Job
from swingy_jax.course.programs.authorship import STAFF_NAMES
from swingy_jax.course.programs.watched_game import LEAVES_GAMES, READS_GRAVITY, SETS_GRAVITY

_MOST_FAILURES = 5
_PYTHON_2 = re.compile(
    r"Missing parentheses in call to 'print'|name '(?:xrange|raw_input|unicode|long)' is not defined"
    r"|no attribute '(?:has_key|iteritems|itervalues|iterkeys)'|No module named 'cPickle'|: print [\"'\w]"
)
_HABITS = {
    READS_GRAVITY: "its program reads the game's gravity, which the state doesn't show",
    SETS_GRAVITY: "its program sets the game's gravity, which was ignored",
    LEAVES_GAMES: "its loop leaves some games before they end, and those count as they stood",
}


def all_failures(surveys: list[Survey]) -> list[str]:
    return list(dict.fromkeys(failure.text for survey in surveys for failure in survey.report.failures))


def failed_learners(surveys: list[Survey]) -> list[str]:
    """Failures of statements that would have defined or imported a learner."""
    texts = []
    for survey in surveys:
        statements = survey.program.statements
        for step, text, _ in survey.report.failures:
            if 0 <= step < len(statements):
                is_import = re.match(r"\s*from \S+ import .*(?:Learner|Agent)\b", statements[step].text)
                if statements[step].defines_learner or is_import:
                    texts.append(text)
    return list(dict.fromkeys(texts))


def touching_failures(candidate: Candidate, surveys: list[Survey], games: int) -> list[str]:
    agent, statements = candidate.agent, candidate.survey.program.statements
    texts = failed_learners(surveys)
    for step, text, _ in candidate.survey.report.failures:
        came_after_its_games = step == agent.steps[-1] and (agent.crash or len(agent.games) >= games)
        if 0 <= step < len(statements) and not came_after_its_games:
            # For a class that was never played, a failure may be the reason why.
            is_its_loop = agent.in_our_loop and re.search(r"game_loop|run_games|SwingyMonkey", statements[step].text)
            if is_its_loop or step in candidate.touching_steps:
                texts.append(text)
    return list(dict.fromkeys(texts))


def about_its_statement(candidate: Candidate, games: int) -> Iterator[str]:
    """A failure that came too late to touch the agent may still have kept a better one from playing."""
    agent = candidate.agent
    for step, text, _ in candidate.survey.report.failures:
        if step == agent.steps[-1] and not agent.crash and len(agent.games) >= games:
            yield f"its statement failed after its games, so any later agents in it were missed: {text}"


def about_failures(texts: list[str]) -> Iterator[str]:
    for text in texts[:_MOST_FAILURES]:
        yield f"a statement failed: {text}"
    if len(texts) > _MOST_FAILURES:
        yield f"{len(texts) - _MOST_FAILURES} more statements failed"


def about_the_files(job: Job, surveys: list[Survey], crashes: list[str]) -> Iterator[str]:
    if any(map(_PYTHON_2.search, [*all_failures(surveys), *crashes])):
        yield "it looks like Python 2"
    staffs = {origin.name for survey in surveys for origin in survey.report.classes if origin.is_staffs}
    if job.handout is None and (examples := [name for name in STAFF_NAMES if name in staffs]):
        yield f"with no template, {' and '.join(examples)} counted as the staff's, and not as the student's"
    if untried := max((survey.report.untried_agents for survey in surveys), default=0):
        yield f"it has too many agents, and {untried:,} were not tried"


def about_the_agent(job: Job, contestant: Contestant, played: list[Played]) -> Iterator[str]:
    agent = contestant.candidate.agent
    if altered := sum(seed.altered_games for seed in played):
        yield f"it changed the game: {altered:,} of its games ended otherwise in the replay"
    counts = {seed.scores.games_played for seed in played if not seed.scores.crash}
    if counts and min(counts) < job.terms.games:
        count = f"{min(counts)}" if len(counts) == 1 else f"as few as {min(counts)}"
        yield f"it played only {count} games, fewer than {job.terms.games}"
    habits = set().union(*(seed.habits for seed in played))
    yield from (note for habit, note in _HABITS.items() if habit in habits)
    if agent.origin.borrows:
        yield f"it builds on the staff's {agent.origin.borrows}"
    if contestant.needs_earlier_agents:
        yield "its play depends on the games of earlier agents, so it may not start untrained"
    if not contestant.is_repeatable:
        yield "it plays differently each time on one seed, so its scores can't be reproduced"
