"""Counts in place of labels: a confusion matrix, the votes for each label, or patterns with their frequencies."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from gtheory.core.questions import Answer, Question
from gtheory.core.wording import quoted
from gtheory.design.lattice import Array
from gtheory.design.roles import says, stems, words_of
from gtheory.io.layouts import SURE_ROWS
from gtheory.io.numbers import looks_numeric
from gtheory.reading.columns import Profile
from gtheory.reading.forms.sheet import Roles, Sheet
from gtheory.reading.reading import Reading

_FULL = 0.8  # of the cells of a grid, or of the rows
_LOST = 0.75  # the most that the totals of votes vary, as a share of what independent columns would give
_EVEN = 0.5  # of the rows, which have the same number of votes where some items got more or fewer
_GLANCE = 20  # rows that are added up first; affects only speed
_SCORES = {"score", "rating", "mark", "grade"}
_DIGITS = re.compile(r"\d+")


def _are_counts(columns: list[Profile]) -> bool:
    return all(column.is_whole and column.values[0] >= 0 for column in columns)


def _numbers_rows(column: Profile) -> bool:
    return column.is_unique and column.is_whole and bool(np.all(np.diff(np.array(column.numbers)) > 0))


def _reading(sheet: Sheet, roles: Roles, layout: Mapping[str, Any], questions: tuple[Question, ...] = ()) -> Reading:
    table = sheet.reshaped(layout) if layout else sheet.table
    labels = [str(label) for label in table.column("score").unique()]
    are_words = not all(map(looks_numeric, labels))
    if not (are_words or len(labels) < 3 or sheet.given.get("scale") or sheet.given.get("order")):
        answers = [Answer("they are classes", {"scale": "nominal"}), Answer("they are amounts", {"scale": "interval"})]
        questions += (Question("numbers", f"Are the labels {quoted(sorted(labels))} classes or amounts?", answers),)
    is_label = sheet.given.get("scale") in (None, "nominal") and not sheet.given.get("order")
    return sheet.reading(
        "counts",
        roles,
        table=table,
        layout=layout,
        values={"scale": "nominal"} if is_label and not are_words else {},
        score=("score",),
        item=("item",),
        coder="coder",
        is_label=is_label,
        questions=questions,
    )


def as_confusion(sheet: Sheet) -> Reading | None:
    first, *rest = [column for column in sheet.columns if column.part != "summary"] or sheet.columns
    if len(rest) < 2 or not first.is_unique or not _are_counts(rest):
        return None
    down = {text.casefold() for text in first.levels if not says(text, "summary")}
    across = {column.name.casefold() for column in rest}
    if 3 * len(down & across) < 2 * len(down | across):
        return None
    roles = {column.name: ("count", "Its heading is one of the labels down the side.") for column in rest}
    roles[first.name] = ("label", "It holds the same labels as the headings.")
    return _reading(sheet, roles, {"layout": "confusion"})


def _frequencies(sheet: Sheet) -> Reading | None:
    """A column for each coder, and one that says how many items got that pattern of labels."""
    counts = [column for column in sheet.having("count") if _are_counts([column])]
    coders = [column for column in sheet.columns if column not in counts]
    if len(counts) != 1 or len(coders) < 2 or sheet.cells(coders).size < sheet.rows:
        return None
    labels = set(coders[0].levels)
    is_one_scale = all(2 * len(labels & set(c.levels)) >= max(len(labels), len(c.levels)) for c in coders)
    if not is_one_scale or any(column.part not in (None, "label", "coder") for column in coders):
        return None
    roles = {column.name: ("coder", "It holds the same labels as the others.") for column in coders}
    roles[counts[0].name] = ("count", "It says how many items each row stands for.")
    return _reading(sheet, roles, {"wide": "coder", "count": counts[0].name})


def _numbers(columns: list[Profile]) -> Array:
    return np.nan_to_num(np.array([column.numbers for column in columns]))


def _compete(votes: Array) -> bool:
    """Whether votes for one label are lost to the others. Coders' scores rise together, and are seldom 0."""
    return bool(votes.max() > 1 and (votes == 0).any() and votes.sum(axis=0).var() < votes.var(axis=1).sum())


def _adding_up(columns: list[Profile]) -> tuple[list[Profile], list[Profile]]:
    """The longest run of columns that compete and add up to a constant or to another column, and any such column."""
    numbers = _numbers(columns)
    varying = [place for place, column in enumerate(columns) if len(column.values) > 1]
    runs = [slice(start, last + 1) for start, last in combinations(range(len(columns)), 2)]
    for run in sorted(runs, key=lambda run: run.start - run.stop):
        first = numbers[run, :_GLANCE].sum(axis=0)
        if np.ptp(first) and not (numbers[:, :_GLANCE] == first).all(axis=1).any():
            continue
        votes = numbers[run]
        sums = votes.sum(axis=0)
        totals = [c for c, row in zip(columns, numbers, strict=True) if (row == sums).all() and c not in columns[run]]
        has_constant = any(place not in varying and numbers[place].any() for place in range(run.start, run.stop))
        is_even = np.ptp(sums) == 0 and len(sums) > 2
        has_total = bool(totals) and len(sums) >= SURE_ROWS and sums.var() < _LOST * votes.var(axis=1).sum()
        if (is_even or has_total) and _compete(votes) and not has_constant:
            return columns[run], totals
    return [], []


