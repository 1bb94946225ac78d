"""Weighted regression of logits: the variance between studies (tau²), and the standard errors and tests.

Tau² is estimated by DerSimonian and Laird's moments or by REML, or by their counterparts for studies that give several
rates. The errors are those of z, those of Knapp and Hartung, or robust to clustering by study.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtrit

from gtheory.design.lattice import Array

Estimator = Literal["dl", "reml", "fixed"]  # of tau²
Test = Literal["z", "knha"]  # for independent rates

_GRID = 20  # values of tau² between which REML's minima are sought, as there can be several; a convention
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Heterogeneity:
    """How much the rates vary beyond what a regression's terms explain."""

    tau2: float
    q: float  # under fixed-effect weights
    df: int
    i2: float


def _residuals(x: Array, y: Array, weights: Array) -> tuple[Array, float, float]:
    """Return the residuals, the trace of the weighted residual projection, and the log-determinant of X'WX."""
    weighted = weights[:, None] * x
    information = x.T @ weighted
    to_estimates = np.linalg.solve(information, weighted.T)
    leverages = (to_estimates.T * x).sum(axis=1)
    trace = weights.sum() - leverages @ weights
    residuals = y - x @ (to_estimates @ y)
    return residuals, float(trace), float(np.linalg.slogdet(information)[1])


