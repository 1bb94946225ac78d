"""Restricted maximum likelihood: from the mean squares where the data are balanced, by block elimination otherwise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from gtheory import limits, progress
from gtheory.data.cells import Layout
from gtheory.data.response import Response
from gtheory.design.lattice import Array
from gtheory.errors import EstimationError
from gtheory.estimation.anova import Anova, centred
from gtheory.estimation.optimise import Point, minimise

_FLOOR = 1e-9  # an error variance below this part of the total is on the boundary
_SAFE_FLOOR = 1e-5
_FEW_ROWS = 200  # so few rows can give the likelihood several peaks, and cost nothing to fit again


@dataclass(frozen=True)
class Reml:
    estimates: Array  # effects by categories
    criterion: float | None  # None where it has no finite value
    covariances: list[Array | None]  # of each category's estimates; None where balanced or constant


def _balanced_point(anova: Anova, mean_squares: Array, variances: Array) -> Point:
    df, weights = anova.df, anova.expected / anova.df[:, None]
    expected = weights @ variances
    constant = np.log(df.sum() + 1) + df.sum() * np.log(2 * np.pi)
    criterion = float(df @ (np.log(expected) + mean_squares / expected) + constant)
    gradient = (df * (expected - mean_squares) / expected**2) @ weights
    return Point(variances, criterion, gradient, weights.T @ (weights * (df / expected**2)[:, None]))


def _starts(estimates: Array, layout: Layout) -> list[Array]:
    """Starting points for scores of variance 1."""
    first, even = np.maximum(estimates, 0.0), np.full(len(estimates), 1 / len(estimates))
    if first[-1] <= 0 or first.sum() > 3:
        first = (first / max(first.sum(), 1.0) + even) / 2
    first[-1] = max(first[-1], _SAFE_FLOOR)
    if layout.rows > _FEW_ROWS:
        return [first]
    return [first, even, np.append(even[:-1], 0.002), np.append(even[:-1] / 100, 1.0)]


def _best(evaluate: Callable[[Array], Point | None], starts: list[Array], floor: float, tolerance: float) -> Point:
    points, failure = [], None
    for start in starts:
        try:
            points.append(minimise(evaluate, start, floor, tolerance))
        except EstimationError as error:
            failure = error
    if failure and not points:
        raise failure
    return min(points, key=lambda point: point.criterion)


def _covariance(information: Array) -> Array:
    scale = np.sqrt(np.outer(information.diagonal(), information.diagonal()))
    return 2 * np.linalg.inv(information / scale + 1e-10 * np.eye(len(scale))) / scale


def fit_reml(layout: Layout, response: Response, anova: Anova) -> Reml:
    width = anova.squares.shape[1]
    advice = 'Use `method="anova"`, or join rare labels with `merge`.'
    limits.check(width, limits.REML_CATEGORIES, "categories for REML, which fits each in turn", advice, EstimationError)
    if not layout.balanced:
        from gtheory.estimation.mixed import MixedModel  # loads scipy.linalg and scipy.sparse

        model = MixedModel(layout)
    estimates, criteria = np.zeros_like(anova.estimates), []
    covariances: list[Array | None] = [None] * width
    steps = count(1)

    def evaluate(y: Array, column: int, variances: Array) -> Point | None:
        progress.announce(f"REML step {next(steps)}" + (f", category {column + 1} of {width}" if width > 1 else ""))
        return model.evaluate(y, variances)

    for column, values in response.columns():
        total = anova.squares[:, column].sum() / (layout.rows - 1)
        if total <= 0:
            continue
        start, floor = anova.estimates[:, column] / total, _FLOOR
        if layout.balanced:
            mean_squares = np.maximum(anova.squares[:, column], 0.0) / anova.df / total
            floor = min(floor, mean_squares[-1] / anova.df.sum()) or floor
            start = np.maximum(start, np.append(np.zeros(len(start) - 1), floor))
            point = _best(partial(_balanced_point, anova, mean_squares), [start], floor, 1e-12)
        else:
            tolerance = 1e-10 if layout.rows < 5_000 and model.work < 1e7 else 2e-5
            at = partial(evaluate, centred(values) / np.sqrt(total), column)
            try:
                point = _best(at, _starts(start, layout), floor, tolerance)
            except EstimationError:  # close to a perfect fit, rounding error swamps the gradient
                floor = _SAFE_FLOOR
                point = _best(at, _starts(start, layout), floor, tolerance)
            covariances[column] = _covariance(point.information) * total**2
        estimates[:, column] = point.variances * total
        criterion = point.criterion + (layout.rows - 1) * float(np.log(total))
        if point.variances[-1] <= 1.001 * floor:
            estimates[-1, column] = 0.0
            if point.gradient[-1] * floor > 0.1:  # a perfect fit: the likelihood has no upper bound
                criterion = -np.inf
        criteria.append(criterion)
    return Reml(estimates, sum(criteria) if criteria and np.isfinite(criteria).all() else None, covariances)
