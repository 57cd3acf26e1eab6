"""The median of the seeds' true trees per death, when each seed was seen to die only a few times.

The median of trees ÷ deaths won't do: with two deaths a seed it locks onto trees / 1 or trees / 2, however many seeds
there are. So the distribution of the true figures is fitted to the counts by maximum likelihood, with no assumption
about its shape (Kiefer and Wolfowitz 1956). The interval holds every median that some distribution fits nearly as well.
"""

import math

import numpy as np

from swingy_jax.analysis.statistics import (
    ENOUGH_SEEDS,
    Estimate,
    interquartile_mean_of,
    mean_of,
    median_of,
    trees_over_deaths,
)

MANY_DEATHS = 20
"""With this many, a seed's own trees ÷ deaths moves in steps of under 5%."""

_ATOMS, _REACH = 49, 25.0  # of the grid of log trees per death, which is finest in its middle
_CHI_SQUARED = 3.841  # the 95% point, with one degree of freedom
# Row k marks the atoms on one side of atom k. The last row marks none, for the fit that is free.
_BELOW = np.vstack([np.tri(_ATOMS, k=-1, dtype=bool), np.zeros(_ATOMS, bool)])
_ABOVE = np.vstack([_BELOW[:-1].T, _BELOW[-1]])
_BLOCK = 5  # rows to a matrix product. BLAS would give a larger one to threads, which is far slower on a busy machine


def seed_figures(trees: np.ndarray, deaths: np.ndarray) -> np.ndarray:
    """Each seed's trees ÷ deaths, which is infinite if it never died."""
    return np.divide(trees, deaths, out=np.full(trees.shape, np.inf), where=deaths > 0)


class _Mixture:
    """Distributions over a grid of log trees per death, fitted to the seeds' counts."""

    def __init__(self, trees: np.ndarray, deaths: np.ndarray) -> None:
        self.seeds = len(trees)
        rough, noise = np.log((trees + 0.5) / (deaths + 0.5)), np.sqrt(1 / (trees + 0.5) + 1 / (deaths + 0.5))
        middle, scale = median_of(rough).value, median_of(noise).value / 4
        reach = math.asinh(_REACH / scale)
        self.grid = middle + scale * np.sinh(np.linspace(-reach, reach, _ATOMS))
        # Seeds with nearly the same counts are fitted as one, so the work hardly grows with their number.
        place = np.round(np.arcsinh((rough - middle) / scale) * 2 * _ATOMS / reach)
        _, kind, counts = np.unique(place * 1000 + np.round(8 * np.log(noise)), return_inverse=True, return_counts=True)
        logs = -np.outer(np.logaddexp(0, -self.grid), np.bincount(kind, trees) / counts)
        logs -= np.outer(np.logaddexp(0, self.grid), np.bincount(kind, deaths) / counts)
        self.likelihoods = np.exp(np.maximum(logs - logs.max(axis=0), -30)).astype(np.float32)  # [atoms, kinds]
        self.counts = counts.astype(np.float32)

    def _fit(self, weights: np.ndarray, sides: tuple[np.ndarray, ...] = ()) -> np.ndarray:
        """By EM. In each row, the atoms that one of the `sides` marks get at most half of the weight."""
        shares = np.ascontiguousarray((self.likelihoods * self.counts / self.seeds).T)
        for _ in range(30 + 4 * math.isqrt(self.seeds)):
            weights = weights * ((1 / (weights @ self.likelihoods)) @ shares) + 1e-7 / self.seeds
            for side in sides:
                held = np.clip((weights * side).sum(axis=-1, keepdims=True), 0.5, 1 - 1e-6)
                weights *= np.where(side, 0.5 / held, 0.5 / (1 - held))
        return weights

    def median(self) -> float:
        weights = self._fit(np.full(_ATOMS, 1 / _ATOMS, np.float32))
        return math.exp(np.interp(0.5, weights.cumsum() - weights / 2, self.grid))

    def interval(self) -> tuple[float, float]:
        """By profile likelihood. The threshold is raised for few seeds, where the chi-squared law is too hopeful."""
        sides = _BELOW.reshape(-1, _BLOCK, _ATOMS), _ABOVE.reshape(-1, _BLOCK, _ATOMS)
        weights = self._fit(np.full(sides[0].shape, 1 / _ATOMS, np.float32), sides)
        fits = (np.log(weights @ self.likelihoods, dtype=np.float64) * self.counts).sum(axis=-1).ravel()
        misfit = np.sqrt(2 * (fits.max() - fits[:-1]))
        most = math.sqrt(_CHI_SQUARED * (1 + 2 / self.seeds)) + misfit.min()
        first, last = np.flatnonzero(misfit <= most)[[0, -1]]

        def crossing(inside: int, outside: int) -> float:
            return math.exp(np.interp(most, misfit[[inside, outside]], self.grid[[inside, outside]]))

        return crossing(first, first - 1) if first else 0.0, crossing(last, last + 1) if last < _ATOMS - 1 else math.inf


