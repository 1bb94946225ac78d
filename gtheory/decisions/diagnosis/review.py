"""The tables of a diagnosis that need the raw data: levels, cells and hard items."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gtheory import progress
from gtheory.decisions.diagnosis import changes
from gtheory.decisions.diagnosis.cells import hardest_items, interaction_cells, lowest_rates
from gtheory.decisions.diagnosis.levels import Levels, examine
from gtheory.decisions.diagnosis.parts import Parts
from gtheory.decisions.diagnosis.sources import Sources
from gtheory.decisions.weights import Scenario
from gtheory.models.fit import Fit
from gtheory.responses.observations import Observations

_MOST_INTERACTIONS = 5  # a convention that bounds the time
_LEVEL_COLUMNS = [
    *("facet", "level", "n", "mean", "bias", "low", "high", "noise", "noise_low", "noise_high"),
    *("noisy", "biased", "flagged", "slope", "pattern", "gain"),
]
_CELL_COLUMNS = ["effect", "cell", "n", "deviation", "low", "high", "flagged"]


def _stack(tables: Sequence[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns).astype({"flagged": bool})


def _levels(
    fit: Fit, observations: Observations, case: Scenario | None, coefficient: str, parts: Parts
) -> Iterator[tuple[str, Levels]]:
    """Each facet outside the object whose levels can be compared, with the gain from leaving each level out."""
    measured, fixed = (case.measured, case.fixed) if case else (frozenset(), frozenset())
    for facet in (facet for facet in fit.lattice.named if facet not in measured):
        progress.announce(f"Diagnosis: each {facet}")
        is_panel = case is not None and facet in parts.repeats
        if levels := examine(observations, fit, facet, fixed, is_rate=case is None, is_panel=is_panel):
            table = levels.table
            table["gain"] = np.nan
            if case is not None:
                flagged = table["flagged"].to_numpy()
                without = changes.without_levels(observations, fit, case, coefficient, facet, flagged)
                table["gain"], table["coefficient_without"] = without - case.value(coefficient), without
            yield facet, levels


def _flag_rates(found: dict[str, Levels], fit: Fit, sources: Sources) -> None:
    """The scatter of rates is not error, and of two levels neither stands out unless their facet is a large source."""
    for facet, levels in found.items():
        is_large = not sources.table["small"].get(fit.lattice.label(fit.lattice.closure([facet])), True)
        levels.table["flagged"] &= levels.table["biased"] & (is_large or len(levels.table) > 2)


def _cells(fit: Fit, observations: Observations, sources: Sources) -> list[pd.DataFrame]:
    large = [effect for effect, small in zip(sources.effects, sources.table["small"], strict=True) if not small]
    interactions = [e for e in large if e != fit.lattice.top and len(fit.lattice.primaries(e)) > 1]
    return [interaction_cells(observations, fit, effect) for effect in interactions[:_MOST_INTERACTIONS]]


def _items(observations: Observations, parts: Parts, found: dict[str, Levels]) -> pd.DataFrame:
    """The hardest units, once biases are taken out, and the levels that do not follow the others."""
    offsets, kept = np.zeros(observations.layout.rows), np.ones(observations.layout.rows, dtype=bool)
    for facet in (facet for facet in parts.repeats if facet in found):
        table, codes = found[facet].table, observations.layout.of(facet).codes
        offsets += np.nan_to_num(table["bias"].to_numpy())[codes]
        if (follows := table["pattern"].isin(("", "camp")).to_numpy()).sum() > 1:
            kept &= follows[codes]
    if kept.any() and not kept.all():
        observations, offsets = observations.take(np.flatnonzero(kept)), offsets[kept]
    return hardest_items(observations, parts.unit, offsets)


def review(
    fit: Fit, observations: Observations | None, case: Scenario | None, coefficient: str, parts: Parts, sources: Sources
) -> tuple[dict[str, Levels], dict[str, pd.DataFrame]]:
    """What was found in each facet, and the tables by name. They are empty without data, or where nothing varies."""
    found, cells, items = dict[str, Levels](), [], pd.DataFrame(columns=["item", "n", "disagreement"])
    if observations is not None and fit.raw.any():
        levelled = observations.levelled(case.fixed) if case else observations
        found = dict(_levels(fit, observations, case, coefficient, parts))
        if case is None:
            _flag_rates(found, fit, sources)
        progress.announce("Diagnosis: cells and items")
        cells = [*(levels.label_cells for levels in found.values()), *_cells(fit, levelled, sources)]
        items = _items(observations, parts, found) if case else lowest_rates(observations, parts.unit)
    levels = _stack([levels.table for levels in found.values()], _LEVEL_COLUMNS)
    return found, {"levels": levels, "cells": _stack(cells, _CELL_COLUMNS), "items": items}
