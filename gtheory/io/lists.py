"""Rows that hold their coders and labels as parallel lists."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.errors import DataError
from gtheory.io.counts import with_items, without_coders
from gtheory.io.records import Listed, from_records
from gtheory.io.table import Table, as_text
from gtheory.notes import Note
from gtheory.wording import count, quote, quoted

_LISTS = (Listed, list, tuple, np.ndarray)
_PRINTED = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)|(?<=,)\s*(?=,)""")
_Parts = list[list[Any]]


def _printed(text: str) -> list[str]:
    """The parts of a list as Python, NumPy or JSON prints it."""
    inner = text[1:-1].strip()
    if not re.search("""[,'"]""", inner):
        return inner.split()
    parts = _PRINTED.findall(inner)
    return [
        single or double or ("" if bare.strip() in ("None", "null", "nan") else bare) for single, double, bare in parts
    ]


def _parts(column: pd.Series) -> tuple[_Parts, bool]:
    """Each cell's parts, and whether the cells are lists beyond doubt."""
    cells = column.tolist()
    if any(isinstance(cell, _LISTS) for cell in cells):
        whole = (cell.parts if isinstance(cell, Listed) else cell for cell in cells)
        return [list(cell) if isinstance(cell, _LISTS) else [cell] * bool(as_text(cell)) for cell in whole], True
    texts = list(map(as_text, cells))
    if any(texts) and all(text[0] + text[-1] == "[]" for text in texts if text):
        return list(map(_printed, texts)), True
    separator = max("|;,", key=lambda mark: sum(mark in text for text in texts))
    lines = (re.sub(r"[\r\n]", " ", text) for text in texts)
    return [
        next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if '"' in line
        else line.split(separator)
        if line
        else []
        for line in lines
    ], False


def _are_parallel(first: Array, second: Array) -> bool:
    """Whether most lists have the same length in both, so that the others are mistakes."""
    several = (first > 1) | (second > 1)
    return 2 * (first == second)[several].sum() > several.sum()


def _chosen(found: dict[Any, tuple[_Parts, bool]], sizes: dict[Any, Array]) -> list[Any]:
    """The one set of columns whose lists run side by side or, failing that, the one column of lists."""
    groups: list[list[Any]] = []
    for name in found:
        if group := next((group for group in groups if _are_parallel(sizes[group[0]], sizes[name])), None):
            group.append(name)
        else:
            groups.append([name])

    def is_list(name: Any) -> bool:  # sentences have commas too, but their parts do not recur
        parts = [as_text(part) for cell in found[name][0] for part in cell]
        return found[name][1] or (2 * len(set(parts)) <= len(parts) and 2 * (sizes[name] > 1).sum() > len(sizes[name]))

    groups = [group for group in groups if len(group) > 1] or [group for group in groups if is_list(group[0])]
    if not groups:
        raise DataError('`layout` is "lists", but no column holds lists of labels, such as ["a", "b"] or "a,b".')
    if len(groups) > 1:
        names = quoted([name for group in groups for name in group])
        advice = "Give each row one label for each coder, and name any other column of lists in `keep`."
        raise DataError(f"{names} hold lists, but their lengths differ. {advice}")
    return groups[0]


def from_lists(table: Table, keep: Sequence[str]) -> Table:
    """A row for each place in the lists. The other columns are repeated."""
    kept = [table.column(name).name for name in keep]
    found = {name: _parts(table.column(name)) for name in table.frame.columns if name not in kept}
    sizes = {name: np.array(list(map(len, parts))) for name, (parts, _) in found.items()}
    columns = _chosen({name: found[name] for name in found if sizes[name].max() > 1}, sizes)
    size = sizes[columns[0]]
    for name in columns[1:]:
        if (differs := sizes[name] != size).any():
            lengths = f"{size[differs][0]} and {sizes[name][differs][0]}"
            raise DataError(
                f"The lists in {quote(columns[0])} and {quote(name)} differ in length in {table.rows_where(differs)} "
                f"({lengths}). Give each coder one label, or name a column that is no such list in `keep`."
            )
    limits.check(size.sum(), limits.ROWS, "labels in the lists", "Analyse a sample of the items.")
    notes = [Note("lists", f"Split the lists in {quoted(columns)} into {count(int(size.sum()), 'row')}.")]
    if not size.all():
        notes.append(Note("rows_dropped", f"Left out {table.rows_where(size == 0)}, where the lists are empty."))
    table = with_items(table, [name for name in table.frame.columns if name not in columns])
    frame = table.frame.iloc[np.repeat(np.arange(len(size)), size)].copy()
    has_coders = len(columns) > 1
    for name in columns:
        parts = [part for cell in found[name][0] for part in cell]
        if all(isinstance(part, dict) for part in parts):
            inner = from_records([{str(name): part} for part in parts]).frame
            frame = frame.drop(columns=name).assign(**{key: inner[key].to_numpy() for key in inner})
            has_coders |= inner.shape[1] > 1
        else:
            cells = [() if isinstance(part, _LISTS) and not len(part) else as_text(part) for part in parts]
            frame[name] = pd.Series(cells, index=frame.index, dtype=object)
    table = replace(table, frame=frame).noted(*notes)
    return table if has_coders else without_coders(table)
