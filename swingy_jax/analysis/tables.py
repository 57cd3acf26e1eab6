"""Tables as rows of data, and as text for a terminal, HTML, Markdown or LaTeX. Names stay text in each."""

import itertools
import math
import re
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, Estimate, chance_to_beat, median_of, share_of

Table = list[list[str]]
"""A header, then rows."""

MOST_COMPARED = 64
PASS_MARK = 50
"""The course asks for one game with a score over this."""
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
_LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "≥": r"$\geq$"}
_LATEX |= {letter: "\\" + letter for letter in "&%$#_{}"}
_LATEX |= {
    letter: f"$\\{name}$" for letter, name in zip("αγελ", ("alpha", "gamma", "varepsilon", "lambda"), strict=True)
}


def number(value: float | None) -> str:
    """Three significant figures, without an exponent where people wouldn't write one."""
    if value is None or math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e7 else f"{value:.3g}"


def with_interval(estimate: Estimate) -> str:
    value, low, high = map(number, estimate)
    if math.isinf(estimate.value):
        return f"≥ {low}" if estimate.value > 0 else "diverged"
    if math.isnan(estimate.low):
        return value
    if math.isinf(estimate.high):
        return f"{value} ({low} or more)"
    return f"{value} ({high} or less)" if math.isinf(estimate.low) else f"{value} ({low} to {high})"


def percentages(estimate: Estimate) -> str:
    """Only all is 100%, and only none is 0%."""
    texts = ("over 99%" if 0.99 < x < 1 else "under 1%" if 0 < x < 0.01 else f"{x:.0%}" for x in estimate)
    return "{} ({} to {})".format(*texts)


def headline(comparison: Comparison, entry: Entry, measure: Measure) -> str:
    if entry.has(measure) and entry.everything.diverged.all():
        return "diverged"
    none_died = entry.deathless(measure) == len(entry.everything.seed)
    return with_interval(comparison.headline(entry, measure)) + " (no death)" * none_died


def _cells(name: str, estimate: Estimate) -> dict[str, float | None]:
    """A bound has only its `_low`, and an `_high` of inf."""
    value, low, high = (None if math.isnan(x) else x for x in estimate)
    return {name: value if math.isfinite(estimate.value) else None, f"{name}_low": low, f"{name}_high": high}


def _counts(entry: Entry) -> dict[str, Any]:
    results, settings = entry.results, entry.settings
    games, unit = int(results.training("games").sum()), "games" if settings.on_swingy else "episodes"
    counts = {
        "seeds": len(entry.everything.seed),
        "diverged": int(entry.everything.diverged.sum()),
        f"training_{unit}": games,
        f"training_{unit}_cut_off": games - int(results.training("deaths").sum()),
        f"evaluation_{unit}": settings.eval_games,
    }
    caps = {"training_cap": settings.max_trees, "evaluation_cap": settings.eval_max_trees}
    return counts | (caps if settings.on_swingy else {})


def statistics_rows(comparison: Comparison) -> list[dict[str, Any]]:
    """A row for each variant and measure."""
    rows = []
    for entry in comparison.entries:
        counts = _counts(entry)
        for measure in filter(entry.has, comparison.measures):
            row: dict[str, Any] = {"variant": entry.name, "measure": measure.title, "gravity": measure.gravity}
            for name, estimate in comparison.centres(entry, measure).items():
                row |= _cells(name, estimate)
            rows.append(row | ({"seeds_with_no_death": entry.deathless(measure)} if measure.swingy else {}) | counts)
    return rows


def pair_rows(comparison: Comparison) -> list[dict[str, Any]]:
    """For each two of the best variants that played the same game."""
    best, rows = set(comparison.best(MOST_COMPARED)), []
    for measure in comparison.measures:
        for rivals in comparison.games(measure).values():
            for first, second in itertools.combinations((entry for entry in rivals if entry in best), 2):
                chance = chance_to_beat(*comparison.on_equal_terms([first, second], measure))
                cells = zip(("chance", "low", "high"), (None if math.isnan(x) else x for x in chance), strict=True)
                rows.append({"measure": measure.title, "variant": first.name, "against": second.name, **dict(cells)})
    return rows


def _with_games(comparison: Comparison, table: Table, entries: Sequence[Entry]) -> Table:
    """With a column for how each entry's game differs from the others', unless the names already say."""
    games = {
        entry: game
        for measure in comparison.overall
        for game, own in comparison.games(measure).items()
        for entry in own
    }
    if all(part in entry.name for entry in entries for part in games[entry].split(", ")):
        return table
    return [
        [row[0], game, *row[1:]] for row, game in zip(table, ["rules", *map(games.__getitem__, entries)], strict=True)
    ]


