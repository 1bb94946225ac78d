"""Weighted regression of logits, with the variance between studies (tau²) by DerSimonian-Laird or REML."""

from dataclasses import dataclass

import numpy as np

from gtheory.design.lattice import Array

_GRID = 20  # values of tau² between which REML's minima are sought, as there can be several; a convention


@dataclass(frozen=True)
class Regression:
    weights: Array
    tau2: float
    q: float  # heterogeneity that the terms leave, under fixed-effect weights
    df: int
    i2: float


def _leftovers(x: Array, y: Array, weights: Array) -> tuple[Array, float, float]:
    """The residuals, the trace of the weighted residual projection, and the log-determinant of X'WX."""
    information = x.T @ (weights[:, None] * x)
    spread = np.linalg.solve(information, (weights[:, None] * x).T)
    trace = weights.sum() - (spread.T * x).sum(axis=1) @ weights
    return y - x @ (spread @ y), float(trace), float(np.linalg.slogdet(information)[1])


def _reml(x: Array, y: Array, variances: Array) -> float:
    from scipy.optimize import brentq

    def slope(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        residuals, trace, _ = _leftovers(x, y, weights)
        return trace - float(((weights * residuals) ** 2).sum())

    def criterion(tau2: float) -> float:
        residuals, _, log_determinant = _leftovers(x, y, 1 / (variances + tau2))
        return float((np.log(variances + tau2) + residuals**2 / (variances + tau2)).sum()) + log_determinant

    # From where tau² hardly changes a weight to beyond any spread that the logits could show.
    grid = [0.0, *np.geomspace(variances.min() / 10, 2 * len(y) * (y.var() + variances.max()), _GRID)]
    slopes = [slope(tau2) for tau2 in grid]
    minima = [
        brentq(slope, grid[k], grid[k + 1], xtol=1e-14) for k in range(len(grid) - 1) if slopes[k] < 0 <= slopes[k + 1]
    ]
    return float(min([0.0, *minima], key=criterion))


def regress(x: Array, y: Array, variances: Array, method: str) -> Regression:
    df = len(y) - x.shape[1]
    residuals, trace, _ = _leftovers(x, y, 1 / variances)
    q, tau2, i2 = float((residuals**2 / variances).sum()), 0.0, np.nan
    if df > 0:
        moment = max(0.0, (q - df) / trace)
        tau2 = {"fixed": 0.0, "dl": moment}[method] if method != "reml" else _reml(x, y, variances)
        between = moment if method == "fixed" else tau2
        i2 = 100 * between / (between + df / trace)
    return Regression(1 / (variances + tau2), tau2, q, df, i2)
