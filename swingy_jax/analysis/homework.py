"""The course's own measures: a seed's best training game, and whether that passes."""

import numpy as np

from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry
from swingy_jax.analysis.statistics import ENOUGH_SEEDS, share_of
from swingy_jax.analysis.tables import PASS_MARK, percentages


def homework_entries(comparison: Comparison) -> list[Entry]:
    """Those that were trained as the course does it: on Swingy Monkey, for a number of games."""
    return [entry for entry in comparison.entries if entry.settings.on_swingy and entry.settings.games]


def best_games(entry: Entry) -> np.ndarray:
    """Each seed's highest training score. One that diverged keeps what it had reached."""
    return np.maximum(entry.everything.best, 0)


def single_games(entry: Entry) -> np.ndarray | None:
    """[seeds, games] of training scores, if the curve has a point for each game. Games never played are NaN."""
    results = entry.everything
    games, score = (results.training(column).sum(axis=-1) for column in ("games", "score"))
    if games.max() > 1:
        return None
    return np.where(games > 0, score, np.nan)[:, : entry.settings.games]


def passed(entry: Entry) -> str:
    if entry.settings.max_trees <= PASS_MARK:
        return f"n/a (cap {entry.settings.max_trees})"
    count, total = int((best_games(entry) > PASS_MARK).sum()), len(entry.everything.seed)
    if total < ENOUGH_SEEDS:
        return f"{count:,} of {total:,}"
    return f"{count:,} of {total:,}: {percentages(share_of(count, total))}"
