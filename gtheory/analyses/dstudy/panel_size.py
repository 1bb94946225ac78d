"""How many new coders a majority needs, as a range. `plan` and the first page both take it from here.

The vote curve's limits allow for other items and for its model. Those for new coders also allow for the luck of the
coders in hand, which the G-study measures on a single label.
"""

from bisect import bisect_left
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.projection import project
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.design.lattice import REPLICATE, Array
from gtheory.models import votes

_EDGE = 0.001  # keeps odds finite
_REACH = 100  # times a design's size, past which no size is sought


class PanelSize(NamedTuple):
    """The smallest panel that reaches a target. A size past the end of the curve is infinite."""

    size: float  # by the estimate
    low: float  # by the upper limit; like `high`, NaN where there are no limits
    high: float  # by the lower limit


def _odds(share: Array) -> Array:
    share = np.clip(share, _EDGE, 1 - _EDGE)
    return share / (1 - share)


def coder_luck(case: Scenario | None) -> Array:
    """Return the factors by which other coders might lower and raise the odds of one label's reliability.

    They are the part of its interval that goes when the coders are given. Without a study that names them, both are 1.
    """
    if case is None or case.confidence is None or case.outside == [REPLICATE]:
        return np.ones(2)
    single = case.at(dict.fromkeys(case.outside, 1))
    table = project([replace(single, given=frozenset(facets)) for facets in ((), case.outside)])
    value = table.at[0, "dependability"]
    if np.isnan(value):
        return np.ones(2)
    new, these = table[["dependability_low", "dependability_high"]].to_numpy() - value
    reach = np.sqrt(np.maximum(new**2 - these**2, 0.0))
    return _odds(value + reach * [-1, 1]) / _odds(value)


def for_new_coders(curve: votes.Curve, luck: Array) -> pd.DataFrame:
    """Return kappa between two panels of new coders as value, low and high, by size.

    The coders' `luck` moves the odds of every panel's kappa alike, as in the Spearman-Brown formula.
    """
    table = votes.beyond_chance(curve)
    value = table["value"].to_numpy()
    odds = _odds(value)
    fall, rise = (np.nan_to_num(1 / (1 + odds) - 1 / (1 + odds * factor)) for factor in luck)
    known = table["value"].notna()
    low = np.maximum(value - np.hypot(value - table["low"], fall), -1.0)
    high = np.minimum(value + np.hypot(table["high"] - value, rise), 1.0)
    return table.assign(low=low.where(known, table["low"]), high=high.where(known, table["high"]))


def panel_size(kappas: pd.DataFrame, target: float) -> PanelSize:
    """Return the smallest panels at which the value and the limits in `kappas` reach the target."""

    def smallest(column: str) -> float:
        if column != "value" and kappas[column].isna().all():
            return np.nan
        return float(min(kappas.index[kappas[column] >= target], default=np.inf))

    return PanelSize(smallest("value"), smallest("high"), smallest("low"))


def levels_needed(case: Scenario, facet: str, coefficient: str, target: float) -> PanelSize:
    """The same for the coefficient of a mean: the fewest levels of a facet, with the others as in `case`."""
    most = min(case.most(facet), _REACH * case.n[facet])
    sizes = range(1, int(most) + 1)

    @cache
    def row(size: int) -> pd.Series:
        return project([case.at({**case.n, facet: size})]).iloc[0]

    def smallest(column: str) -> float:
        if np.isnan(row(sizes[-1])[column]):
            return np.nan
        place = bisect_left(sizes, True, key=lambda size: row(size)[column] >= target)
        return sizes[place] if place < len(sizes) else np.inf

    return PanelSize(smallest(coefficient), smallest(f"{coefficient}_high"), smallest(f"{coefficient}_low"))
