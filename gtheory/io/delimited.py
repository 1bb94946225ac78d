"""CSV and TSV text."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import pandas as pd

from gtheory import limits
from gtheory.errors import DataError
from gtheory.io.grid import SAMPLE_ROWS, from_grid, header_place, titles_note
from gtheory.io.table import Table
from gtheory.wording import quote

_SEPARATORS = "\t;,"
_LARGE = 2_000_000  # characters
_SAMPLE_CHARACTERS = 130_000
_FIRST_LINES = re.compile(r"(?:[^\r\n]*+[\r\n]*+){10}")  # are sampled however long they are
_ADVICE = "A cell that holds the separator, such as a decimal comma, must be in quotes."


def _sample(text: str, separator: str) -> list[list[str]]:
    first = _FIRST_LINES.match(text)
    size, rows = max(_SAMPLE_CHARACTERS, first.end() if first else 0), []
    reader = csv.reader(io.StringIO(text[:size], newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
    except csv.Error:  # a cell too long for the csv module ends the sample
        return rows
    return rows[:-1] if len(text) > size and len(rows) > 1 else rows


def _fit(text: str, separator: str) -> tuple[float, bool]:
    """How well a separator splits the lines: the share that it splits alike, and whether it splits the first."""
    widths = [len(row) for row in _sample(text, separator) if any(cell.strip() for cell in row)]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    if not usual or 2 * sum(width > 1 for width in widths) < len(widths):
        return 0.0, False
    return usual[0][1] / len(widths), widths[0] > 1


def _body(text: str, separator: str, skipped: int, width: int, numeric: int | None) -> pd.DataFrame:
    """The rows below the header, as text but for the `numeric` column."""
    return pd.read_csv(
        io.BytesIO(text.encode()),
        sep=separator,
        header=None,
        skiprows=skipped,
        names=range(width),
        dtype={column: float if column == numeric else object for column in range(width)},
        na_filter=numeric is not None,
        keep_default_na=False,
        na_values={numeric: [""]} if numeric else None,
        skip_blank_lines=False,
        skipinitialspace=True,
    )


def read_delimited(text: str, scores: str | None = None) -> Table:
    """In a large file, the column named `scores` is parsed as numbers straight away, if it holds nothing else."""
    first_row = 1
    if declared := re.match(r'"?sep=(.)"?[\r\n]+', text):
        separator, text, first_row = declared[1], text[declared.end() :], 2
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text, candidate))
    sample = _sample(text, separator)
    if not sample and text:
        raise DataError("Its first cell is too long to be a heading. Check the separators and quotation marks.")
    limits.check_columns(max(map(len, sample), default=0))
    start = header_place(sample)
    header, width, body = sample[start], max(map(len, sample)), None
    if len(text) > _LARGE and scores in header[1:] and separator != ";":
        with suppress(ValueError):
            body = _body(text, separator, start + 1, width, header.index(scores, 1))
    try:
        body = _body(text, separator, start + 1, width, None) if body is None else body
    except pd.errors.ParserError as error:
        if long := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise DataError(f"Row {long[1]} has {long[2]} cells, more than the header. {_ADVICE}") from error
        opened = re.search(r"starting at row (\d+)", str(error))
        problem = f"A quotation mark in row {int(opened[1]) + first_row} is never closed" if opened else str(error)
        raise DataError(f"{problem.strip()}. Correct it and save the table again.") from error
    if not isinstance(body.index, pd.RangeIndex):  # pandas takes a first row's extra cells for an index
        raise DataError(f"Row {first_row + start + 1} has more cells than the header. {_ADVICE}")
    body.index += first_row + start + 1
    for column in range(len(header), width):
        extra = body[(body[column].str.strip() != "") & ~body[0].str.startswith("# ")]
        if len(extra):
            found = f"Row {extra.index[0]} has more cells than the header's {len(header)}"
            raise DataError(f"{found}, from {quote(extra[column].iloc[0])}. {_ADVICE}")
    table = from_grid(header, body.iloc[:, : len(header)]).noted(*titles_note(sample[:start]))
    return replace(table, decimal_comma=separator == ";")