def overview(comparison: Comparison, measures: Sequence[Measure]) -> Table:
    headings = [measure.quantity + f", gravity {measure.gravity}" * bool(measure.gravity) for measure in measures]
    rows = [
        [
            entry.name,
            str(len(entry.everything.seed)),
            str(entry.everything.diverged.sum()),
            *(headline(comparison, entry, measure) for measure in measures),
        ]
        for entry in comparison.entries
    ]
    return _with_games(comparison, [["variant", "seeds", "diverged", *headings], *rows], comparison.entries)


def detail(comparison: Comparison, measure: Measure) -> Table:
    header = ["variant", "mean", "median", "interquartile mean", *["seeds with no death"] * measure.counted]
    rows = [
        [
            entry.name,
            *map(with_interval, comparison.centres(entry, measure).values()),
            *[str(entry.deathless(measure))] * measure.counted,
        ]
        for entry in comparison.entries
        if entry.has(measure)
    ]
    return [header, *rows]


def homework_entries(comparison: Comparison) -> list[Entry]:
    """Those that were trained as the course does it: on Swingy Monkey, for a number of games."""
    return [entry for entry in comparison.entries if entry.settings.on_swingy and entry.settings.games]


def best_games(entry: Entry) -> np.ndarray:
    """Each seed's highest training score. One that diverged keeps what it had reached."""
    return np.maximum(entry.everything.best, 0)


def passed(entry: Entry) -> str:
    if entry.settings.max_trees <= PASS_MARK:
        return f"n/a (cap {entry.settings.max_trees})"
    count, total = int((best_games(entry) > PASS_MARK).sum()), len(entry.everything.seed)
    return f"{count:,} of {total:,}" + f": {percentages(share_of(count, total))}" * (total >= ENOUGH_SEEDS)


def homework(comparison: Comparison) -> Table:
    entries = homework_entries(comparison)
    header = ["variant", "games", "mean score", "maximum score", "highest of all", f"seeds that pass {PASS_MARK}"]
    rows = [
        [
            entry.name,
            f"{entry.settings.games:,}",
            headline(comparison, entry, Measure(False, None)),
            with_interval(median_of(best_games(entry))),
            number(best_games(entry).max()) + " (the cap)" * bool(best_games(entry).max() == entry.settings.max_trees),
            passed(entry),
        ]
        for entry in entries
    ]
    return _with_games(comparison, [header, *rows], entries) if rows else []


def homework_rows(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {"variant": entry.name, "seeds": len(best := best_games(entry)), "games": entry.settings.games}
        | _cells("mean_score", comparison.headline(entry, Measure(False, None)))
        | _cells("max_score", median_of(best))
        | {"highest_score": int(best.max()), "training_cap": entry.settings.max_trees}
        | _cells("share_passed", share_of(int(sum(best > PASS_MARK)), len(best)))
        for entry in homework_entries(comparison)
    ]


def bookkeeping(comparison: Comparison) -> Table:
    counts = [_counts(entry) for entry in comparison.entries]
    names = list(dict.fromkeys(name for own in counts for name in own))
    rows = [
        [entry.name, *(f"{own[name]:,}" if name in own else "" for name in names)]
        for entry, own in zip(comparison.entries, counts, strict=True)
    ]
    return [["variant", *(name.replace("_", " ") for name in names)], *rows]


def plain(table: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in table
    )


def markdown(table: Table) -> str:
    rows = [[re.sub(r"([\\`*_\[\]<>|&~$!#@:])", r"\\\1", cell) for cell in row] for row in table]
    return "".join(f"| {' | '.join(row)} |\n" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def latex(table: Table) -> str:
    header, *rows = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in table)
    columns = "l" + "r" * (len(table[0]) - 1)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    )


def html(table: Sequence[Sequence[str]]) -> str:
    rows = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(itertools.chain(["th"], itertools.repeat("td")), table, strict=False)
    )
    return "<table>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table>"


def as_text(parts: Sequence[Table | str]) -> str:
    return "\n".join(part if isinstance(part, str) else plain(part) for part in parts)


def as_html(parts: Sequence[Table | str]) -> str:
    """Tables and lines of text, for a notebook, whose MathJax would otherwise read a name's $ signs."""
    inside = "\n".join(f"<p>{escape(part)}</p>" if isinstance(part, str) else html(part) for part in parts)
    return f'<div class="tex2jax_ignore mathjax_ignore">{inside}</div>'
