"""The design that the facets of a long table show. Every threshold here is a convention."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from gtheory.core.errors import DataError, MismatchError, Note
from gtheory.core.wording import count, plural, quote, quoted
from gtheory.data.alpha import quick_alpha
from gtheory.data.observations import read_ids
from gtheory.data.structure import check_design, infer, position_notes, reduced_layouts
from gtheory.design.lattice import Lattice
from gtheory.design.partitions import Layout, Partition
from gtheory.design.roles import noun_of, says, words_of
from gtheory.io.table import Table
from gtheory.reading.columns import Profile, crossed
from gtheory.reading.doubts import Given, ask
from gtheory.reading.facets import FEW_REPEATS, Parts, is_circumstance
from gtheory.reading.judgments import MOST_PARTS

NO_ROLES = (
    "One cannot tell which columns hold the items, the coders and the labels. Name them with `design` and `score`, "
    "or say how the table is laid out with `wide` or `layout`."
)
_NO_TRACE = 0.05  # of the differences within cells, up to which a facet's recurring ids do not account for them


@dataclass
class Structure:
    """A design, with the keywords that it needs and the notes on what was chosen."""

    lattice: Lattice
    options: dict[str, Any] = field(default_factory=dict)  # any of by, duplicates, drop and method
    choices: list[Note] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def stated(self, lattice: Lattice) -> Given:
        """The keywords that settle on this design instead."""
        return {"design": lattice.text(), **self.options}


def misfit_of(lattice: Lattice, ids: Mapping[str, Partition], has_repeats: bool) -> MismatchError | None:
    """Why no G-study of this design could be fitted to these ids, or None if one could."""
    try:
        check_design(Layout(lattice.for_data(has_repeats), ids))
    except MismatchError as error:
        return error
    return None


def _ask_about_repeats(structure: Structure, facets: list[Profile], left_over: list[Profile], parts: Parts) -> None:
    """Ask about a column left over that tells the repeats apart."""
    rows = len(facets[0].codes)
    cells = crossed(facets, rows)
    left_over = [column for column in left_over if not is_circumstance(column, cells, parts)]
    for column in left_over if rows - cells.size >= FEW_REPEATS else ():
        if len(column.levels) <= MOST_PARTS and cells.cross(column.cells).size == rows:
            name = column.name
            if column.blank and parts[name] in ("occasion", "repeat"):  # only some coders judged again
                return
            answers: dict[str, Given] = {} if "by" in structure.options else {f"each {name} is apart": {"by": name}}
            answers |= {f"you want only {name} {level}": {"where": {name: level}} for level in column.levels[:2]}
            if column.blank:
                others = {level: [one for one in column.levels if one != level] for level in column.levels[:2]}
                answers = {
                    f"the rows count where {name} is {level} or blank": {"exclude": {name: rest}}
                    for level, rest in others.items()
                    if rest
                }
                answers[f"the rows count where {name} is blank"] = {"exclude": {name: column.levels}}
            answers["they are repeats of one judgment"] = {"duplicates": "replicates"}
            text = (
                f"{count(rows - cells.size, 'row')} repeat an earlier one but for {quote(name)}. Taken as repeats, "
                "all that differs between them counts as error. What are they?"
            )
            ask("repeats", text, answers)


def _leaves_no_trace(label: Profile, name: str, ids: Mapping[str, Partition], others: Sequence[str]) -> bool:
    """Whether scores with the same id in this facet are no more alike for it, overall or within any of the `others`.

    The figures are then nearly the same whether the facet is crossed or nested.
    """
    if label.numbers is None or not np.isfinite(label.numbers).all():
        return False
    whole = Partition.whole(len(label.codes))
    cells = reduce(Partition.cross, (ids[other] for other in ids if other != name), whole)
    departures = np.where(
        cells.counts[cells.codes] > 1, label.numbers - cells.means(label.numbers)[cells.codes], np.nan
    )
    groupings = [whole, *(ids[other] for other in others if ids[other].size < cells.size)]
    traces = [quick_alpha(ids[name].cross(grouping), departures) for grouping in groupings]
    return all(trace is not None and trace <= _NO_TRACE for trace in traces)


def _ask_about_nesting(structure: Structure, label: Profile, ids: Mapping[str, Partition], parts: Parts) -> None:
    """Ask where ids that look crossed may restart: coders in each group, or trials in each cell."""
    lattice = structure.lattice
    free = [name for name in lattice.named if not lattice.parents[name]]
    groups = [name for name in free if parts[name] == "group" or says(name, "panel")]
    groups = [name for name in groups if lattice.inside(name) == {name} and parts[name] != "item"]
    coders = [name for name in free if parts[name] == "coder" and name not in groups]
    items = max((ids[name].size for name in lattice.named if name not in coders), default=0)
    groups = [name for name in groups if ids[name].size < items]  # pairs may be what is judged
    if groups and coders and len(lattice.named) > 2:
        group = groups[0]
        people = plural(noun_of(coders[0]))
        answers = {
            f"each {group} has {people} of its own": structure.stated(lattice.nested(coders[0], [group])),
            f"the same {people} work in every {group}": structure.stated(lattice),
        }
        text = (
            f"The ids in {quote(coders[0])} recur in each {group}. If they are other people each time, strict and "
            f"lenient {people} make scores from different {plural(group)} harder to compare. Are they the same people?"
        )
        ask("reused_ids", text, answers)
    for name in free:
        if len(words_of(name)) == 1 and says(name, "numbered repeat") and len(lattice.named) > 1:
            nested = lattice.nested(name, lattice.top - lattice.inside(name))
            if _leaves_no_trace(label, name, ids, [other for other in lattice.named if other != name]):
                structure.lattice = nested
                message = f"Taken to be so, as it hardly moves the figure: {name} only numbers the repeats."
                structure.choices.append(Note("nested", message))
                return
            answers = {
                f"{name} only numbers the repeats": structure.stated(nested),
                f"each {name} is the same event throughout": structure.stated(lattice),
            }
            text = (
                f"The values of {quote(name)} recur for every item. If each is one event, what it does to all the "
                "scores alike does not count against their ranking. Do they mean the same?"
            )
            ask("nested", text, answers)


def structure_of(
    table: Table, facets: list[Profile], label: Profile, left_over: list[Profile], parts: Parts, given: Given
) -> Structure:
    """The design that the facets show. Criteria are analysed apart, where two facets are left."""
    rows = len(table.frame)
    by = _criterion(facets, parts, given)
    counted = [facet for facet in facets if parts[facet.name] != "repeat"]
    ids, levels, id_notes = read_ids(table, [facet.name for facet in counted if facet.name != by])
    lattice, choices = infer(ids)
    _require_second_scores(lattice, ids, parts, rows)
    for slot in (name for name in lattice.named if parts[name] == "slot" and not lattice.parents[name]):
        lattice = lattice.nested(slot, lattice.top - lattice.inside(slot))
    positions = [] if table.has_accounts else position_notes(ids, levels, lattice)
    structure = Structure(lattice, {"by": by} if by else {}, choices, id_notes + positions)

    repeats = rows - crossed(counted, rows).size if given.get("duplicates") in (None, "replicates") else 0
    if repeats and len(lattice.facets) > 1 and "duplicates" not in given:
        if counted == facets:
            _ask_about_repeats(structure, facets, left_over, parts)
            message = (
                f"{count(repeats, 'row')} of the table share a cell with an earlier one, and are taken as repeats. "
                "If they are corrections or copies, give `duplicates` as last or first instead."
            )
            choices.append(Note("repeats", message))
        structure.options["duplicates"] = "replicates"
    if by and not repeats:  # each analysis has one row for each cell
        firsts = np.unique(crossed([facet for facet in counted if facet.name != by], rows).codes, return_index=True)[1]
        cells = {name: part.take(firsts) for name, part in ids.items()}
    else:
        cells = ids
    layout = Layout(lattice.for_data(repeats > 0), cells)
    if layout.fill < (0.1 if len(lattice.facets) < 3 else 0.5):
        structure.options["method"] = "reml"

    misfit = misfit_of(lattice, cells, repeats > 0)
    if misfit is None:
        _ask_about_nesting(structure, label, ids, parts)
        return structure
    if reduced := list(reduced_layouts(layout)):
        message = "These data cannot tell some interactions from each other, so `drop` counts them as error."
        choices.append(Note("effects_dropped", message))
        structure.options |= {"drop": tuple(reduced[-1].lattice.drop_names), "method": "reml"}
        return structure
    designs = {}
    for name in lattice.named:
        smaller = infer({other: ids[other] for other in lattice.named if other != name})[0]
        is_needless = crossed([facet for facet in facets if facet.name != name], rows).size == rows
        if len(smaller.facets) > 1 and is_needless and not misfit_of(smaller, cells, repeats > 0):
            designs[name] = smaller
    if len(designs) == 1:
        [name] = designs
        rest = [facet for facet in facets if facet.name != name]
        structure = structure_of(table, rest, label, left_over, parts, given)
        structure.choices.append(Note("without", f"{quote(name)} is left out, as the data cannot show its effect."))
        return structure
    if designs:
        answers = {f"you can do without {name}": structure.stated(smaller) for name, smaller in designs.items()}
        ask("without", f"{misfit} Which facet can be left out?", answers)
    raise misfit


def _criterion(facets: Sequence[Profile], parts: Parts, given: Given) -> str | None:
    """The facet whose levels are analysed apart, if there is one."""
    criteria = [facet.name for facet in facets if parts[facet.name] == "criterion" and len(facet.levels) > 1]
    is_only_error = len(facets) == 2 and parts[facets[0].name] != "coder" and "score" in parts and "wide" in given
    return given.get("by") or (criteria[0] if criteria and not is_only_error else None)


def _require_second_scores(lattice: Lattice, ids: Mapping[str, Partition], parts: Parts, rows: int) -> None:
    """Refuse a table whose facets do not show several judgments of the same things."""
    once = [name for name in ids if parts[name] == "item" and ids[name].size == rows]
    if once:
        raise DataError(f"No {once[0]} was rated twice. To measure agreement, at least some need a second score.")
    edges = [name for name in ids if says(name, "start", "end") and parts[name] is None]
    if edges and any(says(name, "start") for name in parts) and any(says(name, "end") for name in parts):
        raise DataError(
            f"{quoted(edges)} may hold the edges of spans, but the other headings do not show which column is which. "
            "Name the columns doc, coder, start, end and label. If these are not spans, give `design` and `score`."
        )
    if not lattice.facets or (len(ids) == 1 and parts[lattice.named[0]] == "coder"):
        raise DataError(NO_ROLES)
