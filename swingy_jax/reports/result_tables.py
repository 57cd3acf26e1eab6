"""A comparison's tables: as text to read, and as rows of numbers for a CSV file."""

import math
from collections.abc import Sequence

from swingy_jax.analysis.comparison import Comparison, Outcome
from swingy_jax.analysis.differences import MOST_SEEDS_ADVISED
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.analysis.homework import best_games, homework_entries, passed
from swingy_jax.analysis.statistics import Estimate, median_of, share_of
from swingy_jax.analysis.tables import PASS_MARK, Best, NearBest, Table, number, with_interval
from swingy_jax.analysis.verdict import lead_text

type Row = dict[str, str | float | None]
_MEAN_SCORE = Measure(False, None)


def headline(comparison: Comparison, entry: Entry, measure: Measure) -> str:
    if entry.has(measure) and entry.everything.diverged.all():
        return "diverged"
    text = with_interval(comparison.headline(entry, measure))
    return f"{text} (no death)" if entry.deathless(measure) == len(entry.everything.seed) else text


def _with_games(comparison: Comparison, table: Table, entries: Sequence[Entry]) -> Table:
    """With a column for how each entry's game differs from the others', unless the names already say."""
    games = {
        entry: game
        for measure in comparison.overall
        for game, rivals in comparison.games(measure).items()
        for entry in rivals
    }
    if all(part in entry.name for entry in entries for part in games[entry].split(", ")):
        return table
    column = ["rules", *(games[entry] for entry in entries)]
    return [[row[0], game, *row[1:]] for row, game in zip(table, column, strict=True)]


def overview(comparison: Comparison) -> Table:
    """The headline figures, with each game's best marked, and those that can't be told from it."""
    marks: dict[tuple[Entry, Measure], type[str]] = {}
    for outcome in comparison.outcomes:
        if len(outcome.rivals) > 1 and not outcome.best.everything.diverged.all():
            marks |= {(entry, outcome.measure): NearBest for entry in outcome.level}
            marks[outcome.best, outcome.measure] = Best
    entries = comparison.entries
    columns = {"variant": [entry.name for entry in entries]}
    columns["seeds"] = [str(len(entry.everything.seed)) for entry in entries]
    if any(entry.everything.diverged.any() for entry in entries):
        columns["diverged"] = [str(entry.everything.diverged.sum()) for entry in entries]
    for measure in comparison.headlines:
        heading = f"{measure.quantity}, gravity {measure.gravity}" if measure.gravity else measure.quantity
        columns[heading] = [marks.get((entry, measure), str)(headline(comparison, entry, measure)) for entry in entries]
    return _with_games(comparison, [list(columns), *map(list, zip(*columns.values(), strict=True))], entries)


def leads(outcome: Outcome) -> Table:
    """The best's lead over each other variant."""
    table = [["variant", f"behind {outcome.best.name} by", "clear"]]
    for entry, lead in outcome.leads.items():
        if lead.clear or math.isnan(lead.low):
            verdict = "yes" if lead.clear else "too few seeds"
        elif math.isinf(lead.seeds_needed):
            verdict = f"no, nor with {MOST_SEEDS_ADVISED:,} seeds"
        else:
            verdict = f"no; needs about {lead.seeds_needed:,.0f} seeds"
        table.append([entry.name, lead_text(lead), verdict])
    return table


def detail(comparison: Comparison, measure: Measure) -> Table:
    table = [["variant", "mean", "median", "interquartile mean", "seeds with no death"]]
    for entry in comparison.entries:
        if entry.has(measure):
            centres = map(with_interval, comparison.centres(entry, measure).values())
            table.append([entry.name, *centres, str(entry.deathless(measure))])
    return table if measure.counted else [row[:-1] for row in table]


def _counts(entry: Entry) -> dict[str, int]:
    results, settings = entry.results, entry.settings
    games, unit = int(results.training("games").sum()), "games" if settings.on_swingy else "episodes"
    counts = {
        "seeds": len(entry.everything.seed),
        "diverged": int(entry.everything.diverged.sum()),
        f"training_{unit}": games,
        f"training_{unit}_cut_off": games - int(results.training("deaths").sum()),
        f"evaluation_{unit}": int(results.evaluated("games")[:, -1].max(initial=0)),
    }
    if settings.on_swingy:
        counts |= {"training_cap": settings.max_trees, "evaluation_cap": settings.eval_max_trees}
    return counts


def bookkeeping(comparison: Comparison) -> Table:
    counts = {entry: _counts(entry) for entry in comparison.entries}
    names = list(dict.fromkeys(name for found in counts.values() for name in found))
    rows = [
        [entry.name, *(f"{found[name]:,}" if name in found else "" for name in names)]
        for entry, found in counts.items()
    ]
    return [["variant", *(name.replace("_", " ") for name in names)], *rows]


def homework(comparison: Comparison) -> Table:
    entries = homework_entries(comparison)
    table = [
        ["variant", "games", "mean score", "median seed's best game", "best of all", f"seeds that pass {PASS_MARK}"]
    ]
    for entry in entries:
        best, cap = best_games(entry), entry.settings.max_trees
        table.append(
            [
                entry.name,
                f"{entry.settings.games:,}",
                headline(comparison, entry, _MEAN_SCORE),
                with_interval(median_of(best, cap)),
                f"{number(cap)} (the cap)" if best.max() == cap else number(best.max()),
                passed(entry),
            ]
        )
    return _with_games(comparison, table, entries) if entries else []


def _cells(name: str, estimate: Estimate) -> Row:
    """A bound has only its `_low`, and an `_high` of inf."""
    value, low, high = (None if math.isnan(x) else x for x in estimate)
    return {name: value if math.isfinite(estimate.value) else None, f"{name}_low": low, f"{name}_high": high}


def statistics_rows(comparison: Comparison) -> list[Row]:
    """A row for each variant and measure."""
    rows = []
    for entry in comparison.entries:
        counts = _counts(entry)
        for measure in filter(entry.has, comparison.measures):
            row: Row = {"variant": entry.name, "measure": measure.title, "gravity": measure.gravity}
            for name, estimate in comparison.centres(entry, measure).items():
                row |= _cells(name, estimate)
            if measure.swingy:
                row["seeds_with_no_death"] = entry.deathless(measure)
            rows.append({**row, **counts})
    return rows


def homework_rows(comparison: Comparison) -> list[Row]:
    rows: list[Row] = []
    for entry in homework_entries(comparison):
        best, cap = best_games(entry), entry.settings.max_trees
        rows.append(
            {
                "variant": entry.name,
                "seeds": len(best),
                "games": entry.settings.games,
                **_cells("mean_score", comparison.headline(entry, _MEAN_SCORE)),
                **_cells("max_score", median_of(best, cap)),
                "highest_score": int(best.max()),
                "training_cap": cap,
                **_cells("share_passed", share_of(int(sum(best > PASS_MARK)), len(best))),
            }
        )
    return rows
