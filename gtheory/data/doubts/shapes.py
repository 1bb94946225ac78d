"""Tests for a table of another shape than it was read as: counts, a cross table, frequencies, or one with no header."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from string import ascii_lowercase

import numpy as np

from gtheory.core.questions import Answer
from gtheory.core.wording import quote, quoted
from gtheory.data.coding import DECIMAL, as_label
from gtheory.data.doubts.ratings import Doubt, Panel, Ratings, is_whole
from gtheory.io.numbers import looks_numeric
from gtheory.io.table import as_text, likeness


def _holds_counts(panel: Panel) -> bool:
    values = panel.cells[panel.known]
    return panel.texts is None and values.size > 0 and values.min() >= 0 and is_whole(values)


def _cross_table(panel: Panel) -> Doubt | None:
    """Rows and columns of the same names. People who rate one another leave the diagonal blank, or like the rest."""
    size = len(panel.names)
    if panel.is_heading and size > 2 and size - 1 == panel.cells.shape[1]:  # the rows' names were read as a column
        names = np.array(panel.spelled(panel.cells[0]), dtype=object)
        return _cross_table(
            replace(panel, names=panel.names[1:], cells=panel.numbers[1:], texts=None, unit_names=names)
        )
    if panel.unit_names is None or size != len(panel.unit_names) or not _holds_counts(panel):
        return None
    down, across = ([likeness(as_label(name)) for name in names] for names in (panel.names, panel.unit_names))
    if set(down) != set(across) or len(set(down)) < size:
        return None
    cells = np.nan_to_num(panel.cells[:, [across.index(name) for name in down]])
    diagonal = np.trace(cells) / size
    rest = (cells.sum() - np.trace(cells)) / (size * size - size)
    is_heavy = diagonal > 2 * rest and diagonal > 2
    is_numbered = all(map(str.isdecimal, down))
    if not (panel.is_heading and (is_heavy or (diagonal and not is_numbered))) and not (is_heavy and not is_numbered):
        return None
    finding = (
        f"The rows and the columns have the same names ({quoted(panel.names, most=4)}), and the cells hold counts."
    )
    rival = Answer("it is two coders' cross table", {"layout": "confusion", "wide": None})
    return Doubt("cross_table", finding, "Is it a confusion matrix?", rival, "the cells are scores")


def _counts(panel: Panel) -> Doubt | None:
    """Units whose values all add up to one number. Ranks do so too, as do a coder and a reversed one."""
    size, units = panel.cells.shape
    if units < 4 or not panel.has_all_levels or not _holds_counts(panel):
        return None
    cells = np.nan_to_num(panel.cells)
    totals = cells.sum(axis=0)
    has_zeros = bool((cells == 0).any())
    if np.ptp(totals) or totals[0] < 2 or np.unique(cells, axis=1).shape[1] < 3:
        return None
    if np.unique(np.sort(cells, axis=0), axis=1).shape[1] == 1 and len(set(cells[:, 0])) == size > 2:
        return None
    if panel.is_heading:
        if not has_zeros and (size == 2 or units < 6 or totals[0] == size * (size + 1) / 2):
            return None
    elif size == 2 or units < max(6, size) or not (panel.cells == 0).any():
        return None
    adds_up = "Every row adds up" if panel.is_heading else f"Across {quote(panel.facet)}, the values always add up"
    finding = f"{adds_up} to {totals[0]:g}, as counts of the coders who chose {quoted(panel.names, 'or', 4)} would."
    rival = Answer("the table has a column of counts for each label", {"layout": "counts", "wide": None})
    return Doubt("count_table", finding, "Are they counts?", rival, "they are scores")


def _frequencies(panel: Panel) -> Doubt | None:
    """A column of whole numbers beside columns that list each combination of answers once."""
    size, units = panel.cells.shape
    if not panel.is_heading or not 3 <= size <= 8 or units < 4 or not panel.known.all():
        return None
    for level in (size - 1, 0):
        own = panel.numbers[level]
        rest = np.delete(panel.cells, level, axis=0)
        points = np.unique(rest)
        if not is_whole(own) or own.min() < 0 or np.all(np.diff(own) == 1) or units < 0.3 * len(points) ** (size - 1):
            continue
        if level == 0 and np.all(np.diff(own) > 0):  # ids
            continue
        is_foreign = ~np.isin(panel.cells[level], points)
        if np.unique(rest, axis=1).shape[1] == units and is_foreign.mean() >= 0.25 and own.max() > len(points) + 1:
            finding = (
                f"{panel.subject(np.array([level]))} looks like frequencies: it holds numbers up to {own.max():g}, "
                "and the other columns list each combination of answers once."
            )
            rival = Answer("it says how many times its row occurs", {"count": as_text(panel.names[level])})
            return Doubt("frequency_column", finding, "Is it a coder?", rival, "it is a coder")
    return None


def _header(panel: Panel) -> Doubt | None:
    """Headings that could all be answers, unless they just number or letter the columns."""
    if not panel.is_heading:
        return None
    names = [as_label(name) for name in panel.names]
    answers = set(panel.spelled(panel.cells.ravel()))
    if any(names == [as_text(k + first) for k in range(len(names))] for first in (0, 1)):
        return None
    if "".join(names).lower() == ascii_lowercase[: len(names)]:
        return None
    unrepeated = [name if name in answers else re.sub(r"(\.\d+| \(\d+\)| \d+)$", "", name) for name in names]
    is_data = answers.issuperset(unrepeated)
    if not is_data and panel.texts is None and all(map(DECIMAL.fullmatch, names)):
        points = np.array(names, dtype=float)
        values = panel.cells[panel.known]
        margin = np.ptp(values) / 2
        is_near = values.min() - margin <= points.min() and points.max() <= values.max() + margin
        is_data = is_near and not (is_whole(points) and np.all(np.diff(points) > 0))
    if not is_data:
        return None
    kind = "scores" if all(map(looks_numeric, unrepeated)) else "labels"
    finding = f"The headings {quoted(names, most=5)} look like {kind}, so the first row of data may have been lost."
    rival = Answer("the file has no header", {"header": 0})
    return Doubt("header_like_data", finding, "Is the first row a header?", rival, "they are headings")


def _in_any_panel(test: Callable[[Panel], Doubt | None], ratings: Ratings) -> Doubt | None:
    return next(filter(None, map(test, ratings.panels)), None)


cross_table = partial(_in_any_panel, _cross_table)
counts = partial(_in_any_panel, _counts)
frequencies = partial(_in_any_panel, _frequencies)
header = partial(_in_any_panel, _header)
