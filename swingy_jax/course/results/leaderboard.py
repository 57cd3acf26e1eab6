"""What `grade` returns."""

import collections
import dataclasses
from pathlib import Path

from swingy_jax.analysis.tables import PASS_MARK, plain
from swingy_jax.course.marking.marks import OK, PASS_GAMES, ROUNDS, Terms
from swingy_jax.course.marking.runner import STALL_SECONDS
from swingy_jax.course.results.rows import HEADINGS, Result, Row, cells_of, printable, remarks_of
from swingy_jax.course.submissions.files import Skipped

LANDLOCK, AUDIT_HOOK = "landlock", "audit hook"
_CONFINEMENTS = {
    LANDLOCK: "The programs were confined by Landlock, which the kernel enforces even against intent.",
    AUDIT_HOOK: "The programs were confined by an audit hook, which stops accidents. Only Linux's Landlock resists "
    "intent, and this machine doesn't have it.",
}
_MOST_SKIPPED_SHOWN = 10


@dataclasses.dataclass
class Leaderboard:
    terms: Terms
    confinement: str
    students: int
    skipped: list[Skipped]
    path: Path | None
    rows: list[Row] = dataclasses.field(default_factory=list)

    @property
    def results(self) -> list[Result]:
        """An entry for each student, the best first. docs/grading.md lists their keys."""
        return [row.result for row in self.rows]

    def add(self, row: Row) -> None:
        self.rows.append(row)
        self.rows.sort(key=lambda one: (one.marks.status != OK, -(one.result["mean_score"] or 0), one.stem))
        ranks: dict[float, int] = {}
        for place, result in enumerate(self.results, 1):
            if result["status"] == OK:
                result["rank"] = ranks.setdefault(result["mean_score"], place)

    def settings(self) -> dict[str, object]:
        """The seeds and the limits that were used."""
        terms = self.terms
        return terms._asdict() | {
            "extra_seeds": [terms.seeds_of_round(1)[0], terms.seeds_of_round(ROUNDS - 1)[-1]],
            "trial_seeds": [terms.survey_seed, terms.trial_seeds[-1]],
            "stall_seconds": min(STALL_SECONDS, terms.timeout / 3),
            "confinement": self.confinement,
        }

    def to_json(self) -> dict[str, object]:
        skipped = [entry._asdict() for entry in self.skipped]
        return self.settings() | {"path": self.path and str(self.path), "results": self.results, "skipped": skipped}

    def shown_names(self) -> list[str]:
        """Namesakes are told apart by their IDs or their files."""
        counts = collections.Counter(result["name"] for result in self.results)
        return [
            result["name"]
            if counts[result["name"]] == 1
            else f"{result['name']} ({result['student_id'] or result['file']})"
            for result in self.results
        ]

    def table(self) -> list[list[str]]:
        named = zip(self.results, self.shown_names(), strict=True)
        return [list(HEADINGS), *(cells_of(result, name, self.terms) for result, name in named)]

    def method(self) -> list[str]:
        terms, seeds = self.terms, self.terms.seeds_of_round(0)
        which = f"each of seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
        return [
            f"Each program ran from scratch on {which}. An agent's first {terms.games:,} games count, "
            f"and a game is cut off at {terms.max_trees:,} trees.",
            f"A seed passes if one of its first {PASS_GAMES} games scores over {PASS_MARK}, and a student passes "
            f"with {terms.pass_share * 100:g}% of the seeds. Close verdicts were given more seeds.",
            "Brackets hold 95% intervals over seeds.",
        ]

    @property
    def confinement_text(self) -> str:
        return _CONFINEMENTS[self.confinement]

    def __str__(self) -> str:
        named = zip(self.shown_names(), self.results, strict=True)
        notes = [f"{name}: {remarks}" for name, result in named if (remarks := remarks_of(result))]
        skipped = [printable(f"Skipped {file}: {reason}") for file, reason in self.skipped[:_MOST_SKIPPED_SHOWN]]
        if more := len(self.skipped) - len(skipped):
            skipped.append(
                f"{more:,} more skipped files are listed in {'leaderboard.html' if self.path else '.skipped'}."
            )
        ending = [*self.method(), self.confinement_text]
        if self.path:
            ending.append(
                f"Wrote {self.path / 'leaderboard.html'}, with gradebook.csv, scores.csv and students/ beside it."
            )
        return "\n\n".join("\n".join(lines) for lines in ([plain(self.table())], notes, skipped, ending) if lines)

    __repr__ = __str__
