"""The band of each object: the true scores that its own scores do not rule out.

A band lies about the object's adjusted mean, which is not shrunk, so it holds an extreme true score as often as an
average one. It is the wider, on each side, of two intervals. A normal one allows for the doubt about the
components, and for more disagreement in some parts of the scale. A binomial one serves a bounded scale.
"""

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from gtheory.analyses.dstudy.weights import Scenario, reliability
from gtheory.data.observations import Observations
from gtheory.design.lattice import Array
from gtheory.design.partitions import Layout
from gtheory.models.proportions import clopper_pearson, critical_t

# Conventions. More of each moves a band by about a hundredth of its width.
_DRAWS = 1_000
_GRID_POINTS = 7
_HALVINGS = 22

_SINGULAR = 1e-6  # a convention for a curve that the means do not fix, as where they have only two values

# Conventions about scales.
_MOST_STEPS = 10  # a scale with no more is taken for a rating scale, such as 0 to 10
_USUAL_TOPS = (1.0, 10.0, 100.0)  # of shares, marks and percentages
_LEAST_REACH = 1e-4  # of the scale's width; it keeps the number of trials finite where there is no error


def _mixture_reach(spreads: Array, confidence: float) -> Array:
    """Find, by bisection, the h for which a mixture of normals about 0 (last axis) has `confidence` in -h to h."""
    high = np.quantile(6 * spreads, (1 + confidence) / 2, axis=-1, keepdims=True)
    low = np.zeros_like(high)
    spreads = np.maximum(spreads, 1e-100)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        inside = 2 * ndtr(middle / spreads) - 1
        is_short = inside.mean(axis=-1, keepdims=True) < confidence
        low = np.where(is_short, middle, low)
        high = np.where(is_short, high, middle)
    return high[..., 0]


def _overreach(known: Array, common: Array, confidence: float) -> Array:
    """Return half the way from a mixture's reach to Welch's, for a `known` variance plus an estimated one.

    `common` holds that estimate and then its draws. With two or three coders the mixture (Behrens and Fisher's
    interval) covers up to 99%, and Welch's as little as 88%.
    """
    median, upper = np.quantile(common[1:], [0.5, 0.9])
    dfs = np.geomspace(1_000, 1, 60)
    df = np.interp(upper / median, chdtri(dfs, 0.5) / chdtri(dfs, 0.9), dfs) if median > 0 else 1.0
    total = known[..., 0] + common[0]
    share = np.maximum(np.nan_to_num(reliability(common[:1], known[..., 0])), 1e-3)
    welch = critical_t(df / share**2, confidence) * np.sqrt(total)
    mixture = _mixture_reach(np.sqrt(known + common[1:]), confidence)
    return np.maximum(mixture - welch, 0.0) / 2


def is_held(scenario: Scenario) -> Array:
    """Tell, for each effect, whether `given` makes its mean part of the true score, as the coders' severity."""
    constant = scenario.given | scenario.fixed
    return np.array([effect <= constant and not effect <= scenario.fixed for effect in scenario.moved])


def _reaches(scenario: Scenario, counts: Array, variances: Array, confidence: float) -> Array:
    """Return half the width of each normal interval, for errors whose `variances` rest on uncertain components."""
    draws = scenario.draws()
    assert draws is not None

    # The error that tells objects apart, and the error that all share: first the estimate, then its draws.
    is_own = np.array([scenario.tells_objects_apart(effect) for effect in scenario.moved])
    is_common = ~is_own & ~is_held(scenario)
    parts = np.vstack([scenario.weights.relative * is_own, scenario.mean_weights * is_common])
    components = np.vstack([scenario.model.estimates, draws[:_DRAWS]])
    noise, common = np.maximum(scenario.total(components, parts), 0.0).T

    # What the doubt adds to the squared reach is tabled over the number of scores.
    grid = np.geomspace(counts.min(), counts.max(), _GRID_POINTS if np.ptp(counts) else 1)
    own = noise / (grid[:, None] * np.mean(1 / counts))
    spread = np.sqrt(own + common)
    reach = _mixture_reach(spread[:, 1:], confidence) - _overreach(own[:, :1], common, confidence)
    z = ndtri((1 + confidence) / 2)
    added = np.maximum(reach**2 - (z * spread[:, 0]) ** 2, 0.0)
    return np.sqrt(z**2 * variances + np.interp(np.log(counts), np.log(grid), added))


