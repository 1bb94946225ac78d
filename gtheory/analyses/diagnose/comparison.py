"""Bias and noise: how far each level of a facet lies from the median level, and how much it scatters.

Levels are compared on the units that they share. A unit is a cell of all the other facets: for coders, an item. Scores
are fitted as unit + level by least squares, so a level's bias does not depend on which units it happened to get. Noise
comes from the residuals. A noisy coder inflates the residuals of those who share an item, and Grubbs's moment equations
take that back out.

Comparing with the median keeps one outlier from dragging the rest into being flagged. Among many levels, the ordinary
spread between them is added to the standard error, so that a flag means "unlike the others" and not "unlike zero".
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import gammaincc, gammaincinv, ndtri, stdtr

from gtheory.data.observations import Observations
from gtheory.data.response import Response, Scores
from gtheory.data.structure import linked_groups
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, Partition
from gtheory.models.effects import DIRECT_CELLS, Predictor, solve_iteratively
from gtheory.models.fit import Fit
from gtheory.models.proportions import critical_t

# Each test's share of the 5% of clean studies that may have a flag. benchmarks/decisions.py checks the total.
BIAS_LEVEL = 0.01
NOISE_LEVEL = 0.02

# Conventions for what is too small to matter, however sure.
SMALLEST_BIAS = 0.1  # standard deviations of the error, so 1% of its variance
SMALLEST_SHARE = 0.05  # of a level's labels
SMALLEST_NOISE = 1.5  # times the typical error variance

GROSS_NOISE = 2.0  # it takes two such scores to match one typical one, so the spread of the others is no excuse
MANY_LEVELS = 8  # with fewer, two outliers would decide the median deviation
SPREAD_MARGIN = 3.0  # over root n; a squared median deviation has a relative standard error of 2.3 over root n
MEDIAN_VARIANCE = np.pi / 2  # of a median of normal values, against their mean's
LEAST_TYPICAL = 0.25  # of the pooled noise, by convention: where most levels agree exactly, one slip is not infinite
_RIDGE = 1e-3  # a convention: it keeps Grubbs's equations solvable for levels that only meet in pairs
_ROUNDING = 1e-9


class Comparison:
    """The levels of a facet and the units that they score. A cell is one level on one unit.

    `levels` and `units` group the cells. `groups` puts together the levels that are linked by shared units.
    """

    def __init__(self, layout: Layout, facet: str, unit: Effect | None = None) -> None:
        lattice = layout.lattice
        self.facet = facet
        self.level_effect = lattice.closure([facet])
        self.unit_effect = unit or lattice.top - lattice.inside(facet)
        cell_effect = self.unit_effect | self.level_effect
        self.cells = layout[cell_effect]
        self._layout = layout if cell_effect == lattice.top else layout.take(self.cells.member)
        self.levels = self._layout[self.level_effect]
        self.units = self._layout[self.unit_effect]
        self.panel = self.units.counts[self.units.codes]  # the number of levels on each cell's unit
        self.groups = Partition.of(linked_groups(self.levels, self.units), self.levels.size)
        self.compared = self.levels.sums(self.panel > 1)  # the units that each level shares with another
        self.level_df = self.levels.sums(1 - 1 / self.panel)  # each level's degrees of freedom once units are fitted
        self.residual_df = self.cells.size - self.units.size - self.levels.size + self.groups.size
        self.is_direct = self.levels.size <= DIRECT_CELLS  # few enough levels to solve for without iterating

    @cached_property
    def _predictor(self) -> Predictor:
        fitted_freely = {self.unit_effect: np.inf, self.level_effect: np.inf}
        return Predictor(self._layout, fitted_freely, DIRECT_CELLS if self.is_direct else 0)

    @cached_property
    def variance_factor(self) -> Array:
        """Each bias's variance as a multiple of one cell's. Among very many levels, the others are taken as known.

        For k linked levels, it is the variance of the distance from their mean, times k / (k - 1).
        """
        if not self.is_direct:
            return 1 / np.maximum(self.level_df, 1e-9)
        groups = self.groups
        peers = groups.counts[groups.codes]
        of_level = self._predictor.error_variances(self.level_effect)
        with_mean = self._predictor.covariances_with({self.level_effect: 1 / peers})[self.level_effect]
        of_mean = groups.means(with_mean)[groups.codes]
        return np.maximum(of_level - 2 * with_mean + of_mean, 0.0) * peers / np.maximum(peers - 1, 1)

    def fit(self, means: Array) -> tuple[Array, Array]:
        """Fit the cells' means. Return each level's distance from the mean of its group, and each cell's residual."""
        centred = means - self.units.means(means)[self.units.codes]  # so that a tie gives exactly 0
        prediction = self._predictor.predict(centred)
        effects = prediction.effects[self.level_effect]
        return effects - self.groups.means(effects)[self.groups.codes], prediction.residuals

    def label_squares(self, response: Response) -> Array:
        """Return each cell's squared distance from its unit's shares of the labels, from sparse counts."""
        rows, categories = response.entries
        span = len(response.categories)
        by_cell = Partition.of(self.cells.codes[rows] * span + categories, self.cells.size * span)
        cell = self.cells.codes[rows[by_cell.member]]
        category = categories[by_cell.member]
        cell_shares = by_cell.counts / self.cells.counts[cell]

        unit = self.units.codes[cell]
        by_unit = Partition.of(unit * span + category, self.units.size * span)
        unit_shares = by_unit.sums(cell_shares / self.panel[cell])

        # |cell - unit|² = cell · (cell - 2 unit) + |unit|²
        cross = np.bincount(cell, cell_shares * (cell_shares - 2 * unit_shares[by_unit.codes]), self.cells.size)
        norms = np.bincount(unit[by_unit.member], unit_shares**2, self.units.size)
        return np.maximum(cross + norms[self.units.codes], 0.0)

    def grubbs_variances(self, mean_squares: Array, pooled: float) -> tuple[Array, Array]:
        """Return each level's own error variance, and how much an error in its mean squared residual is magnified.

        On a unit of n levels, a level's expected squared residual is (1 - 2/n) times its own variance, plus the sum of
        all n variances over n². Summed over its units, that gives one equation for each level.
        Between two coders, disagreement cannot be laid at either's door, so there it stays shared.
        """
        levels = self.levels
        units = self.units
        is_mostly_pairs = np.mean(self.panel[self.panel > 1] > 2) < 0.5
        if is_mostly_pairs:
            return mean_squares, np.ones(len(mean_squares))
        unit_weights = np.where(units.counts > 1, 1 / units.counts**2, 0.0)
        own_weights = levels.sums(np.maximum(1 - 2 / self.panel, 0.0)) + _RIDGE * (self.level_df + 1)
        diagonal = own_weights + levels.sums(unit_weights[units.codes])
        observed = np.nan_to_num(mean_squares - pooled) * self.level_df

        def expected(variances: Array) -> Array:
            by_unit = unit_weights * units.sums(variances[levels.codes])
            return own_weights * variances + levels.sums(by_unit[units.codes])

        excess = solve_iteratively(expected, diagonal, observed, observed, self.facet)
        variances = np.where(np.isnan(mean_squares), np.nan, np.maximum(pooled + excess, 0.0))
        return variances, self.level_df / diagonal


