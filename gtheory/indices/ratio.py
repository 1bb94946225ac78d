"""Limits for observed over expected disagreement, each being a sum of the items' parts.

The expected disagreement is split into a multiple of the observed and a rest, the agreement. Both are taken as gamma
sums, so their odds follow F. That is Clopper and Pearson's interval where every item is a plain hit or miss, and tends
to the F interval of an intraclass correlation on normal scores.
"""

from dataclasses import dataclass

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition

_TINY = 1e-12  # keeps shapes finite where a sum or its variance is 0; the sums are of order 1


def dots(strata: Partition, x: Array, y: Array) -> Array:
    """Each stratum's Σxy. With one stratum a dot product is many times quicker than counting into bins."""
    return np.array([x @ y]) if strata.size == 1 else strata.sums(x * y)


@dataclass(frozen=True)
class Sums:
    """For each stratum, the sums of the items' disagreement d and agreement a, and of their squares and products."""

    d: Array
    a: Array
    dd: Array
    aa: Array
    da: Array

    @classmethod
    def of(cls, strata: Partition, d: Array, a: Array) -> "Sums":
        return cls(strata.sums(d), strata.sums(a), dots(strata, d, d), dots(strata, a, a), dots(strata, d, a))

    def with_item(self, d: Array | float, a: Array) -> "Sums":
        return Sums(self.d + d, self.a + a, self.dd + d * d, self.aa + a * a, self.da + d * a)

    def share(self, probability: float) -> Array:
        """A quantile of d / (d + a)."""
        from scipy.special import betaincinv

        d, a = np.maximum(self.d, _TINY), np.maximum(self.a, _TINY)
        # The effective numbers of events, scaled alike so that the log odds have their linearised variance.
        misses, hits = d * d / np.maximum(self.dd, _TINY**2), a * a / np.maximum(self.aa, _TINY**2)
        apart = 1 / misses + 1 / hits
        scale = apart / np.maximum(apart - 2 * self.da / (d * a), _TINY)
        # A sum with negative parts can come to less than one event, which would pin the quantile at an end.
        misses, hits = np.maximum(misses * scale, 1), np.maximum(hits * scale, 1)
        quantile = betaincinv(misses, hits, probability)
        top = quantile * self.d / misses
        return top / (top + (1 - quantile) * a / hits)
