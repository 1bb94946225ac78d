"""Whether coders meet in groups over shared items, so that each group's agreement can be studied as a score."""

from collections.abc import Sequence

from gtheory import limits
from gtheory.design.design import Design
from gtheory.responses.structure import infer
from gtheory.responses.survey.columns import Profile, crossed, words_of
from gtheory.responses.survey.reading import Rates, Reading

_GROUPS = {"team", "pair", "group", "panel", "lab", "site", "centre", "center"}
_FEWEST_ITEMS = 5  # behind the average rate; a convention
_NEARLY_ALL = 0.9  # a convention


def _is_group(column: Profile, coder: Profile) -> bool:
    """Its heading says so, or it shares the coders out evenly among three groups or more."""
    if column is coder or column.blank or len(column.levels) < 2:
        return False
    if column.part != "aside" and _GROUPS & set(words_of(column.name)):
        return True
    if column.part is not None or len(column.levels) < 3 or not column.follows(coder.cells):
        return False
    return len(set(column.cells.sums(1 / coder.cells.counts[coder.cells.codes]).round())) == 1


def _route(columns: Sequence[Profile], reading: Reading, coder: Profile, group: Profile) -> Rates | None:
    rows, design = len(coder.codes), Design(str(reading.design)).facets
    facets = [c for c in columns if c not in (coder, group) and (c.name in design or c.name == reading.by)]
    if not (items := [column for column in facets if column.name in reading.item]):
        return None
    item = max(items, key=lambda column: (column.part == "item", len(column.levels)))
    units = crossed([*facets, group], rows)
    is_shared = crossed(facets, rows).size <= units.size / 2
    if not is_shared or (units.counts > 1).mean() < _NEARLY_ALL or units.cross(coder.cells).size < rows:
        return None
    by, contexts = [group], group.cells
    for column in sorted(columns, key=lambda c: (c not in facets, -len(c.levels), c.name)):
        if column in (item, coder, group) or column.name == reading.label or column.part in ("aside", "summary"):
            continue
        finer = contexts.cross(column.cells)
        is_crossed = len(column.levels) > 1 and finer.size >= _NEARLY_ALL * contexts.size * len(column.levels)
        is_context = not column.blank and column.follows(units) and units.size >= _FEWEST_ITEMS * finer.size
        if is_crossed and is_context and len(by) < limits.FACETS:
            by, contexts = [*by, column], finer
    if len(by) < 2:
        return None
    ids = {column.name: column.cells for column in columns if column in by}
    unit = tuple(column.name for column in facets if column not in by)
    return Rates(reading, unit, coder.name, group.name, tuple(ids), infer(ids)[0].text())


def find_rates(columns: Sequence[Profile], readings: Sequence[Reading]) -> Rates | None:
    """The route for the first reading whose labels are classes. Amounts are better studied as they are."""
    named = {column.name: column for column in columns}
    for reading in readings:
        is_classes = reading.scale == "nominal" or (reading.scale is None and named[reading.label].holds == "text")
        if not is_classes or reading.where or reading.is_tally or not reading.design:
            continue
        coders = [c for c in columns if c.name == reading.coder or c.part == "coder"]
        for coder in (c for c in coders if not c.blank and not _GROUPS & set(words_of(c.name))):
            for group in (c for c in columns if c.name != reading.label and _is_group(c, coder)):
                if found := _route(columns, reading, coder, group):
                    return found
    return None
