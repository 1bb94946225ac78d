"""Wide tables, whose column headings stand for one facet or several."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.errors import DataError, GTheoryError
from gtheory.io.grid import SAMPLE_ROWS, TOTAL
from gtheory.io.numbers import NO_VALUE, looks_numeric
from gtheory.io.table import Table, as_text, encode
from gtheory.notes import Note
from gtheory.wording import quote, quoted

REMARKS = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)
_ID_NAMES = re.compile(r"(?i)(.*[ _])?(id|item|unit|subject|person|text|doc|key|name|sentence|case)|column 1")
_NOT_SCORES = "not scores. Name it in `keep`, or remove it."


def _split(wide: str, headings: Sequence[str]) -> dict[str, list[str]]:
    """Each facet's level in each heading."""
    pieces = re.split(r"\{([^{}]+)\}", wide) if "{" in wide else ["", wide, ""]
    facets, between = pieces[1::2], pieces[::2]
    if not facets or len(facets) > limits.FACETS or len(set(facets)) < len(facets) or not all(between[1:-1]):
        raise GTheoryError(f"`wide` is {quote(wide)}; give a facet's name, or a pattern such as {{team}}_{{scheme}}.")
    readings = [re.compile(part.join(map(re.escape, between)), re.IGNORECASE | re.DOTALL) for part in ("(.+?)", "(.+)")]
    levels: dict[str, list[str]] = {facet: [] for facet in facets}
    for heading in headings:
        short, long = (reading.fullmatch(heading) for reading in readings)
        found = f"The heading {quote(heading)}"
        if not short or not long:
            raise DataError(f"{found} does not fit {quote(wide)}. If it holds ids, add it to `keep`.")
        if short.groups() != long.groups():
            found += f" fits {quote(wide)} as {quoted(short.groups())} or as {quoted(long.groups())}"
            raise DataError(f"{found}. Rename it so that the separator appears only between facets.")
        for facet, level in zip(facets, short.groups(), strict=True):
            levels[facet].append(level.strip())
    return levels


def _check_no_ids(table: Table, columns: Sequence[str]) -> None:
    """Refuse a column of ids that would be taken for one more coder."""
    for column in columns[:2] if len(columns) > 2 else ():
        own = set(map(str, encode(table.frame[column])[1]))
        others = set(map(str, encode(table.frame[columns[-1]])[1]))
        counts_rows = own == set(map(str, range(1, len(table.frame) + 1))) and len(own) > 2 * len(others)
        if counts_rows or (_ID_NAMES.fullmatch(str(column)) and own != others):
            raise DataError(f"The column {quote(column)} looks like ids, {_NOT_SCORES}")


def _check_no_remarks(table: Table, columns: Sequence[str]) -> None:
    """Refuse a column of comments, or of words alone among columns of numbers."""
    samples = {column: set(map(as_text, table.frame[column].iloc[:SAMPLE_ROWS])) - {""} for column in columns}
    numeric = {column for column, cells in samples.items() if any(map(looks_numeric, cells))}
    for column, cells in samples.items():
        has_words = any(not NO_VALUE.fullmatch(cell) for cell in cells) and column not in numeric
        if REMARKS.fullmatch(str(column)) or (has_words and 2 * len(numeric) > len(columns)):
            raise DataError(f"The column {quote(column)} looks like remarks, {_NOT_SCORES}")


def to_long(table: Table, wide: str, keep: Sequence[str]) -> Table:
    """A row for each cell, with the values in `score`. Without `keep`, rows are numbered as `item`."""
    frame = table.frame
    ids = {name: table.column(name) for name in keep}
    kept = {column.name for column in ids.values()}
    columns = [column for column in frame.columns if column not in kept]
    if len(set(columns)) < len(columns):
        raise DataError(
            f"Several columns are called {quote(max(columns, key=columns.count))}. Give each a heading of its own, "
            "joining two rows of headings into one, as in A_broad for the pattern {team}_{scheme}."
        )
    if totals := [column for column in columns if TOTAL.fullmatch(str(column))]:
        columns = [column for column in columns if column not in totals]
        message = f"Left out {quoted(totals)} as a column of totals. If it is data, rename it."
        table = table.noted(Note("totals_column", message, warning=True))
    if not columns:
        raise DataError("No column of scores is left: every column is named in `keep`.")
    _check_no_ids(table, columns)
    _check_no_remarks(table, columns)
    limits.check(len(frame) * len(columns), limits.ROWS, "cells", "Save it as a long table, without the blanks.")
    levels = _split(wide, [str(column) for column in columns])
    long = {name: np.repeat(column.to_numpy(), len(columns)) for name, column in ids.items()}
    if not keep:
        long["item"] = np.repeat(np.arange(1, len(frame) + 1), len(columns))
    if clash := [name for name in [*levels, "score"] if name in long or (name == "score" and name in levels)]:
        raise DataError(f"The long table would have two columns called {quote(clash[0])}. Change `wide` or `keep`.")
    long |= {facet: np.tile(np.array(names, dtype=object), len(frame)) for facet, names in levels.items()}
    long["score"] = frame[columns].to_numpy().ravel()
    index = frame.index.repeat(len(columns))
    return replace(table, frame=pd.DataFrame(long, index=index), ids=(*keep, *levels))
