"""Spans: two columns of positions, of which the second is never the smaller, in docs that several coders marked."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gtheory.core.errors import Note
from gtheory.core.questions import Answer, Question
from gtheory.core.wording import quote
from gtheory.design.partitions import Partition
from gtheory.design.roles import says, stems, words_of
from gtheory.reading.columns import CLOCK, Profile
from gtheory.reading.forms.sheet import Sheet, which_column
from gtheory.reading.reading import Reading

_STARTS = {"onset", "beg", "tmin", "xmin"}
_ENDS = {"offset", "finish", "tmax", "xmax"}
_FEW_ROWS = 8  # in which no label need recur
_MOST_UNNAMED = 5  # columns that are tried as the doc and the coder
_SELDOM = 0.1


@dataclass(frozen=True)
class _Edges:
    start: Profile
    end: Profile
    is_named: bool

    def overlapping(self, cells: Partition) -> float:
        """The share of spans that overlap the one before them in their cell. It is 1 if no cell has two."""
        start = np.array(self.start.numbers)
        end = np.array(self.end.numbers)
        order = np.lexsort((start, cells.codes))
        is_beside = np.diff(cells.codes[order]) == 0
        overlaps = start[order][1:] < end[order][:-1]
        return float(overlaps[is_beside].mean()) if is_beside.any() else 1.0


def _edges(sheet: Sheet) -> _Edges | None:
    """The start and the end: by their headings, or else as neighbours of which the second is always the greater."""
    positions = [c for c in sheet.columns if len(c.values) and c.values[-1] < CLOCK and not c.is_time]
    starts = [c for c in positions if says(c.name, "start") or stems(c.name) & _STARTS]
    ends = [c for c in positions if c not in starts and (says(c.name, "end") or stems(c.name) & _ENDS)]
    starts = [c for c in positions if c.name in sheet.told("start")] or starts
    ends = [c for c in positions if c.name in sheet.told("end")] or ends
    if starts and ends and np.mean(np.array(starts[0].numbers) > np.array(ends[0].numbers)) <= 0.5:
        return _Edges(starts[0], ends[0], is_named=True)
    unnamed = [c for c in positions if c.part not in ("coder", "label")]
    for start, end in list(pairwise(unnamed))[::-1]:
        is_blank = (start.codes < 0) & (end.codes < 0)  # a doc with nothing marked
        if np.all(is_blank | (np.array(start.numbers) < np.array(end.numbers))) and start.values[-1] > end.values[0]:
            return _Edges(start, end, is_named=False)
    return None


def _owners(sheet: Sheet, edges: _Edges, rest: list[Profile]) -> list[tuple[list[Profile], Profile]]:
    """Each doc and coder that may be, the likeliest first. The doc is a list of one column, or of none."""
    coders = sheet.coders()
    items = [c for c in rest if c.part == "item" and c not in coders and not c.is_unique and not c.blank]
    items.sort(key=lambda column: (words_of(column.name) in (("text",), ("id",), ("token",)), column.name != "doc"))
    docs = sheet.allowed(items[:1], "item", "doc")
    has_no_doc = sheet.told("item", "doc") == ["none"]
    if coders and (docs or has_no_doc):
        return [(docs, coders[0])]
    unnamed = [c for c in rest if c.part is None and not says(c.name, "class") and not c.blank and not c.is_unique]
    unnamed = [c for c in unnamed if c.name not in sheet.told("label", "score")][:_MOST_UNNAMED]
    owners = [
        (doc, coder)
        for coder in coders[:1] or [column for column in unnamed if len(column.levels) > 1]
        for doc in ([docs] if docs or has_no_doc else [*([c] for c in unnamed if c is not coder), []])
    ]
    apart = [(doc, coder) for doc, coder in owners if edges.overlapping(sheet.cells([*doc, coder])) <= _SELDOM]
    if not apart and not edges.is_named:
        return []
    return sorted(apart or owners, key=lambda owner: (not owner[0], len(owner[1].levels)))


def _are_spans(sheet: Sheet, edges: _Edges, doc: list[Profile], coder: Profile) -> bool:
    """Whether the positions are the coders' own, and not two scores, the times of the work, or a rated clip's ends."""
    readings = sheet.cells([*doc, coder])
    meet = edges.overlapping(sheet.cells(doc)) > _SELDOM
    if not edges.is_named:
        return edges.overlapping(readings) <= _SELDOM and (meet or not doc)
    is_work = readings.size == sheet.rows and "time" in stems(edges.start.name) and not meet
    docs = sheet.cells(doc)
    are_clips = edges.start.follows(docs) and edges.end.follows(docs) and [column.name for column in doc] != ["doc"]
    return not (is_work or are_clips)


def _labels(sheet: Sheet, rest: list[Profile], doc: list[Profile], coder: Profile) -> list[Profile]:
    """The columns that may hold labels: those whose values recur, and do not number the rows or the readings."""
    readings = sheet.cells([*doc, coder])
    free = [c for c in rest if c not in doc and c is not coder and c.levels]
    if plain := [column for column in free if column.name.casefold() == "label"]:
        return plain
    free = [c for c in free if not (c.is_whole and c.follows(readings) and 2 * len(c.levels) > readings.size)]
    free = [c for c in free if not c.is_prose and not (c.is_unique and sheet.rows > _FEW_ROWS)]
    named = [c for c in free if (says(c.name, "class") or "entity" in stems(c.name)) and c.part != "item"]
    varying = [c for c in free if not c.follows(sheet.cells(doc)) and not c.follows(coder.cells)]
    return named or [c for c in varying if c.part in (None, "label") and 2 * len(c.levels) <= sheet.rows]


def _question(owners: list[tuple[list[Profile], Profile]], edges: _Edges) -> Question:
    answers = []
    for doc, coder in owners:
        texts = f"{quote(doc[0].name)} names the docs" if doc else "all are in one doc"
        options = {"coder": coder.name, "item": doc[0].name if doc else "none"}
        answers.append(Answer(f"{quote(coder.name)} names the coders, and {texts}", options))
    places = f"{quote(edges.start.name)} and {quote(edges.end.name)} look like the starts and ends of spans."
    return Question("span_columns", f"{places} Who marked them, and in what?", answers)


def _has_coders_across(sheet: Sheet) -> bool:
    """Whether two columns are coders with one set of labels, as where the segments were given and only labelled."""
    columns = [column for column in sheet.columns if column.part == "label" or says(column.name, "coder")]
    kin = [(a, b) for a, b in pairwise(columns) if words_of(a.name)[:-1] == words_of(b.name)[:-1] != ()]
    return any(set(a.levels) & set(b.levels) for a, b in kin)


def _unshared(sheet: Sheet, edges: _Edges) -> Reading | None:
    """The reading of spans that nobody is named for, where little else is in the table."""
    if not edges.is_named or sheet.coders() or len(sheet.having(None, "label")) > 3:
        return None
    message = "The file holds spans, but no column says who marked them. Add one, or give a file for each coder."
    roles = {edges.start.name: ("start", "Its heading says so."), edges.end.name: ("end", "Its heading says so.")}
    return sheet.reading("spans", roles, notes=(Note("no_coders", message, warning=True),))


def as_spans(sheet: Sheet) -> Reading | None:
    edges = None if sheet.is_reshaped else _edges(sheet)
    if edges is None or _has_coders_across(sheet):
        return None
    rest = [column for column in sheet.columns if column not in (edges.start, edges.end)]
    owners = [owner for owner in _owners(sheet, edges, rest) if _are_spans(sheet, edges, *owner)]
    if not owners:
        return _unshared(sheet, edges)
    doc, coder = owners[0]
    labels = sheet.allowed(_labels(sheet, rest, doc, coder), "label", "score")
    if set(labels) - set(rest):
        return None
    questions = []
    if len(owners) > 1 or coder not in sheet.coders():
        questions.append(_question(owners, edges))
    else:
        questions += which_column(labels, "the labels of the spans")
    reason = "Its heading and values say so." if edges.is_named else "Each end lies after its start."
    roles = {edges.start.name: ("start", reason), edges.end.name: ("end", reason)}
    roles |= {column.name: ("doc", "The positions are places in it.") for column in doc}
    roles |= {column.name: ("label", "Its values recur from span to span.") for column in labels[:1]}
    roles[coder.name] = ("coder", "Each of its values has spans of its own.")
    names = {
        "doc": doc[0].name if doc else "none",
        "coder": coder.name,
        "start": edges.start.name,
        "end": edges.end.name,
        "label": labels[0].name if labels else "none",
    }
    return sheet.reading(
        "spans",
        roles,
        score=tuple(column.name for column in labels[:1]),
        item=tuple(column.name for column in doc),
        coder=coder.name,
        is_label=True,
        analysis="spans",
        options={key: name for key, name in names.items() if key != name},
        choices=() if labels else (Note("no_labels", "The spans have no labels."),),
        questions=tuple(questions),
    )
