"""Pricing the actions of a game against the optimum, and blaming its death.

An action's price is V*(s) − Q*(s, a), and a tick's luck is the tree that it scores + V*(next s) − Q*(s, a), in
expected trees. In every game, score + V*(end) = V*(start) − prices + luck. Luck averages 0, so the mean of a game's
prices is the player's gap from the optimum: the performance difference lemma of Kakade and Langford (2002).
"""

from typing import NamedTuple

import numpy as np

from swingy_jax.solver.iteration import TOLERANCE
from swingy_jax.solver.optimal import Optimum

# Actions that are closer than the solver can tell apart are both right.
_TIE, _ROUNDING = 10 * TOLERANCE, 1e-13


class Priced(NamedTuple):
    """One game. `values` has a row more than the others, for the end."""

    values: np.ndarray  # V*, and 0 after a death
    prices: np.ndarray
    luck: np.ndarray


class Blame(NamedTuple):
    share: float  # the chance that the monkey would have lived but for its mistakes
    lost_at: int

    @property
    def mistake(self) -> bool:
        return self.share > 0.5


def stake(optimum: Optimum) -> float:
    """What a death gives up: the tree at hand, and the optimum's expected score from an ordinary place after it.

    A position that is worth V has a risk of 1 − V / stake, which is about its chance of not passing the next tree.
    """
    return 1 + optimum.settled.worth


def price(action_values: np.ndarray, actions: np.ndarray, scores: np.ndarray, died: bool) -> Priced:
    """`action_values` and `scores` have a row before each action, and then the final one."""
    values = action_values.max(axis=-1)
    values[-1] *= not died
    prices = values[:-1] - action_values[np.arange(len(actions)), actions]
    prices *= prices > _TIE + _ROUNDING * values[:-1]
    return Priced(values, prices, np.diff(scores) + np.diff(values) + prices)


def blame(game: Priced, scores: np.ndarray, stake: float) -> Blame:
    """Trace a death back to the last tick whose risk was no more than an ordinary tree's.

    From there, risk has two sources: each mistake adds its price, and each tree that is passed brings on the next.
    Chance only settles risk that was already run. So, going back from the death, each source takes the share of
    the remaining blame that it has in the risk at its time.
    """
    risk = np.maximum(stake - game.values, 1)  # in trees, as the prices are, so an ordinary tree's is 1
    start = int(np.flatnonzero(risk[:-1] == 1).max(initial=0))
    risk, prices, luck, scored = risk[start:], game.prices[start:], game.luck[start:], np.diff(scores)[start:]
    of_action, not_of_new_tree = prices / (risk[:-1] + prices), 1 - scored / risk[1:]
    passed_back = np.cumprod(((1 - of_action) * not_of_new_tree)[::-1])[::-1]
    shares = of_action * not_of_new_tree * np.append(passed_back[1:], 1)
    found = Blame(float(shares.sum()), start + int(shares.argmax()))
    if found.mistake:
        return found
    lasting_rise = np.diff(np.minimum.accumulate((stake - game.values[start:])[::-1])[::-1])
    return found._replace(lost_at=start + int(np.minimum(lasting_rise, -luck).argmax()))
