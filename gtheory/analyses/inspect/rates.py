"""Whether the coders work in groups on shared items, so that the groups' agreement rates can be studied."""

from collections.abc import Sequence
from dataclasses import dataclass

from gtheory.core import limits
from gtheory.data.structure import infer
from gtheory.design.design import Design
from gtheory.design.roles import says
from gtheory.reading.columns import Profile, crossed
from gtheory.reading.reading import Reading

# Conventions.
_FEWEST_ITEMS = 5  # behind the average rate
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Rates:
    """How to get from labels to each group's agreement rates, and the design of those rates."""

    item: tuple[str, ...]
    coder: str
    group: str
    by: tuple[str, ...]
    design: str


def _is_group(column: Profile, coder: Profile) -> bool:
    """Its heading says so, or it shares the coders out evenly among three groups or more."""
    if column is coder or column.blank or len(column.levels) < 2:
        return False
    if column.part != "aside" and says(column.name, "panel"):
        return True
    if column.part is not None or len(column.levels) < 3 or not column.follows(coder.cells):
        return False
    members = column.cells.sums(1 / coder.cells.counts[coder.cells.codes]).round()
    return len(set(members)) == 1


def _route(columns: Sequence[Profile], reading: Reading, coder: Profile, group: Profile) -> Rates | None:
    rows = len(coder.codes)
    named = (*Design(str(reading.design)).facets, reading.by)
    facets = [column for column in columns if column not in (coder, group) and column.name in named]
    items = [column for column in facets if column.name in reading.item]
    if not items:
        return None
    item = max(items, key=lambda column: (column.part == "item", len(column.levels)))
    units = crossed([*facets, group], rows)
    is_shared = crossed(facets, rows).size <= units.size / 2
    if not is_shared or (units.counts > 1).mean() < _NEARLY_ALL or units.cross(coder.cells).size < rows:
        return None

    by = [group]
    contexts = group.cells
    for column in sorted(columns, key=lambda one: (one not in facets, -len(one.levels), one.name)):
        if column in (item, coder, group) or column.name in reading.score or column.part in ("aside", "summary"):
            continue
        finer = contexts.cross(column.cells)
        is_crossed = len(column.levels) > 1 and finer.size >= _NEARLY_ALL * contexts.size * len(column.levels)
        is_context = not column.blank and column.follows(units) and units.size >= _FEWEST_ITEMS * finer.size
        if is_crossed and is_context and len(by) < limits.FACETS:
            by.append(column)
            contexts = finer
    if len(by) < 2:
        return None
    ids = {column.name: column.cells for column in columns if column in by}
    unit = tuple(column.name for column in facets if column not in by)
    return Rates(unit, coder.name, group.name, tuple(ids), infer(ids)[0].text())


def find_rates(columns: Sequence[Profile], reading: Reading) -> Rates | None:
    """Return the way to the rates, for labels that are classes. Amounts are better studied as they are."""
    if not (reading.is_label and reading.design):
        return None
    coders = [column for column in columns if column.name == reading.coder or column.part == "coder"]
    for coder in coders:
        if coder.blank or says(coder.name, "panel"):
            continue
        for group in columns:
            is_group = group.name not in reading.score and _is_group(group, coder)
            if is_group and (rates := _route(columns, reading, coder, group)):
                return rates
    return None