@dataclass(frozen=True)
class Biases:
    """Arrays of columns by levels. The columns are the categories examined, or one for scores."""

    columns: Array
    means: Array
    values: Array
    errors: Array
    margins: Array  # half the width of each interval
    smallest: Array  # for each column, the least bias that matters
    stands_out: Array

    def strongest(self) -> tuple[Array, Array]:
        """Index each level's largest bias, preferring one that stands out, and overuse where there is a tie."""
        sizes = np.nan_to_num(np.abs(self.values) + _ROUNDING * self.values) + self.stands_out
        return sizes.argmax(axis=0), np.arange(sizes.shape[1])

    def untested(self) -> "Biases":
        """Return the same figures with no level standing out."""
        return replace(self, stands_out=np.zeros_like(self.stands_out))

    def updated(self, places: Array, part: "Biases") -> "Biases":
        """Take the figures of `part` for the levels at `places`, and move the others to the same baseline."""

        def merged(old: Array, new: Array) -> Array:
            both = old.copy()
            both[:, places] = new
            return both

        changes = np.ma.masked_invalid(self.values[:, places] - part.values)
        shift = np.ma.median(changes, axis=1).filled(0.0)
        return replace(
            self,
            values=merged(self.values - shift[:, None], part.values),
            errors=merged(self.errors, part.errors),
            margins=merged(self.margins, part.margins),
            stands_out=merged(self.stands_out, part.stands_out),
        )


