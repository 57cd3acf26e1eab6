"""A comparison's answer in words, and what a reader must know before trusting it."""

import math
from collections.abc import Sequence

from swingy_jax.analysis.comparison import Comparison, Outcome
from swingy_jax.analysis.differences import MOST_SEEDS_ADVISED, Difference
from swingy_jax.analysis.entries import Entry
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, Estimate
from swingy_jax.analysis.tables import number, with_interval

_MOST_NAMED, _MOST_SAID = 4, 6


def _listed(entries: Sequence[Entry]) -> str:
    """Rivals in one game, which the sentence has named already if it is a suite's task."""
    return _quoted([", ".join(entry.parts) if entry.task and entry.parts else entry.name for entry in entries])


def _quoted(texts: Sequence[str]) -> str:
    names = [f'"{text}"' for text in texts]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more"]
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def lead_text(lead: Difference) -> str:
    if lead.low == -math.inf and lead.high == math.inf:
        return f"{number(lead.difference)} (too few deaths to say)"
    return with_interval(Estimate(lead.difference, lead.low, lead.high))


def _lead_in_words(outcome: Outcome, lead: Difference) -> str:
    """The tables have medians, so a lead that is between other figures says which."""
    if outcome.measure.counted:
        return f"{lead_text(lead)} in the geometric mean"
    return f"{lead_text(lead)} in the mean" if outcome.measure.final else lead_text(lead)


def _advice(outcome: Outcome) -> str:
    """What it would take to tell the best from the rival that is easiest to tell it from."""
    tested = {entry: lead for entry, lead in outcome.leads.items() if not math.isnan(lead.low)}
    if not tested:
        return ""
    rival = min(tested, key=lambda entry: (tested[entry].seeds_needed, -tested[entry].difference))
    lead = tested[rival]
    if lead.low == -math.inf:
        return " Too few games ended in a death: raise eval_games, or evaluate exactly."
    if lead.difference == 0:
        return " More seeds are unlikely to help, since it has no lead at all."
    if math.isinf(lead.seeds_needed):
        advice = f"even {MOST_SEEDS_ADVISED:,} seeds would hardly show one of that size"
    else:
        advice = f"about {lead.seeds_needed:,.0f} seeds would show one of that size"
    if lead.difference < 0:  # the best has the highest figure in the table, which is not what the test compares
        return f" {_listed([rival])} leads it by {_lead_in_words(outcome, lead.reversed())}; {advice}."
    return f" Its lead over {_listed([rival])} is {_lead_in_words(outcome, lead)}; {advice}."


def _sentence(comparison: Comparison, outcome: Outcome) -> str:
    measure, best = outcome.measure, _listed([outcome.best])
    if measure.gravity:
        where = f"At gravity {measure.gravity}"
    elif measure.final:
        where = "In the end"
    else:
        where = "In training"
    if outcome.game:
        where += f" with {outcome.game}"
    figure = with_interval(comparison.headline(outcome.best, measure))
    if measure.counted:
        figure = f"{figure} trees per death"
    else:
        figure = f"a mean {'score' if measure.swingy else 'return'} of {figure}"

    if outcome.best.everything.diverged.all():
        return f"{where}, every seed diverged."
    if len(outcome.rivals) == 1:
        return f"{where}, {best} has {figure}."
    if not outcome.behind:
        untold = f"{where}, these seeds can't tell any other variant from the best, {best}, which has {figure}."
        return untold + _advice(outcome)
    nearest, *rest = outcome.behind
    sentence = f"{where}, {best} is best, with {figure}."
    sentence += f" It leads {_listed([nearest])} by {_lead_in_words(outcome, outcome.leads[nearest])}"
    if rest:
        sentence += f", and {_listed(rest) if len(rest) == 1 else f'{len(rest)} others'} by more"
    if outcome.level:
        sentence += f". {_listed(outcome.level)} can't be told from the best"
    return sentence + "."


def answer(comparison: Comparison) -> list[str]:
    """One for each gravity. Under budgets in games, which are the course's, one more for the training score."""
    measures = comparison.headlines if comparison.by_game else comparison.finals
    outcomes = [
        outcome
        for outcome in comparison.outcomes
        if outcome.measure in measures and (len(outcome.rivals) > 1 or len(comparison.entries) == 1)
    ]
    sentences = [_sentence(comparison, outcome) for outcome in outcomes[:_MOST_SAID]]
    if len(outcomes) > _MOST_SAID:
        sentences.append("The table has the rest.")
    return sentences


def divergences(comparison: Comparison) -> list[str]:
    lines = []
    for entry in comparison.entries:
        lost = entry.everything.diverged
        if not lost.any():
            continue
        line = f"{entry.name}: {lost.sum()} of {len(lost)} seeds diverged"
        line += f", the first at tick {entry.everything.ticks[lost].min():,.0f}."
        if not lost.all():
            line += " They count as the worst in final figures and comparisons, and are left out of training means."
        lines.append(line)
    return lines


def warnings_of(comparison: Comparison) -> list[str]:
    warnings, entries = [], comparison.entries
    if few := sum(len(entry.everything.seed) < ENOUGH_SEEDS for entry in entries):
        who = "" if few == len(entries) else f" for {few} of the variants"
        warnings.append(f"Too few seeds to tell{who}: intervals and comparisons need {ENOUGH_SEEDS}, and 30 is better.")
    if len(comparison.overall) > 1 or any(len(comparison.games(measure)) > 1 for measure in comparison.measures):
        warnings.append(
            "The variants play under different rules or caps. Only those that play the same game are ranked."
        )
    alike: dict[bytes, list[str]] = {}
    for entry in entries:
        alike.setdefault(entry.checksum, []).append(entry.name)
    twins = [f"{_quoted(group)} have identical results." for group in alike.values() if len(group) > 1]
    if len(twins) > _MOST_SAID:
        twins[_MOST_SAID - 1 :] = [f"So do {len(twins) - _MOST_SAID + 1} more sets of variants."]
    if twins:
        warnings.append(" ".join(twins))
    return warnings + divergences(comparison)