def _seen_ends(scenario: Scenario, observations: Observations) -> tuple[float, float]:
    """Return the lowest and the highest score where they are ends of the scale, and infinity where they are not.

    They are ends for labels, on a rating scale, and where several objects got that very score.
    """
    values = observations.response.column(0)
    objects = observations.layout[scenario.measured].codes
    step = scenario.model.step
    is_rating = observations.response.has_labels or np.ptp(values) < (_MOST_STEPS + 0.5) * step

    def is_end(score: float) -> bool:
        return bool(is_rating or np.ptp(objects[values == score]))

    least = float(values.min())
    most = float(values.max())
    return least if is_end(least) else -np.inf, most if is_end(most) else np.inf


def scale_ends(scenario: Scenario, observations: Observations) -> tuple[float, float]:
    """Return the limits of a true score. Scores that are never negative also stop at 0, and at the next usual top."""
    least, most = _seen_ends(scenario, observations)
    values = observations.response.column(0)
    if values.min() < 0:
        return least, most
    return max(least, 0.0), min([most, *(top for top in _USUAL_TOPS if top >= values.max())])


def _fewest_levels(scenario: Scenario, layout: Layout) -> Array:
    """Return each object's effective number of levels of the random facet in which it has fewest."""
    objects = layout[scenario.measured]
    fewest = objects.counts
    for facet in scenario.outside:
        if facet not in scenario.fixed:
            cells = layout[scenario.measured | layout.lattice.closure([facet])]
            fewest = np.minimum(fewest, cells.effective_within(objects))
    return fewest


def _excess(means: Array, own_errors: Array, fewest: Array) -> Array:
    """Return the error variance that each object has beyond the average, because of where it lies on the scale.

    The objects' own error variances, for one level, are regressed on the mean and its square. The fitted curve is
    flattened by 1 - 1/F, so that little is left of one that chance would give.
    """
    is_known = ~np.isnan(own_errors)
    df = is_known.sum() - 3
    if df < 1 or not np.ptp(means):
        return np.zeros(len(means))
    terms = np.vander((means - means.mean()) / means.std(), 3)
    variances = (own_errors**2 * fewest)[is_known]
    variances -= variances.mean()
    curve = terms @ np.linalg.lstsq(terms[is_known], variances, rcond=_SINGULAR)[0]
    explained = (curve[is_known] ** 2).sum() / 2
    by_chance = ((variances - curve[is_known]) ** 2).sum() / df
    kept = 1 - by_chance / explained if explained > by_chance else 0.0
    return kept * np.maximum(curve, 0.0) / fewest


def limits(
    scenario: Scenario, observations: Observations, means: Array, variances: Array, own_errors: Array
) -> tuple[Array, Array]:
    """Return the limits of each band, from the adjusted `means` and their error `variances`. They may pass an end."""
    confidence = scenario.confidence
    assert confidence is not None
    layout = observations.layout
    values = observations.response.column(0)
    z = ndtri((1 + confidence) / 2)
    fewest = _fewest_levels(scenario, layout)
    pooled = _reaches(scenario, layout[scenario.measured].counts, variances, confidence)
    reaches = np.sqrt(pooled**2 + z**2 * _excess(means, own_errors, fewest))
    least, most = _seen_ends(scenario, observations)
    span = np.ptp(values)
    if not span or np.isinf([least, most]).all():
        return means - reaches, means + reaches

    # An end that is not known is put as far again from the known one.
    least = max(least, values.min() - span)
    most = min(most, values.max() + span)
    width = most - least
    means = np.clip(means, least, most)
    shares = (means - least) / width

    # The effective number of trials, as in Korn & Graubard (1998). No score varies more than one that is always at an
    # end, so a mean is worth at least `fewest` trials, and the normal interval has a largest reach.
    of_one_trial = width**2 * np.mean(shares * (1 - shares)) + variances.mean()
    trials = z**2 * of_one_trial / np.maximum(pooled, _LEAST_REACH * width) ** 2
    trials = np.maximum(trials, fewest)
    low, high = clopper_pearson(shares * trials, trials, (1 - confidence) / 2)
    reaches = np.minimum(reaches, z * width / (2 * np.sqrt(fewest)))
    return np.minimum(least + width * low, means - reaches), np.maximum(least + width * high, means + reaches)
