"""One agent, played on any seed as cheaply as is safe.

Other problems' slow statements are left out, and other agents' games hurried, but only after a run has shown that
the agent then takes the very same actions.
"""

import ast
import functools
from typing import NamedTuple

from swingy_jax.course.marking.candidates import Candidate
from swingy_jax.course.marking.marks import SeedScores
from swingy_jax.course.marking.runner import Runner, replayed
from swingy_jax.course.programs.messages import AgentReport, Plan, Report
from swingy_jax.envs.swingy.game_rng import SeededRng

_SLOW_SECONDS, _VERY_SLOW_SECONDS = 0.03, 1
_MOST_TRIED_ALONE = 4


class BestGame(NamedTuple):
    score: int
    seed: int
    number: int
    actions: str


class Played(NamedTuple):
    scores: SeedScores
    best: BestGame | None
    habits: set[str]
    altered_games: int  # which ended otherwise in the replay
    broke_a_limit: bool
    stalled: bool


def _actions(agent: AgentReport | None) -> list[str] | None:
    return [game.actions for game in agent.games] if agent else None


class Contestant:
    def __init__(self, candidate: Candidate, runner: Runner) -> None:
        self.candidate, self._runner, self._terms = candidate, runner, runner.job.terms
        self.is_repeatable, self.needs_earlier_agents = True, False
        self._confirmed_crashes: set[str] = set()
        agent, survey = candidate.agent, candidate.survey
        self._earlier_agents = list(survey.report.agents).index(agent.key)
        agents = survey.report.agents.values()
        has_company = any(other is not agent and other.steps[1:2] <= agent.steps[-1:] for other in agents)
        self._whole_plan = survey.plan._replace(
            agent=agent.key,
            last_step=None if agent.crash or agent.in_our_loop else agent.steps[-1],
            # In our loop it must start untrained, even if its class shares a table with another.
            hurry_others=agent.in_our_loop or not has_company,
        )

    def _run(self, seed: int, plan: Plan, negate_rewards: bool = False) -> Report:
        return self._runner.run(self.candidate.survey.program, seed, plan, negate_rewards)

    def _survey_actions(self, plan: Plan, negate_rewards: bool = False) -> list[str] | None:
        report = self._run(self._terms.survey_seed, plan, negate_rewards)
        return _actions(report.agents.get(self.candidate.agent.key))

    @functools.cached_property
    def _reference(self) -> list[str] | None:
        if self.candidate.agent.in_our_loop and self._earlier_agents:
            return self._survey_actions(self._whole_plan)
        return _actions(self.candidate.agent)

    def _slow_steps(self) -> tuple[frozenset[int], frozenset[int]]:
        """Those that share no name with the agent, and those that do but are too slow not to try without."""
        agent, survey = self.candidate.agent, self.candidate.survey
        seconds = {step: took for step, took in survey.report.seconds.items() if step < agent.steps[-1]}
        slow = {step for step, took in seconds.items() if took > _SLOW_SECONDS and step not in agent.steps}
        if not slow:
            return frozenset(), frozenset()
        related = {
            step
            for step in slow & self.candidate.touching_steps
            if seconds[step] > _VERY_SLOW_SECONDS
            and not isinstance(survey.program.statements[step].node, ast.Import | ast.ImportFrom)
        }
        # A few games are too little to tell by.
        is_telling = not agent.crash and any("1" in game.actions for game in agent.games)
        return frozenset(slow - self.candidate.touching_steps), frozenset(related if is_telling else ())

    @functools.cached_property
    def plan(self) -> Plan:
        whole, (unrelated, related) = self._whole_plan, self._slow_steps()
        may_hurry = not whole.hurry_others
        quickest = whole._replace(skipped=whole.skipped | unrelated | related, hurry_others=True)
        if not (unrelated or related or may_hurry):
            return whole
        actions = self._survey_actions(quickest)
        if actions == self._reference:
            return quickest
        if actions != self._survey_actions(quickest):
            self.is_repeatable = False  # it draws from the clock, say, so no comparison can tell
            return whole._replace(skipped=whole.skipped | unrelated)

        # It needs something that was left out, so the savings are tried apart, the greatest first.
        plan, seconds = whole, self.candidate.survey.report.seconds
        slowest = sorted(unrelated | related, key=seconds.__getitem__, reverse=True)[:_MOST_TRIED_ALONE]
        for steps in (unrelated, *({step} for step in slowest)):
            shorter = plan._replace(skipped=plan.skipped | steps)
            if shorter not in (plan, quickest) and self._survey_actions(shorter) == self._reference:
                plan = shorter
        if may_hurry:
            hurried = plan._replace(hurry_others=True)
            if hurried != quickest and self._survey_actions(hurried) == self._reference:
                return hurried
            self.needs_earlier_agents = True
        return plan

    def ignores_rewards(self) -> bool:
        if self.candidate.agent.crash:  # perhaps before it had anything to learn from
            return False
        return self._survey_actions(self.plan, negate_rewards=True) == self._reference

    def _crash_in(self, report: Report, seed: int) -> str:
        agent, surveyed = report.agents.get(self.candidate.agent.key), self.candidate.agent
        games = len(agent.games) if agent else 0
        if agent and (agent.crash or games >= self._terms.games):
            return agent.crash
        if report.stopped:
            return f"{report.stopped} in seed {seed}, game {games}"
        failures = [failure.text for failure in report.failures if failure.step in surveyed.steps]
        # A loop that has played its usual games, and then fails to draw them, hasn't crashed.
        if failures and (games <= 1 or games < len(surveyed.games)):
            return f"{failures[-1]}, in seed {seed}, after {games} of its games"
        return "" if games else f"the program never played it in seed {seed}"

    def play(self, seed: int) -> Played:
        report = self._run(seed, self.plan)
        crash = self._crash_in(report, seed)
        kind_of_crash = crash.partition(":")[0] + crash.partition(" (")[2].partition(", in seed")[0]
        may_be_ours = self.plan != self._whole_plan and kind_of_crash not in self._confirmed_crashes
        if crash and not report.stopped and may_be_ours:  # it may come from what we left out
            report = self._run(seed, self._whole_plan)
            if crash := self._crash_in(report, seed):
                self._confirmed_crashes.add(kind_of_crash)
        return self._scored(report, seed, crash)

    def _scored(self, report: Report, seed: int, crash: str) -> Played:
        agent, rules = report.agents.get(self.candidate.agent.key), self._runner.rules
        games = agent.games[: self._terms.games] if agent else []
        scores, altered, best = [], 0, None
        for number, reported in enumerate(games):
            game = replayed(rules, reported.actions, seed, number)
            scores.append(game.game.score)
            altered += (game.ticks, game.game.score) != (len(reported.actions), reported.claimed_score)
            if best is None or game.game.score > best.score:
                best = BestGame(game.game.score, seed, number, reported.actions)
        if crash:
            surveyed = self.candidate.agent
            scores += [0] * ((self._terms.games if surveyed.crash else len(surveyed.games)) - len(scores))
        gravities = [SeededRng(seed, number).gravity(rules) for number in range(len(scores))]
        return Played(
            SeedScores(seed, scores, gravities, len(games), crash),
            best,
            agent.habits if agent else set(),
            altered,
            broke_a_limit=bool(crash and report.stopped),
            stalled=report.stalled,
        )
