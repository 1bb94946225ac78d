"""Qualtrics responses: a row is a coder, and a question's column is an item."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, quote, quoted
from gtheory.io.numbers import looks_numeric
from gtheory.io.records import Record
from gtheory.io.tools.entries import REGIONS, Entry, Export, answer, is_free_text, unpacked

_IMPORT_ID = re.compile(r"(?:(?P<loop>\w+?)_)?(?P<question>QID\d+(?:#\d+)?)(?P<row>(?:_x?\d+)*)(?P<rest>.*)")
_DRAWN_OR_TYPED = re.compile(r"_(TEXT|x|y|REGIONS|FILE_ID)$")
_NOT_ASKED = re.compile(  # needed only where the row of import ids is absent, as in a workbook
    r"(Start|End|Recorded)Date|Status|IPAddress|Progress|Duration.*|Finished|Response(Id|ID|Set)|Recipient\w+|Q_\w+"
    r"|External\w*Reference|Location\w+|DistributionChannel|UserLanguage|SC\d+|.*_(DO(_.*)?|NPS_GROUP)"
    r"|.*_(First Click|Last Click|Page Submit|Click Count|Browser|Version|Operating System|Resolution)"
)
_NOT_REAL = re.compile(r"1|2|8|9|12|17|.*(Preview|Test|Spam).*")  # the status, as a code or in words
_UNANSWERED = "-99"  # on request, Qualtrics writes this for a question that was seen and left


@dataclass
class _Item:
    """One thing that the survey asks, and each response's answer to it."""

    name: str
    question: str  # blank for a question that stands alone
    wording: str
    is_typed: bool
    columns: dict[str, str] = field(default_factory=dict)  # each with its option, where each option has a column
    values: list[str | list[str]] = field(default_factory=list)

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(value, str) and looks_numeric(value) for value in self.values if value)


