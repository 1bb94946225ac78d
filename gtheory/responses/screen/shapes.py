"""Tables of another shape than they were read as: counts, a cross table, frequencies, or one without a header."""

import re
from dataclasses import replace

import numpy as np

from gtheory.errors import DataError
from gtheory.io.numbers import looks_numeric
from gtheory.io.table import as_text, likeness
from gtheory.notes import Note
from gtheory.responses.coding import as_label
from gtheory.responses.screen.panel import Panel, is_whole
from gtheory.wording import quote, quoted


def _say(code: str, message: str, refuse: bool) -> list[Note]:
    if refuse:
        raise DataError(message)
    return [Note(code, message, warning=True)]


def _holds_counts(panel: Panel) -> bool:
    values = panel.cells[panel.known]
    return panel.texts is None and values.size > 0 and values.min() >= 0 and is_whole(values)


def cross_table(panel: Panel) -> list[Note]:
    """Rows and columns of the same names. People who rate one another leave the diagonal blank, or like the rest."""
    size = len(panel.names)
    if panel.is_heading and size > 2 and size - 1 == panel.cells.shape[1]:  # the rows' names were read as a column
        names = np.array(panel.spelled(panel.cells[0]), dtype=object)
        return cross_table(replace(panel, names=panel.names[1:], cells=panel.numbers[1:], texts=None, unit_names=names))
    if panel.unit_names is None or size != len(panel.unit_names) or not _holds_counts(panel):
        return []
    down, across = ([likeness(as_label(name)) for name in names] for names in (panel.names, panel.unit_names))
    if set(down) != set(across) or len(set(down)) < size:
        return []
    cells = np.nan_to_num(panel.cells[:, [across.index(name) for name in down]])
    diagonal, rest = np.trace(cells) / size, (cells.sum() - np.trace(cells)) / (size * size - size)
    is_heavy, is_numbered = diagonal > 2 * rest and diagonal > 2, all(map(str.isdecimal, down))
    if not (panel.is_heading and (is_heavy or (diagonal and not is_numbered))) and not (is_heavy and not is_numbered):
        return []
    found = f"The rows and the columns have the same names ({quoted(panel.names, most=4)}) and the cells hold counts"
    advice = 'If it is two coders\' cross table, read that table with `layout="confusion"`, without `wide`.'
    return _say("cross_table", f"{found}, as in a confusion matrix. {advice}", is_heavy and panel.is_heading)


def counts(panel: Panel) -> list[Note]:
    """Units whose values all add up to one number. Ranks do so too, as do a coder and a reversed one."""
    size, units = panel.cells.shape
    if units < 4 or not panel.has_all_levels or not _holds_counts(panel):
        return []
    cells = np.nan_to_num(panel.cells)
    totals, has_zeros = cells.sum(axis=0), bool((cells == 0).any())
    if np.ptp(totals) or totals[0] < 2 or np.unique(cells, axis=1).shape[1] < 3:
        return []
    if np.unique(np.sort(cells, axis=0), axis=1).shape[1] == 1 and len(set(cells[:, 0])) == size > 2:
        return []
    if panel.is_heading:
        if not has_zeros and (size == 2 or units < 6 or totals[0] == size * (size + 1) / 2):
            return []
    elif size == 2 or units < 6 or not (panel.cells == 0).any():
        return []
    found = "Every row adds up" if panel.is_heading else f"Across {quote(panel.facet)}, the values always add up"
    found += f" to {totals[0]:g}, so they look like counts of how many coders chose {quoted(panel.names, 'or', 4)}."
    advice = 'If so, read the table that has a column for each label with `layout="counts"`, without `wide`.'
    return _say("count_table", f"{found} {advice}", panel.is_heading and has_zeros and size > 2 and units > 5)


def frequencies(panel: Panel) -> list[Note]:
    """A column of whole numbers beside columns that list each combination of answers once."""
    size, units = panel.cells.shape
    if not panel.is_heading or not 3 <= size <= 8 or units < 4 or not panel.known.all():
        return []
    for level in (size - 1, 0):
        own, rest = panel.numbers[level], np.delete(panel.cells, level, axis=0)
        points = np.unique(rest)
        if not is_whole(own) or own.min() < 0 or np.all(np.diff(own) == 1) or units < 0.3 * len(points) ** (size - 1):
            continue
        if level == 0 and np.all(np.diff(own) > 0):  # ids
            continue
        is_foreign = ~np.isin(panel.cells[level], points)
        if np.unique(rest, axis=1).shape[1] == units and is_foreign.mean() >= 0.25 and own.max() > len(points) + 1:
            found = f"{panel.subject(np.array([level]))} looks like frequencies: it holds numbers up to {own.max():g},"
            found += " and the other columns list each combination of answers once."
            advice = "If it says how many times its row occurs, name it in `count`; if it holds ids, in `keep`."
            return _say("frequency_column", f"{found} {advice}", own.max() > 2 * len(points) + 2)
    return []


def header(panel: Panel) -> list[Note]:
    """Headings that could all be answers, unless they just number the columns."""
    if not panel.is_heading:
        return []
    names, answers = [as_label(name) for name in panel.names], set(panel.spelled(panel.cells.ravel()))
    if any(names == [as_text(k + first) for k in range(len(names))] for first in (0, 1)):
        return []
    unrepeated = [name if name in answers else re.sub(r"(\.\d+| \(\d+\)| \d+)$", "", name) for name in names]
    is_data = answers.issuperset(unrepeated)
    if not is_data and panel.texts is None and all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names):
        points, values = np.array(names, dtype=float), panel.cells[panel.known]
        margin = np.ptp(values) / 2
        is_near = values.min() - margin <= points.min() and points.max() <= values.max() + margin
        is_data = is_near and not (is_whole(points) and np.all(np.diff(points) > 0))
    if not is_data:
        return []
    kind = "scores" if all(map(looks_numeric, unrepeated)) else "labels"
    found = f"The headings {quoted(names, most=5)} look like {kind}, so the first row of data may have been lost."
    return _say("header_like_data", f"{found} If the file has no header, set `header` to 0.", False)
