"""How far a band must reach once the components are known to be uncertain.

The exact error variance of a prediction takes the components as known. What their uncertainty adds is found in a
simpler model, in which an object's deviation x is shrunk by τ / (τ + δ). Each draw of the components gives another
shrinkage and another variance, so the error is a mixture of normals. Its quantile is tabled over x and the object's
amount of data, and interpolated.
"""

import numpy as np
from scipy.special import chdtri, ndtr, ndtri, stdtrit

from gtheory.decisions.projection import mean_weights
from gtheory.decisions.weights import Scenario, reliability
from gtheory.design.lattice import Array

_DRAWS, _POINTS, _HALVINGS = 1_000, 7, 22  # conventions; more of each moves a band by about a hundredth of its width


def _mixture_reach(centres: Array, spreads: Array, confidence: float) -> Array:
    """The h for which a mixture of normals, along the last axis, has `confidence` between -h and h."""
    high = np.quantile(np.abs(centres) + 6 * spreads, (1 + confidence) / 2, axis=-1, keepdims=True)
    low, spreads = np.zeros_like(high), np.maximum(spreads, 1e-100)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        held = (ndtr((middle - centres) / spreads) - ndtr((-middle - centres) / spreads)).mean(axis=-1, keepdims=True)
        low, high = np.where(held < confidence, middle, low), np.where(held < confidence, high, middle)
    return high[..., 0]


def _overreach(known: Array, common: Array, confidence: float) -> Array:
    """Half the way from a mixture's reach to Welch's, for a `known` variance plus an estimated one and its draws.

    With two or three coders the mixture (Behrens and Fisher's interval) covers up to 99%, and Welch's as little as 88%.
    """
    middle, upper = np.quantile(common[1:], [0.5, 0.9])
    dfs = np.geomspace(1_000, 1, 60)
    df = np.interp(upper / middle, chdtri(dfs, 0.5) / chdtri(dfs, 0.9), dfs) if middle > 0 else 1.0
    total = known[..., 0] + common[0]
    share = np.maximum(np.nan_to_num(reliability(common[:1], known[..., 0])), 1e-3)
    welch = stdtrit(df / share**2, (1 + confidence) / 2) * np.sqrt(total)
    return np.maximum(_mixture_reach(np.zeros(1), np.sqrt(known + common[1:]), confidence) - welch, 0.0) / 2


def _on_grid(values: Array) -> tuple[Array, Array]:
    """Even points over the range of the values, and each value's place among them."""
    low, span = values.min(), np.ptp(values)
    return np.linspace(low, low + span, _POINTS if span else 1), (values - low) * ((_POINTS - 1) / span if span else 0)


def reaches(case: Scenario, variances: Array, deviations: Array, counts: Array) -> Array:
    """Half the width of each band, from the predictions' error `variances`. NaN where there are no intervals."""
    from scipy.ndimage import map_coordinates

    model, weights, draws = case.model, case.weights, case.model.draws(case.fixed)
    if draws is None or model.confidence is None:
        return np.full(len(counts), np.nan)
    is_own = np.array([case.tells_objects_apart(effect) for effect in case.moved])
    parts = np.vstack([weights.universe, weights.relative * is_own, mean_weights(case) * ~is_own])
    signal, noise, common = np.maximum(case.total(np.vstack([model.estimates, draws[:_DRAWS]]), parts), 0.0).T
    (scarcity, rows), (distance, columns) = _on_grid(-np.log(counts)), _on_grid(np.abs(deviations))
    noise = noise * (np.exp(scarcity) / np.mean(1 / counts))[:, None, None]
    kept = np.nan_to_num(reliability(signal, noise))
    own = kept * noise + (1 - kept) * noise / len(counts)
    spread = np.sqrt(own + common)
    centres = (kept[..., 1:] - kept[..., :1]) * distance[:, None]
    z = ndtri((1 + model.confidence) / 2)
    reach = _mixture_reach(centres, spread[..., 1:], model.confidence)
    added = (reach - _overreach(own[..., :1], common, model.confidence)) ** 2 - (z * spread[..., 0]) ** 2
    extra = map_coordinates(np.sqrt(np.maximum(added, 0.0)), [rows, columns], order=1, mode="nearest")
    return np.sqrt(z**2 * variances + extra**2)
