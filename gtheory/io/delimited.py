"""CSV and TSV text."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import pandas as pd

from gtheory import limits
from gtheory.errors import DataError
from gtheory.io.grid import SAMPLE_ROWS, from_grid, header_rows, headings, titles_note
from gtheory.io.table import Table
from gtheory.notes import Note
from gtheory.wording import count, quote

_SEPARATORS = "\t;,"
_LARGE = 2_000_000  # characters
_SAMPLE_CHARACTERS = 130_000
_FIRST_LINES = re.compile(r"(?:[^\r\n]*+[\r\n]*+){10}")  # are sampled however long they are
_ODD_QUOTE = re.compile(r'"(?<![^\t\r\n ]")(?![^"\t\r\n]*+" *+(?:[\t\r\n]|\Z))')
_QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"(?= *+(?:[\t\r\n]|\Z))')
_CELL, _LINE = re.compile(r"[^\t\r\n]*"), re.compile(r"[^\r\n]*")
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


def _quotes_kept(text: str) -> tuple[str, int]:
    """Tab-separated text in which a quotation mark that encloses no cell is escaped, and how many such there are.

    Some programs quote the cells of such text, and others write the marks as they come. A pair of marks encloses no
    cell if it would take in the tabs that its rows need.
    """
    if '"' not in text:
        return text, 0
    lines = Counter(line.count("\t") for line in text[:_SAMPLE_CHARACTERS].splitlines() if "\t" in line)
    usual, parts, done, place = max(lines, key=lines.__getitem__, default=0), [], 0, 0
    while opening := _ODD_QUOTE.search(text, place):
        start = before = opening.start()
        while before and text[before - 1] == " ":
            before -= 1
        place = start + 1
        if before and text[before - 1] not in "\t\r\n":
            continue
        if cell := _QUOTED_CELL.match(text, start):
            while before and text[before - 1] not in "\r\n":
                before -= 1
            tabs, line = cell[0].count("\t"), _LINE.findall(text, before, cell.end())
            rest = _LINE.match(text, before)
            is_full = rest is not None and rest[0].count("\t") == usual
            if not tabs or not (is_full or (len(line) > 2 and tabs >= usual)):
                place = cell.end()
                continue
        place = _CELL.match(text, start).end()  # type: ignore[union-attr]
        parts += [text[done:start], '"' + text[start:place].replace('"', '""') + '"']
        done = place
    return "".join([*parts, text[done:]]), len(parts) // 2


def _fit(text: str, separator: str) -> tuple[float, bool]:
    """How well a separator splits the lines: the share that it splits alike, and whether it splits the first."""
    if separator == "\t" and "\t" in (start := text[: 2 * _SAMPLE_CHARACTERS]):
        text = _quotes_kept(start)[0] + text[len(start) :]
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


def _body_with_numbers(text: str, separator: str, skipped: int, width: int, numeric: int) -> pd.DataFrame | None:
    """A shortcut for large files, taken only where the column holds what would be read as these numbers anyway."""
    try:
        body = _body(text, separator, skipped, width, numeric)
    except ValueError:
        return None
    values = body[numeric].to_numpy()
    if ((values == 0) | (values == 1)).any():  # pandas reads TRUE and FALSE as these, if a stretch holds nothing else
        letters = text.encode().translate(bytes(range(256)).lower(), bytes(range(65)))
        if b"true" in letters or b"false" in letters:
            return None
    return body


def read_delimited(text: str, scores: str | None = None, header: int | None = None) -> Table:
    """`scores` names a column that may be parsed as numbers straight away. `header` is the number of header rows."""
    first_row = 1
    if declared := re.match(r'"?sep=(.)"?[\r\n]+', text):
        separator, text, first_row = declared[1], text[declared.end() :], 2
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text, candidate))
    text, marks = _quotes_kept(text) if separator == "\t" else (text, 0)
    sample = _sample(text, separator)
    if not sample and text:
        raise DataError("Its first cell is too long to be a heading. Check the separators and quotation marks.")
    limits.check_columns(max(map(len, sample), default=0))
    head, width, body = header_rows(sample, header), max(map(len, sample)), None
    names = headings(sample[head], max(len(row) for row in sample[head.start :]))
    if len(text) > _LARGE and scores in names[1:] and separator != ";":
        body = _body_with_numbers(text, separator, head.stop, width, names.index(scores, 1))
    try:
        body = _body(text, separator, head.stop, width, None) if body is None else body
    except pd.errors.ParserError as error:
        if long := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise DataError(f"Row {long[1]} has {long[2]} cells, more than the header. {_ADVICE}") from error
        opened = re.search(r"starting at row (\d+)", str(error))
        problem = f"A quotation mark in row {int(opened[1]) + first_row} is never closed" if opened else str(error)
        raise DataError(f"{problem.strip()}. Correct it and save the table again.") from error
    if not isinstance(body.index, pd.RangeIndex):  # pandas takes a first row's extra cells for an index
        raise DataError(f"Row {first_row + head.stop} has more cells than the header. {_ADVICE}")
    body.index += first_row + head.stop
    for column in range(len(names), width):
        extra = body[(body[column].str.strip() != "") & ~body[0].str.startswith("# ")]
        if len(extra):
            found = f"Row {extra.index[0]} has more cells than the header's {len(names)}"
            raise DataError(f"{found}, from {quote(extra[column].iloc[0])}. {_ADVICE}")
    table = from_grid(names, body.iloc[:, : len(names)]).noted(*titles_note(sample[: head.start]))
    if marks:
        message = f"In {count(marks, 'cell')}, an opening quotation mark encloses no cell and was kept as text."
        table = table.noted(Note("quotes_as_text", message))
    return replace(table, decimal_comma=separator == ";")
