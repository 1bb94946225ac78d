"""The standard error and interval of a mean, when every random facet is sampled.

A mean is a difference from nothing, so its variance is found as that of a comparison: from its own scores, since one
model's may scatter far more than another's, and from the G-study's components where it has too few.
"""

import numpy as np
import pandas as pd

from gtheory.analyses.compare.differences import (
    FEWEST_SCORES,
    NOTHING,
    Contrasts,
    Spread,
    random_components,
    sampled_facets,
)
from gtheory.analyses.compare.intervals import full_marks, levels_met, mean_interval
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.models.proportions import divide

COLUMNS = ("mean", "std_error", "df", "low", "high", "limited_by", "naive_error")


def _naive_errors(groups: Partition, values: Array) -> Array:
    """Return the usual s / √n, which takes every score for an independent draw."""
    squares = groups.sums((values - groups.means(values)[groups.codes]) ** 2)
    return np.sqrt(divide(squares, groups.counts * (groups.counts - 1.0)))


def has_uneven_repeats(layout: Layout, known: Effect) -> bool:
    """Tell whether sampled cells differ in their numbers of replicates, as where one run of a question failed."""
    named = frozenset(layout.lattice.named)
    return not named <= known and bool(np.ptp(layout[named].counts))


def _repeats_averaged(layout: Layout, values: Array, estimates: Array | None) -> tuple[Layout, Array, Array | None]:
    """Return one row for each cell, with the mean of its replicates, and the components of such means."""
    cells = layout[frozenset(layout.lattice.named)]
    if estimates is not None:
        estimates = np.append(estimates[:-1], estimates[-1] * np.mean(1 / cells.counts))
    return layout.take(cells.member), cells.means(values), estimates


def _spread(contrasts: Contrasts, values: Array, known: Effect, estimates: Array | None) -> tuple[Spread, Array]:
    """Return each mean's spread, and whether it is from the components since its own scores could not give one."""
    own = contrasts.own_spread(values)
    is_alone = contrasts.groups.size == 1  # so the components rest on no other scores
    is_own = (is_alone | (contrasts.groups.counts >= FEWEST_SCORES)) & (own.variance > 0)
    if estimates is None or is_own.all():
        return own, np.full(len(is_own), False)
    lattice = contrasts.layout.lattice
    random = random_components(lattice, contrasts.layout, estimates, known)
    return own.where(is_own, contrasts.pooled_spread(random, lattice.top)), ~is_own


def mean_errors(
    layout: Layout, values: Array, measured: Effect, fixed: Effect, estimates: Array | None, confidence: float | None
) -> pd.DataFrame:
    """Return the `COLUMNS` for each cell of `measured`. Where no facet is left to sample, there is only the mean.

    `estimates` are the G-study's components, if there is one.
    """
    naive_error = _naive_errors(layout[measured], values)
    if has_uneven_repeats(layout, measured | fixed):
        layout, values, estimates = _repeats_averaged(layout, values, estimates)
    groups = layout[measured]
    means = groups.means(values)
    facets = sampled_facets(layout, groups, measured | fixed, values)[::-1]  # what facets share goes to the largest
    if not facets:
        return pd.DataFrame(np.nan, range(groups.size), list(COLUMNS)).assign(mean=means)
    contrasts = Contrasts(layout, groups, np.arange(groups.size), np.full(groups.size, NOTHING), facets, fixed)
    spread, is_pooled = _spread(contrasts, values, measured | fixed, estimates)
    items = levels_met(groups, layout.of(facets[0]))
    error, df, low, high, is_at_end = mean_interval(means, spread, is_pooled, items, full_marks(values), confidence)
    limiting = np.where(is_at_end, 0, spread.facet_variance.argmax(axis=0))
    limited_by = np.array(facets, dtype=object)[limiting]
    limited_by[np.isnan(error)] = None
    columns = (means, error, df, low, high, limited_by, naive_error)
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
