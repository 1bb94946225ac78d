"""What is done where ANOVA loses the error of a large, sparse table.

ANOVA finds the error by subtraction. In an exam whose scripts are mostly marked once, that is a small difference of
large sums, and can come out as nothing however plainly the scripts that were marked twice disagree. REML compares
those marks directly.
"""

from dataclasses import replace

import numpy as np

from gtheory.core.errors import Refusal
from gtheory.data.observations import Observations
from gtheory.models.anova import centred, expected_squares
from gtheory.models.fit import Fit, estimate
from gtheory.models.fit_warnings import FitWarning
from gtheory.models.intervals.sampling import largest_first

# Both are conventions.
_MANY_REPEATS = 200  # scores beyond one in each cell of the finest effect; so many measure the error to about a tenth
_CLEAR = 4  # standard errors between the error variance and 0, which keeps the limits of any usual interval above 0


def with_error_kept(fit: Fit, observations: Observations, seed: int) -> Fit:
    """The fit, or one by REML where ANOVA cannot tell from 0 an error that many repeated scores show."""
    layout = observations.layout
    if not fit.is_too_sparse or layout.rows - layout.sizes[:-1].max() < _MANY_REPEATS:
        return fit
    if _is_error_clear(fit, observations, seed):
        return fit
    try:
        refit = estimate(observations, "reml", "zero", fit.confidence, seed, intervals=fit.interval_kind or "robust")
    except Refusal:  # ANOVA's own warning then stands
        return fit
    if not _is_error_clear(refit, observations, seed):
        return fit
    warning = FitWarning("reml_used", {"error": fit.estimates[-1]})
    return replace(refit, warnings=(warning, *refit.warnings))


def _is_error_clear(fit: Fit, observations: Observations, seed: int) -> bool:
    """Whether the error variance is well above 0, by the jackknife over the items.

    The options for intervals have no say in that, or they would move an estimate. A jackknife that is not at hand is
    made only where its ceiling leaves the answer open.
    """
    if fit.estimates[-1] <= 0:
        return False
    if fit.interval_kind != "robust" or seed:
        if fit.method == "anova" and fit.estimates[-1] > _CLEAR * error_ceiling(observations):
            return True
        fit = estimate(observations, fit.method, "zero", 0.95, 0)
    assert fit.uncertainty is not None and fit.sampling is not None
    weights = fit.sampling.unmix[-1]
    variance = weights @ fit.uncertainty.facets[0].covariance @ weights
    return bool(fit.estimates[-1] ** 2 > _CLEAR**2 * variance)


def error_ceiling(observations: Observations) -> float:
    """A generous ceiling on the jackknife standard error of ANOVA's error variance, from one pass over the rows.

    The estimate is a weighted sum of the effects' T. Leaving an item out moves each T by up to about three times an
    item's sum of squares, and at worst these moves all pull one way.
    """
    layout = observations.layout
    response = observations.response
    items = layout.of(largest_first(layout, response, frozenset())[0])
    if response.is_categorical:
        own_squares = np.bincount(items.codes[response.entries[0]]).astype(float)
    else:
        own_squares = items.sums(centred(response.column(0)) ** 2)
    weights = np.linalg.inv(expected_squares(layout))[-1] @ layout.lattice.differences
    return float(3 * np.abs(weights).sum() * np.linalg.norm(own_squares))
