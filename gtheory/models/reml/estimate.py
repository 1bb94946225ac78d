"""Fitting by REML, in whichever of three ways suits the data.

Balanced data need only their mean squares. Unbalanced data are fitted exactly by block elimination, or from random
probes where that is expected to cost less. Each category of labels is fitted by itself, and every column is first
scaled to a variance of 1.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from math import hypot

import numpy as np

from gtheory.core import limits, progress
from gtheory.core.errors import Refusal
from gtheory.data.canonical import in_canonical_order
from gtheory.data.response import Response
from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout, row_keys
from gtheory.models.anova import Anova, centred
from gtheory.models.reml import starts
from gtheory.models.reml.criterion import MixedModel, Split, best_split
from gtheory.models.reml.iterative import Structure
from gtheory.models.reml.optima import (
    FLOORS,
    Optimum,
    best_of,
    is_underdetermined,
    local_optima,
    not_unique,
    rough_optima,
)
from gtheory.models.reml.optimise import Evaluate, Point
from gtheory.models.reml.stochastic import MOST_NOISE, Approximate, expected_cost, fit_stochastic
from gtheory.models.threads import side_by_side

_FEW_ROWS = 200  # so few rows can give the likelihood several local optima, and cost little to fit again
_FEW_DF = 20  # with fewer for the error, local optima are common enough to search from every side
_TIGHT = 1e-11  # the gain in the criterion at which to stop: six digits
_LOOSE = 2e-5  # the same where steps are costly: 1/200 of a standard error
_CHEAP_ROWS = 5_000
_CHEAP_WORK = 1e7  # below both, a step takes milliseconds and the tight rule is affordable
_ENTRIES_AT_ONCE = 6_000_000  # of Z, over the categories that are fitted side by side: some 300 MB of working arrays
_FREE = 1e3  # times the scores' variance: an effect is then shrunk by under a thousandth


@dataclass(frozen=True)
class Reml:
    """The REML estimates, and what is known against them."""

    estimates: Array  # effects by categories
    criterion: float | None  # None where it has no finite value
    not_unique: Array  # for each effect, whether an equally good fit gives it another value
    is_arbitrary: bool  # the fit is perfect, and the data do not settle its split
    unresolved: float = 0.0  # the share of the variance below which rounding hid the error variance; 0 if it did not
    # For a fit from probes: their noise in standard errors, and the criterion's standard error.
    approximation: tuple[float, float] | None = None


@dataclass(frozen=True)
class _ColumnFit:
    """The fit of the scores, or of one category."""

    column: int
    variance: float  # by which the column was scaled
    best: Optimum
    not_unique: Array


def fit_reml(
    layout: Layout, response: Response, anova: Anova, fixed: Effect = frozenset(), exact: bool = False
) -> Reml:
    """Fit by REML. The effects of `fixed` facets get so large a variance that they are free, and come out as 0.

    Probes are tried where they promise to be cheaper, unless the fit must be `exact`. They are given up for the exact
    fit once they have cost as much, or if they leave too much noise.
    """
    categories = anova.squares.shape[1]
    if categories > limits.REML_CATEGORIES:
        raise Refusal("reml_categories", categories=categories)
    free = _FREE * np.array([effect <= fixed for effect in layout.lattice.effects])
    if layout.balanced:
        return _fit_balanced(layout, anova, free)

    steps = count(1)

    def report_step(column: int) -> None:
        progress.reml_step(next(steps), column + 1, categories)

    split = best_split(layout)
    if split is None and exact:
        raise Refusal("too_large_for_exact")
    if split is None:
        return _fit_by_probes(layout, response, anova, free, np.inf, report_step)
    if not exact and split.cost > expected_cost(layout):
        with suppress(Refusal):
            reml = _fit_by_probes(layout, response, anova, free, split.cost, report_step)
            if reml.approximation and reml.approximation[0] <= MOST_NOISE:
                return reml
    return _fit_exactly(layout, response, anova, free, split, report_step)


def _fit_exactly(
    layout: Layout, response: Response, anova: Anova, free: Array, split: Split, report_step: Callable[[int], None]
) -> Reml:
    """Fit by block elimination."""
    # Sorted rows round alike, so every digit is the same in any row order. Large tables skip the cost.
    keys = row_keys(layout.facets[facet] for facet in layout.lattice.named) if layout.rows < _CHEAP_ROWS else None
    ordered = layout if keys is None else layout.take(np.argsort(keys))
    model = MixedModel(ordered, split)
    tolerance = _TIGHT if layout.rows < _CHEAP_ROWS and model.work < _CHEAP_WORK else _LOOSE

    def evaluate(y: Array, column: int, variances: Array) -> Point | None:
        report_step(column)
        point = model.evaluate(y, variances + free)
        return None if point is None else replace(point, variances=variances)

    fits = []
    for column, values in response.columns():
        if anova.squares[:, column].sum() <= 0:
            continue
        y = centred(values if keys is None else values[np.lexsort((values, keys))])
        variance = float(np.einsum("i,i", y, y)) / (layout.rows - 1)
        y /= np.sqrt(variance)
        guess = anova.estimates[:, column] / variance
        if not free.any() and layout.rows > _FEW_ROWS:
            guess = model.improved_start(y, guess)
        guess = guess.astype(np.float32).astype(float)  # drops row order's traces
        optima = _search(partial(evaluate, y, column), ordered, y, guess, anova.df[-1], tolerance)
        fits.append(_choose(column, variance, optima))
    unresolved = max((fit.best.floor for fit in fits if fit.best.is_cut_short), default=0.0)
    return replace(_combine(layout, anova, fits), unresolved=unresolved)


def _search(
    evaluate: Evaluate, layout: Layout, y: Array, estimates: Array, error_df: float, tolerance: float
) -> list[Optimum]:
    """The local optima for unbalanced data. The smaller the table, the more starts are tried."""
    optimise = partial(local_optima, evaluate, floors=FLOORS, tolerance=tolerance)
    first = starts.from_anova(estimates)
    size = len(estimates)
    if layout.rows > _FEW_ROWS:
        return optimise([first]) or optimise(starts.spread_out(size))
    places = rough_optima(evaluate, [first, *starts.spread_out(size), *starts.exact_fits(layout, y)])
    if error_df < _FEW_DF or len(places) != 1:
        places = rough_optima(evaluate, starts.lopsided(size), known=places)
    optima = optimise(places)
    if optima and error_df < _FEW_DF:
        best = best_of(optima)
        if not best.floor_slope:
            optima += optimise(starts.error_handed_over(best.variances))
    return optima


def _fit_balanced(layout: Layout, anova: Anova, free: Array) -> Reml:
    """Fit from the mean squares, which in balanced data are independent χ² and hold all that the scores say."""
    fits = []
    for column, squares in enumerate(anova.squares.T):
        variance = squares.sum() / (layout.rows - 1)
        if variance <= 0:
            continue
        mean_squares = np.maximum(squares, 0.0) / anova.df / variance
        floor = min(FLOORS[-1], mean_squares[-1] / anova.df.sum()) or FLOORS[-1]  # no large terms cancel here
        estimates = anova.estimates[:, column] / variance
        tried = [np.maximum(estimates, 0.0)]
        if estimates.min() < 0 and anova.df[-1] < _FEW_DF:  # with none negative, the ANOVA estimates are the optimum
            tried += starts.lopsided(len(estimates))
        evaluate = partial(_balanced_point, anova, mean_squares, free)
        fits.append(_choose(column, variance, local_optima(evaluate, tried, [floor], _TIGHT)))
    return _combine(layout, anova, fits)


def _balanced_point(anova: Anova, mean_squares: Array, free: Array, variances: Array) -> Point:
    df = anova.df
    weights = anova.expected / df[:, None]
    expected = weights @ (variances + free)
    constant = np.log(df.sum() + 1) + df.sum() * np.log(2 * np.pi)
    criterion = float(df @ (np.log(expected) + mean_squares / expected) + constant)
    gradient = (df * (expected - mean_squares) / expected**2) @ weights
    information = weights.T @ (weights * (df / expected**2)[:, None])
    return Point(variances, criterion, gradient, information, information.diagonal())


def _fit_by_probes(
    layout: Layout, response: Response, anova: Anova, free: Array, budget: float, report_step: Callable[[int], None]
) -> Reml:
    """Fit from random probes, at a cost of at most `budget` a column. So much data have one optimum, so one start."""
    ordered, response = in_canonical_order(layout, response)
    places = np.array([layout.lattice.effects.index(effect) for effect in ordered.lattice.effects])
    structure = Structure(ordered, budget)
    columns = np.flatnonzero(anova.squares.sum(axis=0) > 0).tolist()

    def fit_column(column: int) -> tuple[_ColumnFit, Approximate]:
        y = centred(response.column(column))
        variance = float(y @ y) / (layout.rows - 1)
        y /= np.sqrt(variance)
        start = starts.from_anova(anova.estimates[places, column] / variance)
        own = copy(structure)  # with a budget of its own
        approximate = fit_stochastic(own, y, start, free[places], len(columns), partial(report_step, column))
        return _ColumnFit(column, variance, approximate.optimum, np.zeros(len(start), dtype=bool)), approximate

    results = side_by_side(fit_column, columns, most=_ENTRIES_AT_ONCE // structure.z.nnz)
    fits = [fit for fit, _ in results]
    noise = max((approximate.noise for _, approximate in results), default=0.0)
    criterion_error = hypot(*(approximate.criterion_error for _, approximate in results))
    unresolved = max((fit.best.floor for fit in fits if fit.best.is_cut_short and not fit.best.spare_df), default=0.0)
    reml = _combine(ordered, anova, fits)
    estimates = reml.estimates[np.argsort(places)]
    return replace(reml, estimates=estimates, unresolved=unresolved, approximation=(noise, criterion_error))


def _choose(column: int, variance: float, optima: Sequence[Optimum]) -> _ColumnFit:
    if not optima:
        raise Refusal("reml_not_converged")
    best = best_of(optima)
    return _ColumnFit(column, variance, best, not_unique(best, optima))


def _combine(layout: Layout, anova: Anova, fits: Sequence[_ColumnFit]) -> Reml:
    """Put the columns' fits together, on their own scales again. A constant column has none, and estimates of 0."""
    estimates = np.zeros_like(anova.estimates)
    disputed = np.zeros(len(estimates), dtype=bool)
    for fit in fits:
        estimates[:, fit.column] = fit.best.variances * fit.variance
        disputed |= fit.not_unique

    perfect = [fit for fit in fits if fit.best.spare_df]
    is_arbitrary = any(fit.not_unique.any() for fit in perfect)
    if not layout.balanced:
        is_arbitrary |= any(is_underdetermined(fit.best, layout) for fit in perfect)
    criterion = sum(fit.best.criterion + (layout.rows - 1) * float(np.log(fit.variance)) for fit in fits)
    is_finite = bool(fits) and not perfect and np.isfinite(criterion)
    return Reml(estimates, criterion if is_finite else None, disputed, is_arbitrary)