def _names_winner(column: Profile, others: list[Profile]) -> bool:
    """Whether a column gives the place of the greatest of the others, counting from 0 or from 1."""
    if len(others) < 2 or len(column.codes) < SURE_ROWS:
        return False
    offsets = _numbers([column])[0] - _numbers(others).argmax(axis=0)
    return any(np.mean(offsets == start) > _FULL for start in (0, 1))


def _has_coders(columns: list[Profile]) -> bool:
    """Whether these hold coders' own labels: two with numbered headings, or three with the same few labels."""
    labels = [c for c in columns if 1 < len(c.levels) <= (len(c.codes) - c.blank) / 2 and c.part != "summary"]
    labels = [column for column in labels if column.part in (None, "label", "coder") and not column.is_measure]
    families = Counter(_DIGITS.sub("#", column.name) for column in labels)
    scales = Counter(frozenset(column.levels) for column in labels)
    return max(families.values(), default=0) > 1 or max(scales.values(), default=0) > 2


def _may_count(column: Profile) -> bool:
    """Whether a column holds a whole number in every row, under a heading that names no coder and no score."""
    is_full = column.numbers is not None and not np.isnan(column.numbers).any()
    names_scores = says(column.name, "coder") or bool(stems(column.name) & _SCORES and not _says_votes(column))
    return is_full and _are_counts([column]) and not names_scores


def _says_votes(column: Profile) -> bool:
    return bool(stems(column.name) & {"n", "count", "vote"})


def _may_be_votes(sheet: Sheet, classes: list[Profile]) -> bool:
    """Whether columns with no exact total look like votes: they are headed so, or most rows add up alike."""
    if len(classes) < 2 or any(says(column.name, "coder") for column in sheet.columns):
        return False
    if not any(column.is_unique for column in sheet.columns if column not in classes):
        ids = sheet.columns[:-1]
        is_grid = sheet.cells(ids).size == sheet.rows > _FULL * np.prod([float(len(c.levels)) for c in ids])
        if (is_grid and len(ids) > 1) or sum(column.part == "label" for column in sheet.columns) == 1:
            return False
    votes = _numbers(classes)
    kinds = {tuple(word for word in words_of(c.name) if len(word) > 1 and not word.isdigit()) for c in classes}
    are_labels = len(kinds) > 1 or all(looks_numeric(column.name) for column in classes)
    are_headed = all(map(_says_votes, classes))
    sums = votes.sum(axis=0)
    is_nearly_even = np.unique(sums, return_counts=True)[1].max() > _EVEN * len(sums)
    return (are_headed and votes.max() > 1) or (are_labels and is_nearly_even and _compete(votes))


def _votes(sheet: Sheet) -> Reading | None:
    """A column for each label. Coders' own columns come before any counts that were made from them."""
    whole = [column for column in sheet.columns if _may_count(column)]
    whole = [column for column in whole if not (column is sheet.columns[0] and _numbers_rows(column))]
    classes, totals = _adding_up(whole) if whole else ([], [])
    is_sure = bool(classes) and not any(column.part in ("coder", "item", "occasion") for column in classes)
    if not is_sure:
        free = [column for column in whole if column.part in (None, "label")]
        ends = [c for c in free[:1] + free[-1:] if _names_winner(c, [other for other in free if other is not c])]
        classes = [column for column in free if column not in ends]
    kept = [column for column in sheet.columns if column not in classes]
    if set(sheet.coders()) - set(totals) or _has_coders(kept) or not (is_sure or _may_be_votes(sheet, classes)):
        return None
    keep = tuple(column.name for column in kept)
    layout = {"layout": "counts", "keep": keep}
    answers = [Answer("they count votes", layout), Answer("each is a coder's scores", {"wide": "coder", "keep": keep})]
    names = quoted([column.name for column in classes], most=4)
    question = Question("cells", f"Do {names} count the votes for each label, or hold scores?", answers)
    roles = {column.name: ("count", "Its votes are lost to the other labels.") for column in classes}
    roles |= {column.name: ("item", "It names each row.") for column in kept[:1] if column.is_unique}
    return _reading(sheet, roles, layout, () if is_sure else (question,))


def as_counts(sheet: Sheet) -> Reading | None:
    source = sheet.source
    if source.layout in ("counts", "confusion") or (source.wide == "coder" and source.count):
        parts = {"item": "item", "coder": "coder", "score": "label"}
        return _reading(sheet, {name: (role, "The layout says so.") for name, role in parts.items()}, {})
    if sheet.is_reshaped or sheet.table.stacked or sheet.told("score", "label", "item", "coder"):
        return None
    return as_confusion(sheet) or _frequencies(sheet) or _votes(sheet)
