"""What a marker is asked, and what it answers."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from swingy_jax.callback_learners.one_seed import DEFAULT_MAX_TREES
from swingy_jax.course.submissions.layouts import Submission
from swingy_jax.course.submissions.overrides import Override

OK, CRASHED, TIMED_OUT, UNTOUCHED, NO_LEARNER = "ok", "crashed", "timed out", "untouched", "no learner"
MARKS, RECORDING, EMBEDDED_REPLAY = "marks.json", "best.swingy", "best.html"  # in a job's folder
PASS_GAMES = 100
ROUNDS, TRIAL_SEEDS = 3, 6
"""A close verdict gets up to this many rounds of seeds. Agents are chosen on the seeds after those."""


class Terms(NamedTuple):
    """Everything that marks depend on, besides the files."""

    games: int = 100
    seeds: int = 20
    seed: int = 0
    max_trees: int = DEFAULT_MAX_TREES
    timeout: float = 1800
    memory: float = 2  # in GB
    pass_share: float = 0.5

    def seeds_of_round(self, number: int) -> range:
        return range(self.seed + number * self.seeds, self.seed + (number + 1) * self.seeds)

    @property
    def survey_seed(self) -> int:
        return self.seed + ROUNDS * self.seeds

    @property
    def trial_seeds(self) -> range:
        return range(self.survey_seed + 1, self.survey_seed + 1 + TRIAL_SEEDS)


class Job(NamedTuple):
    submission: Submission
    override: Override
    terms: Terms
    handout: frozenset[str] | None
    pass_mark: int
    close_calls: Mapping[int, list[int]]  # for a number of seeds, the numbers of passes that settle nothing
    landlock: bool
    wants_replay: bool
    folder: Path  # for the marker's own files


class SeedScores(NamedTuple):
    seed: int
    scores: list[int]  # after a crash, with a 0 for each game that was left
    gravities: list[int]
    games_played: int
    crash: str = ""

    def passes(self, pass_mark: int) -> bool:
        return not self.crash and any(score > pass_mark for score in self.scores[:PASS_GAMES])

    @property
    def mean(self) -> float:
        return sum(self.scores) / max(len(self.scores), 1)


@dataclasses.dataclass
class Marks:
    status: str
    notes: list[str]
    file: str = ""
    class_name: str = ""
    agent: str = ""
    in_our_loop: bool = False
    agents: list[dict[str, object]] = dataclasses.field(default_factory=list)
    other_failures: list[str] = dataclasses.field(default_factory=list)
    seeds: list[SeedScores] = dataclasses.field(default_factory=list)  # everyone's, then any for a close verdict
    passes_in_time: int = 0  # if it timed out, the seeds that it had passed by then
    fingerprint: str = ""  # of what was marked

    def to_text(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @classmethod
    def from_text(cls, text: str) -> Marks:
        marks = cls(**json.loads(text))
        marks.seeds = [SeedScores(*seed) for seed in marks.seeds]
        return marks
