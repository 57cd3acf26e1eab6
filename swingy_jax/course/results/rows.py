"""A student's row: the figures and the verdict that their marks come to."""

import math
from typing import Any, NamedTuple

import numpy as np

from swingy_jax.analysis.statistics import Estimate, mean_of, share_of
from swingy_jax.analysis.tables import PASS_MARK, number, percentages, with_interval
from swingy_jax.course.marking.marks import OK, ROUNDS, Marks, Terms
from swingy_jax.course.submissions.layouts import Student, Submission
from swingy_jax.course.submissions.overrides import Override
from swingy_jax.envs.swingy.rules import Rules

type Result = dict[str, Any]
"""An entry of `results`, as it is in JSON. docs/grading.md lists its keys."""

_ENDS = ("", "_low", "_high")
_BY_GRAVITY = {gravity: f"mean_score_g{gravity}" for gravity in Rules.gravities}
_LONGEST_NOTE, _MOST_AGENTS_NAMED = 2000, 4
HEADINGS = (
    *("rank", "name", "class", "status", "verdict", "seeds that pass", "mean score"),
    *(f"at gravity {gravity}" for gravity in _BY_GRAVITY),
    "max",
)


class Row(NamedTuple):
    student: Student
    stem: str  # of the student's files among the results
    marks: Marks
    override: Override
    result: Result


def printable(text: str) -> str:
    """Students' text must not steer the teacher's terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _is_close(passes: int, seeds: int, pass_share: float) -> bool:
    interval = share_of(passes, seeds)
    return interval.low < pass_share < interval.high


def close_calls(terms: Terms) -> dict[int, list[int]]:
    """After each round of seeds, the numbers of passes whose interval holds the share that is needed."""
    if terms.max_trees <= PASS_MARK:
        return {}
    totals = [rounds * terms.seeds for rounds in range(1, ROUNDS)]
    return {seeds: [n for n in range(seeds + 1) if _is_close(n, seeds, terms.pass_share)] for seeds in totals}


def _with_ends(name: str, estimate: Estimate) -> dict[str, float | None]:
    return {name + end: value if math.isfinite(value) else None for end, value in zip(_ENDS, estimate, strict=True)}


def _scores(marks: Marks, terms: Terms) -> Result:
    """On the seeds that everyone played, so that ranks compare the same games."""
    seeds = marks.seeds[: terms.seeds]
    if not seeds:
        return _with_ends("mean_score", Estimate(math.nan)) | dict.fromkeys([*_BY_GRAVITY.values(), "max_score"])
    scores = np.concatenate([seed.scores for seed in seeds])
    gravities = np.concatenate([seed.gravities for seed in seeds])
    figures: Result = _with_ends("mean_score", mean_of(np.array([seed.mean for seed in seeds])))
    for gravity, name in _BY_GRAVITY.items():
        figures[name] = float(scores[gravities == gravity].mean()) if gravity in gravities else None
    return figures | {"max_score": int(scores.max())}


def _verdict(marks: Marks, terms: Terms) -> Result:
    can_pass = terms.max_trees > PASS_MARK
    if not (can_pass and marks.seeds):
        figures = {"seeds_passed": None} | _with_ends("pass_share", Estimate(math.nan))
        # The best learners play the longest games, so running out of time doesn't undo a pass.
        passed = marks.passes_in_time / terms.seeds >= terms.pass_share
        verdict = {"passed": passed if can_pass else None, "too_close": False}
        return figures | verdict | {"verdict_seeds": None, "verdict_seeds_passed": None}
    passes = [seed.passes(PASS_MARK) for seed in marks.seeds]
    shared_passes = sum(passes[: terms.seeds])
    return {
        "seeds_passed": shared_passes,
        **_with_ends("pass_share", share_of(shared_passes, terms.seeds)),
        "passed": sum(passes) / len(passes) >= terms.pass_share,
        "too_close": _is_close(sum(passes), len(passes), terms.pass_share),
        "verdict_seeds": len(passes),
        "verdict_seeds_passed": sum(passes),
    }


def result_of(student: Student, submission: Submission, marks: Marks, terms: Terms) -> Result:
    return {
        "rank": None,
        "name": printable(student.name),
        "student_id": student.student_id and printable(student.student_id),
        "late": submission.late,
        "status": marks.status,
        **_scores(marks, terms),
        **_verdict(marks, terms),
        "file": printable(marks.file),
        "files": [printable(name) for name, path in submission.files.items() if not path.is_dir()],
        "class": printable(marks.class_name),
        "agents": marks.agents,
        "note": printable("; ".join(marks.notes))[:_LONGEST_NOTE],
        "replay": None,
        "page": None,
    }


def _estimate(result: Result, name: str) -> Estimate:
    value, low, high = (result[name + end] for end in _ENDS)
    return Estimate(value) if low is None else Estimate(value, low, math.inf if high is None else high)


def remarks_of(result: Result) -> str:
    """The note, after the choice among its agents."""
    graded = [agent["name"] for agent in result["agents"] if agent["graded"]]
    others = [agent["name"] for agent in result["agents"] if not agent["graded"]]
    if not others:
        return result["note"]
    listed = ", ".join(others[:_MOST_AGENTS_NAMED])
    if len(others) > _MOST_AGENTS_NAMED:
        listed += f" and {len(others) - _MOST_AGENTS_NAMED} more"
    return "; ".join(filter(None, [printable(f"{graded[0]} was chosen over {listed}"), result["note"]]))


def verdict_text(result: Result) -> str:
    if result["passed"] is None:
        return "n/a"
    verdict = "pass" if result["passed"] else "fail"
    return f"{verdict}, too close to call" if result["too_close"] else verdict


def cells_of(result: Result, name: str, terms: Terms) -> list[str]:
    """Under `HEADINGS`."""
    cells = [str(result["rank"] or ""), name, result["class"], result["status"], verdict_text(result)]
    if result["status"] != OK:
        return cells + [""] * (len(HEADINGS) - len(cells))
    if result["passed"] is None:
        passes = f"n/a (cap {terms.max_trees})"
    else:
        count, seeds = result["verdict_seeds_passed"], result["verdict_seeds"]
        passes = f"{count} of {seeds}: {percentages(share_of(count, seeds))}"
    by_gravity = [number(result[key]) for key in _BY_GRAVITY.values()]
    return [*cells, passes, with_interval(_estimate(result, "mean_score")), *by_gravity, f"{result['max_score']:,}"]
