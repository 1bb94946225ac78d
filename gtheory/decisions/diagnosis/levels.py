"""The levels of a facet (coders, say), each compared with the others on the units that they share.

The steps are those of docs/methods.md, under "Diagnosis":

1. Bias and noise: each level's distance from the median level, and its own scatter (departures.py).
2. Slope: levels that do not follow the others are named constant, reversed or guessing (slopes.py).
3. Camps: a minority that differs from the rest as a group is named, and not flagged (camps.py).
4. Testing again: those of steps 2 and 3 would distort the picture of the rest, so step 1 is repeated without them.

Each test is Bonferroni-corrected over the facet's levels. benchmarks/decisions.py measures all of them together.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtheory.decisions.diagnosis.additive import on_wider_units
from gtheory.decisions.diagnosis.camps import Camps, camps_by_bias, camps_by_reading
from gtheory.decisions.diagnosis.comparison import Comparison
from gtheory.decisions.diagnosis.departures import Biases, biases, noises
from gtheory.decisions.diagnosis.slopes import follow
from gtheory.design.lattice import Array, Effect
from gtheory.models.fit import Fit
from gtheory.responses.observations import Observations

# Conventions that bound the time. Beyond them, only the commonest categories are examined.
_LABEL_WORK = 40_000_000  # rows times categories
_OVERHEAD, _ITERATIVE_COST = 20_000, 4  # a category's fixed cost in rows, and how much dearer it is among many levels


@dataclass(frozen=True)
class Levels:
    table: pd.DataFrame  # indexed by the level's code
    label_cells: pd.DataFrame  # for labels: a level's flagged over- or underuse of a category
    camps: Camps | None
    typical_noise: float
    groups: Array  # levels of different groups share no unit, even through others
    examined: int  # categories


def _comparison(observations: Observations, facet: str, unit: Effect | None = None) -> Comparison | None:
    lattice = observations.layout.lattice
    if lattice.closure([facet]) == lattice.top:
        return None
    comparison = Comparison(observations.layout, facet, unit)
    return comparison if comparison.compared.any() else None


def _label_cells(facet: str, table: pd.DataFrame, categories: Array, bias: Biases) -> pd.DataFrame:
    at = np.nonzero(bias.stands_out & ("category" in table))
    names, n, deviation = table["level"].to_numpy(), table["n"].to_numpy()[at[1]], bias.values[at]
    cells = [f"{names[level]} x {categories[column]}" for column, level in zip(*at, strict=True)]
    found = pd.DataFrame({"effect": f"{facet} x label", "cell": cells, "n": n, "deviation": deviation})
    return found.assign(low=deviation - bias.reach[at], high=deviation + bias.reach[at], flagged=True)


def examine(
    observations: Observations, fit: Fit, facet: str, fixed: frozenset[str], *, is_rate: bool, is_panel: bool
) -> Levels | None:
    """None where no two levels can be compared.

    Agreement rates have no common signal to follow, so no patterns. Only a panel, which scores each unit again, can
    have camps.
    """
    given, direct = observations.response, _comparison(observations, facet)
    if not (found := (observations, direct, None) if direct else on_wider_units(observations, fit, facet)):
        return None
    observations, comparison, extra = found
    response, levels, unit = observations.response, observations.layout.of(facet), comparison.unit_effect
    added = np.zeros(levels.size) if extra is None else extra
    cost = (observations.layout.rows + _OVERHEAD) * (1 if comparison.is_direct else _ITERATIVE_COST)
    columns = response.commonest(max(1, _LABEL_WORK // cost))

    def without(aside: Array, bias: Biases, noise: pd.DataFrame) -> tuple[Biases, pd.DataFrame]:
        """Step 1 among the rest. The levels set aside keep their figures, and are not tested."""
        rows, bias, noise = np.flatnonzero(~aside[levels.codes]), bias.untested(), noise.assign(noisy=False)
        if not len(rows) or (among := _comparison(rest := observations.take(rows), facet, unit)) is None:
            return bias, noise
        places = levels.codes[rows[rest.layout.of(facet).member]]
        again, _, squares = biases(rest, fit, among, fixed, columns, added[places])
        noise.loc[places] = noises(among, squares, fit, is_panel).set_axis(places)
        return bias.updated(places, again), noise

    # 1. Bias and noise
    bias, adjusted, squares = biases(observations, fit, comparison, fixed, columns, added)
    noise = noises(comparison, squares, fit, is_panel)
    # 2. Slope
    slope, pattern = follow(observations, comparison, adjusted)
    if is_rate:
        pattern[:] = ""
    # 3. Camps. Coders who seem to guess may be following each other.
    camps = camps_by_reading(comparison, adjusted, np.isin(pattern, ("", "guessing"))) if is_panel else None
    if is_panel and not camps and facet not in fixed:
        camps = camps_by_bias(comparison, bias, pattern == "")
    if camps:
        pattern[camps.minority] = "camp"
    # 4. Testing again
    if (strays := ~np.isin(pattern, ("", "camp"))).any():
        bias, noise = without(strays, bias, noise)
    if camps:  # neither camp is the standard, so biases stay measured from the median of both
        within, noise = without(pattern != "", bias, noise)
        bias = replace(bias, stands_out=within.stands_out & (within.values * bias.values > 0))

    is_label = response.is_categorical
    categories = np.array(response.categories, dtype=object)[columns] if is_label else np.array([None])
    shown, biased = bias.strongest(), bias.stands_out.any(axis=0) & (facet not in fixed)  # a fixed bias is no error
    table = pd.DataFrame(
        {
            "facet": facet,
            "level": np.array(observations.cell_names(comparison.own, np.arange(levels.size)), dtype=object),
            "n": levels.counts.astype(int),
            **({"category": categories[shown[0]]} if is_label else {}),
            "mean": bias.means[shown] if direct else levels.means(given.column(0)),
            "bias": bias.values[shown],
            "low": (bias.values - bias.reach)[shown],
            "high": (bias.values + bias.reach)[shown],
            **{name: noise[name] for name in noise},
            "biased": biased,
            "flagged": biased | noise["noisy"] | strays,
            "slope": slope,
            "pattern": pattern,
        }
    )
    typical = float(noise["noise"][pattern == ""].dropna().median())
    cells = _label_cells(facet, table, categories, bias)
    return Levels(table, cells, camps, typical, comparison.groups.codes, len(columns))
