"""From the offsets that a tool wrote to code points in the text."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from gtheory.errors import DataError
from gtheory.notes import Note
from gtheory.wording import quote

POINTS, UTF16, LINES = "code points", "UTF-16 units", "characters with a Windows line end as one"
_ODD = {UTF16: re.compile("[\U00010000-\U0010ffff]"), LINES: re.compile("\r\n")}
Range = tuple[int, int]


@dataclass(frozen=True)
class Mark:
    """A span as it was exported."""

    start: int
    end: int
    labels: Sequence[str]
    text: str | None = None  # the export's own copy
    layer: str = ""
    target: str = ""  # the tool's name for the text that it is in


def offset(value: object) -> int:
    number = float(str(value))
    if not number.is_integer():
        raise ValueError(value)
    return int(number)


def in_points(text: str, marks: Sequence[Mark], unit: str) -> list[Range | None]:
    """None for a span that is empty, reversed, beyond the text or in the middle of a character."""
    step = 1 if unit == UTF16 else -1
    odd = [found.start() + step * k for k, found in enumerate(_ODD[unit].finditer(text))] if unit in _ODD else []
    halves = {place + 1 for place in odd} if unit == UTF16 else set()
    ranges: list[Range | None] = []
    for mark in marks:
        start, end = mark.start - step * bisect_left(odd, mark.start), mark.end - step * bisect_left(odd, mark.end)
        ranges.append((start, end) if 0 <= start < end <= len(text) and not {mark.start, mark.end} & halves else None)
    return ranges


def _spaced(text: str) -> str:
    return re.sub(r"\s|\\n", " ", text)  # tools write a line break in their copy as a space, or escape it


def _holds(text: str, mark: Mark, found: Range | None) -> bool:
    if found is None or mark.text is None:
        return found is not None
    piece = text[found[0] : found[1]]
    return piece == mark.text or _spaced(piece).strip() == _spaced(mark.text).strip()


def fit(text: str, marks: Sequence[Mark], unit: str) -> tuple[int, int]:
    """How many spans are possible in this text, and how many of their edges are the edges of words."""
    ranges = in_points(text, marks, unit)
    held = [found for mark, found in zip(marks, ranges, strict=True) if found and _holds(text, mark, found)]
    edges = [(text[a], text[max(a - 1, 0) : a]) for a, _ in held] + [(text[b - 1], text[b : b + 1]) for _, b in held]
    return len(held), sum(not inner.isspace() and not outer.isalnum() for inner, outer in edges)


def located(text: str, marks: Sequence[Mark], unit: str, place: str) -> tuple[list[Range], list[Note]]:
    """Another unit is taken only where every span has a copy of its text, and all of them then fit."""
    others = (UTF16, LINES) if all(mark.text is not None for mark in marks) else ()
    for tried in (unit, *others):
        ranges = in_points(text, marks, tried)
        if all(_holds(text, mark, found) for mark, found in zip(marks, ranges, strict=True)):
            message = f"Some offsets count {tried}, as the spans' own text shows, and were turned into {POINTS}."
            return [found for found in ranges if found], [] if tried == unit else [Note("span_offsets", message)]
    pairs = zip(marks, in_points(text, marks, unit), strict=True)
    mark, found = next(pair for pair in pairs if not _holds(text, *pair))
    if found:
        problem = f"should be {quote(mark.text)}, but the text there is {quote(text[found[0] : found[1]])}"
    elif mark.start >= mark.end:
        problem = "is empty or reversed"
    else:
        problem = f"does not fit the text of {len(text):,} characters, counting in {unit}"
    advice = "Correct the span or, if the text was changed after it was annotated, restore the text."
    raise DataError(f"In {place}, the span from {mark.start} to {mark.end} {problem}. {advice}")
