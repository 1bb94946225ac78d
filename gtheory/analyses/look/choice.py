"""The reading of a file that a report goes by, or the commands to choose from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gtheory import arguments
from gtheory.analyses.commands import Input
from gtheory.analyses.look.draft import FOR_ALL, ON_VALUES
from gtheory.design.design import Design
from gtheory.documents.front import reading as prose
from gtheory.errors import DataError, GTheoryError
from gtheory.io.files import Source
from gtheory.io.table import Table
from gtheory.responses.survey import Reading, Survey, survey
from gtheory.responses.survey.marked import edge_columns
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
    assumes = (("label", f"all of {join(scores)}, each a criterion"),)
    return [] if "criterion" in keep else [replace(together, assumes=assumes)]


def answers(reading: Reading, given: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that choose a reading, beside those already given."""
    doubts, own = dict(reading.assumes), {key: getattr(reading, key) for key in (*ON_VALUES, "by")}
    if doubts.get("order") == "no" or "score" in doubts:
        own["scale"] = "nominal" if "order" in doubts else "interval"
    if not (reading.analysis or reading.is_tally):
        is_named = bool(reading.options or doubts.keys() & {*_OF_DESIGN, "header", "label"})
        own |= {"design": reading.design, "score": reading.label, "drop": reading.drop} if is_named else {}
    return {key: value for key, value in {**own, **given}.items() if value not in (None, ())}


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
        raise DataError(prose.choices([(r.assumes, source.command("report", r, answers(r, given))) for r in each]))
    reading = readings[0]
    if reading.is_tally and reading.design and reading.scale in ("interval", "ordinal"):
        reading = replace(reading, is_tally=False)
    _check_use(reading, given)
    return reading, found, table
