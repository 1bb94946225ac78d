"""Krippendorff's alpha with no interval, quick enough to compare rival readings of a table."""

import numpy as np

from gtheory.data.distances import Metric, Nominal, Squared, mean_distance, mid_ranks
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition


def quick_alpha(units: Partition, values: Array, scale: str = "interval") -> float | None:
    """Alpha for each row's value, where NaN is no answer. Sets of labels count as classes. None if it is undefined."""
    is_known = ~np.isnan(values)
    rows = np.flatnonzero(is_known & (units.sums(is_known)[units.codes] > 1))
    values = values[rows]
    if not len(rows) or not np.ptp(values):
        return None
    units = units.take(rows)
    everything = Partition.whole(len(rows))
    metric = _metric(values, scale, everything)
    observed = mean_distance(metric, units) @ units.counts / len(rows)
    expected = mean_distance(metric, everything)[0]
    return float(1 - observed / expected)


def _metric(values: Array, scale: str, everything: Partition) -> Metric:
    if scale not in ("nominal", "multilabel", "ordinal"):
        return Squared((values - values.mean()) / np.ptp(values))
    points, codes = np.unique(values, return_inverse=True)
    if scale == "ordinal":
        return mid_ranks(codes, len(points), everything, np.ones(len(codes)))
    return Nominal(codes, len(points))
