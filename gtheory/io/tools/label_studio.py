"""Label Studio's full JSON, and its flat forms, JSON-MIN and CSV."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, TypeGuard

from gtheory.core.errors import Note
from gtheory.core.wording import count, quoted
from gtheory.io.records import Record
from gtheory.io.table import as_text
from gtheory.io.tools.entries import (
    NOT_SPANS,
    REGIONS,
    Entry,
    Export,
    Status,
    answer,
    content_of,
    is_span,
    mark,
    seconds,
    unpacked,
    visit,
)

_WHOLE_ITEM_KEYS = {"choices", "rating", "number", "taxonomy", "selected"}  # the last is a pairwise choice
_REGION_KEYS = {"start", "x", "points", "rle", "sequence", "ranges"}
_OWN_COLUMNS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history"}
_LAST_ACTIONS = {
    "rejected": Status.REJECTED,
    "skipped": Status.CANCELLED,
    "fixed_and_accepted": Status.CURATED,
    "prediction": Status.PREDICTED,
    "propagated_annotation": Status.COPIED,
}
_NO_STATUS = Note(
    "tool_status",
    "Rejections and ground truth are read only from Label Studio's full JSON. Here any count as coders' work.",
)
_UPLOAD = re.compile(r"/data/upload/\d+/(?:[0-9a-f]{8}-)?")  # differs each time that one file is uploaded

_Column = list[list[object]]  # of a flat export: the results in each row


def _is_flat(export: Export) -> bool:
    return {"annotator", "annotation_id"} <= set(export.keys)


def owns(export: Export) -> bool:
    keys = set(export.keys)
    if _is_flat(export):
        return {"id", "lead_time"} <= keys
    return export.is_json and {"id", "data"} <= keys and "completed_by" in str(export.records[:200])


def read(export: Export) -> Iterator[Entry]:
    """Yield the labels of whole tasks."""
    return _flat_labels(export) if _is_flat(export) else _full(export, _labels)


def read_spans(export: Export) -> Iterator[Entry]:
    """Yield a visit for each annotation."""
    return _flat_spans(export) if _is_flat(export) else _full(export, _spans)


def _label(value: object) -> object:
    """Return a result's label. One about a region also holds the region's place, and is left as it is."""
    if not isinstance(value, dict) or len(value) != 1 or not set(value) <= _WHOLE_ITEM_KEYS:
        return value
    ((kind, label),) = value.items()
    return ["/".join(path) for path in label] if kind == "taxonomy" else label


def _coder(account: object) -> object:
    if isinstance(account, dict):
        return account.get("email") or account["id"]
    return account


def _content(data: Record) -> str:
    return _UPLOAD.sub("", content_of(data))


def _annotations(task: Record) -> list[Record]:
    return (task["completions"] if "completions" in task else task["annotations"]) or []


def _status(annotation: Record, task: Record) -> Status | None:
    """Say why an annotation does not stand as its coder's own work, if it does not."""
    action = annotation.get("last_action")
    if annotation.get("was_cancelled"):
        return Status.CANCELLED
    if action in _LAST_ACTIONS:
        return _LAST_ACTIONS[action]
    reviews = sorted(annotation.get("reviews") or (), key=lambda review: seconds(review.get("created_at")) or 0)
    if not action and reviews and reviews[-1].get("accepted") is False:
        return Status.REJECTED
    if annotation.get("parent_prediction") and annotation.get("lead_time") is None:  # nobody opened it
        return Status.PREDICTED
    parent = annotation.get("parent_annotation")
    authors = {_coder(other["completed_by"]) for other in _annotations(task) if parent and other.get("id") == parent}
    return Status.COPIED if authors - {_coder(annotation["completed_by"])} else None


def _dates(annotation: Record, number: object) -> dict[str, Any]:
    """Return an annotation's stamp and time. A copy of a project keeps `created_at`, so that alone is no stamp."""
    created = as_text(annotation.get("created_at"))
    updated = as_text(annotation.get("updated_at"))
    return {
        "stamp": created and f"{number} {created} {updated}",
        "saved": seconds(updated or created),
        "given": seconds(created),
    }


def _full(export: Export, entries: Callable[[Record, Record, Record], Iterator[Entry]]) -> Iterator[Entry]:
    """Yield the `entries` of each annotation, or the status that leaves it out."""
    prefilled = 0
    for task in export:
        yield from repeat(Status.PREDICTED, len(task.get("predictions") or ()))
        yield from repeat(Status.DRAFT, len(task.get("drafts") or ()))
        if not _annotations(task):
            yield "unseen"
        for annotation in _annotations(task):
            status = _status(annotation, task)
            if status and status != Status.REJECTED:
                yield status
                continue
            prefilled += bool(annotation.get("parent_prediction"))
            details = _dates(annotation, annotation.get("id"))
            details["project"] = as_text(task.get("project"))
            details["is_ground_truth"] = bool(annotation.get("ground_truth"))
            details["is_rejected"] = status == Status.REJECTED
            yield from entries(task, annotation, details)
    if prefilled:
        message = (
            f"Coders began {count(prefilled, 'annotation')} from a model's prediction. Coders who correct the same "
            "prediction tend to agree more than coders who work alone."
        )
        yield Note("tool_prefilled", message, warning=True)


def _labels(task: Record, annotation: Record, details: Record) -> Iterator[Entry]:
    content = _content(task.get("data") or {})
    coder = _coder(annotation["completed_by"])
    if not annotation["result"]:
        yield "empty"
    for result in annotation["result"] or ():
        if "value" not in result or result.get("item_index") is not None:  # a relation, or one image of several
            yield REGIONS
        else:
            yield answer(task["id"], coder, result["from_name"], _label(result["value"]), content=content, **details)


