"""The review of the data behind a G-study: all the tables from which findings are written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtheory.decisions.diagnosis import changes
from gtheory.decisions.diagnosis.cells import category_table, hardest_items, interaction_cells
from gtheory.decisions.diagnosis.levels import Levels, examine
from gtheory.decisions.diagnosis.parts import Parts, parts_of
from gtheory.decisions.diagnosis.remarks import review_notes
from gtheory.decisions.diagnosis.sources import Sources, rank_sources
from gtheory.decisions.projection import project
from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Array, Effect
from gtheory.models.fit import Fit
from gtheory.models.shares import percentages
from gtheory.notes import Note
from gtheory.responses.observations import Observations

_MOST_INTERACTIONS = 5
_LEVEL_COLUMNS = [
    *("facet", "level", "n", "mean", "bias", "low", "high", "noise", "noise_low", "noise_high"),
    *("noisy", "biased", "flagged", "slope", "pattern", "gain"),
]
_CELL_COLUMNS = ["effect", "cell", "n", "deviation", "low", "high", "flagged"]


@dataclass(frozen=True)
class Review:
    fit: Fit
    case: Scenario | None  # None where the scores are agreement rates
    coefficient: str
    threshold: float
    sources: Sources
    levels: pd.DataFrame
    cells: pd.DataFrame
    categories: pd.DataFrame
    items: pd.DataFrame
    notes: list[Note]
    parts: Parts
    by_facet: dict[str, Levels]
    overall: tuple[float, float, float]  # the coefficient and its limits
    residual_percent: float
    without_source: dict[Effect, changes.SourceChange]
    if_fixed: dict[str, float]
    if_turned: dict[str, float]  # for a facet with reversed levels


def _stack(tables: Sequence[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns).astype({"flagged": bool})


def _levels(
    fit: Fit, observations: Observations, case: Scenario | None, coefficient: str, parts: Parts
) -> Iterator[tuple[str, Levels]]:
    """Each facet outside the object whose levels can be compared, with the gain from leaving each level out."""
    measured, fixed = (case.measured, case.fixed) if case else (frozenset(), frozenset())
    for facet in (facet for facet in fit.lattice.named if facet not in measured):
        is_panel = case is not None and facet in parts.repeats
        if levels := examine(observations, fit, facet, fixed, is_rate=case is None, is_panel=is_panel):
            table = levels.table
            table["gain"] = np.nan
            if case is not None:
                without = changes.without_levels(
                    observations, fit, case, coefficient, facet, table["flagged"].to_numpy()
                )
                table["gain"], table["coefficient_without"] = without - case.value(coefficient), without
            yield facet, levels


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
    fit: Fit, observations: Observations | None, case: Scenario | None, coefficient: str, threshold: float
) -> Review:
    sources = rank_sources(fit, case, coefficient, threshold)
    weights: Array = np.ones(len(fit.estimates)) if case is None else case.weights.error(coefficient)[0]
    parts = parts_of(fit, case.measured, case.fixed) if case else parts_of(fit, frozenset())
    found: dict[str, Levels] = {}
    cells, if_turned, items = [], {}, pd.DataFrame(columns=["item", "n", "disagreement"])
    if observations is not None and fit.raw.any():
        levelled = observations.levelled(case.fixed) if case else observations
        found = dict(_levels(fit, observations, case, coefficient, parts))
        cells = [*(levels.label_cells for levels in found.values()), *_cells(fit, levelled, sources)]
        items = _items(observations, parts, found)
        for facet, levels in found.items():
            if case and len(codes := np.flatnonzero(levels.table["pattern"] == "reversed")):
                if_turned[facet] = changes.turned(observations, fit, case, coefficient, facet, codes)
    row = project([case]).iloc[0] if case else {}
    value, low, high = (float(row.get(coefficient + end, np.nan)) for end in ("", "_low", "_high"))
    return Review(
        fit=fit,
        case=case,
        coefficient=coefficient,
        threshold=threshold,
        sources=sources,
        levels=_stack([levels.table for levels in found.values()], _LEVEL_COLUMNS),
        cells=_stack(cells, _CELL_COLUMNS),
        categories=category_table(fit, observations, weights, parts.unit),
        items=items,
        notes=list(review_notes(fit, case, found, observations is not None)),
        parts=parts,
        by_facet=found,
        overall=(value, low, high),
        residual_percent=float(percentages(np.maximum(fit.raw, 0.0))[-1]),
        without_source={e: changes.without_source(case, coefficient, e) for e in sources.effects} if case else {},
        if_fixed=dict(changes.if_fixed(case, coefficient)) if case else {},
        if_turned=if_turned,
    )
