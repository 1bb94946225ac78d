"""From the spans in a tool's records to a table: which text they are in, and how their offsets count."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, quote, quoted
from gtheory.io.spans import (
    POINTS,
    UTF16,
    Annotation,
    Mark,
    assumed_seen,
    in_points,
    offset_fit,
    skipped_note,
    span_table,
    spans_of,
)
from gtheory.io.table import Table
from gtheory.io.tools.entries import Export, Reader, Visit, collect
from gtheory.io.tools.matching import reconcile

_Targeted = list[tuple[Visit, list[Mark]]]  # the visits that have spans on one target, each with those spans


@dataclass(frozen=True)
class _Work:
    """A visit's spans in one layer and one field, which may be none."""

    visit: Visit
    layer: str
    field: str
    marks: list[Mark]

    @property
    def text(self) -> str:
        return self.visit.texts.get(self.field, "")


def _total_fit(fits: Iterable[tuple[int, int]]) -> tuple[int, ...]:
    return tuple(map(sum, zip(*fits, strict=True)))


def _best_fit(text: str, marks: Sequence[Mark]) -> tuple[int, int]:
    return max(offset_fit(text, marks, POINTS), offset_fit(text, marks, UTF16))


def _choose_field(target: str, targeted: _Targeted) -> tuple[str, list[Note]]:
    """Choose the field that a target's spans fit best, since the exports do not name it."""
    fields = list(dict.fromkeys(field for visit, _ in targeted for field in visit.texts))
    if len(fields) == 1:
        return fields[0], []
    fits = {
        field: _total_fit(_best_fit(visit.texts.get(field, ""), marks) for visit, marks in targeted) for field in fields
    }
    best = [field for field in fields if fits[field] == max(fits.values())]
    if not best or not fits[best[0]][0]:
        raise DataError(f"The spans of {quote(target)} fit no field of the export. It must hold the text, not a link.")
    chosen = next((field for field in best if field in (target, "text")), best[0])
    if len(best) == 1 and all(mark.text is not None for _, marks in targeted for mark in marks):
        return chosen, []
    message = (
        f"The export does not say which field the spans of {quote(target)} are in. Of {quoted(fields)}, "
        f"{quote(chosen)} was taken: none fits them better."
    )
    return chosen, [Note("span_field", message, warning=len(best) > 1)]


def _split_by_layer(visits: Sequence[Visit]) -> tuple[list[_Work], list[Note]]:
    """Pair every visit with every layer of its project, so that marking nothing in a layer counts."""
    targets: dict[tuple[str, str], _Targeted] = defaultdict(list)
    for visit in visits:
        for target in dict.fromkeys(mark.target for mark in visit.marks):
            targets[visit.project, target].append((visit, [mark for mark in visit.marks if mark.target == target]))
    fields = {}
    notes = []
    layers: dict[str, set[tuple[str, str]]] = defaultdict(set)  # by project, each with the field that it is on
    for (project, target), targeted in targets.items():
        field, field_notes = _choose_field(target, targeted)
        fields[project, target] = field
        notes += field_notes
        layers[project] |= {(mark.layer, field) for _, marks in targeted for mark in marks}
    all_layers = set().union(*layers.values())
    work = []
    for visit in visits:
        for layer, field in sorted(layers[visit.project] or all_layers):
            marks = [
                mark for mark in visit.marks if mark.layer == layer and fields[visit.project, mark.target] == field
            ]
            if marks or field in visit.texts:
                work.append(_Work(visit, layer, field, marks))
    return work, notes


def _offset_unit(tool: str, work: Sequence[_Work]) -> tuple[str, list[Note]]:
    """Decide what the offsets count.

    doccano counts UTF-16 units. Argilla's editor has done so, and its Python client counts code points.
    """
    if tool not in ("doccano", "argilla"):
        return POINTS, []
    affected = [one for one in work if in_points(one.text, one.marks, POINTS) != in_points(one.text, one.marks, UTF16)]
    if not affected:
        return UTF16, []
    as_points = _total_fit(offset_fit(one.text, one.marks, POINTS) for one in affected)
    as_units = _total_fit(offset_fit(one.text, one.marks, UTF16) for one in affected)
    unit = POINTS if tool == "argilla" and as_points > as_units else UTF16
    is_doubtful = tool == "argilla" or as_points > as_units
    texts = count(len({one.text for one in affected}), "text")
    message = f"In {texts} with emoji or other rare characters, offsets were read as {unit}."
    if is_doubtful:
        message += " The export does not say how it counts, so check those spans."
    return unit, [Note("span_offsets", message, warning=is_doubtful)]


def exported_span_table(tool: str, read: Reader, exports: Sequence[Export]) -> Table:
    """Return the table of the spans that a tool's reader finds in its exports."""
    answers, notes, skipped = collect(tool, read, exports)
    visits = [one for one in answers if isinstance(one, Visit)]
    work, field_notes = _split_by_layer(visits)
    if not work:
        told = "".join(f" {note}" for note in skipped_note(tool, skipped))
        raise DataError(f"The {tool} export holds no spans of text.{told} Whole items are read without `spans`.")
    visited_fields = {(id(one.visit), one.field): one for one in work}.values()
    for one in visited_fields:
        one.visit.content += one.text
    unit, unit_notes = _offset_unit(tool, work)
    notes += [*field_notes, *reconcile(tool, visits), *unit_notes]

    each_field_is_a_document = len({one.field for one in work}) > 1 and len(visited_fields) > len(visits)
    annotations = []
    for one in work:
        doc = f"{one.visit.item}/{one.field}" if each_field_is_a_document else one.visit.item
        spans, faults, span_notes = spans_of(one.text, one.marks, unit)
        annotations.append(Annotation(doc, one.visit.coder, one.text, spans, one.layer, faults))
        notes += span_notes
    if tool == "doccano":
        notes += assumed_seen(tool, annotations)
    return span_table(annotations, [*notes, *skipped_note(tool, skipped)])