def on_shared_units(observations: Observations, facet: str, unit: Effect | None = None) -> Comparison | None:
    """Set up the comparison of a facet's levels, or return None if no two of them share a unit."""
    lattice = observations.layout.lattice
    if lattice.closure([facet]) == lattice.top:
        return None
    comparison = Comparison(observations.layout, facet, unit)
    return comparison if comparison.compared.any() else None


def on_wider_units(observations: Observations, fit: Fit, facet: str) -> tuple[Observations, Comparison, Array] | None:
    """Compare levels that never score the same unit, in a model that leaves out the interactions in the way.

    No two examiners see one candidate at one station. Once the stations' predicted effects are taken from the scores,
    examiners can be compared on the candidates that they share. Returns the adjusted scores, the comparison, and the
    variance that the adjustment adds to each level's mean; or None if even that is not possible.
    """
    layout = observations.layout
    scores = observations.response
    variances = np.maximum(fit.raw, 0.0)
    residual = variances[-1]
    effects = layout.lattice.effects[:-1]
    others = [effect for effect in effects if facet not in effect]
    if not (layout.lattice.dropped and others and isinstance(scores, Scores) and residual > 0):
        return None
    unit = max(others, key=layout.size)
    comparison = on_shared_units(observations, facet, unit)
    if comparison is None:
        return None

    predictor = Predictor(layout, dict(zip(effects, variances[:-1] / residual, strict=True)))
    predicted = predictor.predict(scores.values).effects
    adjusted = scores.values.copy()
    levels = layout.of(facet)
    added = np.zeros(levels.size)
    for effect in others:
        if effect <= unit:
            continue
        adjusted -= predicted[effect][layout[effect].codes]
        joint = layout[effect | comparison.level_effect]
        errors = residual * predictor.error_variances(effect)[joint.within(layout[effect])]
        added += np.bincount(joint.within(levels), joint.counts**2 * errors) / levels.counts**2
    return observations.with_response(scores.with_values(adjusted)), comparison, added


def natural_spread(values: Array, variances: Array) -> float:
    """Return the variance between ordinary levels beyond what sampling errors explain, from the median deviation."""
    known = np.isfinite(values) & np.isfinite(variances)
    if known.sum() < MANY_LEVELS:
        return 0.0
    margin = 1 + SPREAD_MARGIN / np.sqrt(known.sum())
    excess = (values[known] / ndtri(0.75)) ** 2 - margin * variances[known]
    return max(0.0, float(np.median(excess))) * margin


def _group_medians(groups: Partition, values: Array) -> Array:
    """Return, for each value, the median of its group."""
    if groups.size == 1 and np.isfinite(values).all():  # the usual case, which runs once for each category
        return np.full(len(values), np.median(values))
    return pd.Series(values).groupby(groups.codes).median().to_numpy()[groups.codes]


