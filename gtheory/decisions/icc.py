"""The six intraclass correlations of Shrout & Fleiss (1979), as D-studies of items by coders.

ICC(1) is dependability with coders nested in items, ICC(2) dependability with them crossed, and ICC(3)
generalizability with them crossed. Negative components are kept, as in the classical formulas. On
unbalanced data that could give an ICC above 1, so there only the items' component may be negative.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Array, Lattice
from gtheory.design.partitions import Partition
from gtheory.errors import GTheoryError
from gtheory.models.draws import limits_of
from gtheory.models.fit import Fit, estimate
from gtheory.responses.observations import Observations
from gtheory.responses.response import Scores

_ONE_WAY = Lattice({"item": frozenset()}).with_replicates()
_CROSSED = Lattice({"item": frozenset(), "coder": frozenset()})
_FORMS = {1: (_ONE_WAY, "dependability"), 2: (_CROSSED, "dependability"), 3: (_CROSSED, "generalizability")}


def _f_limits(fit: Fit, form: int, single: float, k: float, confidence: float) -> Array:
    """The paper's limits for one coder, from F distributions."""
    from scipy.special import fdtri

    assert fit.squares is not None
    squares, df, upper = fit.squares / fit.df, fit.df, (1 + confidence) / 2
    between, error, error_df, coders = squares[0], squares[-1], float(df[-1]), 0.0
    if form == 2:  # Satterthwaite's approximation
        n = df[0] + 1
        a, b = k * single * squares[1], (n * (1 + (k - 1) * single) - k * single) * error
        error_df, coders = (a + b) ** 2 / max(a**2 / df[1] + b**2 / df[-1], 1e-300), k * (squares[1] - error) / n
    scaled = between * np.array([1 / fdtri(df[0], error_df, upper), fdtri(error_df, df[0], upper)])
    return (scaled - error) / (scaled + (k - 1) * error + coders)


def intraclass(items: Partition, coders: Partition, values: Array, confidence: float | None, seed: int) -> pd.DataFrame:
    """A form that the data cannot support is NaN. That, or a doubt, is given as the reason."""
    k = 1 / float(np.mean(1 / items.counts))
    rounding = 1e-12 * float(values.var()) if np.ptp(values) else 0.0
    ids = {"item": items, "coder": coders}

    @cache  # the second and third forms read one fit
    def fitted(lattice: Lattice) -> tuple[Fit, bool]:
        rows = Observations({facet: ids[facet] for facet in lattice.named}, {}, Scores(values), lattice=lattice)
        level = None if rows.layout.balanced else confidence
        return estimate(rows, "anova", "keep", level, seed), rows.layout.balanced

    found = {}
    for form, (lattice, coefficient) in _FORMS.items():
        single, bounds, reason = np.nan, np.full(2, np.nan), ""
        try:
            fit, is_balanced = fitted(lattice)
        except GTheoryError:
            reason = "the coders do not cross the items" if form > 1 else "there is only one item"
        else:
            setting = Scenario(replace(fit, sampling=None), lattice, frozenset({"item"}))
            weights, draws = setting.weights_at({lattice.facets[-1]: 1}), fit.draws()
            lowest = np.where(is_balanced | (np.arange(len(fit.estimates)) == 0), -np.inf, 0.0)
            estimates = np.where(np.abs(fit.estimates) > rounding, np.maximum(fit.estimates, lowest), 0.0)
            if estimates[[0, -1] if form == 3 else slice(None)].sum() > rounding:
                single = float(setting.coefficient(estimates, weights, coefficient)[0])
            if any(note.code == "reml_recommended" for note in fit.notes):
                reason = "doubtful on such sparse data; a G-study by REML is safer"
            if np.isnan(single):
                reason = "undefined, since the items' mean scores do not vary" if rounding else "the scores do not vary"
            elif confidence is not None and draws is not None:
                drawn = setting.coefficient(np.maximum(draws, lowest), weights, coefficient)
                bounds = np.ravel(limits_of(drawn, single, confidence))
            elif confidence is not None:
                bounds = _f_limits(fit, form, single, k, confidence) if single < 1 else np.ones(2)
        if confidence is not None and single < 1 and not bounds[1] - bounds[0] > 1e-9:
            bounds, reason = np.full(2, np.nan), "no interval, since the items' mean scores do not vary"
        one = np.array([single, *bounds])
        found[f"ICC({form},1)"] = (*one, 1.0, reason)
        spread = 1 + (k - 1) * one
        mean = np.divide(k * one, spread, out=np.full(3, np.nan), where=spread > 1e-9)  # Spearman-Brown
        if spread[0] <= 1e-9:
            mean[:], reason = np.nan, "undefined, since the items' mean scores vary too little"
        found[f"ICC({form},k)"] = (*mean, k, reason)
    table = pd.DataFrame.from_dict(found, orient="index", columns=["estimate", "low", "high", "coders", "reason"])
    return table.loc[[f"ICC({form},{size})" for size in "1k" for form in _FORMS]].rename_axis("form")
