"""Components ranked by their share of the error or, for agreement rates, of the total."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Array, Effect
from gtheory.models.draws import limits_of
from gtheory.models.fit import Fit
from gtheory.models.shares import percentages


@dataclass(frozen=True)
class Sources:
    table: pd.DataFrame  # largest first
    effects: list[Effect]
    is_close: bool  # the top two cannot be told apart


def rank_sources(fit: Fit, case: Scenario | None, coefficient: str, threshold: float) -> Sources:
    groups = [[place] for place in range(len(fit.estimates))] if case is None else case.groups
    weights = np.ones(len(fit.estimates)) if case is None else case.weights.error(coefficient)[0]
    kept = [place for place, group in enumerate(groups) if weights[group].any()]

    def parts(estimates: Array) -> Array:
        values = fit.carried(estimates) if case is None else case.by_group(estimates, weights)
        return np.maximum(values, 0.0)[..., kept]

    variances = parts(fit.estimates)
    shares, order = percentages(variances), np.argsort(-variances, kind="stable")
    low = high = np.full(len(kept), np.nan)
    is_close = False
    if (draws := fit.draws(case.fixed if case else frozenset())) is not None and fit.confidence is not None:
        drawn = percentages(parts(draws))
        low, high = limits_of(drawn, shares, fit.confidence)
        if len(order) > 1 and variances[order[1]] > 0:
            is_close = bool(np.mean(drawn[:, order[0]] <= drawn[:, order[1]]) > (1 - fit.confidence) / 2)
    of_total = percentages(np.maximum(fit.raw, 0.0))
    effects = [fit.lattice.effects[groups[place][0]] for place in kept]
    index = pd.Index(map(fit.lattice.label, effects), name="effect")
    table = pd.DataFrame({"variance": variances, "percent": shares, "low": low, "high": high}, index)
    table["percent_of_total"], table["small"] = [of_total[groups[p]].sum() for p in kept], ~(shares >= threshold)
    return Sources(table.iloc[order], [effects[place] for place in order], is_close)