def _interaction_weights(layout: Layout, comparison: Comparison, fixed: frozenset[str]) -> Array:
    """Return the weight in each level's mean of each random effect that the residuals miss, as effects by levels."""
    levels = layout[comparison.level_effect]
    weights = np.zeros((len(layout.lattice.effects), levels.size))
    for place, effect in enumerate(layout.lattice.effects):
        is_random_interaction = comparison.facet in effect and effect - comparison.level_effect - fixed
        is_in_residuals = comparison.residual_df > 0 and effect >= comparison.unit_effect
        if is_random_interaction and not is_in_residuals:
            weights[place] = 1 / layout[effect].effective_within(levels)
    return weights


def _mean_squares(comparison: Comparison, squares: Array, lost_df: int) -> tuple[Array, float]:
    """Return each level's mean squared residual, on the scale of one cell's error, and the pooled one."""
    df = comparison.level_df * (1 - lost_df / np.maximum(comparison.compared, 1))
    totals = comparison.levels.sums(squares)
    usable = (comparison.compared > 1) & (comparison.residual_df > 0)
    pooled = float(totals[usable].sum() / df[usable].sum()) if usable.any() else 0.0
    return np.divide(totals, df, out=np.full(len(df), np.nan), where=usable), pooled


def _from_median(
    comparison: Comparison, effects: Array, noise: Array, interactions: Array, is_label: bool
) -> tuple[Array, Array]:
    """Return each level's distance from the median of its group, and the variance of that distance."""
    groups = comparison.groups
    peers = groups.counts[groups.codes]
    bias = np.where(peers > 1, effects - _group_medians(groups, effects), np.nan)
    if is_label:  # giving a label to a further share p of the units has the variance p(1 - p)
        share = np.minimum(np.abs(bias), 0.5)
        noise = np.fmax(noise, share * (1 - share))
    variance = noise * comparison.variance_factor + interactions
    # The median has an error of its own. Of two levels, each lies half their difference from it.
    of_median = MEDIAN_VARIANCE * _group_medians(groups, variance) / peers
    variance = np.where(peers > 2, variance + of_median, variance / 2)
    return bias, np.where(peers > 1, variance, np.nan)


def biases(
    observations: Observations, fit: Fit, comparison: Comparison, fixed: frozenset[str], columns: Array, added: Array
) -> tuple[Biases, Array, Array]:
    """Estimate and test each level's bias in each of the response's `columns`.

    `added` is a further variance of each level's mean. Returns the biases; the cells' centred values less their level's
    bias, with a row for each column; and the cells' squared residuals.
    """
    layout = observations.layout
    response = observations.response
    is_label = response.is_categorical
    weights = _interaction_weights(layout, comparison, fixed)
    adjusted = np.empty((len(columns), comparison.cells.size))
    means, distances, errors, t = np.zeros((4, len(columns), comparison.levels.size))
    smallest = np.zeros(len(columns))
    for place, column in enumerate(columns):
        values = response.column(column)
        rounding = _ROUNDING * values.std()
        cell_means = comparison.cells.means(values)
        effects, residuals = comparison.fit(cell_means)
        adjusted[place] = cell_means - effects[comparison.levels.codes]

        mean_squares, pooled = _mean_squares(comparison, residuals**2, lost_df=1)
        components = fit.by_category[response.categories[column]] if is_label else fit.raw
        interactions = np.maximum(components, 0.0) @ weights + added
        bias, variance = _from_median(comparison, effects, np.fmax(mean_squares, pooled), interactions, is_label)
        bias[np.abs(bias) < rounding / 1000] = 0.0
        means[place] = layout[comparison.level_effect].means(values)
        distances[place] = bias
        errors[place] = np.sqrt(variance)

        smallest[place] = SMALLEST_SHARE if is_label else max(SMALLEST_BIAS * np.sqrt(pooled), 100 * rounding)
        yardstick = np.sqrt(variance + natural_spread(bias, variance) + rounding**2)
        np.divide(np.abs(bias), yardstick, out=t[place], where=(np.abs(bias) > smallest[place]) & (yardstick > 0))

    df = comparison.residual_df if comparison.residual_df > 0 else max(layout.rows - comparison.levels.size, 1)
    are_mirrored = len(columns) == 2 and response.is_one_class  # two classes make one test
    tests = comparison.levels.size * (1 if are_mirrored else len(columns))
    stands_out = 2 * stdtr(df, -t) < BIAS_LEVEL / tests
    margins = errors * critical_t(df, fit.confidence)
    if is_label:
        squares = comparison.label_squares(response)
    else:  # scores have one column
        squares = np.where(np.abs(residuals) > rounding / 10, residuals**2, 0.0)
    adjusted -= adjusted.mean(axis=1, keepdims=True)
    return Biases(columns, means, distances, errors, margins, smallest, stands_out), adjusted, squares


