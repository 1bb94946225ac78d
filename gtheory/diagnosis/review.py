"""The review of the data behind a G-study: all the tables from which findings are written."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtheory.data.observations import Observations
from gtheory.data.structure import describe_groups
from gtheory.design.lattice import Array, Effect
from gtheory.design.roles import role
from gtheory.diagnosis.cells import category_table, hardest_items, interaction_cells
from gtheory.diagnosis.levels import Levels, examine, harm_of_flagged
from gtheory.diagnosis.sources import Sources, rank_sources
from gtheory.dstudy.projection import Case
from gtheory.errors import GTheoryError
from gtheory.estimation.fit import Fit, estimate
from gtheory.notes import Note
from gtheory.wording import count, join, plural

_REFIT_WORK = 40_000_000
_MOST_INTERACTIONS = 5
_LEVEL_COLUMNS = [
    "facet",
    "level",
    "n",
    "mean",
    "bias",
    "low",
    "high",
    "noise",
    "noise_low",
    "noise_high",
    "noisy",
    "biased",
    "flagged",
]
_CELL_COLUMNS = ["effect", "cell", "n", "deviation", "low", "high", "flagged"]


@dataclass(frozen=True)
class Review:
    fit: Fit
    case: Case | None  # None where the scores are agreement rates
    coefficient: str
    threshold: float
    sources: Sources
    levels: pd.DataFrame
    cells: pd.DataFrame
    categories: pd.DataFrame
    items: pd.DataFrame
    notes: list[Note]


def _stack(tables: Sequence[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns).astype({"flagged": bool})


def _add_refits(
    observations: Observations, fit: Fit, case: Case, coefficient: str, found: dict[str, Levels]
) -> list[Note]:
    """Give flagged levels the coefficient of the same design, with the components estimated without them."""
    layout = observations.layout
    flagged = [
        (-harm, facet, code) for facet, levels in found.items() for code, harm in harm_of_flagged(levels.table).items()
    ]
    method, base, cost = fit.method, 0.0, (layout.rows + 5_000) * len(layout.lattice.effects)
    slower = 20 * max(len(fit.by_category), 1) if method == "reml" else 1
    if slower > 1 and cost * slower * len(flagged) > _REFIT_WORK:  # ANOVA gives the change quickly
        method, whole = "anova", estimate(observations, "anova", "zero", None, 0)
        base = case.value(coefficient) - case.value(coefficient, whole.estimates)
    most = max(3, _REFIT_WORK // cost)
    for levels in found.values():
        levels.table["coefficient_without"] = np.nan
    for _, facet, code in sorted(flagged)[:most]:
        try:
            refit = estimate(observations.take(np.flatnonzero(layout.of(facet).codes != code)), method, "zero", None, 0)
        except GTheoryError:  # too few levels are left
            continue
        found[facet].table.loc[code, "coefficient_without"] = np.clip(
            base + case.value(coefficient, refit.estimates), 0, 1
        )
    notes = []
    if flagged:
        message = (
            "The coefficient without a flagged level is for a design of the same size. It is optimistic, since the "
            "level was picked from these same data."
        )
        notes.append(
            Note(
                "in_sample",
                message + (f" It is given for the {most} that add most error." if len(flagged) > most else ""),
            )
        )
    return notes


def _unit(fit: Fit, case: Case | None) -> tuple[Effect, list[str]]:
    """What coders disagree about, and the facets of the coders."""
    lattice = fit.lattice
    measured = case.setting.measured if case else frozenset()
    coders = [facet for facet in lattice.named if role(facet) == "coder" and facet not in measured]
    unit = frozenset(lattice.named).difference(*map(lattice.inside, coders))
    if coders and unit:
        return unit, coders
    outermost = [effect for effect in lattice.effects if len(effect) == 1]
    return measured or max(outermost, key=fit.shape.count if fit.shape else len), []


def review(
    fit: Fit, observations: Observations | None, case: Case | None, coefficient: str, threshold: float
) -> Review:
    lattice, sources = fit.lattice, rank_sources(fit, case, coefficient, threshold)
    weights: Array = np.ones(len(fit.estimates)) if case is None else case.weights.error(coefficient)[0]
    unit, coders = _unit(fit, case)
    found: dict[str, Levels] = {}
    cells, notes, items = [], [], pd.DataFrame(columns=["item", "n", "disagreement"])
    if observations is None:
        message = (
            "Levels, cells, confusions and hard items are unavailable: they need the raw "
            "data, and this study has only its components."
        )
        notes.append(Note("no_raw_data", message))
    elif fit.raw.any():
        facets = [facet for facet in lattice.named if case is None or facet not in case.setting.measured]
        fixed = case.setting.fixed if case else frozenset()
        found = {facet: levels for facet in facets if (levels := examine(observations, fit, facet, fixed))}
        if skipped := [plural(facet) for facet in facets if facet not in found]:
            notes.append(
                Note(
                    "levels_unavailable",
                    f"Single {join(skipped)} cannot be examined: each has one score, or none to be compared with.",
                )
            )
        offsets = np.zeros(observations.layout.rows)
        for facet, levels in found.items():
            cells.append(levels.label_cells)
            notes += describe_groups(facet, levels.groups) if not lattice.parents[facet] else []
            if facet in coders:
                offsets += np.nan_to_num(levels.table["bias"].to_numpy())[observations.layout.of(facet).codes]
            if levels.examined < len(fit.by_category):
                notes.append(
                    Note(
                        "categories_examined",
                        f"The bias of {plural(facet)} was examined in the "
                        f"{count(levels.examined, 'commonest category')}.",
                    )
                )
        if case is not None:
            notes += _add_refits(observations, fit, case, coefficient, found)
        large = [effect for effect, small in zip(sources.effects, sources.table["small"], strict=True) if not small]
        interactions = [effect for effect in large if effect != lattice.top and len(lattice.primaries(effect)) > 1]
        cells += [interaction_cells(observations, fit, effect) for effect in interactions[:_MOST_INTERACTIONS]]
        items = hardest_items(observations, unit, offsets)
    level_table = _stack([levels.table for levels in found.values()], _LEVEL_COLUMNS)
    categories = category_table(fit, observations, weights, unit)
    return Review(
        fit, case, coefficient, threshold, sources, level_table, _stack(cells, _CELL_COLUMNS), categories, items, notes
    )
