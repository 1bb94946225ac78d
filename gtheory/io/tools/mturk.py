"""The batch results of Amazon Mechanical Turk."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gtheory.io.records import Record
from gtheory.io.table import as_text
from gtheory.io.tools.entries import REGIONS, Entry, Export, answer, shown
from gtheory.io.tools.mturk_forms import Places, families, fields, is_true, numbered, options
from gtheory.notes import Note
from gtheory.wording import quoted

_DRAWN = re.compile(r"(^|\.)(inputImageProperties|labeledImage|labelMappings)(\.|$)")
_TICKS = {"on", "checked", "true", "yes", "1"}


def owns(export: Export) -> bool:
    keys = export.keys
    return {"HITId", "WorkerId", "AssignmentStatus"} <= set(keys) and any(key.startswith("Answer.") for key in keys)


def _by_question(forms: Sequence[Record]) -> tuple[list[Record], set[str]]:
    """Each form's answers, and the questions that are a single box. Crowd forms give each option a column."""
    split, offered = options(forms), defaultdict(set)
    for question, option in split.values():
        offered[question].add(option)
    boxes = {question for question, found in offered.items() if len(found) == 1}
    answers: list[Record] = []
    for form in forms:
        given: Record = {}
        answers.append(given)
        for key, value in form.items():
            question, option = split.get(key, (re.sub(r"\.labels?$", "", key), ""))
            if key not in split:
                given[question] = value
            elif question in boxes:
                given[question] = as_text(value).lower()
            else:
                given.setdefault(question, []).extend([option] if is_true(value) else [])
    return answers, boxes


def _settle_boxes(sheets: Sequence[Record], boxes: set[str]) -> Iterator[Note]:
    """Boxes of which every worker ticks one are one question. A plain form leaves an unticked box blank."""
    ticked = [[name for name in boxes if is_true(sheet.get(name))] for sheet in sheets]
    asked = [(sheet, names) for sheet, names in zip(sheets, ticked, strict=True) if boxes & set(sheet)]
    if len(boxes) > 1 and all(len(names) == 1 for _, names in asked):
        for sheet, names in asked:
            for name in boxes:
                sheet.pop(name, None)
            sheet["choice"] = names
        yield Note("tool_boxes", f"Everyone ticked just one of {quoted(sorted(boxes))}, so they are one question.")
    values = defaultdict(set)
    for sheet in sheets:
        for name, value in sheet.items():
            values[name].add(value.lower() if isinstance(value, str) else "a list")
    plain = [name for name, found in values.items() if len(found) == 2 and "" in found]
    if plain := [name for name in plain if values[name] & (_TICKS | {name.lower()})]:
        for sheet in sheets:
            sheet.update({name: "true" if sheet[name] else "false" for name in plain if name in sheet})
        found = f"{quoted(plain)} held one value or none, as a tick box does"
        yield Note("tool_boxes", f'{found}, so a blank was read as the answer "false".', warning=True)


def _inputs(assignment: Record, places: Places, place: int | None) -> dict[str, str]:
    """The inputs of one item: its own without their number, and those of the whole HIT."""
    kept = {}
    for key, value in assignment.items():
        name, number = places.get(key.removeprefix("Input."), (key.removeprefix("Input."), place))
        if key.startswith("Input.") and number == place:
            kept[f"Input.{name}"] = as_text(value)
    return kept


def _numbering_notes(questions: Sequence[str], given: Places, asked: Places) -> Iterator[Note]:
    if asked:
        size = len({place for _, place in asked.values()})
        found = f"The answers {quoted(asked, most=3)} are numbered like the inputs {quoted(given, most=3)}"
        yield Note("tool_items", f"{found}, so each HIT was read as {size} items.", warning=size == 2)  # or one pair
    elif names := [name for members in families(questions).values() for name in members.values()]:
        found = f"The answers {quoted(dict.fromkeys(names), most=3)} are numbered, but no inputs are numbered like them"
        advice = "If they are separate items, the columns item and question together say what was labelled."
        yield Note("tool_items", f"{found}, so they were read as questions about one item. {advice}", warning=True)


def read(export: Export) -> Iterator[Entry]:
    rows, forms = [], []
    for row in export:
        hit, worker = row["HITId"], row["WorkerId"]
        if row["AssignmentStatus"] == "Rejected" or row.get("Reject"):
            yield "rejected"
        else:
            rows.append((hit, worker, row))
            forms.append({key: value for key, value in fields(row).items() if not _DRAWN.search(key)})
    answers, boxes = _by_question(forms)
    questions = list(dict.fromkeys(name for form in answers for name in form))
    inputs = [key.removeprefix("Input.") for key in export.keys if key.startswith("Input.")]
    given, asked = numbered(inputs, questions)
    yield from _numbering_notes(questions, given, asked)
    items, sheets = [], []
    for (hit, worker, row), form in zip(rows, answers, strict=True):
        by_place: dict[int | None, Record] = defaultdict(dict)
        for name, value in form.items():
            plain, place = asked.get(name, (name, None))
            by_place[place][plain] = value
        filled = {number for name, (_, number) in given.items() if row.get(f"Input.{name}")}
        for place, sheet in by_place.items():
            if place is not None and place not in filled:
                yield "places in a HIT that held no item"
                continue
            kept = _inputs(row, given, place)
            content = shown(kept if place is not None else _inputs(row, {}, None))
            item = hit if place is None else f"{hit}/{place}"
            items.append((item, worker, {"content": content, "project": as_text(hit), "kept": kept}))
            sheets.append(sheet)
    chosen = {asked.get(name, (name,))[0] for name, _ in options(forms).values()} | {"choice"}
    yield from _settle_boxes(sheets, {asked.get(name, (name,))[0] for name in boxes})
    used = {name for sheet in sheets for name, value in sheet.items() if value not in ("", [])}
    drawn = {name for sheet in sheets for name, value in sheet.items() if answer("", "", "", value) == REGIONS}
    for (item, worker, about), sheet in zip(items, sheets, strict=True):
        for name, value in sheet.items():
            if name in drawn:
                yield REGIONS if value else "empty"
            elif name in used:
                yield answer(item, worker, name, value, may_be_text=name not in chosen, **about)
