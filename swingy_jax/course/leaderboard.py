"""The result of grading: as data, as text, and as CSV and HTML files."""

import dataclasses
import math
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from swingy_jax.analysis.statistics import Estimate, mean_of, share_of
from swingy_jax.analysis.tables import PASS_MARK, number, percentages, plain, with_interval
from swingy_jax.core.files import csv_text, write_text
from swingy_jax.course.marking import OK, Marks, Terms, printable, replayed
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.viewing.live import recording_of
from swingy_jax.viewing.recordings import write

PASS_GAMES = 100
_GIF_TICKS = 100
_ENDS = ("", "_low", "_high")
_BY_GRAVITY = {gravity: f"mean_score_g{gravity}" for gravity in Rules.gravities}
_FIGURES = (
    *(f"mean_score{end}" for end in _ENDS),
    *_BY_GRAVITY.values(),
    "max_score",
    "seeds_passed",
    *(f"pass_share{end}" for end in _ENDS),
)


def _figures(marks: Marks, max_trees: int) -> dict[str, Any]:
    if (scores := marks.scores) is None:
        return dict.fromkeys(_FIGURES)
    passed = int((scores[:, :PASS_GAMES] > PASS_MARK).any(axis=1).sum())
    at_each = [
        float(own.mean()) if len(own := scores[marks.gravities == gravity]) else math.nan for gravity in _BY_GRAVITY
    ]
    passes = (passed, *share_of(passed, len(scores))) if max_trees > PASS_MARK else (math.nan,) * 4
    values = *mean_of(scores.mean(axis=1)), *at_each, int(scores.max()), *passes
    return {name: value if math.isfinite(value) else None for name, value in zip(_FIGURES, values, strict=True)}


def _estimate(result: dict[str, Any], name: str) -> Estimate:
    value, low, high = (result[name + end] for end in _ENDS)
    return Estimate(value) if low is None else Estimate(value, low, math.inf if high is None else high)


@dataclasses.dataclass
class Leaderboard:
    """`results` has an entry for each file, the best first. docs/grading.md lists their keys."""

    terms: Terms
    files: int
    path: Path | None
    results: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    def add(self, file: Path, replay_name: str, marks: Marks) -> None:
        """The files are written anew each time, so that an interruption loses no finished row."""
        result: dict[str, Any] = {"rank": None, "name": printable(file.stem), "status": marks.status}
        result |= _figures(marks, self.terms.max_trees)
        result |= {"file": printable(file.name), "class": marks.learner, "note": marks.note}
        result["replay"] = self._write_replay(printable(replay_name), marks)
        self.results.append(result)
        self.results.sort(key=lambda own: (own["status"] != OK, -(own["mean_score"] or 0), own["file"]))
        means = [own["mean_score"] for own in self.results if own["status"] == OK]
        for own, mean in zip(self.results, means, strict=False):
            own["rank"] = means.index(mean) + 1
        if self.path:
            write_text(self.path / "leaderboard.csv", csv_text(self.results))
            write_text(self.path / "leaderboard.html", self._page())

    def _write_replay(self, name: str, marks: Marks) -> str | None:
        if not (self.path and marks.best_game):
            return None
        game = replayed(Rules(max_trees=self.terms.max_trees), *marks.best_game, remember=True)
        recording, stem = recording_of(game, name), f"replays/{name}"
        write(recording, self.path / f"{stem}.swingy", replace=True)
        write(recording, self.path / f"{stem}.gif", max(game.ticks - _GIF_TICKS, 0))
        return f"{stem}.swingy"

    def to_json(self) -> dict[str, Any]:
        terms = self.terms._asdict() | {"seeds": len(self.terms.seeds), "seed": self.terms.seeds[0]}
        return terms | {"path": self.path and str(self.path), "results": self.results}

    @property
    def _explanation(self) -> str:
        terms, seeds = self.terms, self.terms.seeds
        which = f"each of seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
        return (
            f"Each learner trained from scratch for {terms.games:,} games on {which}, "
            f"with games cut off at {terms.max_trees:,} trees.\nA seed passes if one of its first {PASS_GAMES} games "
            f"scores over {PASS_MARK}. Brackets hold 95% intervals over seeds."
        )

    def _cells(self, result: dict[str, Any]) -> dict[str, str]:
        shared = sum(other["name"] == result["name"] for other in self.results) > 1
        cells = {"rank": str(result["rank"] or ""), "name": result["file" if shared else "name"]}
        cells |= {"class": result["class"], "status": result["status"]}
        headings = "mean score", *(f"at gravity {gravity}" for gravity in _BY_GRAVITY), "max", "seeds that pass"
        if result["status"] != OK:
            return cells | dict.fromkeys(headings, "")
        passes = f"n/a (cap {self.terms.max_trees})"
        if result["seeds_passed"] is not None:
            share = percentages(_estimate(result, "pass_share"))
            passes = f"{result['seeds_passed']} of {len(self.terms.seeds)}: {share}"
        figures = (
            with_interval(_estimate(result, "mean_score")),
            *(number(result[name]) for name in _BY_GRAVITY.values()),
            f"{result['max_score']:,}",
            passes,
        )
        return cells | dict(zip(headings, figures, strict=True))

    def __str__(self) -> str:
        rows = [self._cells(result) for result in self.results]
        notes = [f"{own['file']}: {own['note']}" for own in self.results if own["note"]]
        table = plain([list(rows[0]), *(list(row.values()) for row in rows)])
        written = f"Wrote {self.path / 'leaderboard.html'}, leaderboard.csv and the replays." if self.path else ""
        return "\n\n".join(filter(None, [table, "\n".join(notes), self._explanation, written]))

    __repr__ = __str__

    def _page(self) -> str:
        environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        links = [own["replay"] and quote(own["replay"].removesuffix(".swingy")) for own in self.results]
        return environment.get_template("leaderboard.html").render(
            rows=list(zip(self.results, map(self._cells, self.results), links, strict=True)),
            explanation=self._explanation,
            files=self.files,
        )