def _reml_tau2(x: Array, y: Array, variances: Array) -> float:
    from scipy.optimize import brentq

    def deviance(tau2: float) -> float:
        totals = variances + tau2
        residuals, _, log_determinant = _residuals(x, y, 1 / totals)
        return float((np.log(totals) + residuals**2 / totals).sum()) + log_determinant

    def slope(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        residuals, trace, _ = _residuals(x, y, weights)
        return trace - float(((weights * residuals) ** 2).sum())

    # From where tau² hardly changes a weight to beyond any spread that the logits could show.
    grid = [0.0, *np.geomspace(variances.min() / 10, 2 * len(y) * (y.var() + variances.max()), _GRID)]
    slopes = [slope(tau2) for tau2 in grid]
    minima = [0.0]
    for k in range(len(grid) - 1):
        if slopes[k] < 0 <= slopes[k + 1]:
            minima.append(brentq(slope, grid[k], grid[k + 1], xtol=1e-14))
    return float(min(minima, key=deviance))


def _sums(clusters: Array, columns: Array) -> Array:
    return np.column_stack([np.bincount(clusters, column) for column in columns.T])


def _clustered_moments(x: Array, y: Array, variances: Array, clusters: Array) -> float | None:
    """Return the tau² of Hedges, Tipton & Johnson (2010), or None where the terms leave no two studies to compare."""
    weights = 1 / np.bincount(clusters, variances)[clusters]
    parts = 1 / np.bincount(clusters)[clusters]  # of a study, that each of its rates is
    weighted = weights[:, None] * x
    inverse = np.linalg.inv(x.T @ weighted)
    residuals = y - x @ inverse @ (weighted.T @ y)
    q_by_chance = parts.sum() - parts @ (weighted @ inverse * x).sum(axis=1)
    sums = _sums(clusters, weighted)
    q_per_tau2 = weights.sum() - (sums @ inverse * sums).sum()
    if q_per_tau2 < _ROUNDING * weights.sum():
        return None
    return max(0.0, float((weights @ residuals**2 - q_by_chance) / q_per_tau2))


def _clustered_reml(x: Array, y: Array, variances: Array, clusters: Array, start: float) -> float:
    """Return the sum of the variances between and within studies, in a model of three levels."""
    from scipy.optimize import minimize

    columns = np.column_stack([x, y])
    unit = start + variances.mean()

    def deviance(in_units: Array) -> float:
        between, within = unit * in_units
        weights = 1 / (variances + within)
        weighted = weights[:, None] * columns
        sums = _sums(clusters, weighted)
        inflation = 1 + between * np.bincount(clusters, weights)
        products = columns.T @ weighted - between * sums.T @ (sums / inflation[:, None])  # by Sherman and Morrison
        information = products[:-1, :-1]
        squares = products[-1, -1] - products[-1, :-1] @ np.linalg.solve(information, products[:-1, -1])
        return float(np.log(inflation).sum() - np.log(weights).sum() + np.linalg.slogdet(information)[1] + squares)

    best = minimize(deviance, [0.5, 0.5], method="L-BFGS-B", jac="3-point", bounds=[(0, None)] * 2, tol=1e-12)
    return float(unit * best.x.sum())


def _clustered_tau2(x: Array, y: Array, variances: Array, method: Estimator, clusters: Array) -> float | None:
    """Return a tau² in which a study counts no more for giving several rates. None where the plain one must serve."""
    studies, codes = np.unique(clusters, return_inverse=True)
    moments = _clustered_moments(x, y, variances, codes) if len(studies) < len(y) else None
    if moments is None or method != "reml":
        return moments
    return _clustered_reml(x, y, variances, codes, moments)


def heterogeneity(x: Array, y: Array, variances: Array, method: Estimator, clusters: Array) -> Heterogeneity:
    """Estimate Q, tau² and I² for the regression of the logits `y` on the terms `x`. `clusters` are the studies."""
    df = len(y) - x.shape[1]
    residuals, trace, _ = _residuals(x, y, 1 / variances)
    q = float((residuals**2 / variances).sum())
    if df <= 0:
        return Heterogeneity(0.0, q, df, np.nan)
    between = _clustered_tau2(x, y, variances, method, clusters)
    if between is None:
        between = _reml_tau2(x, y, variances) if method == "reml" else max(0.0, (q - df) / trace)
    i2 = 100 * between / (between + df / trace)
    return Heterogeneity(0.0 if method == "fixed" else between, q, df, i2)


@dataclass(frozen=True)
class WaldTest:
    """Chi-squared where `df2` is undefined, and otherwise F."""

    statistic: float
    df: int
    df2: float
    p: float


class _Sandwich:
    """The bias-reduced cluster-robust covariance (CR2; Bell & McCaffrey, 2002) of effects on an orthonormal basis.

    The rows are scaled by their root weights. The degrees of freedom are those of Tipton & Pustejovsky's (2015)
    approximate Hotelling test. The first axis of each array runs over the clusters.
    """

    def __init__(self, basis: Array, residuals: Array, clusters: Array) -> None:
        order = np.argsort(clusters, kind="stable")
        starts = np.unique(clusters[order], return_index=True)[1]
        basis = basis[order]
        residuals = residuals[order]
        self._leverage = np.stack([np.add.reduceat(basis * column[:, None], starts) for column in basis.T], axis=1)
        values, vectors = np.linalg.eigh(self._leverage)
        is_full = values > 1 - _ROUNDING  # a direction that one cluster fits alone leaves no residual to judge it by
        self._lone_directions = vectors.swapaxes(1, 2)[is_full]
        stretch = np.where(is_full, np.inf, 1 - values) ** -0.5
        self._adjustment = (vectors * stretch[:, None, :]) @ vectors.swapaxes(1, 2)  # (I - leverage) ** -1/2
        raw_scores = np.add.reduceat(basis * residuals[:, None], starts)
        self._scores = np.einsum("jab,jb->ja", self._adjustment, raw_scores)

    def covariance(self, axes: Array) -> tuple[Array, float]:
        """Return the covariance along orthonormal axes, and its degrees of freedom."""
        size = axes.shape[1]
        if (np.abs(self._lone_directions @ axes) > np.sqrt(_ROUNDING)).any():
            return np.full((size, size), np.nan), np.nan
        scores = self._scores @ axes
        return scores.T @ scores, size * (size + 1) / self._total_variance(axes)

    def _total_variance(self, axes: Array) -> float:
        """Sum the variances of the covariance's entries: each cluster with itself, and then every pair of clusters."""

        def squares(blocks: Array) -> float:
            traces = np.einsum("jss->j", blocks)
            return (blocks**2).sum() + (traces**2).sum()

        adjusted = self._adjustment @ axes
        shared = self._leverage @ adjusted
        overlap = shared.swapaxes(1, 2) @ shared
        own = adjusted.swapaxes(1, 2) @ shared - overlap
        total = squares(own) - squares(overlap)  # the sum over pairs also counts each cluster's overlap with itself
        for row in shared.swapaxes(0, 1):
            products = np.tensordot(row, shared, (0, 0))
            total += (products * (products + products.swapaxes(0, 2))).sum()
        return float(total)


class WeightedRegression:
    """Weighted least squares on an orthonormal basis. Its errors follow `test`, unless there are `clusters`.

    Knapp-Hartung errors shrink to nothing as the rates grow alike. Where the rates are `alike`, so that the weights
    hold sampling error alone, the errors are kept large enough for a 95% interval to be as wide as that of z.
    """

    def __init__(self, x: Array, y: Array, weights: Array, test: Test, clusters: Array | None, alike: bool) -> None:
        root = np.sqrt(weights)
        basis, triangle = np.linalg.qr(root[:, None] * x)
        self._to_terms = np.linalg.inv(triangle)
        self._effects = basis.T @ (root * y)
        self.estimates = self._to_terms @ self._effects
        residuals = root * y - basis @ self._effects
        self._sandwich = None if clusters is None else _Sandwich(basis, residuals, clusters)
        self._is_z = clusters is None and test == "z"

        # The variance of each effect where the rates are independent, and its degrees of freedom.
        residual_df = len(y) - x.shape[1]
        self._scale = 1.0 if self._is_z else np.nan
        self._df = np.nan
        if residual_df and not self._is_z:
            self._scale = residuals @ residuals / residual_df
            self._df = residual_df
            if alike:
                self._scale = max(self._scale, (ndtri(0.975) / stdtrit(residual_df, 0.975)) ** 2)

    def _covariance(self, axes: Array) -> tuple[Array, float]:
        if self._sandwich:
            return self._sandwich.covariance(axes)
        return self._scale * np.eye(axes.shape[1]), self._df

    def standard_error(self, contrast: Array) -> tuple[float, float]:
        """Return one contrast's standard error, and its degrees of freedom, which are undefined for z."""
        direction = self._to_terms.T @ contrast
        length = np.linalg.norm(direction)
        variance, df = self._covariance(direction[:, None] / length)
        return float(length * np.sqrt(variance[0, 0])), df

    def test(self, contrasts: Array) -> WaldTest:
        """Test that the contrasts, one to a row, are all zero."""
        size = len(contrasts)
        undefined = WaldTest(np.nan, size, np.nan, np.nan)
        if not size:
            return undefined
        axes = np.linalg.qr(self._to_terms.T @ contrasts.T)[0]
        covariance, df = self._covariance(axes)
        if not np.isfinite(covariance).all() or np.linalg.eigvalsh(covariance)[0] < _ROUNDING**2:
            return undefined
        df2 = df - size + 1 if self._sandwich else df
        if df2 <= 0 or np.linalg.matrix_rank(covariance) < size:
            return undefined
        effects = self._effects @ axes
        wald = float(effects @ np.linalg.solve(covariance, effects))
        if self._is_z:
            return WaldTest(wald, size, np.nan, chdtrc(size, wald))
        f = wald / size * df2 / df
        return WaldTest(f, size, df2, fdtrc(size, df2, f))
