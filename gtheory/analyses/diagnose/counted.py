"""Rates that rest on counts: which effects and levels differ by more than counting noise.

The rows are the items behind the rates. Nothing is said of a level or a cell that has few of them.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from gtheory.analyses.diagnose.comparison import BIAS_LEVEL, MEDIAN_VARIANCE, natural_spread, on_shared_units
from gtheory.analyses.diagnose.levels import Levels
from gtheory.data.observations import Observations
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.design.roles import says
from gtheory.models.effects import Predictor, deviations
from gtheory.models.fit import Fit

FEWEST_ITEMS = 10  # behind a level or a cell that may be named; a convention
_SAME_ITEMS = ("coder", "panel", "closed", "occasion")  # the kinds of facets whose levels may all judge the same items
_ROUNDING = 1e-12


def distinct_items(layout: Layout, effect: Effect) -> Array:
    """Count the items in each cell of an effect. Those that several teams or schemes may share count once."""
    lattice = layout.lattice
    rates = layout[frozenset(lattice.named)]
    apart = layout[effect | lattice.closure(facet for facet in lattice.named if not says(facet, *_SAME_ITEMS))]
    largest = np.zeros(apart.size)
    np.maximum.at(largest, rates.within(apart), rates.counts)
    return np.bincount(apart.within(layout[effect]), largest)


def _noise(layout: Layout, effect: Effect, values: Array) -> Array:
    """Return the counting variance of each cell's mean, from its own items or from all, whichever gives more."""
    rates = layout[frozenset(layout.lattice.named)]
    squares = (values - rates.means(values)[rates.codes]) ** 2
    pooled = squares.sum() / (layout.rows - rates.size)
    return np.maximum(layout[effect].means(squares), pooled) / distinct_items(layout, effect) + _ROUNDING


def beyond_noise(observations: Observations, fit: Fit) -> tuple[bool, ...]:
    """Mark the effects whose well-filled cells depart from their margins by more than counting noise.

    It is a chi-square test, with one more of the furthest cell for a lone one among many.
    """
    layout = observations.layout
    values = observations.response.column(0)
    variances = np.maximum(fit.raw, 0.0)
    marks = []
    for effect, df, variance in zip(layout.lattice.effects[:-1], fit.df, variances, strict=False):
        is_filled = distinct_items(layout, effect) >= FEWEST_ITEMS
        if not (variance > 0 and df > 0 and is_filled.any()):
            marks.append(False)
            continue
        squares = (deviations(layout, effect, values, variances) ** 2 / _noise(layout, effect, values))[is_filled]
        of_all = chdtrc(min(df, len(squares)), squares.sum())
        of_furthest = chdtrc(1, squares.max()) * len(squares)
        marks.append(bool(min(of_all, of_furthest) < BIAS_LEVEL))
    return (*marks, False)


def _interaction_variance(layout: Layout, fit: Fit, level: Effect, fixed: Effect) -> Array:
    """Return what a facet's interactions with random facets add to the variance of each level's mean."""
    levels = layout[level]
    total = np.zeros(levels.size)
    for effect, variance in zip(layout.lattice.effects[:-1], np.maximum(fit.raw, 0.0), strict=False):
        if effect > level and effect - level - fixed:
            total += variance / layout[effect].effective_within(levels)
    return total


def _medians(groups: Partition, values: Array, is_used: Array) -> Array:
    """Return, for each value, the median of those used in its group. NaN where the group has none."""
    return pd.Series(values).where(is_used).groupby(groups.codes).transform("median").to_numpy()


def compare_levels(observations: Observations, fit: Fit, facet: str, fixed: Effect) -> Levels | None:
    """Compare a facet's levels on like material, item by item, with the median of those that have enough items."""
    layout = observations.layout
    comparison = on_shared_units(observations, facet)
    if comparison is None:
        return None
    level = comparison.level_effect
    levels = layout[level]
    values = observations.response.column(0)
    fitted_freely = {effect: np.inf for effect in (comparison.unit_effect, level) if effect}
    effects = Predictor(layout, fitted_freely).predict(values).effects[level]

    groups = comparison.groups
    is_filled = distinct_items(layout, level) >= FEWEST_ITEMS
    peers = groups.sums(is_filled)[groups.codes]
    bias = np.where(is_filled & (peers > 1), effects - _medians(groups, effects, is_filled), np.nan)
    variance = _noise(layout, level, values) + _interaction_variance(layout, fit, level, fixed)
    typical = _medians(groups, variance, is_filled)
    # The median has an error of its own. Of two levels, each lies half their difference from it.
    variance = np.where(peers > 2, variance + MEDIAN_VARIANCE * typical / np.maximum(peers, 1), typical / 2)
    z = np.abs(bias) / np.sqrt(variance + natural_spread(bias, variance))
    is_biased = 2 * ndtr(-z) < BIAS_LEVEL / max(is_filled.sum(), 1)
    margin = np.sqrt(variance) * (ndtri((1 + fit.confidence) / 2) if fit.confidence else np.nan)
    table = {
        "facet": facet,
        "level": np.array(observations.cell_names(level, np.arange(levels.size)), dtype=object),
        "n": levels.counts.astype(int),
        "mean": levels.means(values),
        "bias": bias,
        "low": bias - margin,
        "high": bias + margin,
        **dict.fromkeys(("noise", "noise_low", "noise_high"), np.nan),
        "noisy": False,
        "biased": is_biased,
        "flagged": is_biased,
        "slope": np.nan,
        "pattern": "",
    }
    clearly_low = tuple(np.flatnonzero(ndtr(bias / np.sqrt(variance)) < BIAS_LEVEL / 2).tolist())
    return Levels(pd.DataFrame(table), pd.DataFrame(), None, groups.codes, 1, clearly_low)
