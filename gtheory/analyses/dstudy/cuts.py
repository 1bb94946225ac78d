"""How consistent and how accurate decisions at a cut are. A score at or above the cut passes.

The model is Livingston and Lewis's (1995). Universe scores follow a beta distribution over the span of the scores, and
an object's observed mean a binomial one, whose length gives the design's absolute error. The length need not be whole,
and the binomial's tail is taken halfway between the last mean that fails and the first that passes. For binary items
that is the beta-binomial model (Huynh 1976). Where no span is known, it is made so wide that both are normal.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import ceil, floor, prod, sqrt

import numpy as np
import pandas as pd
from scipy.special import betainc

from gtheory.analyses.dstudy.weights import Scenario
from gtheory.design.lattice import Array

FIGURES = ("consistency", "kappa", "accuracy", "false_pass", "false_fail")
_UNBOUNDED = 100  # standard deviations on each side of the mean, at which a beta distribution is as good as normal
_TINY = 1e-9  # on a scale from 0 to 1, a difference that is only rounding
_COARSE = 0.01  # by convention, the part of the span from which on a step between means matters
_JUST = 0.1  # by convention, the part of a step by which a cut may have been rounded up
# The edges of the bins over which universe scores are integrated.
_AROUND = 6 * np.sinh(np.linspace(-2, 2, 61)) / np.sinh(2)  # standard deviations, closest together in the middle
_THROUGHOUT = (1 - np.cos(np.linspace(0, np.pi, 61))) / 2  # closest together at the ends, where a beta may pile up


@cache
def _rounded_variances() -> tuple[Array, Array]:
    """Tabulate variances of normal errors, after and before scores are rounded to whole numbers (Sheppard's series)."""
    before = np.geomspace(1e-6, 1, 200)
    k = np.arange(1, 1001)[:, None]
    series = np.exp(-4 * np.pi**2 * k**2 * before) / (2 * np.pi**2 * k**2)
    return before + 1 / 12 - series.sum(axis=0), before


def _unrounded(error: float, step: float) -> float:
    """Return the error variance that becomes `error` when scores are rounded to multiples of `step`."""
    if error >= step**2:
        return error - step**2 / 12
    log_after, log_before = np.log(_rounded_variances())
    return float(np.exp(np.interp(np.log(error / step**2), log_after, log_before))) * step**2


def _rates(mean: float, universe: float, error: float, cut: float, step: float) -> Array:
    """Return the shares that pass, pass once in two sittings, pass wrongly and fail wrongly.

    The scores run from 0 to 1, and an object's mean is a multiple of `step`, or continuous if that is 0.
    """
    if not _TINY < cut <= 1 + _TINY:
        return np.array([float(cut < 1), 0.0, 0.0, 0.0])

    most_variance = mean * (1 - mean)
    shrink = min(most_variance / (universe + error), 1.0)  # estimates from few objects can exceed what the span allows
    error = max(shrink * error, _TINY**2)
    universe = max(shrink * universe, _TINY * error, _TINY**2)
    universe = min(universe, most_variance * (1 - _TINY))

    # The beta distribution of universe scores, and the binomial one of an object's observed mean.
    concentration = most_variance / universe - 1
    alpha = mean * concentration
    beta = (1 - mean) * concentration
    length = (most_variance - universe) / error
    length = max(length * _unrounded(error, 1 / length) / _unrounded(error, step), 1.0)  # a binomial has steps too
    border = (ceil((cut - _TINY) / step) - 0.5) * step if step else min(cut, 1.0)

    # Bins of universe scores: the share of objects in each, and their mean.
    near_mean = mean + sqrt(universe) * _AROUND
    near_border = border + sqrt(error) * _AROUND
    edges = np.unique(np.clip(np.concatenate([_THROUGHOUT, [cut], near_mean, near_border]), 0, 1))
    shares = np.diff(betainc(alpha, beta, edges))
    moments = np.diff(betainc(alpha + 1, beta, edges))
    scores = np.clip(mean * moments / np.maximum(shares, _TINY**2), edges[:-1], edges[1:])

    passes = betainc(border * length + 0.5, (1 - border) * length + 0.5, scores)
    should_fail = edges[:-1] < cut
    return np.array([passes, 2 * passes * (1 - passes), passes * should_fail, (1 - passes) * ~should_fail]) @ shares


def _steps(case: Scenario) -> list[tuple[float, float]]:
    """Return the steps of objects' means, and the share of objects with each.

    A number of scores that is not whole stands for a mix of the two on either side, with the same harmonic mean.
    """
    sizes = case.sizes
    if not any(size % 1 for size in sizes.values()):
        return [(case.model.step_at(sizes), 1.0)]
    scores = prod(sizes.values())
    fewer = max(floor(scores), 1)
    share = min(fewer * ((fewer + 1) / scores - 1), 1.0)
    return [(case.model.step / fewer, share), (case.model.step / (fewer + 1), 1 - share)]


def _figures_at(case: Scenario, universe: float, error: float, cut: float) -> list[float]:
    """Return the `FIGURES` at one cut, from the design's universe and absolute error variances."""
    model = case.model
    assert model.mean is not None
    reach = _UNBOUNDED * sqrt(max(universe + error, 0.0))
    low, high = model.span or (model.mean - reach, model.mean + reach)
    if not (min(universe, error) >= 0 and universe + error > 0 and low < model.mean < high):
        return [np.nan] * len(FIGURES)
    width = high - low
    scaled_mean = (model.mean - low) / width
    scaled_cut = (cut - low) / width
    rates = np.zeros(4)
    for step, share in _steps(case):
        rates += share * _rates(scaled_mean, universe / width**2, error / width**2, scaled_cut, step / width)
    passes, changes, false_pass, false_fail = rates
    by_chance = 2 * passes * (1 - passes)
    kappa = max(1 - changes / by_chance, 0.0) if by_chance > _TINY else np.nan
    return [1 - changes, kappa, 1 - false_pass - false_fail, false_pass, false_fail]


def decisions(case: Scenario, cuts: float | Sequence[float]) -> pd.DataFrame:
    """Return the `FIGURES`, indexed by cut. All but kappa are shares of all objects. The model must have a mean.

    A second sitting draws new levels of every random facet. An object keeps its stratum, so `within` plays no part.
    """
    if case.within:
        case = replace(case, within=frozenset())
    universe, _, error = case.total(case.model.estimates, np.vstack(case.weights))
    index = pd.Index(np.atleast_1d(cuts), dtype=float, name="cut")
    return pd.DataFrame([_figures_at(case, universe, error, cut) for cut in index], index=index, columns=list(FIGURES))


def just_missed(case: Scenario, cut: float) -> float | None:
    """Return a mean that can occur and that fails by a hair, as 2 right of 3 does at a cut of 0.67."""
    if case.model.span is None:
        return None
    low, high = case.model.span
    for step, _ in _steps(case):
        if low < cut < high and step > _COARSE * (high - low):
            gap = (cut - low) % step
            if _TINY * (high - low) < gap < _JUST * step:
                return cut - gap
    return None
