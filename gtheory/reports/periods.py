"""The column that puts a report's labels in time order."""

from contextlib import suppress
from dataclasses import replace

from gtheory.core.errors import DataError
from gtheory.data.periods import read_periods
from gtheory.design.roles import words_of
from gtheory.reading.reading import Reading

_HEADINGS = {"period", "batch", "week", "month", "round", "wave", "sprint"}
_NUMBERING = {"id", "no", "nr", "num", "number"}


def _names_periods(reading: Reading, column: str) -> bool:
    """Whether a column's heading names periods. For stacked files, their names must, as week1 and week2 do."""
    if column == reading.table.stacked:
        names = reading.table.column(column).unique()
        stems = {tuple(word for word in words_of(str(name)) if not word.isdigit()) for name in names}
        return len(stems) == 1 and not _HEADINGS.isdisjoint(stems.pop())
    words = [word for word in words_of(column) if word not in _NUMBERING]
    return len(words) == 1 and words[0] in _HEADINGS


def likely_period(reading: Reading) -> str | None:
    """Find an unused column that names periods, and whose values have an order in time."""
    for column in reading.columns:
        if column.role != "unused" or not _names_periods(reading, column.column):
            continue
        table = reading.chosen_rows()
        with suppress(DataError):
            if read_periods(table, column.column, table.column(column.column).to_numpy()).rows.size > 1:
                return column.column
    return None


def with_period(reading: Reading, period: str | None) -> Reading:
    """Give the column its role, so that the report does not call it unused."""
    heading = str(reading.table.find(period)) if period else None
    columns = [
        replace(one, role="period", reason="it orders the labels in time")
        if one.column == heading and one.role == "unused"
        else one
        for one in reading.columns
    ]
    return replace(reading, columns=tuple(columns))
