"""From a submission to its marks."""

import collections
import contextlib
import statistics
from collections.abc import Iterator

from swingy_jax.core.errors import SwingyError
from swingy_jax.course.marking import notes
from swingy_jax.course.marking.candidates import Candidate, Survey, candidates_in, survey, without_repeats
from swingy_jax.course.marking.contestant import BestGame, Contestant, Played
from swingy_jax.course.marking.marks import CRASHED, NO_LEARNER, OK, ROUNDS, TIMED_OUT, UNTOUCHED, Job, Marks
from swingy_jax.course.marking.runner import Runner
from swingy_jax.course.programs.supervising import OutOfTime

_FINALISTS = 8  # agents that play every trial seed. Of more, the worse half leaves after each.
_TRIALS_TIME_SHARE = 0.4
_HOPELESS_SEEDS = 3  # if this many break a limit before any ends well, the rest aren't waited for


def _merit(candidate: Candidate) -> tuple[int, int]:
    """Seeds passed, and then trees in all, by which a short demonstration can't beat a full run."""
    return sum(passed for passed, _, _ in candidate.trials), sum(total for _, total, _ in candidate.trials)


class Marker:
    def __init__(self, job: Job) -> None:
        self.job, self.runner = job, Runner(job)
        self.marks = Marks(OK, list(job.submission.notes))
        self.surveys: list[Survey] = []
        self.played: list[Played] = []

    def mark(self) -> tuple[Marks, BestGame | None]:
        try:
            self._mark()
        except OutOfTime:
            terms = self.job.terms
            self.marks.status = TIMED_OUT
            self.marks.passes_in_time = passes = self._passes()
            played = f"{len(self.played)} of {terms.seeds} seeds, of which {passes} passed"
            self.marks.notes.insert(0, f"took over {terms.timeout:g} s, for {played}")
        crashes = [seed.scores.crash for seed in self.played]
        self.marks.notes += notes.about_the_files(self.job, self.surveys, crashes)
        noted = " ".join(self.marks.notes)
        self.marks.other_failures = [text for text in notes.all_failures(self.surveys) if text not in noted]
        if self.marks.status != OK:
            return self.marks, None
        self.marks.seeds = [seed.scores for seed in self.played]
        best_games = [seed.best for seed in self.played[: self.job.terms.seeds] if seed.best]
        return self.marks, max(best_games, key=lambda game: game.score, default=None)

    def _passes(self) -> int:
        return sum(one.scores.passes(self.job.pass_mark) for one in self.played)

    def _mark(self) -> None:
        job = self.job
        names = [job.override.file] if job.override.file else job.submission.programs
        self.marks.file = next(iter([*names, *job.submission.files]), "")
        for name in names:
            try:
                self.surveys += survey(self.runner, self.runner.read(name))
            except SwingyError as error:
                self.marks.notes.append(str(error))
        found = candidates_in(self.surveys)
        candidates = [one for one in found if not one.is_blank]
        if job.override.class_name:
            candidates = [one for one in candidates if one.agent.origin.name == job.override.class_name]
        if candidates:
            self._grade(self._choose(candidates), candidates)
        else:
            self._explain_absence(has_blank=any(one.is_blank for one in found))

    def _explain_absence(self, has_blank: bool) -> None:
        marks, wanted = self.marks, self.job.override.class_name
        classes = [origin for one in self.surveys for origin in one.report.classes]
        if failures := notes.failed_learners(self.surveys):
            marks.status = CRASHED
            # The first failure is often the cause, such as a library that is missing.
            marks.notes += notes.about_failures(list(dict.fromkeys([*failures, notes.all_failures(self.surveys)[0]])))
        elif wanted and wanted not in [origin.name for origin in classes]:
            marks.status = NO_LEARNER
            marks.notes.append(f"there is no class {wanted} with an action_callback")
        elif has_blank or classes:
            marks.status = UNTOUCHED
            marks.notes.append("its only learners are blank or the staff's")
        elif (failures := notes.all_failures(self.surveys)) or self.job.submission.is_damaged:
            marks.status = CRASHED
            marks.notes += notes.about_failures(failures)
        else:
            marks.status, files = NO_LEARNER, list(self.job.submission.files)
            listed = ", ".join(files[:5]) + (", …" if len(files) > 5 else "")
            marks.notes.append(f"there is no learner in {listed}" if files else "there are no files to run")

    def _choose(self, candidates: list[Candidate]) -> Contestant:
        originals = without_repeats(candidates)
        distinct = list(dict.fromkeys(originals.values()))
        able = [one for one in distinct if one.agent.games or not one.agent.in_our_loop] or distinct[-1:]
        contestants = [Contestant(one, self.runner) for one in able]
        # Among equals the program's own agents come before classes that it never plays, and later before earlier.
        contestants.reverse()
        contestants.sort(key=lambda one: one.candidate.agent.in_our_loop)
        if len(contestants) > 1:
            contestants = self._hold_trials(contestants)
        winner = contestants[0]
        self.marks.agents = list(self._listed(originals, winner.candidate))
        return winner

    def _hold_trials(self, contestants: list[Contestant]) -> list[Contestant]:
        """The best first."""

        def surveyed_total(contestant: Contestant) -> int:
            return sum(game.claimed_score for game in contestant.candidate.agent.games)

        ranked = sorted(contestants, key=surveyed_total, reverse=True)
        for seed in self.job.terms.trial_seeds:
            ranked = ranked[: max(_FINALISTS, len(ranked) // 2)]
            results = []
            for contestant in ranked:
                if self.runner.share_of_time_used > _TRIALS_TIME_SHARE:
                    self.marks.notes.append("the trials of its agents were cut short for time")
                    return ranked
                results.append(contestant.play(seed))
            for contestant, result in zip(ranked, results, strict=True):
                scores = result.scores
                contestant.candidate.trials.append((scores.passes(self.job.pass_mark), sum(scores.scores), scores.mean))
            sound = [one for one, result in zip(ranked, results, strict=True) if not result.stalled] or ranked
            ranked = sorted(
                (one for one in contestants if one in sound), key=lambda one: _merit(one.candidate), reverse=True
            )
        return ranked

    def _listed(self, originals: dict[Candidate, Candidate], winner: Candidate) -> Iterator[dict[str, object]]:
        seen = collections.Counter[str]()
        for candidate, original in originals.items():
            agent, trials = candidate.agent, original.trials
            seen[agent.label] += 1
            yield {
                "name": agent.label if seen[agent.label] == 1 else f"{agent.label} #{seen[agent.label]}",
                "class": agent.origin.name,
                "file": self.runner.name_of(candidate.survey.program),
                "loop": "ours" if agent.in_our_loop else "its own",
                "graded": candidate is winner,
                "trial_seeds": len(trials),
                "trial_seeds_passed": sum(passed for passed, _, _ in trials),
                "trial_mean_score": statistics.fmean(mean for _, _, mean in trials) if trials else None,
                "note": agent.crash,
            }

    def _grade(self, contestant: Contestant, candidates: list[Candidate]) -> None:
        marks, terms, candidate = self.marks, self.job.terms, contestant.candidate
        marks.file, marks.class_name = self.runner.name_of(candidate.survey.program), candidate.agent.origin.name
        marks.agent = next(str(entry["name"]) for entry in marks.agents if entry["graded"])
        marks.in_our_loop = candidate.agent.in_our_loop
        marks.notes += notes.about_failures(notes.touching_failures(candidate, self.surveys, terms.games))
        marks.notes += notes.about_its_statement(candidate, terms.games)
        for other in candidates:
            is_abstract = other.agent.in_our_loop and not other.agent.games
            if other is not candidate and other.agent.crash and not is_abstract:
                marks.notes.append(f"another agent, {other.agent.label}, crashed: {other.agent.crash}")
                break
        for seed in terms.seeds_of_round(0):
            self.played.append(contestant.play(seed))
            if len(self.played) == _HOPELESS_SEEDS and all(one.broke_a_limit for one in self.played):
                break
        crashes = [one.scores.crash for one in self.played if one.scores.crash]
        if len(crashes) == len(self.played):
            marks.status = TIMED_OUT if self.played[0].stalled else CRASHED
            marks.notes.insert(0, crashes[0])
            if marks.in_our_loop and "__init__() missing" in crashes[0]:
                marks.notes.insert(1, "the program never makes one, so its arguments must come from --overrides")
            return
        if crashes:
            marks.notes.insert(0, f"it crashed in {len(crashes)} of {terms.seeds} seeds, which fail: {crashes[0]}")
        marks.notes += notes.about_the_agent(self.job, contestant, self.played)
        with contextlib.suppress(OutOfTime):  # it has its marks, and the rest only adds to them
            if contestant.ignores_rewards():
                marks.notes.append("it acts the same whatever its rewards")
            self._settle_verdict(contestant)

    def _settle_verdict(self, contestant: Contestant) -> None:
        for number in range(1, ROUNDS):
            if self._passes() not in self.job.close_calls.get(len(self.played), ()):
                return
            self.played += [contestant.play(seed) for seed in self.job.terms.seeds_of_round(number)]
