"""What the command prints when a study ends."""

import math
from typing import Any

import numpy as np

from swingy_jax.analysis import tables
from swingy_jax.analysis.comparison import Comparison, Entry, Measure
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, Estimate, trees_per_death
from swingy_jax.studies.run import StoredRun


def figure_of(estimates: list[Estimate]) -> dict[str, Any]:
    """The median trees per death of some policies. The medians of their bounds are bounds on it."""
    value, low, high = np.median(estimates, axis=0).tolist()
    interval = [low, None if math.isinf(high) else high]
    return {
        "trees_per_death": low if math.isinf(value) else value,
        "interval": interval,
        "lower_bound": math.isinf(value),
    }


def figure_text(figure: dict[str, Any]) -> str:
    if figure["lower_bound"]:
        return f"≥ {tables.number(figure['trees_per_death'])}"
    low, high = figure["interval"]
    return tables.with_interval(Estimate(figure["trees_per_death"], low, math.inf if high is None else high))


def _divergences(comparison: Comparison) -> list[str]:
    return [
        f"{entry.name}: {lost.sum()} of {len(lost)} seeds diverged, "
        f"the first at tick {entry.everything.ticks[lost].min():,.0f}. They are left out of every figure."
        for entry in comparison.entries
        if (lost := entry.everything.diverged).any()
    ]


def warnings_of(comparison: Comparison) -> list[str]:
    """What a reader must know before trusting a comparison."""
    few = sum(len(entry.results.seed) < ENOUGH_SEEDS for entry in comparison.entries)
    who = "" if few == len(comparison.entries) else f" for {few} of the variants"
    too_few = f"Too few seeds to tell{who}: intervals and comparisons need {ENOUGH_SEEDS}, and 30 is better."
    sizes = {
        (own.eval_games, own.eval_max_trees) for own in (entry.results.variant.settings for entry in comparison.entries)
    }
    unequal = len(sizes) > 1 and any(
        entry.deathless(measure) for entry in comparison.entries for measure in comparison.finals
    )
    unfair = "Some seeds never died, and the variants' evaluations differ in length, so those seeds may rank too low."
    return [too_few] * bool(few) + [unfair] * unequal + _divergences(comparison)


def _one_seed(comparison: Comparison, entry: Entry) -> list[str]:
    """With one seed, the uncertainty that can be stated is over its games."""
    results, settings, lines = entry.results, entry.results.variant.settings, []
    for place, gravity in enumerate(results.gravities):
        figure = figure_of([trees_per_death(results.evaluations[0, -1, place])])
        optimum = None if place or figure["lower_bound"] else comparison.optima.get(gravity)
        share = f", {figure['trees_per_death'] / optimum:.0%} of the optimum" if optimum else ""
        lines.append(f"Gravity {gravity}: {figure_text(figure)} trees per death{share}")
    lines.append(
        f"That is the greedy policy, in {settings.eval_games:,} fresh games of up to {settings.eval_max_trees:,} trees."
    )
    return lines


def digest(run: StoredRun) -> str:
    comparison = Comparison([run])
    entry = comparison.entries[0]
    if len(comparison.entries) > 1:
        shown = [*comparison.finals, Measure(False, None)]
        note = "Final figures are medians over seeds, and training scores are means, with 95% intervals."
        return "\n".join([tables.plain(tables.overview(comparison, shown)), note, *warnings_of(comparison)])
    results, lines = entry.results, []
    if len(results.seed) == 1 and results.variant.settings.on_swingy:
        lines += _one_seed(comparison, entry)
    elif len(results.seed):
        for measure in comparison.finals:
            values = entry.values(measure)
            spread = f"; {len(values)} seeds, from {tables.number(values.min())} to {tables.number(values.max())}"
            lines.append(f"{measure.title}: median {tables.headline(comparison, entry, measure)}{spread}")
    if len(results.seed):
        mean = tables.with_interval(comparison.centres[entry, Measure(False, None)]["mean"])
        cap = f", capped at {results.variant.settings.max_trees:,}" * results.variant.settings.on_swingy
        games = results.training("games").sum()
        lines.append(f"Training: {results.ticks.sum():,.0f} ticks in {games:,.0f} games{cap}; mean score {mean}")
    return "\n".join(lines + _divergences(comparison))