def _is_import_id(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith('{"ImportId"')


def _has_import_ids(row: Record) -> bool:
    return any(map(_is_import_id, row.values()))


def owns(export: Export) -> bool:
    top = export.records[:2]
    return not export.is_json and any(_has_import_ids(row) or row.get("ResponseId") == "Response ID" for row in top)


def _guess_import_id(name: str, wording: str, place: int) -> str:
    """Return what the row of import ids would say. Embedded data has its name for its wording."""
    if _NOT_ASKED.fullmatch(name) or name == wording:
        return ""
    return re.sub(r"^((?:\d+_)?)[^_]+", rf"\1QID{place}", name)


def _item_and_question(tag: str, import_id: re.Match[str]) -> tuple[str, str]:
    """Name the item and the question of a loop's round, a matrix's row, or a question that stands alone."""
    if import_id["loop"]:
        return import_id["loop"], tag.partition("_")[2] or tag
    if import_id["row"]:
        return tag, re.sub(r"(_x?\d+)+$", "", tag)
    return tag, ""


def _items(names: list[str], wording: Record, ids: Record | None) -> list[_Item]:
    """Find the items among the columns."""
    items: dict[str, _Item] = {}
    for place, name in enumerate(names):
        words = wording.get(name, "")
        about = unpacked(ids[name]) if ids else {"ImportId": _guess_import_id(name, words, place)}
        import_id = _IMPORT_ID.fullmatch(about["ImportId"]) if isinstance(about, dict) else None
        if not import_id:
            continue
        is_typed = bool(_DRAWN_OR_TYPED.search(import_id["rest"]))
        if ids and import_id["rest"] and not is_typed:  # timing, the order of display and the like
            continue
        option = about.get("choiceId", "")
        tag = name.removesuffix(f"_{option}") if option else name
        item_name, question = _item_and_question(tag, import_id)
        item = items.setdefault(about["ImportId"], _Item(item_name, question, words, is_typed))
        item.columns[name] = option
    return list(items.values())


def _value(item: _Item, row: Record, decimal_comma: bool) -> str | list[str]:
    if any(item.columns.values()):
        return [option for name, option in item.columns.items() if row[name] not in ("", "0", _UNANSWERED)]
    cell = row[next(iter(item.columns))]
    if not decimal_comma and re.fullmatch(r"\d+(,\d+)+", cell):  # several choices, not a decimal comma
        return list(cell.split(","))
    return "" if cell == _UNANSWERED else str(cell)


def _mark_typed(items: Sequence[_Item], has_import_ids: bool) -> None:
    """Decide which items hold typed text, and not answers."""
    if not has_import_ids:  # only the import ids mark every box for text
        for item in items:
            item.is_typed |= is_free_text(item.name, [value for value in item.values if isinstance(value, str)])
    if all(item.is_typed for item in items):  # scores that were typed into boxes
        for item in items:
            item.is_typed = not item.is_numeric


def _oddly_worded(items: Sequence[_Item]) -> list[str]:
    """Name the items whose wording neither starts nor ends with the two words that most share."""
    wordings = [tuple(re.findall(r"\w+", item.wording.lower())) for item in items]
    starts = Counter(words[:2] for words in wordings)
    ends = Counter(words[-2:] for words in wordings)
    pairs = zip(items, wordings, strict=True)
    return [item.name for item, words in pairs if 2 * max(starts[words[:2]], ends[words[-2:]]) <= len(items)]


def _group_lone_questions(items: Sequence[_Item]) -> list[Note]:
    """Make questions that stand alone the items of one question, or of two if only some are answered in numbers."""
    groups = defaultdict(list)
    for item in items:
        if not item.question and not item.is_typed:
            groups[item.is_numeric].append(item)
    notes = []
    for group in groups.values():
        for item in group:
            item.question = group[0].name if len(group) == 1 else f"{group[0].name} to {group[-1].name}"
        odd = _oddly_worded(group)
        if odd:
            message = (
                f"{quoted(odd)} {'is' if len(odd) == 1 else 'are'} worded unlike the other questions, but each was "
                "read as an item. Leave out those that rate no item, such as consent or age, with `exclude` on the "
                "item column."
            )
            notes.append(Note("tool_items", message, warning=True))
    return notes


def read(export: Export) -> Iterator[Entry]:
    """Yield the answers of the real responses."""
    if not owns(export):
        raise DataError(
            f"{quote(export.stem)} lacks the rows of wording and import ids under a Qualtrics export's header. "
            "Give the CSV, TSV or workbook as it was downloaded."
        )
    top = export.records[:2]
    ids = next(filter(_has_import_ids, top), None)
    wording = {} if ids is top[0] else top[0]
    header_rows = 2 if ids and wording else 1
    columns = {str(unpacked(cell)["ImportId"]): name for name, cell in (ids or {}).items() if _is_import_id(cell)}
    coder_column = columns.get("_recordId", "ResponseId")
    status_column = columns.get("status", "Status")
    channel_column = columns.get("distributionChannel", "DistributionChannel")
    finished_column = columns.get("finished", "Finished")

    rows = []
    places = []
    for number, row in enumerate(export.records[header_rows:], start=1):
        if _NOT_REAL.fullmatch(row.get(status_column, "")) or row.get(channel_column) in ("preview", "test"):
            yield "previews, tests or spam"
        else:
            rows.append({coder_column: f"{export.stem} {number}"} | row)
            places.append(header_rows + number)
    unfinished = [row[coder_column] for row in rows if row.get(finished_column, "").lower() in ("0", "false")]
    if unfinished:
        message = (
            f"The answers that were given in {count(len(unfinished), 'unfinished response')} count, and the questions "
            f"that were not reached play no part: {quoted(unfinished)}. "
            "To leave one out, use `exclude` on the coder column."
        )
        yield Note("tool_status", message)

    items = _items(export.keys, wording, ids)
    for item in items:
        item.values = [_value(item, row, export.decimal_comma) for row in rows]
    items = [item for item in items if any(item.values)]
    _mark_typed(items, has_import_ids=bool(ids))
    yield from _group_lone_questions(items)
    for item in items:
        for place, row, value in zip(places, rows, item.values, strict=True):
            export.place = place
            if value and item.is_typed:
                yield REGIONS
            elif value:
                yield answer(item.name, row[coder_column], item.question, value)
            elif not item.is_typed:
                yield "unanswered"
