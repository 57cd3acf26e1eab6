"""What the command prints when a study ends."""

import math

import numpy as np

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry
from swingy_jax.analysis.homework import best_games, passed
from swingy_jax.analysis.statistics import trees_per_death
from swingy_jax.analysis.tables import PASS_MARK, Table, as_text, number, with_interval
from swingy_jax.analysis.verdict import answer, divergences, warnings_of
from swingy_jax.reports.result_tables import headline, overview
from swingy_jax.reports.tasks import suite_parts
from swingy_jax.studies.run import Run


def range_of(figures: np.ndarray, most_trees: float = math.nan) -> str:
    """From the worst seed to the best, where one that never died is infinite, and passed `most_trees`."""
    ends = (
        f"no death in {number(most_trees)} trees" if end == math.inf else number(end)
        for end in np.sort(figures)[[0, -1]]
    )
    return " to ".join(dict.fromkeys(ends))


def _one_seed(comparison: Comparison, entry: Entry) -> list[str]:
    """With one seed, the uncertainty that can be stated is over its games."""
    results, settings, lines = entry.results, entry.settings, []
    for place, gravity in enumerate(results.gravities):
        estimate = trees_per_death(results.evaluations[0, -1, place])
        optimum = None if place or math.isinf(estimate.value) else comparison.optima.of(entry, gravity)
        share = f", {estimate.value / optimum:.0%} of the optimum" if optimum else ""
        if optimum and estimate.value >= optimum:  # only luck can beat it
            share = f", which these games can't tell from the optimum's {number(optimum)}"
        lines.append(f"Gravity {gravity}: {with_interval(estimate)} trees per death{share}")
    player = "trained learner as it stands" if settings.in_python else "greedy policy"
    played = range_of(results.evaluated("games")[0, -1])
    games = f"{played} fresh games of up to {settings.eval_max_trees:,} trees"
    lines.append(f"That is the {player}, in {games}.")
    return lines


def _finals(comparison: Comparison, entry: Entry) -> list[str]:
    lines, seeds = [], len(entry.everything.seed)
    for measure in comparison.finals:
        figure = headline(comparison, entry, measure)
        best = None if measure.swingy else comparison.optima.of(entry, None)
        optimum = "" if best is None else f"; the optimum is {number(best)}"
        if seeds == 1:
            episodes = entry.everything.evaluated("games")[0, -1, 0]
            lines.append(f"{measure.title}: {figure}, in {episodes:,.0f} greedy episodes{optimum}")
            continue
        spread = range_of(entry.values(measure)[~entry.everything.diverged], entry.most_trees(measure))
        spread = f"{'from' if ' to ' in spread else 'each with'} {spread}"
        lines.append(f"{measure.title}: median {figure}; {seeds:,} seeds, {spread}{optimum}")
    return lines


def _training(comparison: Comparison, entry: Entry) -> list[str]:
    results, settings = entry.results, entry.settings
    games = int(results.training("games").sum())
    unit = "game" if settings.on_swingy else "episode"
    spent = f"Training: {results.ticks.sum():,.0f} ticks in {games:,} {unit}{'' if games == 1 else 's'}"
    mean = headline(comparison, entry, comparison.overall[0])
    if not settings.on_swingy:
        return [f"{spent}; mean return {mean}"]
    lines = [f"{spent}, capped at {settings.max_trees:,}; mean score {mean}"]
    if settings.games:
        best = best_games(entry)
        seeds = f" for the median seed; seeds that pass {PASS_MARK}: {passed(entry)}" if len(best) > 1 else ""
        lines.append(f"Maximum score {number(float(np.median(best)))}{seeds}")
    return lines


def digest_parts(run: Run) -> list[Table | str]:
    if parts := suite_parts(run):
        return parts
    comparison = Comparison([run], patience=0)  # printing never waits for the solver
    entry = comparison.entries[0]
    if len(comparison.entries) > 1:
        note = "Final figures are medians over seeds, and those of training are means, with 95% intervals."
        return [overview(comparison), note, *answer(comparison), *warnings_of(comparison)]
    if entry.everything.diverged.all():
        return [*divergences(comparison)]
    alone = len(entry.everything.seed) == 1 and entry.settings.on_swingy
    finals = (_one_seed if alone else _finals)(comparison, entry)
    return [*finals, *_training(comparison, entry), *divergences(comparison)]


def digest(run: Run) -> str:
    return as_text(digest_parts(run))