def median_trees_per_death(trees: np.ndarray, deaths: np.ndarray, interval: bool = True) -> Estimate:
    """From each seed's counts. Where the middle seeds died often, it is the plain median of trees ÷ deaths.

    Where they never died and there is no upper end to the interval, the value is infinite and `low` is a bound.
    """
    if len(trees) < 2:
        return trees_over_deaths(trees[0], deaths[0]) if len(trees) else Estimate(math.nan)
    figures = seed_figures(trees, deaths)
    order = np.lexsort((trees, figures))
    middle = order[[(len(order) - 1) // 2, len(order) // 2]]
    plain = float(figures[middle].mean())
    settled = plain == 0 or deaths[middle].min() >= MANY_DEATHS
    interval = interval and len(trees) >= ENOUGH_SEEDS
    if math.isinf(plain) and not interval:
        return Estimate(plain, np.mean([trees_over_deaths(trees[row], deaths[row]).low for row in middle]), plain)
    if not interval:
        return Estimate(plain if settled else _Mixture(trees, deaths).median())
    signs = median_of(figures)
    # Each seed's luck blurs the distribution. That shifts its median by little beside the error of so few seeds.
    if 0 < plain <= signs.high < math.inf and deaths[figures <= signs.high].min() >= max(MANY_DEATHS, len(trees)):
        return signs
    mixture = _Mixture(trees, deaths)
    low, high = mixture.interval()
    # Far from its middle the grid is coarse. Rounding to it must neither cut into the sign test's interval, where
    # that applies, nor carry an end beyond every seed's own.
    if settled:
        low, high = min(low, signs.low), max(high, signs.high)
    worst, best = (trees_over_deaths(trees[row], deaths[row]) for row in order[[0, -1]])
    low, high = max(low, worst.low) if deaths.any() else low, min(high, best.high)
    if (settled and low <= plain <= high) or (math.isinf(plain) and math.isinf(high)):
        return Estimate(plain, low, high)
    return Estimate(min(max(mixture.median(), low), high), low, high)


def median_over_seeds(trees: np.ndarray, deaths: np.ndarray) -> Estimate:
    """A lone seed gets no interval, since one over its own games would say nothing of other seeds."""
    median = median_trees_per_death(trees, deaths)
    return Estimate(median.value) if len(trees) == 1 and deaths[0] else median


def centres_of_counts(trees: np.ndarray, deaths: np.ndarray) -> dict[str, Estimate]:
    """The mean, median and interquartile mean of the seeds' true trees per death.

    With few deaths the seeds' own figures are too coarse to average, and there is only a lower bound.
    """
    figures = seed_figures(trees, deaths)

    def between(estimate: Estimate, lower: Estimate, upper: Estimate) -> Estimate:
        if math.isfinite(estimate.value) and not math.isinf(upper.high):
            return Estimate(estimate.value, lower.low, upper.high)
        return Estimate(math.nan) if math.isnan(lower.low) else Estimate(math.inf, lower.low, math.inf)

    # Trees ÷ deaths reads too high on average, and trees ÷ (deaths + 1) too low.
    mean = mean_of(figures) if (deaths >= MANY_DEATHS / 4).all() else Estimate(math.inf)
    # Noise moves seeds in and out of the middle half, which shifts its mean by less than their standard error.
    # Where deaths are many, the spread between the seeds already shows that noise.
    error = np.where(
        deaths < max(MANY_DEATHS, len(trees)), np.sqrt(1 / np.maximum(trees, 1) + 1 / np.maximum(deaths, 1)), 0
    )
    lower, upper = trees / (deaths + 1) * np.exp(-error), figures * np.exp(error)
    return {
        "mean": between(mean, mean_of(trees / (deaths + 1)), mean),
        "median": median_over_seeds(trees, deaths),
        "iqm": between(*map(interquartile_mean_of, (figures, lower, upper))),
    }
