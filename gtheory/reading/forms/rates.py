"""Rates of agreement: a table of studies, each with its size, or a rate for each cell of a design."""

from typing import Any

import numpy as np

from gtheory.core.errors import Note
from gtheory.core.wording import quote
from gtheory.data.rates import is_coefficient
from gtheory.design.roles import says, says_size, stems
from gtheory.reading.columns import Profile
from gtheory.reading.forms.sheet import MOST_COLUMNS, Sheet, design_of, which_column
from gtheory.reading.reading import Reading

_SHARES = {"rate", "share", "proportion", "percent", "percentage", "pct", "icc"}
_EVENTS = {"event", "agreed", "agreement", "match"}
_STUDIES = {"study", "paper", "article", "author", "citation"}
_MOST_STEPS = 11  # a column of agreement with no more values may be a rating, from disagree to agree


def _is_size(column: Profile) -> bool:
    return says_size(column.name) and column.is_whole and column.values[-1] > 1


def _is_rate(column: Profile, is_sized: bool) -> bool:
    if len(column.values) < 2 or column.values[0] < -1 or column.values[-1] > 100:
        return False
    if is_sized and (says(column.name, "rate") or stems(column.name) & _SHARES):
        return not column.is_whole or column.values[-1] > _MOST_STEPS
    return says(column.name, "rate") and len(column.values) > _MOST_STEPS


def _counts_events(column: Profile, size: Profile) -> bool:
    """Whether a column counts the agreements: "agreements" does, and "agreement" is a percentage."""
    is_headed = bool(stems(column.name) & _EVENTS) and not column.name.casefold().endswith("agreement")
    return is_headed and column.is_whole and not np.any(np.array(column.numbers) > np.array(size.numbers))


def as_rates(sheet: Sheet) -> Reading | None:
    """Rates in a design are diagnosed, each by its number of items. They are pooled where each is a study."""
    if sheet.told("object") or sheet.table.frame.shape[1] > MOST_COLUMNS:
        return None
    sizes = [column for column in sheet.columns if _is_size(column) and not stems(column.name) & _EVENTS][:1]
    events = [column for column in sheet.columns for size in sizes if _counts_events(column, size)]
    rates = [column for column in sheet.columns if _is_rate(column, bool(sizes)) and column not in events]
    measures = [column for column in rates + events if column.name in sheet.told("score", "label")]
    if not sheet.told("score", "label"):
        measures = [column for column in rates if column.name == "pairwise"] or events[:1] or rates
        if not sizes and any(column.part == "label" and column not in rates + events for column in sheet.columns):
            return None
    if not measures:
        return None
    rate = measures[0]
    is_own_table = bool(sizes) and sizes[0].name == "n_items"  # in which figures follow the facets
    before = sheet.columns[: sheet.columns.index(sizes[0])] if is_own_table else sheet.columns
    ids = [c for c in before if c not in (*sizes, *rates, *events) and len(c.levels) > 1 and not c.blank]
    ids = [column for column in ids if column.is_whole or column.numbers is None]
    facets: list[Profile] = []
    for column in ids:
        if not column.is_unique and sheet.cells([*facets, column]).size > sheet.cells(facets).size:
            facets.append(column)
    are_studies = any(stems(c.name) & _STUDIES or (c.is_unique and c.numbers is None) for c in ids)
    is_grid = len(facets) > 1 and sheet.cells(facets).size == sheet.rows and not (are_studies and sizes)
    design = sheet.given.get("design") or (design_of(facets, False) if is_grid else None)
    roles = {column.name: ("size", "It says how many items a rate rests on.") for column in sizes}
    roles[rate.name] = ("rate", "It holds agreement that was already worked out.")
    fields: dict[str, Any] = {"score": (rate.name,), "questions": which_column(measures, "the rates")}
    if design and rate in rates and sheet.given.get("analysis") != "meta":
        roles |= {column.name: ("facet", "It tells the rates apart.") for column in facets}
        options: dict[str, Any] = {"rates": True}
        if sizes and not is_coefficient(rate.name) and "unused_counts" not in (sheet.given.get("accept") or ()):
            options["size"] = sizes[0].name
        return sheet.reading("rates", roles, design=design, analysis="diagnose", options=options, **fields)
    if sizes:
        options = {"n": sizes[0].name, "rate" if rate in rates else "events": rate.name}
        return sheet.reading("rates", roles, analysis="meta", options=options, **fields)
    if len(facets) > 1 and not are_studies:
        return None
    message = (
        f"{quote(rate.name)} holds rates of agreement, one for each row. To pool them, add a column n that says how "
        "many items each rests on."
    )
    return sheet.reading("rates", roles, score=(rate.name,), notes=(Note("no_sizes", message, warning=True),))
