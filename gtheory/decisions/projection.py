"""Coefficients and error variances for a grid of designs, or for the pattern observed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from gtheory import arguments, limits
from gtheory.decisions.request import check_sizes, facet_map, kept_size
from gtheory.decisions.weights import Scenario, reliability
from gtheory.design.lattice import Array
from gtheory.errors import DesignError, GTheoryError
from gtheory.models.draws import limits_of


def cases(setting: Scenario, n: Any) -> list[Scenario]:
    fit, shape = setting.model, setting.model.sizes
    if (
        n is None
        and not setting.pool
        and setting.lattice.parents == fit.lattice.parents
        and shape
        and not shape.balanced
    ):
        setting = check_sizes(setting, {facet: shape.size(facet) for facet in setting.outside})
        return [replace(setting, n=setting.observed_sizes(), is_observed=True)]
    given = {
        facet: arguments.sizes(f"`n` of {facet}", value, limits.GRID, fractional=True)
        for facet, value in facet_map(setting.lattice, "n", n).items()
    }
    grid = {facet: given.get(facet) or [kept_size(fit, facet)] for facet in setting.outside} | given
    limits.check(prod(map(len, grid.values())), limits.GRID, "designs in the grid", "Give fewer sizes.", GTheoryError)
    designs = [dict(zip(grid, sizes, strict=True)) for sizes in product(*grid.values())]
    return [check_sizes(setting, n).at(n) for n in designs]


def _limits(case: Scenario, draws: Array, name: str, value: float) -> tuple[float, float]:
    """Setting each negative draw to zero overstates a sum of many errors, and would hold the upper limit too low.
    So for that limit, only the relative error and what absolute error adds to it are each kept from being negative.
    """
    setting, weights, confidence = case, case.weights, case.model.confidence
    assert confidence is not None
    signal, error = setting.total(draws, np.vstack([weights.universe, weights.error(name)])).T
    sums = draws @ np.vstack([weights.relative, weights.error(name) - weights.relative]).T
    lean = np.minimum(error, np.maximum(sums, 0.0).sum(axis=1))
    low, high = limits_of(reliability(signal[:, None], np.column_stack([error, lean])), value, confidence)
    return float(low[0]), float(high[1])


def _row(case: Scenario, cut: float | None, mean_variance: float) -> dict[str, float]:
    fit, weights = case.model, case.weights
    universe, relative, absolute = case.total(
        fit.estimates, np.vstack([weights.universe, weights.relative, weights.absolute])
    )
    row: dict[str, Any] = {f"n_{facet}": size for facet, size in case.n.items()}
    row |= {"universe_variance": universe, "relative_error_variance": relative, "absolute_error_variance": absolute}
    row["relative_sem"], row["absolute_sem"] = (np.sqrt(v) if v >= 0 else np.nan for v in (relative, absolute))
    draws = fit.draws(case.fixed)
    for name, error in (("generalizability", relative), ("dependability", absolute)):
        row[name] = value = float(reliability(universe, error))
        row[f"{name}_low"], row[f"{name}_high"] = (
            (np.nan, np.nan) if draws is None else _limits(case, draws, name, value)
        )
    if cut is not None and fit.mean is not None:
        signal = fit.truncated(universe + (fit.mean - cut) ** 2 - mean_variance)
        row["cut_dependability"] = float(reliability(signal, absolute)) if fit.raw.any() else np.nan
    return row


def project(designs: list[Scenario], cut: float | None = None) -> pd.DataFrame:
    fit, mean_variance = designs[0].model, 0.0
    if cut is not None:
        if fit.by_category:
            raise DesignError(f"A `cut` score needs ordered scores, and the scale is {fit.kind.scale}.")
        if fit.mean is None or fit.sizes is None:
            raise DesignError(
                "A `cut` score needs the G-study's `mean` and its sizes in `n`. Give them with the components."
            )
        mean_variance = designs[0].mean_variance()
    return pd.DataFrame([_row(case, cut, mean_variance) for case in designs])


def contributions(designs: Sequence[Scenario]) -> pd.DataFrame:
    """Each effect's part in the three variances of each design."""
    rows = []
    for case in designs:
        setting, fit, weights = case, case.model, case.weights
        parts = [setting.by_group(fit.estimates, w[0]) for w in (weights.universe, weights.relative, weights.absolute)]
        sizes = {f"n_{facet}": size for facet, size in case.n.items()}
        merged: dict[str, Array] = {}
        for group, values in zip(setting.groups, np.transpose(parts), strict=True):
            label = setting.lattice.label(setting.moved[group[0]])
            merged[label] = merged.get(label, 0.0) + values
        names = ("universe_variance", "relative_error_variance", "absolute_error_variance")
        rows += [
            {"effect": label, **sizes, **dict(zip(names, values, strict=True))} for label, values in merged.items()
        ]
    return pd.DataFrame(rows).set_index("effect")
