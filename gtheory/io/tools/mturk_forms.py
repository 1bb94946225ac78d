"""What the columns of an MTurk form stand for: options of one question, and items numbered within a HIT."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gtheory.io.records import Record
from gtheory.io.table import as_text
from gtheory.io.tools.entries import unpacked

Places = dict[str, tuple[str, int]]  # a numbered name's plain name, and its item's place in the HIT


def _flattened(values: Record, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, cell in values.items():
        value = unpacked(cell)
        if isinstance(value, dict) and value and all(isinstance(part, bool) for part in value.values()):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, dict) and set(value) in ({"label"}, {"labels"}):
            yield prefix + key, next(iter(value.values()))
        else:
            yield prefix + key, "" if value in ({}, None) else value  # an empty box is saved as {}


def fields(assignment: Record) -> Record:
    """The form's fields, whether they have a column each or are packed in one."""
    given = {key.removeprefix("Answer."): value for key, value in assignment.items() if key.startswith("Answer.")}
    if packed := unpacked(given.pop("taskAnswers", None)):
        given |= packed[0] if isinstance(packed, list) else packed
    return dict(_flattened(given))


def is_true(value: object) -> bool:
    return as_text(value).lower() == "true"


def options(forms: Sequence[Record]) -> dict[str, tuple[str, str]]:
    """The question and option of each true-or-false column. Either may itself hold a dot."""
    values = defaultdict(set)
    for form in forms:
        for key, value in form.items():
            values[key].add(as_text(value).lower())
    groups = defaultdict(list)
    for key, found in values.items():
        if "." in key and found - {""} and found <= {"true", "false", ""}:
            groups[key.partition(".")[0]].append(key)
    split: dict[str, tuple[str, str]] = {}
    for first, keys in groups.items():
        heads = [key.rpartition(".")[0] for key in keys]
        is_nested = first not in heads and (
            all(key.endswith(".on") for key in keys)
            or (min(map(heads.count, heads)) > 1 and any(sum(is_true(f.get(k)) for k in keys) > 1 for f in forms))
        )
        split |= {key: (key.rpartition(".") if is_nested else key.partition("."))[::2] for key in keys}
    return split


def families(names: Iterable[str]) -> dict[tuple[str, str], dict[int, str]]:
    """Names that differ only by one number, under what stands before and after it."""
    found: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in names:
        for number in reversed(list(re.finditer(r"\d{1,9}", name))):
            found[name[: number.start()], name[number.end() :]][int(number[0])] = name
    return {around: members for around, members in found.items() if len(members) > 1}


def _places(names: Sequence[str], numbers: Sequence[int], shown: Sequence[int]) -> Places:
    places: Places = {}
    for (before, after), members in sorted(families(names).items(), key=lambda pair: -len(pair[1])):
        if set(members) <= set(numbers) and 2 * len(members) > len(numbers):
            plain = (before.rstrip("_-. ") + after if before else after).strip("_-. ") or "answer"
            plain = f"{before}#{after}" if plain in names else plain
            for number, name in members.items():
                places.setdefault(name, (plain, shown[numbers.index(number)]))
    return places


def numbered(inputs: Sequence[str], questions: Sequence[str]) -> tuple[Places, Places]:
    """The inputs and questions that are numbered alike. One may count from 0 and the other from 1."""
    given = {tuple(sorted(members)) for members in families(inputs).values()}
    asked = {tuple(sorted(members)) for members in families(questions).values()}
    pairs = [(a, b) for a in given for b in asked if a == b or [n - a[0] for n in a] == [n - b[0] for n in b]]
    pairs = [(a, b) for a, b in pairs if a == b or {a[0], b[0]} == {0, 1}]
    if not pairs:
        return {}, {}
    shown, answered = max(pairs, key=lambda pair: (len(pair[0]), pair[0] == pair[1], pair))
    return _places(inputs, shown, shown), _places(questions, answered, shown)