def _is_text_span(value: object) -> TypeGuard[Record]:
    """Tell a span, which may lack a label, from a choice or a comment about it, which repeats its place."""
    if not isinstance(value, dict) or not is_span(value):
        return False
    return "labels" in value or (value.keys() == {"start", "end", "text"} and isinstance(value["text"], str))


def _spans(task: Record, annotation: Record, details: Record) -> Iterator[Entry]:
    marks = []
    for result in annotation["result"] or ():
        value = result.get("value")
        if _is_text_span(value):
            marks.append(mark(value, value.get("labels") or [], result["from_name"], result.get("to_name", "")))
        else:
            yield NOT_SPANS
    yield visit(task["id"], _coder(annotation["completed_by"]), task["data"], marks, **details)


def _results(cell: object) -> list[object]:
    value = unpacked(cell)
    if isinstance(value, list):
        return value
    return [] if value in ("", None) else [value]


def _has_result_with(column: _Column, keys: Iterable[str]) -> bool:
    return any(isinstance(result, dict) and result.keys() & keys for results in column for result in results)


def _keys_after_id(export: Export) -> set[str] | None:
    """Return the keys from "id" on, if every record has the order of JSON-MIN: the data, the id, the answers."""
    orders = [list(row) for row in export.records]
    if not export.is_json or any(keys[0] in _OWN_COLUMNS for keys in orders):
        return None
    if any(keys.index("id") > keys.index("annotator") for keys in orders):
        return None
    return {key for keys in orders for key in keys[keys.index("id") :]}


def _questions(export: Export, columns: dict[str, _Column]) -> tuple[list[str], list[Note]]:
    """Find the columns that hold answers. The flat forms do not mark them off from the task's data."""
    after_id = _keys_after_id(export)
    sure = []
    unsure = []
    for key, column in columns.items():
        by_task = defaultdict(set)
        for row, results in zip(export.records, column, strict=True):
            by_task[row["id"]].add(str(results))
        coders_differ = any(len(values) > 1 for values in by_task.values())
        if after_id is not None:
            if key in after_id or coders_differ:  # an answer that is named like a field of the data takes its place
                sure.append(key)
        elif coders_differ or _has_result_with(column, _WHOLE_ITEM_KEYS | _REGION_KEYS):
            sure.append(key)
        elif 3 * len(set().union(*by_task.values())) <= 2 * len(by_task):  # few values, as labels have
            unsure.append(key)
    if after_id is not None and (overlaid := [key for key in sure if key not in after_id]):
        message = (
            f"{quoted(overlaid)} names both a question and a field of the task's data. Where a coder gave no answer, "
            "this export shows the data, which was read as the answer. The full JSON export keeps them apart."
        )
        return sure, [Note("tool_columns", message, warning=True)]
    if not unsure:
        return sure, []
    has_pairs = len({row["id"] for row in export.records}) < len(export.records)
    is_data = bool(sure) and has_pairs
    taken_as = "the task's data" if is_data else "answers"
    message = (
        f"This export does not mark which columns are answers, and coders never differ on {quoted(unsure)}, "
        f"taken here as {taken_as}. The full JSON export leaves no doubt."
    )
    return sure if is_data else sure + unsure, [Note("tool_columns", message, warning=not is_data)]


def _flat_labels(export: Export) -> Iterator[Entry]:
    keys = [key for key in export.keys if key not in _OWN_COLUMNS]
    columns = {key: [_results(row.get(key)) for row in export.records] for key in keys}
    questions, notes = _questions(export, columns)
    yield _NO_STATUS
    yield from notes
    # A single choice about a region loses its place here, and shows only where an annotation has several.
    about_regions = {key for key in questions if any(len(results) > 1 for results in columns[key])}
    plain = [
        key
        for key in questions
        if key not in about_regions and any(results and isinstance(results[0], str) for results in columns[key])
    ]
    if plain and any(_has_result_with(columns[key], _REGION_KEYS) for key in questions):
        message = (
            f"This export does not say whether {quoted(plain)} is about a region or, as taken here, the whole item. "
            "The full JSON export does."
        )
        yield Note("tool_columns", message, warning=True)
    for place, row in enumerate(export):
        content = _content({key: value for key, value in row.items() if key in columns and key not in questions})
        dates = _dates(row, row.get("annotation_id"))
        given = [(key, value) for key in questions for value in columns[key][place]]
        if not given:
            yield "empty" if row.get("annotator") else "unseen"
        for key, value in given:
            if key in about_regions:
                yield REGIONS
                continue
            coder = _coder(row["annotator"])
            is_plain = isinstance(value, str)
            yield answer(row["id"], coder, key, _label(value), content=content, may_be_text=is_plain, **dates)


def _flat_spans(export: Export) -> Iterator[Entry]:
    for row in export:
        cells = {key: cell for key, cell in export.exact.items() if key not in _OWN_COLUMNS}
        results = [(key, value) for key, cell in cells.items() for value in _results(cell)]
        marks = [mark(value, value.get("labels") or [], key, key) for key, value in results if _is_text_span(value)]
        answered = {key for key, value in results if isinstance(value, dict)}
        data = {key: cell for key, cell in cells.items() if key not in answered and cell != ""}
        coder = _coder(row.get("annotator"))
        yield visit(row["id"], coder, data, marks, **_dates(row, row.get("annotation_id"))) if coder else "unseen"
    message = (
        "This export does not mark skipped tasks, so an annotation with no spans was taken as finding none. "
        "The full JSON export leaves no doubt."
    )
    yield Note("assumed_seen", message)
    yield _NO_STATUS
