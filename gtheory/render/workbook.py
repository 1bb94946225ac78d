"""Tables as an Excel workbook, with the headings and unrounded numbers that CSV has. Text is never a formula."""

import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from rich.cells import cell_len
from xlsxwriter.exceptions import FileCreateError

from gtheory.core import limits, progress
from gtheory.core.errors import GTheoryError, Note
from gtheory.core.wording import count, printable, quote
from gtheory.render import apa
from gtheory.render.document import Block, Bullets, Command, Exhibit, Heading, Paragraph

_NAME = 31  # characters in a sheet's name
_EXACT = 10**15  # from here on, Excel changes the last digits of a whole number
_SAMPLE, _WIDEST = 200, 60  # rows that set a column's width; characters
_PAGE_COLUMNS, _PAGE_WIDTH = 5, 24  # of the sheet with the verdict; characters in each
_LINE = 15  # points
_ANNOUNCED = 50_000  # rows


def sheet_names(wanted: Iterable[str]) -> list[str]:
    """Names that Excel allows, and that differ by more than their case."""
    names: list[str] = []
    for text in wanted:
        name = stem = re.sub(r"[\[\]:*?/\\']", "_", printable(text))[:_NAME] or "table"
        number = 1
        while name.casefold() in {"history", *map(str.casefold, names)}:
            number += 1
            name = f"{stem[: _NAME - len(str(number)) - 1]}_{number}"
        names.append(name)
    return names


