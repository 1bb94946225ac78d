"""A table with the same names down its side as along its top. Only a confusion matrix on its own can be analysed."""

import numpy as np
import pandas as pd

from gtheory.core.wording import quoted
from gtheory.io.table import Table, as_text
from gtheory.reading.forms.sheet import MOST_COLUMNS, Sheet
from gtheory.reading.headings import uncopied
from gtheory.reading.reading import Reading, unread


def corner_matrix(table: Table) -> pd.DataFrame | None:
    """The numbers at the top left, as far as the rows are named as the columns are."""
    corner = table.frame.iloc[:MOST_COLUMNS, :MOST_COLUMNS]
    size = 0
    for side, top in zip(corner.iloc[:, 0], corner.columns[1:], strict=False):
        if as_text(side).casefold() != uncopied(str(top)).casefold():
            break
        size += 1
    if size < 2:
        return None
    numbers = corner.iloc[:size, 1 : size + 1].map(as_text).apply(pd.to_numeric, errors="coerce")
    numbers.index = pd.Index(corner.iloc[:size, 0].map(as_text))
    return numbers if numbers.count().sum() >= size - 1 else None


def as_matrix(sheet: Sheet) -> Reading | None:
    """Refuse figures for pairs of coders, and a confusion matrix that has other things around it."""
    is_told = sheet.is_reshaped or sheet.told("score", "coder")
    numbers = None if is_told else corner_matrix(sheet.table)
    if numbers is None:
        return None
    names = quoted(list(numbers.index), most=3)
    values = numbers.fillna(0).to_numpy()
    if np.all((values >= 0) & (values % 1 == 0)):
        if sheet.rows == len(values) and sheet.table.frame.shape[1] == len(values) + 1:
            return None
        message = (
            f"It starts with a confusion matrix of {values.sum():,.0f} items, with the labels {names}, "
            "but has other cells or tables too. Copy one matrix to a sheet of its own, and it can be read."
        )
    else:
        message = (
            f"It has {names} both down the side and along the top, and the cells are no counts. They look like "
            "correlations, shares or other results. Give the ratings that they came from, or a matrix of counts."
        )
    return unread(sheet.table, message)
