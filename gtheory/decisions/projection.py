"""Coefficients and error variances for a grid of designs, or for the pattern observed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtheory.decisions.weights import Scenario, reliability
from gtheory.design.lattice import Array
from gtheory.models.draws import limits_of
from gtheory.models.model import Model

_VARIANCES = ("universe_variance", "relative_error_variance", "absolute_error_variance")
_FAR = 4  # standard deviations of a single score within which, by convention, a scale of unknown range lies
_CURVE_POINTS, _CURVE_REACH = 20, 10  # for display: a curve runs to twice the design's size, and at least this far


def _limits(case: Scenario, draws: Array, name: str, value: float) -> tuple[float, float]:
    """Setting each negative draw to zero overstates a sum of many errors, and would hold the upper limit too low.
    So for that limit, only the relative error and what absolute error adds to it are each kept from being negative.
    """
    weights, confidence = case.weights, case.model.confidence
    assert confidence is not None
    signal, error = case.total(draws, np.vstack([weights.universe, weights.error(name)])).T
    sums = draws @ np.vstack([weights.relative, weights.error(name) - weights.relative]).T
    lean = np.minimum(error, np.maximum(sums, 0.0).sum(axis=1))
    low, high = limits_of(reliability(signal[:, None], np.column_stack([error, lean])), value, confidence)
    return float(low[0]), float(high[1])


def _row(case: Scenario, cut: float | None, mean_variance: float) -> dict[str, float]:
    model, draws = case.model, case.model.draws(case.fixed)
    universe, relative, absolute = variances = case.total(model.estimates, np.vstack(case.weights))
    row = {f"n_{facet}": size for facet, size in case.n.items()} | dict(zip(_VARIANCES, variances, strict=True))
    row["relative_sem"], row["absolute_sem"] = (np.sqrt(v) if v >= 0 else np.nan for v in (relative, absolute))
    for name, error in (("generalizability", relative), ("dependability", absolute)):
        row[name] = value = float(reliability(universe, error))
        row[f"{name}_low"], row[f"{name}_high"] = (np.nan,) * 2 if draws is None else _limits(case, draws, name, value)
    if cut is not None and model.mean is not None:
        signal = model.truncated(universe + (model.mean - cut) ** 2 - mean_variance)
        row["cut_dependability"] = float(reliability(signal, absolute)) if model.raw.any() else np.nan
    return row


def project(cases: Sequence[Scenario], cut: float | None = None) -> pd.DataFrame:
    """A row for each design. A `cut` needs the model's mean and sizes."""
    mean_variance = 0.0 if cut is None else cases[0].mean_variance()
    return pd.DataFrame([_row(case, cut, mean_variance) for case in cases])


def curve(case: Scenario) -> pd.DataFrame:
    """Complete designs along the smallest random facet."""
    facet = min((facet for facet in case.outside if facet not in case.fixed), key=case.n.__getitem__)
    top = min(max(_CURVE_REACH, 2 * case.n[facet]), case.pool.get(facet, np.inf), case.universe.get(facet, np.inf))
    return project([case.at({**case.n, facet: n}) for n in np.unique(np.linspace(1, top, _CURVE_POINTS).astype(int))])


def contributions(cases: Sequence[Scenario]) -> pd.DataFrame:
    """Each effect's part in the three variances of each design."""
    rows = []
    for case in cases:
        parts = [case.by_group(case.model.estimates, weights[0]) for weights in case.weights]
        sizes = {f"n_{facet}": size for facet, size in case.n.items()}
        merged: dict[str, Array] = {}
        for label, values in zip(case.labels, np.transpose(parts), strict=True):
            merged[label] = merged.get(label, 0.0) + values
        rows += [{"effect": label, **sizes, **dict(zip(_VARIANCES, v, strict=True))} for label, v in merged.items()]
    return pd.DataFrame(rows).set_index("effect")


def score_range(model: Model) -> tuple[float, float]:
    """The range of the scores or, where only their mean is known, a range that they are taken to lie in."""
    assert model.mean is not None
    reach = _FAR * float(np.sqrt(np.maximum(model.raw, 0.0).sum()))
    return model.span or (model.mean - reach, model.mean + reach)
