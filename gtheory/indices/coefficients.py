"""Agreement coefficients for any pattern of missing labels, in many strata of items at once.

A chance-corrected coefficient is 1 - observed / expected disagreement; they differ in what they expect. The kappas
follow Gwet's (2014) forms for raw ratings. Standard errors come from each item's linearised influence, so they allow
for the sampling of items and take the coders as given.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.indices.distances import Metric
from gtheory.indices.ratings import Ratings
from gtheory.responses.response import Labels, Scores


def divide(top: Array, bottom: Array) -> Array:
    """NaN where the bottom is not positive."""
    return np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, np.nan), where=bottom > 0)


@dataclass(frozen=True)
class Estimate:
    """One value for each stratum."""

    value: Array
    std_error: Array
    df: Array  # of the standard error: few where a handful of items make it
    expected: Array | None = None  # the disagreement expected by chance; None for a plain rate


class Coefficients:
    def __init__(self, ratings: Ratings, strata: Partition | None = None) -> None:
        """`strata` groups the items."""
        self.ratings, self.items = ratings, ratings.items
        self.strata = strata or Partition.whole(self.items.size)
        self.by_row = Partition(self.strata.codes[self.items.codes], self.strata.size)
        self.sizes = self.items.counts
        self.pairable = (self.sizes > 1).astype(float)
        self.n_pairable = self.strata.sums(self.pairable)
        self.ones = np.ones(len(self.items.codes))

    def _mean(self, values: Array, weights: Array) -> tuple[Array, Array]:
        """Each stratum's Σ values / Σ weights, and each item's influence on it."""
        total = self.strata.sums(weights)
        mean = divide(self.strata.sums(values), total)
        return mean, (values - mean[self.strata.codes] * weights) * divide(np.ones(1), total)[self.strata.codes]

    def _error(self, influence: Array) -> tuple[Array, Array]:
        squares, n = self.strata.sums(influence**2), self.n_pairable
        df = np.fmin(divide(1.5 * squares**2, self.strata.sums((influence**2) ** 2)), n - 1)
        return np.sqrt(squares * divide(n, n - 1)), np.where(n > 1, df, np.nan)

    def _corrected(self, observed: tuple[Array, Array], expected: tuple[Array, Array]) -> Estimate:
        chance = np.where(expected[0] > 1e-14, expected[0], np.nan)
        ratio, at = observed[0] / chance, self.strata.codes
        error, df = self._error((observed[1] - ratio[at] * expected[1]) / chance[at])
        # Short of full agreement, an error of zero says only that the items cannot show one, as with a constant coder.
        return Estimate(1 - ratio, np.where((error < 1e-10) & (ratio > 1e-12), np.nan, error), df, chance)

    def _rate(self, values: Array) -> Estimate:
        mean, influence = self._mean(values * self.pairable, self.pairable)
        return Estimate(mean, *self._error(influence))

    def _within(self, metric: Metric) -> Array:
        """Each item's mean distance between two of its labels."""
        return self.items.sums(metric.pull(self.items, self.ones)) / np.maximum(self.sizes * (self.sizes - 1), 1)

    @cached_property
    def differing(self) -> Array:
        tallies = self.ratings.tallies.counts
        same = np.add.reduceat(tallies**2, self.ratings.first_tally)
        return (self.sizes**2 - same) / np.maximum(self.sizes * (self.sizes - 1), 1)

    @cached_property
    def distance(self) -> Array:
        return self._within(self.ratings.kappa_metric()) if self.ratings.is_ordered else self.differing

    @cached_property
    def observed(self) -> tuple[Array, Array]:
        return self._mean(self.distance, self.pairable)

    def _pooled_chance(self, metric: Metric) -> tuple[Array, Array]:
        pulls = metric.pull(self.by_row, 1 / self.ratings.panel) / self.strata.counts[self.by_row.codes]
        mean, influence = self._mean(self.items.means(pulls), np.ones(self.items.size))
        return mean, 2 * influence

    def pairwise(self) -> Estimate:
        return self._rate(1 - self.differing)

    def majority(self, threshold: float) -> Estimate:
        shares = np.maximum.reduceat(self.ratings.tallies.counts, self.ratings.first_tally) / self.sizes
        return self._rate(shares > 0.5 if threshold == 0.5 else shares >= threshold - 1e-9)

    def cohen(self) -> Estimate:
        metric, coders = self.ratings.kappa_metric(), self.by_row.cross(self.ratings.coders)
        weights = 1 / coders.counts[coders.codes]
        number = np.bincount(coders.within(self.by_row))
        pulls = (metric.pull(self.by_row, weights) - metric.pull(coders, weights)) * weights
        pulls /= np.maximum(number * (number - 1), 1)[self.by_row.codes]
        influence = 2 * self.items.sums(pulls - coders.means(pulls)[coders.codes])
        return self._corrected(self.observed, (self.by_row.sums(pulls), influence))

    def alpha(self) -> Estimate:
        ratings = self.ratings
        metric, labels = ratings.alpha_metric(self.by_row), self.sizes * self.pairable
        within = self.distance if type(ratings.response) in (Labels, Scores) else self._within(metric)
        pulls = self.items.sums(metric.pull(self.by_row, self.pairable[self.items.codes])) * self.pairable
        chance, influence = self._mean(pulls / np.maximum(self.strata.sums(labels) - 1, 1)[self.strata.codes], labels)
        return self._corrected(self._mean(within * labels, labels), (chance, 2 * influence))

    def all(self, threshold: float) -> dict[str, Estimate]:
        ratings, categories = self.ratings, len(self.ratings.points)
        uniform = 2 * float(ratings.positions().var()) if ratings.is_ordered else 1 - 1 / categories
        spread = self._pooled_chance(ratings.exact_metric())
        factor = categories * (1 - uniform) / (categories - 1) if categories > 1 else np.nan
        found = {"pairwise": self.pairwise(), "majority": self.majority(threshold), "consensus": self.majority(1.0)}
        found |= {
            "cohen_kappa": self.cohen(),
            "fleiss_kappa": self._corrected(
                self.observed, self._pooled_chance(ratings.kappa_metric()) if ratings.is_ordered else spread
            ),
            "brennan_prediger": self._corrected(
                self.observed, (np.full(self.strata.size, uniform), np.zeros(self.items.size))
            ),
            "alpha": self.alpha(),
            "gwet_ac": self._corrected(self.observed, (1 - factor * spread[0], -factor * spread[1])),
        }
        return found | ({"weighted_pairwise": self._rate(1 - self.distance)} if ratings.is_ordered else {})

    def limits(self, estimate: Estimate, confidence: float | None) -> tuple[Array, Array]:
        if confidence is None:
            return (np.full(self.strata.size, np.nan),) * 2
        from scipy.special import stdtrit

        n, value, error = np.where(self.n_pairable > 1, self.n_pairable, np.nan), estimate.value, estimate.std_error
        if estimate.expected is None:
            return wilson(value, error, n, stdtrit(n - 1, (1 + confidence) / 2))
        t = stdtrit(estimate.df, (1 + confidence) / 2)
        # Fisher's z for an intraclass correlation keeps the limits in range and follows the estimate's skew.
        panel = divide(self.strata.sums(self.sizes * self.pairable), self.n_pairable)
        floor = np.minimum(-1 / np.maximum(panel - 1, 1), value - 2 * error - 1e-9)
        gap = np.maximum(1 - value, 1e-12)
        reach = np.minimum(t * error * (1 - floor) / (gap * (value - floor)), 50.0)
        low, high = (floor + (1 - floor) / (1 + gap / (value - floor) * np.exp(side * reach)) for side in (1, -1))
        # With no disagreement in the sample, as many items as it could have missed are taken to be at chance.
        unseen = ((1 - confidence) / 2) ** (1 / n)
        is_full = (gap <= 1e-12) & (n > 1)
        return np.where(is_full, unseen, low), np.where(is_full, value, high)


def wilson(rate: Array, error: Array, n: Array, t: Array | float) -> tuple[Array, Array]:
    """Wilson's limits for a mean of values in [0, 1], with the sample size that its standard error implies."""
    size = np.where(error > 1e-12, divide(rate * (1 - rate), error**2), n)
    centre = (rate + t**2 / (2 * size)) / (1 + t**2 / size)
    half = t * np.sqrt(np.maximum(rate * (1 - rate), 0) / size + t**2 / (4 * size**2)) / (1 + t**2 / size)
    unseen = t**2 / (n + t**2)  # what so few items could miss altogether
    return np.clip(centre - half, 0, np.minimum(rate, 1 - unseen)), np.clip(centre + half, np.maximum(rate, unseen), 1)
