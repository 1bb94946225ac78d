"""Questions of a tool's export that do not share a scale, and so cannot be read as one column of answers."""

from dataclasses import dataclass

import numpy as np

from gtheory.io import numbers
from gtheory.io.table import Table, encode
from gtheory.notes import Note
from gtheory.responses.coding import Coding, as_label
from gtheory.wording import join, quote, quoted

_COLUMNS = ("item", "coder", "question", "label")
_WIDE, _TIMES = 10, 3  # a range this wide, and this many times another, is another scale; conventions


@dataclass(frozen=True)
class _Scale:
    question: str
    labels: frozenset[str]
    ends: tuple[float, float] | None  # None for words

    def is_like(self, other: "_Scale") -> bool:
        if self.ends and other.ends:
            narrow, wide = sorted(high - low for low, high in (self.ends, other.ends))
            overlap = self.ends[0] <= other.ends[1] and other.ends[0] <= self.ends[1]
            return overlap and (wide < _WIDE or wide < _TIMES * narrow)
        fewest = min(len(self.labels), len(other.labels))
        return self.ends == other.ends and 2 * len(self.labels & other.labels) > fewest

    def __str__(self) -> str:
        held = f"{self.ends[0]:g} to {self.ends[1]:g}" if self.ends else quoted(sorted(self.labels), most=3)
        return f"{quote(self.question)} has {held}"


def _scales(table: Table, coding: Coding) -> list[_Scale]:
    (asked, questions), (given, labels) = encode(table.column("question")), encode(table.column("label"))
    known = (asked >= 0) & (given >= 0)
    found: dict[str, set[str]] = {}
    for pair in np.unique(asked[known].astype(np.int64) * len(labels) + given[known]):
        parts = [part for part in as_label(labels[pair % len(labels)]).split("|") if part not in coding.missing]
        found.setdefault(str(questions[pair // len(labels)]), set()).update(coding.merge.get(p, p) for p in parts)
    scales = []
    for question, texts in found.items():
        if used := sorted(text for text in texts if text and not numbers.NO_VALUE.fullmatch(text)):
            ends = None
            if all(map(numbers.looks_numeric, used)):
                values = numbers.parse(used, "label", table.decimal_comma)
                ends = (float(min(values)), float(max(values)))
            scales.append(_Scale(question, frozenset(used), ends))
    return scales


def unlike_questions(table: Table, name: str, coding: Coding) -> list[Note]:
    """A warning where the rows answer several questions whose answers show different scales."""
    if coding.order or table.column(name).name != "label" or not set(_COLUMNS) <= set(table.frame.columns):
        return []
    scales = _scales(table, coding)
    fullest = max(scales, key=lambda scale: len(scale.labels), default=None)
    if fullest is None or not (others := [scale for scale in scales if not fullest.is_like(scale)]):
        return []
    found = f"The questions do not share a scale: {fullest}, but {join(others, most=3)}."
    advice = f"Analyse one at a time, with `where` on the question column, such as {quote(fullest.question)}."
    return [Note("unlike_questions", f"{found} A figure for them together means little. {advice}", warning=True)]
