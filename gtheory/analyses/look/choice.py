"""The reading of a file that a report goes by, or the commands to choose from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gtheory import arguments, limits
from gtheory.analyses.commands import Input
from gtheory.analyses.look.draft import FOR_ALL, ON_VALUES, Roles
from gtheory.design.design import Design
from gtheory.documents.front import reading as prose
from gtheory.errors import DataError, GTheoryError
from gtheory.io.files import Source
from gtheory.io.table import Table, encode
from gtheory.responses.coding import Coding
from gtheory.responses.observations import Observations, read_observations
from gtheory.responses.survey import Reading, Survey, survey
from gtheory.responses.survey.columns import part_of
from gtheory.responses.survey.marked import edge_columns
from gtheory.responses.survey.subjects import (
    is_rate,
    likely_coder,
    likely_fixed,
    likely_models,
    likely_objects,
    likely_schemes,
    likely_strata,
    may_judge,
    without_groupings,
)
from gtheory.wording import join

_OF_DESIGN = ("without", "nested", "crossed")  # the doubts that a design settles
_FOR_SPANS = ("lengths", "seen")
_ON_A_DESIGN = ("design", "object", "by", "within", "fixed", "candidates", "target", "cost", "method", "drop")


def _readings(found: Survey, told: Reading, score: str | None) -> list[Reading]:
    """The caller's design takes the place of the survey's, and of its doubts about that."""
    if told.design is None:
        return list(found.readings)
    own: dict[str, Any] = {"design": told.design, "drop": told.drop, "duplicates": told.duplicates, "is_tally": False}
    readings = [
        replace(one, assumes=tuple(a for a in one.assumes if a[0] not in _OF_DESIGN), **own) for one in found.readings
    ]
    distinct = list({one.assumes: one for one in readings}.values())
    return distinct or ([replace(told, label=score)] if score else [])


def _as_rubric(readings: Sequence[Reading], found: Survey) -> list[Reading]:
    """Rival columns of scores may be the criteria of one rubric."""
    scores = [r.label for r in readings if [*dict(r.assumes)] == ["label"] and not (r.options or r.by or r.scale)]
    if len(scores) < max(2, len(readings)) or set(found.columns["holds"][scores]) != {"numbers"}:
        return []
    keep = tuple(str(name) for name in found.columns.index if name not in scores)
    together = replace(readings[0], label="score", by="criterion", options={"wide": "criterion", "keep": keep})
    return [replace(together, assumes=(("label", f"all of {join(scores)}, each a criterion"),))] * (
        "criterion" not in keep
    )


def _answers(reading: Reading, given: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that choose a reading, beside those already given."""
    doubts, own = dict(reading.assumes), {key: getattr(reading, key) for key in (*ON_VALUES, "by")}
    if doubts.get("order") == "no" or "score" in doubts:
        own["scale"] = "nominal" if "order" in doubts else "interval"
    if not (reading.analysis or reading.is_tally):
        is_named = bool(reading.options or doubts.keys() & {*_OF_DESIGN, "header", "label"})
        own |= {"design": reading.design, "score": reading.label, "drop": reading.drop} if is_named else {}
    return {key: value for key, value in {**own, **given}.items() if value not in (None, ())}


def _objects(
    reading: Reading, rows: Observations, coder: str | None, given: Mapping[str, Any], source: Input
) -> list[str]:
    lattice, is_label = Design(reading.design or "")._lattice, rows.response.is_categorical
    levels = {facet: part.size for facet, part in rows.ids.items()}
    if "object" in given:
        return [f for text in arguments.names(given["object"]) for f in lattice.mentioned(text, "object")]
    if is_label and coder is None and len(lattice.named) > 1 and all(map(part_of, lattice.named)):
        raise DataError(prose.no_coders(lattice.named))
    if len(objects := likely_objects(lattice, levels, coder, reading.item, is_label)) == 1:
        return objects[0]
    flags, choices = _answers(reading, given), objects or [[facet] for facet in lattice.named]
    raise DataError(
        prose.object_choices([(c, source.command("report", reading, flags | {"object": c})) for c in choices])
    )


def _parts(reading: Reading, table: Table, given: Mapping[str, Any], source: Input) -> list[Observations]:
    """The rows of each group, which one page can hold only if all are classes or all are scores."""
    coding = Coding.checked(reading.scale, reading.order, reading.missing, reading.merge, reading.empty)
    codes, names = encode(table.column(reading.by)) if reading.by else (np.zeros(len(table.frame)), [""])
    limits.check(len(names), limits.BY_GROUPS, f"values of {reading.by} to analyse apart", "Make it a facet instead.")
    facets = Design(reading.design or "").facets
    parts = [
        read_observations(table.take(np.flatnonzero(codes == k)), facets, reading.label, coding, "replicates", "")
        for k in range(len(names))
    ]
    if len({part.response.is_categorical for part in parts}) > 1:
        by, rest = str(reading.by), {key: value for key, value in given.items() if key != "by"}
        each = [reading.assuming("part", f"{by} is {v}", by=None, where={**reading.where, by: v}) for v in names]
        raise DataError(prose.choices([(r.assumes, source.command("report", r, _answers(r, rest))) for r in each]))
    return parts