def _relative_variances(comparison: Comparison, squares: Array, expected: Array, lost_df: int) -> Array:
    """Return the squared coefficient of variation of each level's mean square, from the scatter of single squares.

    That scatter is at least 2 for scores, as for a squared normal value, and 1 for labels, as for an even miss or hit.
    """
    of_cell = expected[comparison.levels.codes]
    counted = (comparison.panel > 1) & np.isfinite(of_cell)
    ratios = squares[counted] / ((1 - 1 / comparison.panel) * of_cell)[counted]
    scatter = max(float(ratios.var()), 1.0 + lost_df)
    return scatter / np.maximum(comparison.compared - lost_df, 1)


def _gamma_tail(ratio: Array, variance: Array) -> Array:
    """Return the chance that a gamma variable with mean 1 and this variance exceeds the ratio."""
    return gammaincc(1 / variance, ratio / variance)


def noises(comparison: Comparison, squares: Array, fit: Fit, is_panel: bool) -> pd.DataFrame:
    """Estimate and test each level's error as a standard deviation. A mean of squared residuals is taken as gamma.

    The members of a panel are meant to be alike, as documents are not, so there gross noise is enough for a flag.
    """
    lost_df = 0 if fit.by_category else 1  # a label's square is taken before any bias is fitted
    mean_squares, pooled = _mean_squares(comparison, squares, lost_df)
    if pooled <= 0:
        return pd.DataFrame({"noise": mean_squares, "noise_low": np.nan, "noise_high": np.nan, "noisy": False})
    variances, magnification = comparison.grubbs_variances(mean_squares, pooled)

    known = np.isfinite(mean_squares)
    least = LEAST_TYPICAL * pooled
    precision = np.ceil(np.sqrt(comparison.compared[known])).astype(int)
    typical = max(float(np.median(np.repeat(mean_squares[known], precision))), least)
    ratio = mean_squares / typical

    relative = _relative_variances(comparison, squares, np.maximum(mean_squares, typical), lost_df)
    sampling = relative + MEDIAN_VARIANCE * np.median(relative[known]) / known.sum()
    spread = natural_spread(np.log(np.maximum(ratio, _ROUNDING)), relative)
    alpha = NOISE_LEVEL / known.sum()
    is_outlier = (_gamma_tail(ratio, sampling + spread) < alpha) & (variances > SMALLEST_NOISE * typical)
    is_gross = (_gamma_tail(ratio / SMALLEST_NOISE, sampling) < alpha) & (variances > GROSS_NOISE * typical)

    def limit(probability: float) -> Array:
        quantile = gammaincinv(1 / relative, probability) * relative
        shift = magnification * np.fmax(mean_squares, least) * (1 / quantile - 1)
        return np.sqrt(np.maximum(variances + shift, 0.0))

    return pd.DataFrame(
        {
            "noise": np.sqrt(variances),
            "noise_low": limit((1 + fit.confidence) / 2) if fit.confidence else np.nan,
            "noise_high": limit((1 - fit.confidence) / 2) if fit.confidence else np.nan,
            "noisy": is_outlier | (is_gross & is_panel),
        }
    )
