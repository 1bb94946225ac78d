"""Notes on what a projection assumes, and on requests that may not mean what they seem to."""

from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd

from gtheory.decisions.weights import Scenario
from gtheory.notes import Note
from gtheory.wording import count, figure, join, plural

_VISIBLE, _DECISIVE = 0.02, 0.1  # changes in a coefficient: one that shows when rounded, one that can move a verdict
_FAR = 4  # standard deviations of a single score, within which a scale of unknown range is taken to lie


def projection_notes(setting: Scenario, table: pd.DataFrame) -> list[Note]:
    notes = []
    if table[["generalizability", "dependability"]].isna().any(axis=None):
        message = (
            "A coefficient is undefined: its universe and error variances add up to "
            "nothing, so there is no variance to apportion."
        )
        notes.append(Note("undefined_coefficient", message, warning=True))
    elif (table["universe_variance"] <= 0).any():
        message = (
            "The G-study found no variance between the objects "
            f"({setting.lattice.label(setting.measured)}), so no design can tell them apart."
        )
        notes.append(Note("no_universe_variance", message, warning=True))
    if setting.model.kind.is_one_class:
        message = (
            "These figures describe the mean of several labels (their vote shares). A majority vote is less reliable "
            "than that; `reproducibility` gives the chance that another panel would vote otherwise."
        )
        notes.append(Note("majority_vote", message))
    return notes


def stratum_notes(case: Scenario) -> list[Note]:
    """Where the object is nested, say that its parents count as signal, if that moves the coefficient."""
    setting, lattice = case, case.lattice
    parents = lattice.primaries(frozenset().union(*(lattice.parents[facet] for facet in setting.measured)))
    if setting.within or not parents:
        return []
    usual, compared = case.value("dependability"), replace(case, within=frozenset(parents)).value("dependability")
    if not usual - compared >= _VISIBLE:
        return []
    objects, groups = plural(lattice.primaries(setting.measured)[0]), join(map(plural, parents))
    message = (
        f"Differences between {groups} count as signal, which is right only if their {objects} truly differ. If some "
        f'{groups} are just more lenient, give `within="{",".join(parents)}"`: dependability is then {compared:.3f}, '
        f"not {usual:.3f}."
    )
    return [Note("parents_as_signal", message, warning=usual - compared >= _DECISIVE)]


def mix_notes(case: Scenario) -> list[Note]:
    """Say so where the objects' means weight the levels of a fixed facet differently."""
    setting, shape = case, case.model.sizes
    if shape is None or not setting.fixed or not shape.pattern(setting.measured, setting.fixed)[1]:
        return []
    levels, notes = join(map(plural, setting.lattice.primaries(setting.fixed))), []
    if case.is_observed:
        message = (
            f"The objects do not all have the same mix of the fixed {levels}. These figures take no difference between "
            f"{levels} as error, so allow for those differences before you compare plain means."
        )
        notes.append(Note("uneven_fixed", message))
    if shape.layout is None and setting.model.method == "anova" and not setting.model.by_category:
        message = (
            f"In these unbalanced data, differences between {levels} leak into the other ANOVA components. A saved "
            "study cannot take them out: run this from the data."
        )
        notes.append(Note("fixed_from_saved", message, warning=True))
    return notes


def cut_notes(case: Scenario, cut: float | None) -> list[Note]:
    fit = case.model
    if cut is None or fit.mean is None:
        return []
    reach = _FAR * float(np.sqrt(np.maximum(fit.raw, 0.0).sum()))
    low, high = fit.span or (fit.mean - reach, fit.mean + reach)
    if low <= cut <= high:
        return []
    where = f"outside the scores, which run from {low:g} to {high:g}" if fit.span else "far from the scores"
    scores = prod(case.n[facet] for facet in case.outside)
    message = (
        f"The cut of {cut:g} is {where}, so every object falls on one side of it and its dependability says nothing. "
        "A cut is on the scale of the mean score, not of a total"
    )
    if low <= cut / scores <= high:
        message += f": for a total of {cut:g} over {count(scores, 'score')}, give {figure(cut / scores, 4)}"
    return [Note("cut_out_of_range", message + ".", warning=True)]
