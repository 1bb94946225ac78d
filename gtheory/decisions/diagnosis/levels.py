"""The levels of a facet (coders, say), each compared with the others on the units that they share.

1. Levels that do not follow the others are named: constant, reversed or guessing (slopes.py).
2. A minority that differs from the rest as a group is a second camp (camps.py). It is not flagged.
3. Both would distort the picture of the rest, so the rest are tested for bias and noise without them (departures.py).

Each test is Bonferroni-corrected over the facet's levels. benchmarks/decisions.py measures all of them together.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtheory.decisions.diagnosis.camps import Camps, camps_by_bias, camps_by_reading
from gtheory.decisions.diagnosis.comparison import Comparison
from gtheory.decisions.diagnosis.departures import Biases, biases, noises
from gtheory.decisions.diagnosis.slopes import follow, habits
from gtheory.design.lattice import Array
from gtheory.models.fit import Fit
from gtheory.responses.observations import Observations

_LABEL_WORK = 40_000_000  # rows times categories; beyond it, only the commonest categories are examined


@dataclass(frozen=True)
class Levels:
    table: pd.DataFrame  # indexed by the level's code
    label_cells: pd.DataFrame  # for labels: a level's flagged over- or underuse of a category
    camps: Camps | None
    typical_noise: float
    groups: Array
    examined: int  # categories


def _comparison(observations: Observations, facet: str) -> Comparison | None:
    lattice = observations.layout.lattice
    if lattice.closure([facet]) == lattice.top:
        return None
    comparison = Comparison(observations.layout, facet)
    return comparison if comparison.compared.any() else None


def _among_the_rest(
    observations: Observations,
    fit: Fit,
    facet: str,
    fixed: frozenset[str],
    aside: Array,
    bias: Biases,
    noise: pd.DataFrame,
    is_panel: bool,
) -> tuple[Biases, pd.DataFrame]:
    """Bias and noise again, without the levels set aside. Those keep their figures, and are not tested."""
    codes = observations.layout.of(facet).codes
    rows = np.flatnonzero(~aside[codes])
    bias, noise = bias.untested(), noise.assign(noisy=False)
    if not len(rows) or (comparison := _comparison(rest := observations.take(rows), facet)) is None:
        return bias, noise
    places = codes[rows[rest.layout.of(facet).member]]
    again, _, squares = biases(rest, fit, comparison, fixed, bias.columns)
    noise.loc[places] = noises(comparison, squares, fit, is_panel).set_axis(places)
    return bias.updated(places, again), noise


def _label_cells(facet: str, table: pd.DataFrame, categories: Array, bias: Biases) -> pd.DataFrame:
    at = np.nonzero(bias.stands_out & ("category" in table))
    names = table["level"].to_numpy()
    columns = {
        "effect": f"{facet} x label",
        "cell": [f"{names[level]} x {categories[column]}" for column, level in zip(*at, strict=True)],
        "n": table["n"].to_numpy()[at[1]],
        "deviation": bias.values[at],
        "low": (bias.values - bias.reach)[at],
        "high": (bias.values + bias.reach)[at],
        "flagged": True,
    }
    return pd.DataFrame(columns)


def examine(
    observations: Observations, fit: Fit, facet: str, fixed: frozenset[str], *, is_rate: bool, is_panel: bool
) -> Levels | None:
    """None where no two levels can be compared.

    Agreement rates have no common signal to follow, so no patterns. Only a panel, which scores each unit again, can
    have camps.
    """
    if (comparison := _comparison(observations, facet)) is None:
        return None
    layout, response = observations.layout, observations.response
    levels, is_label = layout.of(facet), response.is_categorical
    most = max(1, _LABEL_WORK // ((layout.rows + 20_000) * (1 if comparison.is_direct else 4)))
    columns = response.commonest(most)
    bias, adjusted, squares = biases(observations, fit, comparison, fixed, columns)
    noise, habit = noises(comparison, squares, fit, is_panel), habits(observations, comparison)
    slope, pattern = follow(comparison, adjusted, habit)
    if is_rate:
        pattern[:] = ""

    camps, in_camp = None, np.zeros(levels.size, dtype=bool)
    if is_panel:  # coders who seem to guess may be following each other
        camps = camps_by_reading(comparison, adjusted, np.isin(pattern, ("", "guessing")))
        camps = camps or (None if facet in fixed else camps_by_bias(comparison, bias, pattern == ""))
    if camps:
        in_camp[camps.minority] = True
        pattern[in_camp] = ""
    if (aside := pattern != "").any():
        bias, noise = _among_the_rest(observations, fit, facet, fixed, aside, bias, noise, is_panel)
    if camps:  # neither camp is the standard, so biases stay measured from the median of both
        within, noise = _among_the_rest(
            observations, fit, facet, fixed, aside := aside | in_camp, bias, noise, is_panel
        )
        bias = replace(bias, stands_out=within.stands_out & (within.values * bias.values > 0))

    categories = np.array(response.categories, dtype=object)[columns] if is_label else np.array([None])
    shown, biased = bias.strongest(), bias.stands_out.any(axis=0) & (facet not in fixed)  # a fixed bias is no error
    table = pd.DataFrame(
        {
            "facet": facet,
            "level": np.array(observations.cell_names(comparison.own, np.arange(levels.size)), dtype=object),
            "n": levels.counts.astype(int),
            **({"category": categories[shown[0]]} if is_label else {}),
            "mean": bias.means[shown],
            "bias": bias.values[shown],
            "low": (bias.values - bias.reach)[shown],
            "high": (bias.values + bias.reach)[shown],
            **{name: noise[name] for name in noise},
            "biased": biased,
            "flagged": biased | noise["noisy"] | (pattern != ""),
            "slope": slope,
            "pattern": np.where(in_camp, "camp", pattern),
        }
    )
    typical = float(noise["noise"][~aside].dropna().median())
    return Levels(
        table, _label_cells(facet, table, categories, bias), camps, typical, comparison.groups.codes, len(columns)
    )
