"""A comparison's answer in words, and what a reader must know before trusting it."""

import math
from collections.abc import Sequence

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, clearly_beats
from swingy_jax.analysis.tables import number, with_interval

_MOST_NAMED, _MOST_SAID = 4, 6


def _listed(entries: Sequence[Entry]) -> str:
    names = [f'"{entry.name}"' for entry in entries]
    *first, last = (
        names if len(names) <= _MOST_NAMED else [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    )
    return f"{', '.join(first)} and {last}" if first else last


def tiers(comparison: Comparison, rivals: Sequence[Entry], measure: Measure) -> tuple[Entry, list[Entry], list[Entry]]:
    """The best, those that can't be told from it, and those that trail.

    Those that the highest in rank clearly beats trail. Of the others, the best is that with the highest figure.
    """
    ranked = comparison.ranked(rivals, [measure])
    compared = max(len({entry.fingerprint for entry in rivals}), 2)
    pairs = (comparison.on_equal_terms([ranked[0], entry], measure) for entry in ranked)
    behind = [entry for entry, (top, own) in zip(ranked, pairs, strict=True) if clearly_beats(top, own, compared)]
    level = [entry for entry in ranked if entry not in behind]
    # A mean leaves out the seeds that diverged, and a bound is no figure, so neither outweighs the ranks.
    if math.isfinite(comparison.headline(level[0], measure).value):
        lost = level[0].everything.diverged.mean()
        figures = [comparison.headline(entry, measure).value for entry in level]
        fair = [
            place
            for place, entry in enumerate(level)
            if math.isfinite(figures[place]) and entry.everything.diverged.mean() <= lost
        ]
        level.insert(0, level.pop(max(fair, key=figures.__getitem__)))
    return level[0], level[1:], behind


def _margin(comparison: Comparison, best: Entry, behind: Sequence[Entry], measure: Measure) -> str:
    """As a share of the best's figure, or else with their own figures."""
    top = comparison.headline(best, measure).value
    figures = [value for entry in behind if math.isfinite(value := comparison.headline(entry, measure).value)]
    if not figures:
        return ""
    if measure.swingy and max(figures) < top < math.inf:
        shares = (100 * (1 - figure / top) for figure in (max(figures), min(figures)))
        ends = [
            "over 99%" if 99 < share < 100 else f"{share:.2g}%" if share < 99 else f"{share:.0f}%" for share in shares
        ]
        return " by " + " to ".join(dict.fromkeys(ends))
    return ", with " + " to ".join(dict.fromkeys(map(number, (min(figures), max(figures)))))


def _sentence(comparison: Comparison, rivals: Sequence[Entry], measure: Measure, game: str) -> str:
    best, level, behind = tiers(comparison, rivals, measure)
    where = f"At gravity {measure.gravity}" if measure.gravity else "In the end" if measure.final else "In training"
    where += f" with {game}" * bool(game)
    figure = with_interval(comparison.headline(best, measure))
    figure = (
        f"{figure} trees per death"
        if measure.counted
        else f"a mean {'score' if measure.swingy else 'return'} of {figure}"
    )
    if best.everything.diverged.all():
        return f"{where}, every seed diverged."
    if len(rivals) == 1:
        return f"{where}, {_listed([best])} has {figure}."
    if not behind:
        leader = f"the best, {_listed([best])}, which has {figure}"
        return f"{where}, these seeds can't tell any other variant from {leader}."
    close = f"; {_listed(level)} can't be told from it" if level else ""
    rest = f"{_listed(behind)} trails" if len(behind) == 1 else f"the other {len(behind)} trail"
    return (
        f"{where}, {_listed([best])} is best, with {figure}{close}; {rest}{_margin(comparison, best, behind, measure)}."
    )


def _contests(comparison: Comparison) -> list[tuple[list[Entry], Measure, str]]:
    """One for each gravity. Under budgets in games, which are the course's, one more for the training score."""
    return [
        (rivals, measure, game)
        for measure in [*comparison.finals, *(comparison.overall if comparison.by_game else ())]
        for game, rivals in comparison.games(measure).items()
        if len(rivals) > 1 or len(comparison.entries) == 1
    ]


def answer(comparison: Comparison) -> list[str]:
    contests = _contests(comparison)
    sentences = [_sentence(comparison, *contest) for contest in contests[:_MOST_SAID]]
    return sentences + ["The table has the rest."] * (len(contests) > _MOST_SAID)


def too_many_to_name(comparison: Comparison) -> dict[str, list[str]]:
    """The variants that can't be told from the best, wherever `answer` only counts some of them."""
    found = {}
    for rivals, measure, game in _contests(comparison):
        _, level, behind = tiers(comparison, rivals, measure)
        if behind and len(level) > _MOST_NAMED:
            found[measure.title + f", with {game}" * bool(game)] = [entry.name for entry in level]
    return found


def divergences(comparison: Comparison) -> list[str]:
    return [
        f"{entry.name}: {lost.sum()} of {len(lost)} seeds diverged, the first at tick "
        f"{entry.everything.ticks[lost].min():,.0f}."
        + " They count as the worst in final figures and rankings, and are left out of training means."
        * (not lost.all())
        for entry in comparison.entries
        if (lost := entry.everything.diverged).any()
    ]


def warnings_of(comparison: Comparison) -> list[str]:
    warnings, entries = [], comparison.entries
    if few := sum(len(entry.everything.seed) < ENOUGH_SEEDS for entry in entries):
        who = "" if few == len(entries) else f" for {few} of the variants"
        warnings.append(f"Too few seeds to tell{who}: intervals and comparisons need {ENOUGH_SEEDS}, and 30 is better.")
    if len(comparison.overall) > 1 or any(len(comparison.games(measure)) > 1 for measure in comparison.measures):
        warnings.append(
            "The variants play under different rules or caps. Only those that play the same game are ranked."
        )
    alike: dict[bytes, list[Entry]] = {}
    for entry in entries:
        alike.setdefault(entry.fingerprint, []).append(entry)
    twins = [f"{_listed(group)} have identical results." for group in alike.values() if len(group) > 1]
    if len(twins) > _MOST_SAID:
        twins[_MOST_SAID - 1 :] = [f"So do {len(twins) - _MOST_SAID + 1} more sets of variants."]
    return warnings + [" ".join(twins)] * bool(twins) + divergences(comparison)
