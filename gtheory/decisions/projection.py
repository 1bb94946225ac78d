"""Coefficients and error variances for a grid of designs, or for the pattern observed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from gtheory import arguments, limits
from gtheory.decisions.request import check_sizes, facet_map, kept_size
from gtheory.decisions.weights import Setting, Weights, reliability
from gtheory.design.lattice import Array
from gtheory.errors import DesignError, GTheoryError
from gtheory.models.draws import limits_of
from gtheory.wording import count, join, plural


@dataclass(frozen=True)
class Case:
    """One design: its sizes (effective ones, where `is_observed`), and the weight of each effect."""

    setting: Setting
    n: Mapping[str, float]
    weights: Weights
    is_observed: bool = False

    @classmethod
    def complete(cls, setting: Setting, n: Mapping[str, float]) -> "Case":
        setting = check_sizes(setting, n)
        return cls(setting, n, setting.weights(n))

    def value(self, coefficient: str, estimates: Array | None = None) -> float:
        values = self.setting.fit.estimates if estimates is None else estimates
        return float(self.setting.coefficient(values, self.weights, coefficient)[0])

    def under(self, **changes: Any) -> "Case":
        """The same sizes in a setting that differs by `changes`."""
        setting = replace(self.setting, **changes)
        weights = setting.observed_weights() if self.is_observed else setting.weights(self.n)
        return replace(self, setting=setting, weights=weights)

    def describe(self) -> str:
        """'the mean of 3 annotators and 100 docs'."""
        text, shape = describe_sizes(self.setting, self.n), self.setting.fit.sizes
        if not self.is_observed or shape is None:
            return text
        if len(self.n) > 1:
            scores = count(shape.rows / shape.count(self.setting.measured), "score")
            return f"{text} (in effect, as observed: about {scores} each)"
        ((facet, size),) = self.n.items()
        usual = shape.size(facet, self.setting.measured)
        if f"{usual:.1f}" == f"{size:.1f}":
            return f"{text} (as observed)"
        return f"{text} (the harmonic mean of the numbers observed, which average {usual:,.1f})"


def describe_sizes(setting: Setting, n: Mapping[str, float]) -> str:
    lattice, parts = setting.lattice, []
    for facet in setting.outside:
        part = count(n[facet], facet)
        if (above := lattice.parents[facet]) and not (lattice.replicated and facet == lattice.facets[-1]):
            part += f" for each {lattice.label(above)}"
        if facet in setting.pool:
            part += f" from a pool of {setting.pool[facet]:,}"
        parts.append(f"these {part}" if facet in setting.fixed and n[facet] > 1 else part)
    if all(n[facet] == 1 for facet in setting.outside):
        return f"a single score from {join(parts)}"
    return f"the mean of {join(parts)}"


def purpose(setting: Setting, coefficient: str) -> str:
    facets = setting.lattice.primaries(setting.measured)
    one = facets[0] if len(facets) == 1 else f"{' x '.join(facets)} combination"
    within = f" within each {join(setting.lattice.ordered(setting.within))}" if setting.within else ""
    return f"ranking {plural(one)}{within}" if coefficient == "generalizability" else f"each {one}'s absolute score"


def cases(setting: Setting, n: Any) -> list[Case]:
    fit, shape = setting.fit, setting.fit.sizes
    if (
        n is None
        and not setting.pool
        and setting.lattice.parents == fit.lattice.parents
        and shape
        and not shape.balanced
    ):
        setting = check_sizes(setting, {facet: shape.size(facet) for facet in setting.outside})
        return [Case(setting, setting.observed_sizes(), setting.observed_weights(), is_observed=True)]
    given = {
        facet: arguments.sizes(f"`n` of {facet}", value, limits.GRID, fractional=True)
        for facet, value in facet_map(setting.lattice, "n", n).items()
    }
    grid = {facet: given.get(facet) or [kept_size(fit, facet)] for facet in setting.outside} | given
    limits.check(prod(map(len, grid.values())), limits.GRID, "designs in the grid", "Give fewer sizes.", GTheoryError)
    return [Case.complete(setting, dict(zip(grid, sizes, strict=True))) for sizes in product(*grid.values())]


def _limits(case: Case, draws: Array, name: str, value: float) -> tuple[float, float]:
    """Setting each negative draw to zero overstates a sum of many errors, and would hold the upper limit too low.
    So for that limit, only the relative error and what absolute error adds to it are each kept from being negative.
    """
    setting, weights, confidence = case.setting, case.weights, case.setting.fit.confidence
    assert confidence is not None
    signal, error = setting.total(draws, np.vstack([weights.universe, weights.error(name)])).T
    sums = draws @ np.vstack([weights.relative, weights.error(name) - weights.relative]).T
    lean = np.minimum(error, np.maximum(sums, 0.0).sum(axis=1))
    low, high = limits_of(reliability(signal[:, None], np.column_stack([error, lean])), value, confidence)
    return float(low[0]), float(high[1])


def _row(case: Case, cut: float | None, mean_variance: float) -> dict[str, float]:
    fit, weights = case.setting.fit, case.weights
    universe, relative, absolute = case.setting.total(
        fit.estimates, np.vstack([weights.universe, weights.relative, weights.absolute])
    )
    row: dict[str, Any] = {f"n_{facet}": size for facet, size in case.n.items()}
    row |= {"universe_variance": universe, "relative_error_variance": relative, "absolute_error_variance": absolute}
    row["relative_sem"], row["absolute_sem"] = (np.sqrt(v) if v >= 0 else np.nan for v in (relative, absolute))
    draws = fit.draws(case.setting.fixed)
    for name, error in (("generalizability", relative), ("dependability", absolute)):
        row[name] = value = float(reliability(universe, error))
        row[f"{name}_low"], row[f"{name}_high"] = (
            (np.nan, np.nan) if draws is None else _limits(case, draws, name, value)
        )
    if cut is not None and fit.mean is not None:
        signal = fit.truncated(universe + (fit.mean - cut) ** 2 - mean_variance)
        row["cut_dependability"] = float(reliability(signal, absolute)) if fit.raw.any() else np.nan
    return row


def project(designs: list[Case], cut: float | None = None) -> pd.DataFrame:
    fit, mean_variance = designs[0].setting.fit, 0.0
    if cut is not None:
        if fit.by_category:
            raise DesignError(f"A `cut` score needs ordered scores, and the scale is {fit.scale}.")
        if fit.mean is None or fit.sizes is None:
            raise DesignError(
                "A `cut` score needs the G-study's `mean` and its sizes in `n`. Give them with the components."
            )
        mean_variance = designs[0].setting.mean_variance()
    return pd.DataFrame([_row(case, cut, mean_variance) for case in designs])


def contributions(designs: Sequence[Case]) -> pd.DataFrame:
    """Each effect's part in the three variances of each design."""
    rows = []
    for case in designs:
        setting, fit, weights = case.setting, case.setting.fit, case.weights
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
