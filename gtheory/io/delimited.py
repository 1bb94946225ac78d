"""Reading CSV and TSV text. A sample of the rows shows the separator and the header, and pandas parses the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import pandas as pd

from gtheory.core import limits, progress
from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, quote
from gtheory.io.grid import COMMENT, SAMPLE_ROWS, from_grid, header_rows, headings, titles_note
from gtheory.io.paths import NAME_ENCODING, remembered
from gtheory.io.table import Table

_SEPARATORS = "\t;,"
_ANNOUNCED_BYTES = 10_000_000
_SAMPLE_CHARACTERS = 130_000
_SAMPLE_LINES = 10  # are sampled however long they are
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[\r\n]+')
_LINE_WITH_END = re.compile(r"[^\r\n]*+[\r\n]*+")
_LINE = re.compile(r"[^\r\n]*")
# In tab-separated text: a quotation mark that may open a cell and is not simply closed at that cell's end.
_ODD_QUOTE = re.compile(r'"(?<![^\t\r\n ]")(?![^"\t\r\n]*+" *+(?:[\t\r\n]|\Z))[^\t\r\n]*')
_QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"(?= *+(?:[\t\r\n]|\Z))')
_QUOTING_ADVICE = "A cell that holds the separator, such as a decimal comma, must be in quotes."


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _sample(text: str, separator: str) -> list[list[str]]:
    """Return the first rows, without one that the end of the sample cuts short."""
    first_lines = islice(_LINE_WITH_END.finditer(text), _SAMPLE_LINES)
    size = max(_SAMPLE_CHARACTERS, *(line.end() for line in first_lines))
    rows: list[list[str]] = []
    try:
        for row in islice(_rows(text[:size], separator), SAMPLE_ROWS):
            rows.append(row)
    except csv.Error:  # a cell too long for the csv module ends the sample
        return rows
    return rows[:-1] if len(text) > size and len(rows) > 1 else rows


def _opens_cell(text: str, place: int) -> bool:
    """Say whether only spaces stand between this place and the start of its cell."""
    while place and text[place - 1] == " ":
        place -= 1
    return place == 0 or text[place - 1] in "\t\r\n"


def _swallows_tabs(text: str, cell: re.Match[str], usual_tabs: int) -> bool:
    """Say whether a pair of quotation marks would take in tabs that its rows need."""
    tabs = cell[0].count("\t")
    if not tabs:
        return False
    line_start = cell.start()
    while line_start and text[line_start - 1] not in "\r\n":
        line_start -= 1
    line = next(_LINE.finditer(text, line_start))
    is_full_line = line[0].count("\t") == usual_tabs
    crosses_lines = cell.end() > line.end()
    return is_full_line or (crosses_lines and tabs >= usual_tabs)


def _escape_stray_quotes(text: str) -> tuple[str, int]:
    """Escape the quotation marks that enclose no cell of tab-separated text, and count the cells that have one.

    Some programs quote the cells of such text, and others write the marks as they come.
    """
    if '"' not in text:
        return text, 0
    tab_counts = Counter(line.count("\t") for line in text[:_SAMPLE_CHARACTERS].splitlines() if "\t" in line)
    usual_tabs = max(tab_counts, key=tab_counts.__getitem__, default=0)
    pieces = []
    copied = 0
    place = 0
    while odd := _ODD_QUOTE.search(text, place):
        if not _opens_cell(text, odd.start()):
            place = odd.end()
            continue
        cell = _QUOTED_CELL.match(text, odd.start())
        if cell and not _swallows_tabs(text, cell, usual_tabs):
            place = cell.end()
            continue
        escaped = odd[0].replace('"', '""')
        pieces.append(f'{text[copied : odd.start()]}"{escaped}"')
        copied = place = odd.end()
    return "".join([*pieces, text[copied:]]), len(pieces)


def _separator_fit(text: str, separator: str) -> tuple[float, bool]:
    """Return the share of the lines that a separator splits alike, and whether it splits the first."""
    opening = text[: 2 * _SAMPLE_CHARACTERS]
    if separator == "\t" and "\t" in opening:
        escaped, _ = _escape_stray_quotes(opening)
        text = escaped + text[len(opening) :]
    widths = [len(row) for row in _sample(text, separator) if any(cell.strip() for cell in row)]
    split = Counter(width for width in widths if width > 1)
    if not split or 2 * split.total() < len(widths):
        return 0.0, False
    return max(split.values()) / len(widths), widths[0] > 1


class _ProgressStream(io.BytesIO):
    """Bytes that announce how far they have been read."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.size = len(content)
        self.announced = 0

    def read(self, size: int | None = -1, /) -> bytes:
        if self.tell() - self.announced >= _ANNOUNCED_BYTES:
            self.announced = self.tell()
            progress.announce(f"Reading the file: {self.announced / self.size:.0%} of {self.size / 1e6:,.0f} MB")
        return super().read(size)

    read1 = read  # which older versions of pandas call


