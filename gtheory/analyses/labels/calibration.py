"""What known answers say: the chance that a label is right, how good each coder is, and when to trust a model."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.models.proportions import clopper_pearson, divide

# A normal prior on the intercept and the slopes of a logistic regression: a label is right somewhat more often than a
# further coder agrees with it, and the model's margin may add to that.
_PRIOR_MEAN = np.array([0.5, 1.0, 0.0])
_PRIOR_SD = np.array([1.5, 0.5, 0.5])
_FLAG_GAP = 0.1  # below the median coder's accuracy; a convention
_FLAG_RISK = 0.05  # of flagging any coder who is not below it; a convention
_SUGGESTION_RISK = 0.05  # that accepted suggestions are worse than promised
_BANDS = 10  # of the suggestions' confidence


def chance_right(agreeing: Array, margins: Array, known: Array, is_right: Array) -> Array:
    """Return the chance that each item's label is right, from a logistic regression on the `known` items.

    `agreeing` is the chance that a further coder agrees, and `margins` are the model's log odds.
    """
    from scipy.optimize import minimize

    log_odds = logit(np.clip(np.nan_to_num(agreeing, nan=0.5), 0.02, 0.98))
    terms = np.column_stack([np.ones(len(log_odds)), log_odds, np.arcsinh(margins)])
    checked = terms[known]

    def loss(slopes: Array) -> float:
        predicted = checked @ slopes
        penalty = (((slopes - _PRIOR_MEAN) / _PRIOR_SD) ** 2).sum() / 2
        return float((np.logaddexp(0, predicted) - is_right * predicted).sum() + penalty)

    def gradient(slopes: Array) -> Array:
        return checked.T @ (expit(checked @ slopes) - is_right) + (slopes - _PRIOR_MEAN) / _PRIOR_SD**2

    def curvature(slopes: Array) -> Array:
        fitted = expit(checked @ slopes)
        return checked.T * (fitted * (1 - fitted)) @ checked + np.diag(_PRIOR_SD**-2)

    best = minimize(loss, _PRIOR_MEAN, jac=gradient, hess=curvature, method="trust-exact", tol=1e-10)
    return expit(terms @ best.x)


def _exact_limits(hits: Array, tries: Array, tail: float) -> tuple[Array, Array]:
    """Return Clopper and Pearson's limits, with NaN where there were no tries."""
    low, high = clopper_pearson(hits, tries, tail)
    return np.where(tries > 0, low, np.nan), np.where(tries > 0, high, np.nan)


def mean_credit(coders: Partition, credit: Array) -> tuple[Array, Array]:
    """Return each coder's number of rows that have a `credit`, and its mean."""
    tries = coders.sums(np.isfinite(credit))
    return tries.astype(int), divide(coders.sums(np.nan_to_num(credit)), tries)


def is_below_median(tries: Array, accuracy: Array) -> Array:
    """Mark the coders whose accuracy on gold items is surely below the median coder's, and by a gap that matters."""
    tested = max(int(np.count_nonzero(tries)), 1)
    order = np.argsort(accuracy)[:tested]
    weights = np.cumsum(np.sqrt(tries[order]))
    median = accuracy[order[np.searchsorted(weights, weights[-1] / 2)]]
    _, at_best = _exact_limits(np.nan_to_num(accuracy) * tries, tries, _FLAG_RISK / tested)
    return (at_best < median) & (accuracy < median - _FLAG_GAP)


def coder_table(coders: Partition, credit: Array, confidence: float | None) -> pd.DataFrame:
    """Return each coder's accuracy."""
    tries, accuracy = mean_credit(coders, credit)
    hits = np.nan_to_num(accuracy) * tries
    low, high = _exact_limits(hits, tries, (1 - confidence) / 2) if confidence else (np.nan, np.nan)
    return pd.DataFrame(
        {
            "n": coders.counts.astype(int),
            "n_checked": tries,
            "accuracy": accuracy,
            "low": low,
            "high": high,
        }
    )


def fewest_checks(error_rate: float) -> int:
    """Return the number of suggestions, all right, that could show this rate."""
    return int(np.ceil(np.log(_SUGGESTION_RISK / _BANDS) / np.log1p(-error_rate)))


def thresholds(checked: Array, is_right: Array, waiting: Array, error_rate: float) -> pd.DataFrame:
    """Return a row for each confidence from which suggestions might be accepted, highest first.

    `checked` and `waiting` hold the confidences of the suggestions whose items have labels, and of the others. A
    threshold passes if the error above it is surely within the rate, allowing for all thresholds tried, and is still
    so with each band of confidence weighted as the waiting items are.
    """
    levels = checked
    if len(checked):
        levels = np.unique(np.quantile(checked, np.arange(_BANDS) / _BANDS, method="lower"))[::-1]

    def by_band(confidences: Array, weights: Array | None = None) -> Array:
        bands = np.searchsorted(-levels, -confidences)
        return np.bincount(bands, weights, len(levels) + 1)[:-1]

    tries = by_band(checked)
    misses = by_band(checked, ~is_right)
    waits = by_band(waiting)
    _, high = _exact_limits(misses.cumsum(), tries.cumsum(), _SUGGESTION_RISK / _BANDS)
    expected = (waits * misses / tries).cumsum() / np.maximum(waits.cumsum(), 1)
    return pd.DataFrame(
        {
            "confidence": levels,
            "n_checked": tries.cumsum(),
            "error": misses.cumsum() / tries.cumsum(),
            "error_high": high,
            "n_waiting": waits.cumsum(),
            "passes": (high <= error_rate) & (expected <= error_rate),
            "band_accuracy": (tries - misses + 0.5) / (tries + 1),
        }
    )
