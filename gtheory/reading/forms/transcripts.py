"""Transcripts: strings that several people typed for one item, which are alike but seldom the same."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations
from typing import Any

import numpy as np

from gtheory.core.errors import Note
from gtheory.core.questions import Answer, Question
from gtheory.core.wording import quote
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.design.roles import role, says, stems
from gtheory.reading.columns import Profile
from gtheory.reading.forms.sheet import Roles, Sheet
from gtheory.reading.reading import Reading

_PHONETIC = {"ipa", "phonetic", "phonemic", "phone", "phoneme"}
_TYPED = {"transcript", "transcription", "transcriber", "ipa"}
_INTENDED = {"target", "intended", "canonical", "expected"}
_IPA = re.compile("[\u0250-\u02b8\u02c8-\u02e9]")  # its own letters and marks, less those that serve as apostrophes
_SAMPLE = 60  # pairs of strings
_LONGEST = 200  # characters that are compared
_SHORTEST = 4  # characters in the average string
_SHORTEST_IF_HEADED = 2.5
_ALIKE = 0.25  # by which the strings of one item are more alike than those of two, on a scale from 0 to 1
_MOSTLY = 0.6  # how alike the strings of one item are, on the same scale
_PHONES = 0.3  # the share of strings with a letter of the IPA
_MOST_LEVELS = 12  # of a column that sorts the items into kinds, such as materials
_FEWEST_ITEMS = 5  # of each kind, on average


def _sample(column: Profile) -> list[str]:
    """Some of a column's strings, from all over it."""
    return column.levels[:: max(1, len(column.levels) // (4 * _SAMPLE))]


def _ipa_share(texts: Sequence[str]) -> float:
    return sum(bool(_IPA.search(text)) for text in texts) / max(len(texts), 1)


def _is_ipa(column: Profile) -> bool:
    return _ipa_share(_sample(column)) >= _PHONES


def _is_evident(column: Profile) -> bool:
    """Whether its heading, or its IPA, says that it holds transcripts."""
    return (bool(stems(column.name) & _TYPED) and not says(column.name, "id")) or _is_ipa(column)


def _is_typed(column: Profile, items: int) -> bool:
    """Whether a column has about a string of its own for each item, where labels and single symbols would recur."""
    sample = _sample(column)
    if len(column.levels) < 5 or column.numbers is not None or column.is_time:
        return False
    if 2 * sum("|" in text for text in sample) >= len(sample):
        return False
    if _is_ipa(column):  # many speakers may have said the same few words
        letters = sum(character.isalpha() and not "\u02b0" <= character <= "\u02ff" for character in "".join(sample))
        return letters >= _SHORTEST_IF_HEADED * len(sample)
    return len(column.levels) >= 0.7 * items and sum(map(len, sample)) >= _SHORTEST * len(sample)


def _likeness(pairs: Sequence[tuple[str, str]]) -> float:
    return float(np.mean([SequenceMatcher(None, a[:_LONGEST], b[:_LONGEST], False).ratio() for a, b in pairs]))


def _are_alike(first: Array, second: Array, is_evident: bool = False) -> bool:
    """Whether the two strings of an item are far more alike than two items'.

    Unless they are evidently transcripts, those that differ must be mostly alike too.
    """
    pairs = sorted({(a, b) for a, b in zip(first, second, strict=True) if a and b and (is_evident or a != b)})
    pairs = pairs[:: max(1, len(pairs) // _SAMPLE)]
    if len(pairs) < 3:
        return False
    half = len(pairs) // 2
    crossed = [(a, b) for (a, _), (_, b) in zip(pairs, pairs[half:] + pairs[:half], strict=True)]
    same = _likeness(pairs)
    return (is_evident or same > _MOSTLY) and same - _likeness(crossed) > _ALIKE


def _unit(sheet: Sheet, typed: Sequence[Profile]) -> tuple[str, tuple[Note, ...]]:
    """What the strings are compared by, and the note that says why."""
    if "unit" in sheet.given:
        return sheet.given["unit"], ()
    sample = [text for column in typed for text in _sample(column)]
    if _ipa_share(sample) >= _PHONES or any(stems(column.name) & _PHONETIC for column in typed):
        unit, reason = "phone", "they look like IPA"
    elif 4 * sum(" " in text.strip() for text in sample) >= len(sample):
        unit, reason = "word", "they have spaces"
    else:
        unit, reason = "character", "few have spaces"
    return unit, (Note("unit", f"The texts are compared {unit} by {unit}, as {reason}."),)


def _target(sheet: Sheet, typed: Sequence[Profile], of_item: Sequence[Profile]) -> tuple[str | None, tuple[Note, ...]]:
    """The column of what was meant to be said. One in ordinary spelling cannot be aligned with IPA."""
    if isinstance(sheet.given.get("target"), str):
        return sheet.told("target")[0], ()
    headed = [column for column in of_item if stems(column.name) & _INTENDED and column.numbers is None]
    for column in headed:
        is_spelled = 4 * _ipa_share(_sample(column)) < _ipa_share(_sample(typed[0])) >= _PHONES
        if not is_spelled and _are_alike(column.texts, typed[0].texts, is_evident=True):
            return column.name, (Note("target", f"Each is aligned to its target, in {quote(column.name)}."),)
    message = "{} is not used as a target, as it is not written like the transcripts."
    return None, tuple(Note("target", message.format(quote(column.name))) for column in headed[:1])


def _kinds(sheet: Sheet, of_item: Sequence[Profile], item: Sequence[Profile]) -> list[Profile]:
    """The columns that sort the items into a few kinds, such as materials."""
    most = min(_MOST_LEVELS, sheet.cells(item).size // _FEWEST_ITEMS)
    kinds = [column for column in of_item if 1 < len(column.levels) <= most and not column.blank]
    kinds = [column for column in kinds if role(column.name) != "scheme"]
    return [column for column in kinds if column.part not in ("aside", "summary") and not column.is_measure]


def _teams(sheet: Sheet, coder: str) -> list[Profile]:
    """The columns whose headings say that they group the coders."""
    teams = [column for column in sheet.columns if says(column.name, "panel") and column.name != coder]
    return [column for column in teams if 1 < len(column.levels) <= sheet.rows // 2 and not column.blank]


def _doubts(item: Sequence[Profile]) -> dict[str, Any]:
    """The notes and questions on columns that tell one coder's rows apart, and yet name no other item."""
    notes = []
    questions = []
    for column in item[1:]:
        name = quote(column.name)
        if says(column.name, "panel"):
            message = (
                f"The coders' names recur in each {name}, so one name stands for several people, and an item counts "
                "once for each, which makes the intervals too narrow. Give each person a name of their own."
            )
            notes.append(Note("names_recur", message, warning=True))
        elif says(column.name, "closed") or {level.casefold() for level in column.levels} == {"broad", "narrow"}:
            levels = sorted(column.levels, key=lambda level: level.casefold() != "narrow")
            answers = [Answer(f"you want {quote(level)}", {"where": {column.name: level}}) for level in levels]
            text = f"Each item was typed once for each {name}, and these cannot be pooled. Which is wanted?"
            questions.append(Question("part", text, answers))
    return {"notes": tuple(notes), "questions": tuple(questions)}


def _reading(
    sheet: Sheet, roles: Roles, typed: list[Profile], item: list[Profile], columns: dict[str, Any], **fields: Any
) -> Reading:
    """`columns` names the item, the coder and the text in the long table."""
    items = sheet.cells(item)
    of_item = [column for column in sheet.columns if column not in typed and (not item or column.follows(items))]
    unit, why_unit = _unit(sheet, typed)
    target, why_target = _target(sheet, typed, of_item)
    roles = dict(roles)
    if target and unit == "phone":
        kinds = [column for column in _kinds(sheet, of_item, item or typed) if column not in item[:1]]
        roles |= {column.name: ("facet", "It sorts the items into kinds.") for column in kinds}
        roles |= {column.name: ("facet", "It groups those who typed.") for column in _teams(sheet, columns["coder"])}
    if target:
        roles[target] = ("target", "It holds what was meant to be said.")
    roles |= {column.name: ("transcript", "An item's strings are alike, but seldom the same.") for column in typed}
    names = columns["item"]
    options = columns | {"item": names[0] if len(names) == 1 else list(names), "unit": unit}
    return sheet.reading(
        "transcripts",
        roles,
        score=(columns["text"],),
        item=tuple(names),
        coder=columns["coder"],
        analysis="transcripts",
        options=options | ({"target": target} if target else {}),
        choices=(*why_unit, *why_target),
        **fields,
    )


def _item(sheet: Sheet, coder: Profile, text: Profile) -> list[Profile]:
    """The fewest columns that name what was typed, so that a coder has one row for each. There may be none."""
    if sheet.told("item"):
        return sheet.allowed([], "item")
    free = [c for c in sheet.columns if c not in (coder, text) and not c.blank and len(c.levels) > 1]
    free = [c for c in free if c.part not in ("aside", "summary", "label") and not c.is_unique and not c.is_measure]
    free = [c for c in free if not c.follows(coder.cells)]
    free.sort(key=lambda column: (column.part != "item", bool(stems(column.name) & _INTENDED), -len(column.levels)))
    for size in (1, 2, 3):
        for item in combinations(free[:8], size):
            if sheet.cells([*item, coder]).size == sheet.rows > sheet.cells(item).size:
                return sorted(item, key=lambda column: -len(column.levels))
    return []


def _is_alike_within(text: Profile, items: Partition) -> bool:
    """Whether the strings of one item are alike, each held against the next."""
    order = np.argsort(items.codes, kind="stable")
    is_pair = np.diff(items.codes[order]) == 0
    return _are_alike(text.texts[order[:-1][is_pair]], text.texts[order[1:][is_pair]], _is_evident(text))


def _long(sheet: Sheet, coder: Profile) -> Reading | None:
    is_asked = sheet.given.get("analysis") == "transcripts"
    candidates = [column for column in sheet.columns if column is not coder and _is_typed(column, 0)]
    candidates = [column for column in candidates if not stems(column.name) & _INTENDED]
    candidates.sort(key=lambda column: not _is_evident(column))
    for text in sheet.allowed(candidates, "text", "score", "label"):
        item = _item(sheet, coder, text)
        items = sheet.cells(item)
        rest = [c for c in sheet.columns if c is not text and not c.follows(items) and not c.follows(coder.cells)]
        if not item or (text.follows(items) and (rest or sheet.having("label") or not _is_evident(text))):
            continue  # the text is what was judged
        has_labels = any(c.part in ("label", None) for c in rest)
        is_answer = _is_evident(text) or not has_labels or bool(sheet.told("text", "score", "label"))
        if is_asked or (is_answer and _is_typed(text, items.size) and _is_alike_within(text, items)):
            roles = {column.name: ("item", "Several people typed each.") for column in item}
            roles[coder.name] = ("coder", "It says who typed.")
            columns = {"item": [column.name for column in item], "coder": coder.name, "text": text.name}
            return _reading(sheet, roles, [text], item, columns, **_doubts(item))
    return None


def _wide(sheet: Sheet) -> Reading | None:
    is_asked = sheet.given.get("analysis") == "transcripts"
    strings = [column for column in sheet.columns if column.part != "item" and _is_typed(column, sheet.rows)]
    strings = [column for column in strings if not stems(column.name) & _INTENDED]
    strings = [column for column in strings if column.name != sheet.given.get("target")]
    typed: list[Profile] = []
    for a, b in combinations(strings[:6], 2):
        if _are_alike(a.texts, b.texts, is_asked or (_is_evident(a) and _is_evident(b))):
            typed = [c for c in strings if c in (a, b) or _are_alike(a.texts, c.texts, is_evident=True)]
            break
    labels = [column for column in sheet.having("label", "coder", None) if column not in strings]
    are_headed = all(says(column.name, "coder") or _is_evident(column) for column in typed)
    if not typed or (not (are_headed or is_asked) and any(not column.is_unique for column in labels)):
        return None
    keep = tuple(column.name for column in sheet.columns if column not in typed)
    item = [column for column in sheet.columns if column.is_unique and column not in typed and not column.blank]
    item = sorted(item, key=lambda column: column.part != "item")[:1]
    layout = {"wide": "transcriber", "keep": keep}
    if sheet.is_reshaped or "transcriber" in keep:
        return None
    table = sheet.reshaped(layout)
    if not item and (table.find("item") is None or "item" in keep):
        return None
    columns = {"item": [item[0].name if item else "item"], "coder": "transcriber", "text": "score"}
    roles = {column.name: ("item", "It names each row.") for column in item}
    return _reading(sheet, roles, typed, item, columns, table=table, layout=layout)


def as_transcripts(sheet: Sheet) -> Reading | None:
    if sheet.given.get("scale"):
        return None
    coders = sorted(sheet.coders(), key=lambda column: says(column.name, "panel"))
    return (_long(sheet, coders[0]) if coders else None) or _wide(sheet)