class _Book:
    """A workbook that holds one row at a time in memory, so each sheet must be written from the top down."""

    def __init__(self, stream: io.BytesIO, folder: str) -> None:
        self.book = xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": folder})
        self.text = self.book.add_format({"quote_prefix": True})  # it stays text when the cell is edited
        self.heading = self.book.add_format({"quote_prefix": True, "bold": True, "bottom": 1})
        self.prose = self.book.add_format({"quote_prefix": True, "text_wrap": True, "valign": "top"})
        self.lead = self.book.add_format({"quote_prefix": True, "text_wrap": True, "valign": "top", "bold": True})
        self.cut = 0  # cells that were too long

    def write_text(self, sheet: Any, row: int, column: int, text: str, style: Any) -> None:
        text = printable(text, keep_lines=True)
        if len(units := text.encode("utf-16-le")) > 2 * limits.EXCEL_TEXT:
            text = units[: 2 * limits.EXCEL_TEXT - 2].decode("utf-16-le", "ignore") + "…"
            self.cut += 1
        if text.startswith("<r>") and text.endswith("</r>"):  # the library would take it for its own markup
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
        elif text:
            sheet.write_string(row, column, text, style)

    def write(self, sheet: Any, row: int, column: int, cell: Any) -> None:
        cell = cell.item() if isinstance(cell, np.generic) else cell
        if isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif (isinstance(cell, float) and math.isfinite(cell)) or (isinstance(cell, int) and abs(cell) < _EXACT):
            sheet.write_number(row, column, cell)
        elif pd.isna(cell) is not True:
            self.write_text(sheet, row, column, str(cell), self.text)

    def add(self, name: str, table: pd.DataFrame) -> None:
        sheet = self.book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        for place, (heading, values) in enumerate(table.items()):
            self.write_text(sheet, 0, place, str(heading), self.heading)
            sample = ["0" * 10] if values.dtype.kind == "f" else values.head(_SAMPLE)
            sheet.set_column(place, place, min(max(cell_len(str(c)) for c in (heading, *sample)), _WIDEST) + 2)
        for row, cells in enumerate(table.itertuples(index=False, name=None), start=1):
            if row % _ANNOUNCED == 0:
                progress.announce(f"Writing row {row:,} of {len(table):,}")
            for place, cell in enumerate(cells):
                self.write(sheet, row, place, cell)

    def add_page(self, name: str, blocks: Sequence[Block]) -> None:
        """Lay out a first page to be read. Prose takes the width of all the columns."""
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)
        rows = [row for block in blocks for row in _page_rows(block)]
        columns = max([_PAGE_COLUMNS, *(len(cells) for cells, _ in rows)])
        sheet.set_column(0, columns - 1, _PAGE_WIDTH)
        for row, (cells, is_bold) in enumerate(rows):
            style = self.lead if is_bold else self.prose
            width = _PAGE_WIDTH
            if len(cells) == 1:
                sheet.merge_range(row, 0, row, columns - 1, "", style)
                width *= columns
            sheet.set_row(row, _LINE * (max(map(cell_len, cells)) // width + 1.4))  # Excel does not fit merged cells
            for place, cell in enumerate(cells):
                self.write_text(sheet, row, place, cell, style)


def _plain(text: str) -> str:
    """Prose without the marks around its code."""
    return "".join(piece for piece, _ in apa.split_code(text))


def _page_rows(block: Block) -> list[tuple[Sequence[str], bool]]:
    """The cells of each row that a block takes, and whether they are bold. A chart takes none."""
    match block:
        case Heading(text):
            return [([text], True)]
        case Command(text):
            return [([text], False)]
        case Paragraph(text, is_lead):
            return [([_plain(text)], is_lead)]
        case Bullets(points):
            return [([_plain(f"• {point} {detail}".rstrip())], False) for point, detail in points]
        case Exhibit() if block.columns:
            headings = [column.header for column in block.columns]
            body = [(row, False) for row in block.rows]
            return [([block.caption], True), (headings, True), *body, ([_plain(block.note)], False)]
    return []


def _check_sizes(tables: Mapping[str, pd.DataFrame]) -> None:
    advice = "Save it as .csv" + (", and the others one by one with `table`." if len(tables) > 1 else ".")
    for name, table in tables.items():
        where = f"for Excel in the table {quote(name)}"
        limits.check(len(table), limits.EXCEL_ROWS, f"rows {where}", advice, GTheoryError)
        limits.check(table.shape[1], limits.EXCEL_COLUMNS, f"columns {where}", advice, GTheoryError)
    cells = sum(table.size for table in tables.values())
    limits.check(cells, limits.WORKBOOK_CELLS, "cells for a workbook", "Save each `table` as .csv.", GTheoryError)


def _fill(
    book: _Book,
    tables: Mapping[str, pd.DataFrame],
    captions: Mapping[str, str],
    notes: Sequence[Note],
    verdict: Sequence[Block],
) -> list[Note]:
    """Write every sheet, and return warnings on the cells that were cut."""
    empty = [name for name, table in tables.items() if table.empty and len(tables) > 1]
    tables = {name: table for name, table in tables.items() if name not in empty}
    *names, first, last = sheet_names([*tables, "verdict", "notes"])
    if verdict:
        book.add_page(first, verdict)
    lost = []
    for name, (own, table) in zip(names, tables.items(), strict=True):
        before = book.cut
        book.add(name, table)
        if book.cut > before:
            message = (
                f"The table {quote(own)} has {count(book.cut - before, 'cell')} cut to the {limits.EXCEL_TEXT:,} "
                "characters that Excel allows. Save it as .csv to keep them whole."
            )
            lost.append(Note("cells_cut", message, warning=True))
    rows = [("warning" if note.warning else "note", note.code, _plain(note.message)) for note in (*lost, *notes)]
    rows += [("sheet", name, captions[own]) for name, own in zip(names, tables, strict=True)]
    rows += [("no rows", name, captions[name]) for name in empty]
    book.add(last, pd.DataFrame(rows, columns=["kind", "name", "text"]))
    return lost


def render_workbook(
    tables: Mapping[str, pd.DataFrame],
    captions: Mapping[str, str],
    notes: Sequence[Note],
    mark: str,
    verdict: Sequence[Block] = (),
) -> tuple[bytes, list[Note]]:
    """The file, with `mark` among its properties, and warnings on what it could not hold.

    It opens on any `verdict`. Of several tables, those with no rows get no sheet, and the notes name them.
    """
    _check_sizes(tables)
    stream = io.BytesIO()
    try:
        with TemporaryDirectory(prefix="gtheory-", ignore_cleanup_errors=True) as folder:
            book = _Book(stream, folder)
            lost = _fill(book, tables, captions, notes, verdict)
            book.book.set_properties({"comments": mark})
            book.book.close()
    except (OSError, FileCreateError) as error:
        reason = f"A workbook is put together in the folder for temporary files, and that failed: {error}."
        raise GTheoryError(f"{reason} Make room there, or save as .csv.") from error
    return stream.getvalue(), lost