def cast(reading: Reading, table: Table, given: Mapping[str, Any], source: Input) -> tuple[Reading, Roles]:
    """The part that each facet plays, and the reading as those parts refine it."""
    lattice = Design(reading.design or "")._lattice
    parts = _parts(reading, table, given, source)
    rows, values = parts[0], max(len(part.response.coded()[1]) for part in parts)
    if not (is_label := rows.response.is_categorical) and "object" not in given and is_rate(reading.label, values):
        return reading, Roles(None, [], [], [], [], {}, False)
    levels = {facet: part.size for facet, part in rows.ids.items()}
    is_free = not (reading.by or reading.drop or given.keys() & {"design", "object", "fixed"})
    for scheme in likely_schemes(levels)[:1] if is_label and is_free and len(levels) > 2 else ():
        reading = replace(reading, by=scheme, design=(lattice := lattice.without(scheme)).text())
    coder = likely_coder(lattice, reading.coder, is_label)
    measured = _objects(reading, rows, coder, given, source)
    rest = [facet for facet in lattice.named if facet not in lattice.closure(measured)]
    if coder is None and len(rest) == 1 and (is_label or may_judge(rest[0])):
        coder = rest[0]
    is_judged = coder in lattice.named and {*lattice.named} - lattice.closure(measured) == {coder}
    if is_judged and not (is_label or reading.scale or reading.duplicates == "mean") and values == 2:
        reading, is_label = replace(reading, scale="nominal"), True  # yes or no, written as numbers
    models = _unless_none(arguments.names(given.get("candidates")))
    if models and coder is None:
        raise GTheoryError("`candidates` are coders, and no column's heading shows it to hold the coders.")
    apart = {str(coder): models}
    if "candidates" not in given and coder and coder not in measured:
        models, apart = likely_models(table, coder)
    within = _unless_none(arguments.names(given["within"])) if "within" in given else likely_strata(lattice, measured)
    if is_label and not (given.keys() & {"design", "object"} or within or reading.drop):
        reading = replace(reading, design=without_groupings(lattice, table, measured).text())
    fixed = (
        _unless_none(arguments.names(given["fixed"])) if "fixed" in given else likely_fixed(lattice, levels, measured)
    )
    return reading, Roles(coder, measured, within, fixed, models, apart, is_label)


def _unless_none(names: Sequence[str]) -> list[str]:
    return [] if list(names) == ["none"] else list(names)


def _check_use(reading: Reading, given: Mapping[str, Any]) -> None:
    if reading.analysis:
        taken = (*_FOR_SPANS, "merge", *FOR_ALL) if reading.analysis == "spans" else FOR_ALL
        idle, what = [key for key in given if key not in taken], "spans" if reading.analysis == "spans" else "a corpus"
    else:
        idle = [key for key in given if key in (*_FOR_SPANS, *(_ON_A_DESIGN if reading.is_tally else ()))]
        what = "counts of labels" if reading.is_tally else "labels or scores of whole items"
    if idle:
        raise GTheoryError(f"The data were read as {what}, to which `{idle[0]}` does not apply. Leave it out.")


def chosen(data: Source, source: Input, given: Mapping[str, Any]) -> tuple[Reading, Survey, Table]:
    """`given` has the options of the report that the caller set."""
    settled = {key: given[key] for key in (*ON_VALUES, "design", "by", "drop") if key in given}
    settled |= {key: tuple(arguments.listed(settled.get(key))) for key in ("order", "missing", "drop")}
    told, score, rows = Reading("", **settled), given.get("score"), (source.options["where"], source.options["exclude"])
    found, table = survey(data, Design(told.design).facets if told.design else (), score, *rows, told)
    if not (readings := _readings(found, told, score)):
        raise DataError(prose.no_reading([note.message for note in found.notes if note.code.endswith("_problem")]))
    edges = [] if told.design else edge_columns(list(map(str, found.columns.index)))
    if any({*edges} & {*reading.item} for reading in readings):
        raise DataError(prose.perhaps_spans(edges))
    if len(readings) > 1 or readings[0].assumes:
        each = [*_as_rubric(readings, found), *readings]
        raise DataError(prose.choices([(r.assumes, source.command("report", r, _answers(r, given))) for r in each]))
    reading = readings[0]
    if reading.is_tally and reading.design and reading.scale in ("interval", "ordinal"):
        reading = replace(reading, is_tally=False)
    _check_use(reading, given)
    return reading, found, table
