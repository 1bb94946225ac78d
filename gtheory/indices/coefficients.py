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
from gtheory.indices.labels import ItemCoderLabels

# An error's degrees of freedom are _DF_FACTOR (Σu²)² / Σu⁴ over the items' influences u. For normal influences 3 gives
# Satterthwaite's value. Half of it is a convention, whose coverage benchmarks/coverage_alpha.py measures.
_DF_FACTOR = 1.5
# Below these, a value is zero but for rounding error. Disagreements are of order 1, and doubles hold 16 digits.
_NO_CHANCE, _NO_DISAGREEMENT, _NO_ERROR = 1e-14, 1e-12, 1e-10
_SHARE_SLACK = 1e-9  # so that a share which equals the threshold but for rounding error reaches it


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
    def __init__(self, labels: ItemCoderLabels, strata: Partition | None = None) -> None:
        """`strata` groups the items."""
        self.labels, self.items = labels, labels.items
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
        df = np.fmin(divide(_DF_FACTOR * squares**2, self.strata.sums((influence**2) ** 2)), n - 1)
        return np.sqrt(squares * divide(n, n - 1)), np.where(n > 1, df, np.nan)

    def _corrected(self, observed: tuple[Array, Array], expected: tuple[Array, Array]) -> Estimate:
        chance = np.where(expected[0] > _NO_CHANCE, expected[0], np.nan)
        ratio, at = observed[0] / chance, self.strata.codes
        error, df = self._error((observed[1] - ratio[at] * expected[1]) / chance[at])
        # Short of full agreement, an error of zero says only that the items cannot show one, as with a constant coder.
        error[(error < _NO_ERROR) & (ratio > _NO_DISAGREEMENT)] = np.nan
        return Estimate(1 - ratio, error, df, chance)

    def _rate(self, values: Array) -> Estimate:
        mean, influence = self._mean(values * self.pairable, self.pairable)
        return Estimate(mean, *self._error(influence))

    def _within(self, metric: Metric) -> Array:
        """Each item's mean distance between two of its labels."""
        return self.items.sums(metric.pull(self.items, self.ones)) / np.maximum(self.sizes * (self.sizes - 1), 1)

    @cached_property
    def differing(self) -> Array:
        tallies = self.labels.tallies.counts
        same = np.add.reduceat(tallies**2, self.labels.first_tally)
        return (self.sizes**2 - same) / np.maximum(self.sizes * (self.sizes - 1), 1)

    @cached_property
    def distance(self) -> Array:
        return self._within(self.labels.kappa_metric()) if self.labels.is_ordered else self.differing

    @cached_property
    def observed(self) -> tuple[Array, Array]:
        return self._mean(self.distance, self.pairable)

    def _pooled_chance(self, metric: Metric) -> tuple[Array, Array]:
        pulls = metric.pull(self.by_row, 1 / self.labels.panel) / self.strata.counts[self.by_row.codes]
        mean, influence = self._mean(self.items.means(pulls), np.ones(self.items.size))
        return mean, 2 * influence

    def pairwise(self) -> Estimate:
        return self._rate(1 - self.differing)

    def majority(self, threshold: float) -> Estimate:
        shares = np.maximum.reduceat(self.labels.tallies.counts, self.labels.first_tally) / self.sizes
        return self._rate(shares > 0.5 if threshold == 0.5 else shares >= threshold - _SHARE_SLACK)

    def cohen(self) -> Estimate:
        metric, coders = self.labels.kappa_metric(), self.by_row.cross(self.labels.coders)
        weights = 1 / coders.counts[coders.codes]
        number = np.bincount(coders.within(self.by_row))
        pulls = (metric.pull(self.by_row, weights) - metric.pull(coders, weights)) * weights
        pulls /= np.maximum(number * (number - 1), 1)[self.by_row.codes]
        influence = 2 * self.items.sums(pulls - coders.means(pulls)[coders.codes])
        return self._corrected(self.observed, (self.by_row.sums(pulls), influence))

    def alpha(self) -> Estimate:
        own, counts = self.labels.own_metric(self.by_row), self.sizes * self.pairable
        metric, within = (own, self._within(own)) if own else (self.labels.kappa_metric(), self.distance)
        pulls = self.items.sums(metric.pull(self.by_row, self.pairable[self.items.codes])) * self.pairable
        chance, influence = self._mean(pulls / np.maximum(self.strata.sums(counts) - 1, 1)[self.strata.codes], counts)
        return self._corrected(self._mean(within * counts, counts), (chance, 2 * influence))

    def all(self, threshold: float) -> dict[str, Estimate]:
        labels, categories = self.labels, len(self.labels.points)
        uniform = 2 * float(labels.positions().var()) if labels.is_ordered else 1 - 1 / categories
        spread = self._pooled_chance(labels.exact_metric())
        pooled = self._pooled_chance(labels.kappa_metric()) if labels.is_ordered else spread
        even = np.full(self.strata.size, uniform), np.zeros(self.items.size)
        factor = categories * (1 - uniform) / (categories - 1) if categories > 1 else np.nan
        return {
            "pairwise": self.pairwise(),
            "majority": self.majority(threshold),
            "consensus": self.majority(1.0),
            "cohen_kappa": self.cohen(),
            "fleiss_kappa": self._corrected(self.observed, pooled),
            "brennan_prediger": self._corrected(self.observed, even),
            "alpha": self.alpha(),
            "gwet_ac": self._corrected(self.observed, (1 - factor * spread[0], -factor * spread[1])),
        } | ({"weighted_pairwise": self._rate(1 - self.distance)} if labels.is_ordered else {})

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
