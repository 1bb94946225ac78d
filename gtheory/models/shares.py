"""Components as percentages: of their total, or of the pairs of labels that differ."""

from math import prod

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array, Effect
from gtheory.models.intervals.draws import limits_of
from gtheory.models.model import Model
from gtheory.models.proportions import divide
from gtheory.models.sizes import Sizes


def percentages(parts: Array) -> Array:
    """Each part as a percentage of the sum along the last axis. NaN where that sum is not positive."""
    return divide(100 * parts, parts.sum(axis=-1, keepdims=True))


def shares(model: Model) -> pd.DataFrame:
    """Each effect's share of the total variance, in the columns percent, low and high."""
    percent = percentages(model.truncated(model.raw))
    low = high = np.full(len(percent), np.nan)
    draws = model.draws()
    if draws is not None and model.confidence is not None:
        drawn = percentages(np.maximum(model.carried(draws), 0.0))
        low, high = limits_of(drawn, percent, model.confidence)
    return pd.DataFrame({"percent": percent, "low": low, "high": high}, index=list(model.lattice.labels))


def fixing(sizes: Sizes, fixed: Effect) -> Array:
    """The matrix from random components (rows) to those where only these levels of the `fixed` facets exist.

    An effect gains its interactions with fixed facets, as means over their levels (Cornfield & Tukey, 1956). One that
    holds a fixed facet is a variance among its n levels, with the divisor n.
    """
    lattice = sizes.lattice
    matrix = np.zeros(lattice.contains.shape)
    for column, effect in enumerate(lattice.effects):
        among = prod(1 - 1 / sizes.size(facet) for facet in lattice.primaries(effect) if facet in fixed)
        for row, finer in enumerate(lattice.effects):
            if effect <= finer and finer - effect <= fixed:
                matrix[row, column] = among / prod(sizes.size(facet) for facet in finer - effect)
    return matrix


def disagreement(model: Model, coders: str | None) -> tuple[dict[str, float], float | None]:
    """For each facet that can change alone, the chance that two labels differ if it does; and the coders' own part.

    On classes, that chance is the sum of the components that hold the facet.
    """
    lattice = model.lattice
    raw = dict(zip(lattice.effects, model.raw, strict=True))
    if len(lattice.named) == 1:  # only the replicate can change
        return {lattice.named[0]: raw[lattice.top]}, None
    free = lattice.primaries(frozenset(lattice.named))
    rates = {facet: sum(value for effect, value in raw.items() if facet in effect) for facet in free}
    if coders is None:
        return rates, None
    main_effect = lattice.closure([coders])
    if main_effect in (lattice.top, *lattice.dropped):
        return rates, None
    return rates, min(max(raw[main_effect], 0.0), rates[coders])
