"""Tables as rows of data, and as text for a terminal, Markdown or LaTeX. Names stay text in each."""

import math
import re
from collections.abc import Sequence
from typing import Any

from swingy_jax.analysis.comparison import Comparison, Entry, Measure
from swingy_jax.analysis.statistics import Estimate, chance_to_beat

Table = list[list[str]]
"""A header, then rows."""

MOST_COMPARED = 64
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
_LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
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
    return (
        value
        if math.isnan(estimate.low)
        else f"{value} ({low} {'or more' if math.isinf(estimate.high) else f'to {high}'})"
    )


def headline(comparison: Comparison, entry: Entry, measure: Measure) -> str:
    """The median of a final measure, or the mean of a training score, which is what the course reports."""
    estimate = comparison.centres[entry, measure]["median" if measure.final else "mean"]
    if entry.bounded(measure):
        return f"no death in {number(entry.values(measure).max())} trees"
    return with_interval(estimate)


def _counts(entry: Entry) -> dict[str, Any]:
    results, settings = entry.results, entry.results.variant.settings
    games = int(results.training("games").sum())
    return {
        "seeds": len(results.seed),
        "diverged": int(entry.everything.diverged.sum()),
        "training_games": games,
        "training_games_cut_off": games - int(results.training("deaths").sum()),
        "training_cap": settings.max_trees if settings.on_swingy else None,
        "evaluation_games": settings.eval_games,
        "evaluation_cap": settings.eval_max_trees if settings.on_swingy else None,
    }


def statistics_rows(comparison: Comparison) -> list[dict[str, Any]]:
    """A row for each variant and measure."""
    rows = []
    for (entry, measure), centres in comparison.centres.items():
        if measure.gravity is None or entry.place(measure.gravity) is not None:
            row: dict[str, Any] = {"variant": entry.name, "measure": measure.title, "gravity": measure.gravity}
            for name, estimate in centres.items():
                row |= {
                    name + suffix: None if math.isnan(x) else x
                    for suffix, x in zip(("", "_low", "_high"), estimate, strict=True)
                }
            rows.append(row | {"seeds_with_no_death": entry.deathless(measure)} | _counts(entry))
    return rows


def pair_rows(comparison: Comparison) -> list[dict[str, Any]]:
    entries = comparison.best(MOST_COMPARED)
    rows = []
    for measure in comparison.measures:
        values = [entry.values(measure) for entry in entries]
        for place, first in enumerate(entries):
            for other, second in enumerate(entries[place + 1 :], place + 1):
                chance = chance_to_beat(values[place], values[other])
                cells = {
                    name: None if math.isnan(x) else x
                    for name, x in zip(("chance", "low", "high"), chance, strict=True)
                }
                rows.append({"measure": measure.title, "variant": first.name, "against": second.name, **cells})
    return rows


def overview(comparison: Comparison, measures: Sequence[Measure]) -> Table:
    def heading(measure: Measure) -> str:
        where = f", gravity {measure.gravity}" if measure.gravity else ""
        return (
            ("trees per death" if measure.gravity else "final score") + where
            if measure.final
            else f"training score{where}"
        )

    header = ["variant", "seeds", "diverged", *map(heading, measures)]
    rows = [
        [
            entry.name,
            str(len(entry.results.seed)),
            str(entry.everything.diverged.sum()),
            *(headline(comparison, entry, m) for m in measures),
        ]
        for entry in comparison.entries
    ]
    return [header, *rows]


def detail(comparison: Comparison, measure: Measure) -> Table:
    bounded = bool(measure.final and measure.gravity)
    header = ["variant", "mean", "median", "interquartile mean", *["seeds with no death"] * bounded]
    rows = [
        [
            entry.name,
            *map(with_interval, comparison.centres[entry, measure].values()),
            *[str(entry.deathless(measure))] * bounded,
        ]
        for entry in comparison.entries
    ]
    return [header, *rows]


def bookkeeping(comparison: Comparison) -> Table:
    counts = [_counts(entry) for entry in comparison.entries]
    rows = [
        [entry.name, *("none" if count is None else f"{count:,}" for count in own.values())]
        for entry, own in zip(comparison.entries, counts, strict=True)
    ]
    return [["variant", *(name.replace("_", " ") for name in counts[0])], *rows]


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
