"""What the reader of a tool is given, and what it yields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gtheory.errors import DataError
from gtheory.io.records import Record, parse_records
from gtheory.io.table import as_text
from gtheory.notes import Note

REGIONS = "span, region or free-text answers, which are not labels of a whole item"


@dataclass
class Export:
    """One file's records. Iterating keeps `place` at the record in hand, for messages."""

    stem: str
    records: list[Record]
    notes: tuple[Note, ...] = ()
    decimal_comma: bool = False
    is_json: bool = True
    place: int = 1

    def __iter__(self) -> Iterator[Record]:
        for place, record in enumerate(self.records, start=1):
            self.place = place
            yield record

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for record in self.records for key in record))


@dataclass
class Answer:
    item: str
    coder: str
    question: str
    label: str
    content: str = ""  # what the coder was shown, by which items are matched between projects
    project: str = ""  # within which the item's id holds; the file, unless the reader knows better
    may_be_text: bool = False  # the export does not say whether this was chosen or typed
    stamp: str = ""  # when it was given, which shows one answer exported twice
    kept: Mapping[str, str] = field(default_factory=dict)  # further columns
    file: str = ""


Entry = Answer | Note | str  # text is the reason why an answer was skipped


def answer(item: object, coder: object, question: str, label: object, **more: Any) -> Entry:
    """An answer about a whole item. A list is a set, so the order of the clicks leaves no trace."""
    if isinstance(label, dict) or (isinstance(label, list) and any(isinstance(part, dict | list) for part in label)):
        return REGIONS
    text = as_text(sorted(set(map(as_text, label))) if isinstance(label, list) else label)
    return Answer(as_text(item), as_text(coder), as_text(question), text, **more)


def unpacked(cell: object) -> Any:
    """The list or object that a cell holds as JSON, or else the cell."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")):
        return cell
    try:
        (record,) = parse_records(f'[{{"value": {cell}}}]')
    except (DataError, ValueError):
        return cell
    return record["value"]


def shown(data: Mapping[str, object]) -> str:
    """An item's fields as one text, whatever their order."""
    return "\n".join(text for key in sorted(data) if (text := as_text(data[key])))
