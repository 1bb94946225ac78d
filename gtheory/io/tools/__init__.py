"""Exports of annotation tools, as rows of item, coder and label.

Where an export asks several questions, a `question` column tells them apart. Model suggestions are never read.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os.path import commonprefix
from pathlib import Path

from gtheory.errors import DataError
from gtheory.io.records import Record, from_records, parse_records
from gtheory.io.table import Table, as_text
from gtheory.notes import Note
from gtheory.wording import join, quote

# A reader yields a row, or the reason why an annotation was skipped.
Entry = Record | str
_SPANS = "span, region or free-text answers, which are not labels of a whole item"


def _row(item: object, coder: object, question: str, label: object) -> Entry:
    if isinstance(label, dict) or (isinstance(label, list) and any(isinstance(part, dict | list) for part in label)):
        return _SPANS
    return {"item": item, "coder": coder, "question": question, "label": label}


def _label_studio(task: Record, _: str) -> Iterator[Entry]:
    yield from ["model predictions"] * len(task.get("predictions") or ())
    annotations = task["completions"] if "completions" in task else task["annotations"]
    if not annotations:
        yield "unseen"
    for annotation in annotations:
        who = annotation["completed_by"]
        coder = who.get("email") or who["id"] if isinstance(who, dict) else who
        if annotation.get("was_cancelled") or not annotation["result"]:
            yield "cancelled" if annotation.get("was_cancelled") else "empty"
            continue
        for result in annotation["result"]:
            kind, value = result["type"], result.get("value", {})
            if kind not in ("choices", "rating", "number", "taxonomy") or {"start", "x"} & set(value):
                yield _SPANS
            else:
                label = ["/".join(path) for path in value[kind]] if kind == "taxonomy" else value[kind]
                yield _row(task["id"], coder, result["from_name"], label)


def _argilla(record: Record, _: str) -> Iterator[Entry]:
    yield from ["model suggestions"] * (
        len(record.get("suggestions") or ())
        + sum(k.endswith(".suggestion") and v is not None for k, v in record.items())
    )
    answers = [
        (question, answer["value"], answer["user_id"], answer.get("status"))
        for question, given in (record.get("responses") or {}).items()
        for answer in given
    ]
    for key in [key for key in record if key.endswith(".responses") and record[key]]:
        users = record[f"{key}.users"]
        statuses = record.get(f"{key}.status") or [None] * len(users)
        answers += [(key.removesuffix(".responses"), *row) for row in zip(record[key], users, statuses, strict=True)]
    item = record["id"]
    if not answers:
        yield "unseen"
    for question, value, user, status in answers:
        yield _row(item, user, question, value) if status in (None, "submitted") else str(status)


def _prodigy(task: Record, stem: str) -> Iterator[Entry]:
    coder = task.get("_annotator_id") or task.get("_session_id") or stem
    item, answer = task["_input_hash"], task["answer"]
    is_binary = "accept" not in task and "label" in task
    if answer == "ignore" or (answer == "reject" and not is_binary):
        yield "ignored" if answer == "ignore" else "rejected"
    elif is_binary:  # one label is offered, and rejecting it is the answer "no"
        yield _row(item, coder, task["label"], answer)
    else:
        yield _row(item, coder, "", task["accept"]) if "accept" in task else _SPANS


def _doccano(example: Record, stem: str) -> Iterator[Entry]:
    label = example[next((key for key in ("cats", "labels") if key in example), "label")]
    label = label.split("#") if isinstance(label, str) and label else label  # CSV joins labels with #
    yield _row(example["id"], stem, "", label) if label else "unseen"


def _mturk(assignment: Record, _: str) -> Iterator[Entry]:
    item, coder = assignment["HITId"], assignment["WorkerId"]
    if assignment["AssignmentStatus"] == "Rejected" or assignment.get("Reject"):
        yield "rejected"
        return
    answers = {key.removeprefix("Answer."): value for key, value in assignment.items() if key.startswith("Answer.")}
    if packed := answers.pop("taskAnswers", None):
        answers |= from_records(parse_records(packed)[:1]).frame.iloc[0].to_dict()
    # Crowd forms give each option of a question its own true-or-false column.
    chosen: dict[str, list[str]] = {}
    for key, value in answers.items():
        question, dot, option = key.rpartition(".")
        if dot and value.lower() in ("true", "false"):
            chosen.setdefault(question, []).extend([option] if value.lower() == "true" else [])
        else:
            chosen[key.removesuffix(".label")] = [value]
    for question, label in chosen.items():
        yield _row(item, coder, question, label)


_READERS: dict[str, Callable[[Record, str], Iterator[Entry]]] = {
    "label-studio": _label_studio,
    "argilla": _argilla,
    "prodigy": _prodigy,
    "doccano": _doccano,
    "mturk": _mturk,
}


def _without_data_set(rows: list[Record]) -> list[Note]:
    """Prodigy writes a coder as 'dataset-name'. Take off the part that all coders share."""
    coders = sorted({as_text(row["coder"]) for row in rows})
    prefix = re.sub(r"[^-]*$", "", commonprefix(coders))
    for row in rows:
        row["coder"] = as_text(row["coder"]).removeprefix(prefix)
    endings = Counter(coder.rpartition("-")[2] for coder in coders)
    if prefix or max(endings.values()) == 1:
        return []
    found = f"Several coders' names end in {quote(endings.most_common(1)[0][0])} after different data set names."
    message = f"{found} They were kept apart; if they are one person, rename them."
    return [Note("tool_coders", message, warning=True)]


def from_tool(tool: str, files: Sequence[tuple[str, list[Record]]]) -> Table:
    """One table from the records of each file, given with the file's stem."""
    rows: list[Record] = []
    skipped: Counter[str] = Counter()
    for stem, records in files:
        for number, record in enumerate(records, start=1):
            try:
                entries = list(_READERS[tool](record, stem))
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                problem = f"has no {error}" if isinstance(error, KeyError) else "is not laid out as expected"
                found = f"Record {number} of {quote(stem)} {problem}, so this is not a full {tool} export."
                raise DataError(f"{found} docs/files.md says which export to choose.") from error
            skipped.update(entry for entry in entries if isinstance(entry, str))
            rows += [entry for entry in entries if not isinstance(entry, str)]
    tally = join(f"{number:,} {reason}" for reason, number in skipped.items())
    if not rows:
        raise DataError(f"The {tool} export holds no labels of whole items.{f' Skipped: {tally}.' if tally else ''}")
    notes = _without_data_set(rows) if tool == "prodigy" else []
    if tally:
        notes.append(Note("tool_skipped", f"Skipped in the {tool} export: {tally}.", warning=True))
    if tool == "argilla" and any(record.get("responses") for _, records in files for record in records):
        found = "Argilla's nested export does not mark drafts or discarded responses, so any are counted as labels."
        notes.append(Note("tool_status", f"{found} An export from to_list(flatten=True) marks them."))
    frame = from_records(rows).frame
    if frame["question"].nunique() == 1:
        frame = frame.drop(columns="question")
    return replace(Table(frame).noted(*notes), ids=("item", "coder", "question"))


def recognise(paths: Sequence[Path], encoding: str = "utf-8") -> str | None:
    """The tool whose export these files are."""
    from gtheory.io.files import _records

    marks = {
        "mturk": {"HITId", "WorkerId"},
        "prodigy": {"_input_hash", "answer"},
        "label-studio": {"annotations", "data"},
        "argilla": {"responses", "fields"},
        "doccano": {"id", "Comments"},
    }
    try:
        keys = [set(_records(Path(path), encoding)[0]) for path in paths if str(path) != "-"]
    except (DataError, IndexError):
        return None
    return next((tool for tool, mark in marks.items() if keys and all(mark <= found for found in keys)), None)
