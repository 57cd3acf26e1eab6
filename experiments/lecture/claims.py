"""What a slide claims, and whether its seeds support that."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from swingy_jax.analysis.statistics import Estimate

FIRST_SEED = 5000
"""The studies' settings and claims were chosen on seeds below this."""


class Claim(NamedTuple):
    """That some amount is above a `threshold`. `words` has a {} where the amount goes."""

    words: str
    amount: Estimate
    threshold: float = 0

    @property
    def holds(self):
        return self.amount.low > self.threshold

    def __str__(self):
        sentence = self.words.replace("{}", with_interval(self.amount))
        return sentence if self.holds else f"Not shown by these seeds: {sentence}"


def exceeds(words, larger, smaller):
    """The claim that `larger` has the larger mean. Each has a value for each seed, and they are compared by seed."""
    differences = np.asarray(larger, float) - smaller
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    return Claim(words, Estimate(differences.mean(), interval.low, interval.high))


def with_interval(estimate):
    """To as many decimals as the interval gives a meaning to."""
    value, low, high = estimate
    decimals = int(np.clip(-np.floor(np.log10(max(high - low, 1e-3) / 4)), 0, 3))
    return f"{value:,.{decimals}f} ({low:,.{decimals}f} to {high:,.{decimals}f})".replace("-", "−")
