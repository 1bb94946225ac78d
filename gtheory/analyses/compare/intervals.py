"""The interval of a mean from its spread: Student's for scores, and Wilson's for rates, which stays on the scale."""

from typing import NamedTuple

import numpy as np

from gtheory.analyses.compare.differences import Spread
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.models.proportions import critical_t, divide, wilson


class Interval(NamedTuple):
    error: Array
    df: Array
    low: Array
    high: Array
    is_at_end: Array  # a rate of none or all has no scatter, so only the count of items speaks


def full_marks(values: Array) -> float | None:
    """Return 1 or 100 if the scores are rates: they run from 0 to that, and some lie at an end."""
    lowest, highest = values.min(), values.max()
    if lowest >= 0 and highest == 100:
        return 100.0
    if lowest >= 0 and highest <= 1 and (lowest == 0 or highest == 1):
        return 1.0
    return None


def levels_met(groups: Partition, levels: Partition) -> Array:
    """Count the levels that each group met."""
    return np.bincount(groups.cross(levels).within(groups))


def _critical_values(spread: Spread, is_pooled: Array, confidence: float | None) -> Array:
    """Return the number of standard errors in each margin.

    Each facet's part of the variance takes Student's t for that facet's levels (Banerjee, 1961), since Satterthwaite's
    degrees of freedom take a few judges who happen to agree for many.
    """
    squared_margin = (critical_t(spread.facet_df, confidence) ** 2 * spread.parts).sum(axis=0)
    return np.where(is_pooled, critical_t(spread.df, confidence), np.sqrt(divide(squared_margin, spread.variance)))


def mean_interval(
    means: Array, spread: Spread, is_pooled: Array, items: Array, top: float | None, confidence: float | None
) -> Interval:
    """Return the intervals of means over so many `items`. `top` is their `full_marks`.

    The `spread` must have the facet with most levels first, so that what facets share is in that one's part.
    """
    error = np.sqrt(spread.variance)
    t = _critical_values(spread, is_pooled, confidence)
    if not top:
        return Interval(error, spread.df, means - t * error, means + t * error, np.full(len(means), False))
    is_at_end = ((means == 0) | (means == top)) & (items > 1)
    error = np.where(is_at_end, 0.0, error)
    df = np.where(is_at_end, items - 1.0, spread.df)
    low, high = wilson(means / top, error / top, items, np.where(is_at_end, critical_t(df, confidence), t))
    return Interval(error, df, top * low, top * high, is_at_end)