def _parse_error(text: str, separator: str, first_row: int, width: int) -> DataError:
    """Find the row at which pandas stopped. It has too many cells, or a quotation mark in it runs to the end."""
    # With every word cut to one letter, only an open quotation mark can make a cell too long for the csv module.
    outline = re.sub(rf'[^"\r\n {re.escape(separator)}]+', "x", text)
    number = first_row - 1
    try:
        for number, row in enumerate(_rows(outline, separator), start=first_row):
            if len(row) > width:
                return DataError(f"Row {number} has {len(row)} cells, more than the header. {_QUOTING_ADVICE}")
    except csv.Error:
        number += 1
    return DataError(f"A quotation mark in row {number} is never closed. Correct it and save the table again.")


def _body(text: str, separator: str, first_row: int, skipped: int, width: int) -> pd.DataFrame:
    """Parse the rows after the first `skipped` as text, and number them as a spreadsheet does."""
    try:
        body = pd.read_csv(
            _ProgressStream(text.encode()),
            sep=separator,
            header=None,
            skiprows=skipped,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise _parse_error(text, separator, first_row, width) from error
    progress.announce()  # that the file is read
    if not isinstance(body.index, pd.RangeIndex):  # pandas takes a first row's extra cells for an index
        raise DataError(f"Row {first_row + skipped} has more cells than the header. {_QUOTING_ADVICE}")
    body.index += first_row + skipped
    if width > len(body):  # pandas keeps each column apart, and is slow to take a row from thousands of them
        return pd.DataFrame(body.to_numpy(), index=body.index, dtype=object)
    return body


def _check_no_extra_cells(body: pd.DataFrame, size: int) -> None:
    """Refuse a filled cell beyond the header's `size` columns, unless its row is a comment."""
    for column in body.columns[size:]:
        extra = body.loc[(body[column].str.strip() != "") & ~body[0].str.startswith(COMMENT), column]
        if len(extra):
            problem = f"Row {extra.index[0]} has more cells than the header's {size}, from {quote(extra.iloc[0])}."
            raise DataError(f"{problem} {_QUOTING_ADVICE}")


@remembered
def read_delimited(text: str, header: int | None = None) -> Table:
    """Return the table in CSV or TSV text, with every cell as text. `header` is the number of header rows."""
    if "\0" in text:  # pandas would silently cut a cell there
        raise DataError(f"It holds NUL characters, so it is not plain text. {NAME_ENCODING}")
    first_row = 1
    if declared := _DECLARED_SEPARATOR.match(text):
        separator = declared[1]
        text = text[declared.end() :]
        first_row = 2
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _separator_fit(text, candidate))
    stray_quotes = 0
    if separator == "\t":
        text, stray_quotes = _escape_stray_quotes(text)

    sample = _sample(text, separator)
    if not sample and text:
        raise DataError("Its first cell is too long to be a heading. Check the separators and quotation marks.")
    width = max(map(len, sample), default=0)
    limits.check_columns(width)
    head = header_rows(sample, header)
    names = headings(sample[head], max(map(len, sample[head.start :])))

    body = _body(text, separator, first_row, head.stop, width)
    _check_no_extra_cells(body, len(names))
    table = from_grid(names, body.iloc[:, : len(names)]).noted(*titles_note(sample[: head.start]))
    if stray_quotes:
        message = f"In {count(stray_quotes, 'cell')}, an opening quotation mark encloses no cell and was kept as text."
        table = table.noted(Note("quotes_as_text", message))
    return replace(table, decimal_comma=separator == ";")
