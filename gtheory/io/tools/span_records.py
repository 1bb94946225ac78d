"""The spans in each tool's records, with offsets as the tool wrote them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gtheory.io.offsets import Mark, offset
from gtheory.io.records import Record
from gtheory.io.table import as_text
from gtheory.io.tools import argilla, label_studio
from gtheory.io.tools.entries import Answer, Entry, Export
from gtheory.notes import Note

_OTHER = "answers that are not spans of plain text"


@dataclass
class Visit(Answer):
    """One coder's work on one record."""

    texts: Mapping[str, str] = field(default_factory=dict)  # the fields that the spans may be in
    marks: Sequence[Mark] = ()


def _visit(item: object, coder: object, data: Record, marks: Sequence[Mark], **more: Any) -> Visit:
    texts = {key: text for key, text in data.items() if isinstance(text, str)}
    return Visit(as_text(item), as_text(coder), "", "", texts=texts, marks=marks, **more)


def _is_span(value: object) -> bool:
    """In HTML, paragraphs and audio, start and end are not places in a text."""
    if not isinstance(value, dict) or not {"start", "end"} <= value.keys():
        return False
    return not value.keys() & {"startOffset", "channel", "instant"}


def _mark(value: Record, labels: Sequence[object], layer: str = "", target: str = "") -> Mark:
    names = [as_text(label) for label in labels]
    return Mark(offset(value["start"]), offset(value["end"]), names, value.get("text"), as_text(layer), target)


def _label_studio_flat(export: Export) -> Iterator[Entry]:
    for row in export:
        cells = [(key, value) for key, cell in row.items() if isinstance(cell, list) for value in cell]
        marks = [
            _mark(value, value["labels"], key, key) for key, value in cells if _is_span(value) and "labels" in value
        ]
        who, stamp = label_studio.coder_of(row["annotator"]), as_text(row.get("created_at"))
        data = {key: value for key, value in row.items() if key not in label_studio.OWN}
        yield _visit(row["id"], who, data, marks, stamp=stamp) if who else "unseen"
    message = "This export does not mark skipped tasks, so an annotation with no spans was taken as finding none."
    yield Note("assumed_seen", f"{message} The full JSON export leaves no doubt.")


def _label_studio(export: Export) -> Iterator[Entry]:
    if label_studio.is_flat(export):
        yield from _label_studio_flat(export)
        return
    for task in export:
        yield from ["model predictions"] * len(task.get("predictions") or ())
        annotations = task["completions"] if "completions" in task else task["annotations"]
        yield from [] if annotations else ["unseen"]
        for one in annotations:
            if one.get("was_cancelled"):
                yield "cancelled"
                continue
            found = [r for r in one["result"] if _is_span(r.get("value")) and "labels" in r["value"]]
            yield from [_OTHER] * (len(one["result"]) - len(found))
            marks = [_mark(r["value"], r["value"]["labels"], r["from_name"], r.get("to_name", "")) for r in found]
            about = {"stamp": as_text(one.get("created_at")), "project": as_text(task.get("project"))}
            yield _visit(task["id"], label_studio.coder_of(one["completed_by"]), task["data"], marks, **about)


def _prodigy(export: Export) -> Iterator[Entry]:
    for task in export:
        spans = task.get("spans") or ()
        if task["answer"] != "accept":
            yield "ignored" if task["answer"] == "ignore" else "rejected"
        elif task.get("_view_id") in ("ner", "spans", "pos", "classification", "choice"):
            yield "tasks in which the coder could not mark spans"
        elif not all(map(_is_span, spans)):
            yield _OTHER
        else:
            coder = task.get("_annotator_id") or task.get("_session_id") or export.stem
            marks = [_mark(span, [span["label"]]) for span in spans]
            yield _visit(task["_input_hash"], coder, {"text": task["text"]}, marks)


def _doccano(export: Export) -> Iterator[Entry]:
    for example in export:
        marks = []
        for one in example[next((key for key in ("entities", "label", "labels") if key in example), "label")]:
            if isinstance(one, dict):
                one = [one["start_offset"], one["end_offset"], one["label"]]
            if isinstance(one, list):
                marks.append(_mark({"start": one[0], "end": one[1]}, [one[2]]))
        yield from [_OTHER] * (len(example.get("relations") or ()) + len(example.get("cats") or ()))
        text = example["data"] if "data" in example and "text" not in example else example["text"]
        yield _visit(example["id"], export.stem, {"text": text}, marks)


def _argilla(export: Export) -> Iterator[Entry]:
    for record in export:
        users: dict[str, list[Mark]] = defaultdict(list)
        responses = list(argilla.responses(record))
        yield from [] if responses else ["unseen"]
        for question, value, user, status in responses:
            if status not in (None, "submitted"):
                yield str(status)
            elif isinstance(value, list) and all(map(_is_span, value)):
                users[user] += [_mark(span, [span["label"]], question, question) for span in value]
            else:
                users[user] += []
                yield _OTHER
        yield from (_visit(record["id"], user, argilla.fields(record), marks) for user, marks in users.items())
    yield from argilla.status_note(export)
    yield Note("assumed_seen", "A coder who answered any question on a record was taken to have looked for its spans.")


READERS = {"label-studio": _label_studio, "prodigy": _prodigy, "doccano": _doccano, "argilla": _argilla}
