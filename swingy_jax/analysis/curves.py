"""Metrics over training: each seed's, and a line through all of a variant's.

The stored points are merged into stretches that are long enough to measure. None is ever split.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swingy_jax.analysis.entries import Entry, take
from swingy_jax.analysis.rare_deaths import MANY_DEATHS, median_trees_per_death
from swingy_jax.analysis.statistics import band
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.envs.swingy.rules import MIN_SPACING
from swingy_jax.evaluation.value_errors import METRICS as AGAINST_TRUTH
from swingy_jax.evaluation.value_errors import value_errors
from swingy_jax.studies.variant_results import Results, ratio

TRAINING_RATE, TRAINING_SCORE, GREEDY = "training_trees_per_death", "training_score", "greedy_trees_per_death"
TRAINING_RETURN, GREEDY_RETURN = "training_return", "greedy_return"
_ELSEWHERE = {TRAINING_RATE: TRAINING_RETURN, TRAINING_SCORE: TRAINING_RETURN, GREEDY: GREEDY_RETURN}
SCORES = (*_ELSEWHERE, TRAINING_RETURN, GREEDY_RETURN)
_STRETCHES, _FEWEST_ENDS, _ENOUGH_ENDS, _MOST_ENDS = 12, 10, 40, 400
_FIRST_TREES = 8
_GAMES_A_STRETCH, _FEWEST_GAME_STRETCHES = 150, 20


class Series(NamedTuple):
    """Each field is [seeds, stretches]. `value` is NaN where a seed has none, as after it diverged."""

    ticks: np.ndarray  # spent by the end of the stretch
    games: np.ndarray  # ended by then
    value: np.ndarray  # trees, where there are `deaths` to divide them by
    deaths: np.ndarray | None = None
    spans: bool = False  # whether a value is of its whole stretch, rather than of the end


class Line(NamedTuple):
    """As in an `Estimate`, an infinite `value` means that `low` is a bound."""

    x: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def metrics_of(entry: Entry) -> list[str]:
    """Those that cost nothing more, and those that the settings ask for."""
    scores = [TRAINING_RATE, TRAINING_SCORE, GREEDY] if entry.settings.on_swingy else [TRAINING_RETURN, GREEDY_RETURN]
    logged = [name for name, values in entry.everything.metrics.items() if not np.isnan(values).all()]
    return list(dict.fromkeys([*scores, *logged, *entry.settings.metrics]))


def name_in(entry: Entry, metric: str) -> str | None:
    """What the entry calls this metric, if it has it. In another environment, the names of scores mean returns."""
    metric = metric if entry.settings.on_swingy else _ELSEWHERE.get(metric, metric)
    return metric if metric in (*metrics_of(entry), *AGAINST_TRUTH) else None


def check_metric(entries: Sequence[Entry], metric: str, others: Sequence[str] = ()) -> None:
    """`others` are further names to suggest."""
    if not (isinstance(metric, str) and any(name_in(entry, metric) for entry in entries)):
        known = dict.fromkeys([*(name for entry in entries for name in metrics_of(entry)), *AGAINST_TRUTH, *others])
        raise SwingyError(unknown("metric", metric, known))


def by_gravity(metric: str) -> bool:
    return metric in (*SCORES, *AGAINST_TRUTH)


def _totals(results: Results, column: str, gravity: int | None) -> np.ndarray:
    """[seeds, points + 1]: the running total from 0, at one gravity or at all."""
    counts = results.training(column)[:, :-1]
    places = [place for place, played in enumerate(results.gravities) if gravity in (None, played)]
    totals = np.zeros((len(counts), counts.shape[1] + 1))
    for place in places:
        totals[:, 1:] += counts[..., place]
    return totals.cumsum(axis=1)


def _edges_by_game(games: np.ndarray, most: int) -> np.ndarray:
    """Closer together at the start, where learning is quickest."""
    last = int(games.max(axis=0).argmax())
    count = min(max(int(games[:, -1].sum()) // _GAMES_A_STRETCH, _FEWEST_GAME_STRETCHES), most)
    return np.unique((np.linspace(0, 1, count + 1) ** 1.5 * last).round().astype(int))


def _edges_by_ends(results: Results, ticks: np.ndarray, ends: np.ndarray, fewest: float, most: int) -> np.ndarray:
    """Stretches in which most seeds have enough `ends`: deaths, or games. Each has at least `fewest` for a seed."""
    settings, seeds, spent = results.variant.settings, len(ends), ticks.max(axis=0)
    wanted = float(np.clip(np.median(ends[:, -1]) * seeds / _STRETCHES, _FEWEST_ENDS, _MOST_ENDS))
    plenty, enough = max(wanted / seeds, fewest), max(min(wanted, _ENOUGH_ENDS) / seeds, fewest)
    edges, last, growth = [0], int(spent.argmax()), 1 + 3 / most
    while (start := edges[-1]) < last:
        later = np.arange(min(max(math.ceil(start * growth), start + 1), last), last + 1)
        gained = ends[:, later] - ends[:, [start]]
        gained = gained.clip(max=1.5 * plenty).mean(axis=0)  # a few seeds that always die can't stand in for the rest
        full = (gained >= plenty) | ((gained >= enough) & (spent[later] >= 3 * spent[start]) & (start > 0))
        if settings.on_swingy and not settings.games:
            # Games that start together pass their trees together, so a stretch lasts a whole number of trees.
            trees = (spent[later] - spent[start]) / (settings.parallel_games * MIN_SPACING)
            full &= np.abs(trees - trees.round()) <= 0.03 * trees
            if not start:  # and they are all at their first tree, which is not as dangerous as the others
                full &= trees >= min(_FIRST_TREES, trees[-1] / 6)
        if not full.any() and start and 2 * (spent[last] - spent[start]) < spent[start] - spent[edges[-2]]:
            edges.pop()  # too short a remainder joins the stretch before
        edges.append(int(later[full.argmax()]) if full.any() else last)
    return np.array(edges)


def _expected_score(trees: np.ndarray, deaths: np.ndarray, cap: int) -> np.ndarray:
    """Of a capped game at this rate of deaths. The mean of the games that have ended would favour short ones."""
    with np.errstate(all="ignore"):
        survival = (trees / (trees + deaths)) ** cap
        expected, bound = trees / deaths * (1 - survival), trees.clip(max=cap)
    return np.where(deaths > 0, expected, bound)


def _training(results: Results, metric: str, gravity: int | None, most: int, each_seed: bool) -> Series:
    settings = results.variant.settings
    ticks, all_games = _totals(results, "ticks", None), _totals(results, "games", None)
    games, deaths = _totals(results, "games", gravity), _totals(results, "deaths", gravity)
    if metric == TRAINING_RATE:
        edges = _edges_by_ends(results, ticks, deaths, MANY_DEATHS if each_seed else 2, most)
    elif settings.games:
        edges = np.arange(all_games.max(axis=0).argmax() + 1) if each_seed else _edges_by_game(all_games, most)
    else:
        # Episodes that started together end shortest first, until each parallel one has been through several.
        fewest = MANY_DEATHS if settings.on_swingy else 10 * settings.parallel_games
        edges = _edges_by_ends(results, ticks, games, fewest, most)

    def during(totals: np.ndarray) -> np.ndarray:
        played, change = np.diff(ticks[:, edges]) > 0, np.diff(totals[:, edges])
        return np.where(played, change, np.nan)

    trees, died = during(_totals(results, "trees", gravity)), during(deaths)
    trees[trees + died == 0] = np.nan  # one long game can keep a seed from the other gravity
    if metric == TRAINING_RATE:
        value = trees
    elif settings.on_swingy and not settings.games:
        value = _expected_score(trees, died, settings.max_trees)
    else:
        value = ratio(during(_totals(results, "score", gravity)), during(games))
    counted = died if metric == TRAINING_RATE else None
    return Series(ticks[:, edges[1:]], all_games[:, edges[1:]], value, counted, spans=True)


def _games_at(results: Results, ticks: np.ndarray) -> np.ndarray:
    """The games in the points that each seed had completed by its `ticks`."""
    spent, games = _totals(results, "ticks", None), _totals(results, "games", None)
    points = np.array([ends.searchsorted(at, "right") - 1 for ends, at in zip(spent, ticks, strict=True)])
    return np.take_along_axis(games, points, axis=1)


def _greedy(results: Results, gravity: int | None) -> Series:
    place, played = results.gravities.index(gravity), results.evaluated("games")[..., 0] > 0
    ticks = results.ticks[:, None] if results.variant.settings.games else results.evaluation_ticks
    ticks = np.broadcast_to(ticks, played.shape).astype(float)
    value = (results.evaluated("trees") if gravity else results.performance)[..., place]
    deaths = results.evaluated("deaths")[..., place] if gravity else None
    return Series(ticks, _games_at(results, ticks), np.where(played, value, np.nan), deaths)


def _against_truth(entry: Entry, metric: str, gravity: int | None) -> Series:
    found = [(value_errors(run, variant), rows) for run, variant, rows in entry.sources]
    ticks, values = (np.concatenate([errors[name][rows] for errors, rows in found]) for name in ("tick", metric))
    return Series(ticks, _games_at(entry.everything, ticks), values[..., entry.place(gravity)])


def series(
    entry: Entry, metric: str, gravity: int | None, rows: np.ndarray | None = None, most: int | None = None
) -> Series:
    """For the seeds in `rows`, or all: in about `most` stretches, or else in ones that measure each seed alone."""
    results = entry.everything if rows is None else take([(entry.everything, rows)])
    if metric in (TRAINING_RATE, TRAINING_SCORE, TRAINING_RETURN):
        return _training(results, metric, gravity, most or 1000, each_seed=most is None)
    if metric in (GREEDY, GREEDY_RETURN):
        return _greedy(results, gravity)
    if metric in AGAINST_TRUTH and metric not in results.metrics:
        whole = _against_truth(entry, metric, gravity)
        return whole if rows is None else Series(whole.ticks[rows], whole.games[rows], whole.value[rows])
    values = results.metrics[metric]
    ticks, games = (_totals(results, column, None)[:, 1 : values.shape[1] + 1] for column in ("ticks", "games"))
    return Series(ticks, games, values[:, : ticks.shape[1]].astype(float))


def _line(measured: Series, unit: str, estimates: np.ndarray, end: float | None = None) -> Line:
    """A stretch's value is drawn at its middle, and the last one's also at its end, which may be given.

    One that dwarfs all before it is also drawn at its start, or a line from the point before would show a slow change
    that was never measured.
    """
    ends = band(measured.ticks if unit == "ticks" else measured.games)[0]
    starts = np.r_[0, ends][:-1] + 1
    x, which = ends, np.arange(len(ends))
    if measured.spans and len(ends):
        long = which[(ends > 5 * starts) & (which > 0)]
        x, which = np.r_[(starts + ends) / 2, starts[long], ends[-1]], np.r_[which, long, which[-1]]
    drawn = np.column_stack([x, estimates.reshape(-1, 3)[which]])[np.argsort(x, kind="stable")]
    if end and len(drawn):
        drawn[:, 0] = np.r_[drawn[:-1, 0].clip(max=end), end]
    return Line(*drawn[drawn[:, 1] > -np.inf].T)


def _estimates(measured: Series, interval: bool, cap: float = math.inf) -> np.ndarray:
    """[stretches, the fields of an `Estimate`]"""
    if measured.deaths is None:
        return np.transpose(band(measured.value, cap))
    columns = zip(measured.value.T, measured.deaths.T, ~np.isnan(measured.value.T), strict=True)
    return np.array([median_trees_per_death(trees[kept], deaths[kept], interval) for trees, deaths, kept in columns])


def line(entry: Entry, metric: str, gravity: int | None, unit: str, most: int = 50, interval: bool = True) -> Line:
    """Trees per death is the seeds' median, and all else their mean.

    Greedy figures count the seeds that have diverged as the worst. Otherwise those have only `diverged_lines`.
    """
    lost = entry.everything.diverged
    if lost.all():
        return Line(*np.empty((4, 0)))
    measured = series(entry, metric, gravity, np.flatnonzero(~lost) if lost.any() else None, most)
    if metric in (GREEDY, GREEDY_RETURN):
        occasions = measured.value.shape[1]
        estimates = np.full((occasions, 3), np.nan)
        for occasion in range(occasions - 1, -1, -math.ceil(occasions / most)):
            estimates[occasion] = entry.greedy(gravity, occasion, interval)
    else:
        estimates = _estimates(measured, interval, entry.settings.max_trees if metric == TRAINING_SCORE else math.inf)
    # The ticks played differ from the budget by up to a round, whose size depends on the learner.
    return _line(measured, unit, estimates, entry.settings.ticks if unit == "ticks" else None)


def diverged_lines(entry: Entry, metric: str, gravity: int | None, unit: str, most: int) -> list[Line]:
    """One for each of the first `most` seeds that diverged, up to where it did."""
    rows = np.flatnonzero(entry.everything.diverged)[:most]
    each = [series(entry, metric, gravity, row, 50) for row in rows[:, None]]
    return [_line(measured, unit, _estimates(measured, interval=False)) for measured in each]
