"""Ratios that may be undefined, Student's t for an interval, and the intervals of proportions."""

import numpy as np
from scipy.special import betaincinv, stdtrit

from gtheory.design.lattice import Array

_NO_ERROR = 1e-12  # a smaller standard error is zero but for rounding


def divide(top: Array | float, bottom: Array | float) -> Array:
    """Return top / bottom, with NaN where the bottom is not positive."""
    undefined = np.full(np.broadcast(top, bottom).shape, np.nan)
    return np.divide(top, bottom, out=undefined, where=np.greater(bottom, 0))


def critical_t(df: Array | float, confidence: float | None) -> Array:
    """Return how many standard errors a two-sided t interval reaches. NaN with no `confidence`, or no df."""
    return stdtrit(df, np.nan if confidence is None else (1 + confidence) / 2)


def clopper_pearson(hits: Array | float, trials: Array | float, tail: float) -> tuple[Array, Array]:
    """Return the limits of Clopper & Pearson (1934), with `tail` beyond each. The counts need not be whole."""
    misses = trials - hits
    low = np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0)
    high = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - tail), 1.0)
    return low, high


def wilson(rate: Array, error: Array, n: Array, t: Array | float) -> tuple[Array, Array]:
    """Return Wilson's limits for a mean of n values in [0, 1], at the sample size that its standard error implies."""
    size = np.where(error > _NO_ERROR, divide(rate * (1 - rate), error**2), n)
    centre = (rate + t**2 / (2 * size)) / (1 + t**2 / size)
    half = t * np.sqrt(np.maximum(rate * (1 - rate), 0) / size + t**2 / (4 * size**2)) / (1 + t**2 / size)
    unseen = t**2 / (n + t**2)  # what so few items could miss altogether
    low = np.clip(centre - half, 0, np.minimum(rate, 1 - unseen))
    high = np.clip(centre + half, np.maximum(rate, unseen), 1)
    return low, high


def mean_limits(rate: Array, error: Array, n: Array, confidence: float | None) -> tuple[Array, Array]:
    """Return `wilson` at Student's t for n values. The limits are NaN with one value, or with no `confidence`."""
    return wilson(rate, error, n, critical_t(n - 1, confidence))
