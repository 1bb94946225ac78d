"""Reading Excel and ODS workbooks.

The library sets aside memory for every cell up to the furthest, empty or not. So one stray cell in the last row of an
.xlsx sheet could take gigabytes, and wide gaps are closed before the sheet is read. Such an .ods sheet is refused.
"""

import io
import re
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetMetadata,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import quote, quoted, suggestion
from gtheory.io.foreign import check_format
from gtheory.io.grid import SAMPLE_ROWS, from_grid, header_rows, headings, titles_note
from gtheory.io.paths import remembered
from gtheory.io.table import Table, as_text

_DAMAGED = (CalamineError, BadZipFile, ParseError, zlib.error)
_FAR = 1_000  # empty rows, after which a lone cell is no part of the table; a convention
_SPARE_CELLS = 200_000  # empty ones that are read rather than closed up; affects only speed
_MOST_EMPTY = 20_000_000  # cells in an .ods sheet, each of which takes about 40 bytes
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(\s[^>]*)?/?>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d+)"')
_CELL_REFERENCE = re.compile(rb' r="([A-Z]{1,3})(\d+)"')
_CELL_OR_ROW_REFERENCE = re.compile(rb' r="([A-Z]{0,3})(\d+)"')

Places = tuple[Sequence[int], Sequence[int]]  # the numbers, from 1, of the rows and of the columns that a sheet uses


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    if not number:
        return b""
    rest, last = divmod(number - 1, 26)
    return _column_letters(rest) + bytes([ord("A") + last])


def _close_gaps(xml: bytes) -> tuple[bytes, Places] | None:
    """Renumber a sheet's rows and columns without the empty ones, or return None where that would save little."""
    columns = sorted(map(_column_number, set(re.findall(rb' r="([A-Z]{1,3})\d', xml))))
    rows = sorted(set(map(int, re.findall(rb'row [^>]*?\br="(\d+)"', xml))))
    if not rows or not columns or rows[-1] * columns[-1] < 2 * len(rows) * len(columns) + _SPARE_CELLS:
        return None
    rows = sorted({*rows, *(int(row) for _, row in _CELL_REFERENCE.findall(xml))})
    new_letters = {_column_letters(old): _column_letters(new) for new, old in enumerate([0, *columns])}
    new_rows = {old: new for new, old in enumerate(rows, start=1)}

    def renumbered(reference: re.Match[bytes]) -> bytes:
        return b' r="%s%d"' % (new_letters[reference[1]], new_rows.get(int(reference[2]), 1))

    xml = _CELL_OR_ROW_REFERENCE.sub(renumbered, xml)
    return re.sub(rb"<(\w+:)?dimension [^>]*/>", b"", xml), (rows, columns)


def _sheet_names(book: ZipFile) -> dict[str, str]:
    """Return each sheet's name by the name of its file. A workbook that is not .xlsx gives none."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(book.namelist()):
        return {}
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    names = {}
    for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for key, link in sheet.items():
            if key.endswith("}id"):
                names[f"xl/worksheets/{files.get(link)}"] = sheet.get("name", "")
    return names


def _check_ods_extent(xml: bytes) -> None:
    """Refuse a sheet that is nearly all empty cells, up to one that lies far from the rest."""
    row = column = height = width = filled = 0
    for tag in _ODS_TAG.finditer(xml):
        attributes = tag[2] or b""
        repeats = int(given[1]) if (given := _ODS_REPEATS.search(attributes)) else 1
        if tag[1] == b"table":
            row = width = filled = 0
        elif tag[1] == b"table-row":
            row += repeats
            height = repeats
            column = 0
        else:
            column += repeats
            if b"value-type" not in attributes:
                continue
            width = max(width, column)
            filled += height * repeats
            if row * width - filled > max(_MOST_EMPTY, 10 * filled):
                raise DataError(
                    f"A sheet reaches to row {row:,} and column {width:,}, though nearly all of it is empty. "
                    "Delete the stray cells there, or save it as .xlsx."
                )


def without_gaps(path: Path) -> tuple[io.BytesIO, dict[str, Places]]:
    """Return the workbook and, for each sheet that was closed up, where its rows and columns were."""
    content = path.read_bytes()
    if not is_zipfile(io.BytesIO(content)):
        return io.BytesIO(content), {}
    with ZipFile(io.BytesIO(content)) as book:
        if "content.xml" in book.namelist():
            _check_ods_extent(book.read("content.xml"))
        names = _sheet_names(book)
        rewritten = {}
        places = {}
        for part in book.namelist():
            closed = _close_gaps(book.read(part)) if part in names else None
            if closed:
                rewritten[part], places[names[part]] = closed
        if not rewritten:
            return io.BytesIO(content), {}
        stream = io.BytesIO()
        with ZipFile(stream, "w") as copy:
            for part in book.namelist():
                copy.writestr(part, rewritten.get(part) or book.read(part))
    stream.seek(0)
    return stream, places


@remembered
def _opened(path: Path) -> tuple[CalamineWorkbook, dict[str, Places]]:
    stream, places = without_gaps(path)
    return CalamineWorkbook.from_filelike(stream), places


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _used(book: CalamineWorkbook) -> list[SheetMetadata]:
    grids = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    return [about for about in grids if _sheet(book, about.name).height]


def visible_sheets(path: Path) -> list[str]:
    """Name the visible sheets that have cells. A damaged workbook has none, and `read_sheet` says why."""
    try:
        return [about.name for about in _used(_opened(path)[0]) if about.visible == SheetVisibleEnum.Visible]
    except _DAMAGED:
        return []


def _default_sheet(book: CalamineWorkbook) -> tuple[str, list[Note]]:
    """Choose the first visible sheet that has cells, with a warning if there are others."""
    used = _used(book)
    if not used:
        raise DataError("There is no table in it: every cell is empty.")
    chosen = next((about for about in used if about.visible == SheetVisibleEnum.Visible), used[0])
    others = [about.name for about in used if about is not chosen]
    if not others:
        return chosen.name, []
    message = f"Read the sheet {quote(chosen.name)}, not {quoted(others, 'or')}. Choose another with `sheet`."
    hidden = [about.name for about in used if about.visible != SheetVisibleEnum.Visible]
    if hidden:
        message += f" The workbook hides {quoted(hidden)}."
    return chosen.name, [Note("other_sheets", message, warning=True)]


def _given_sheet(book: CalamineWorkbook, sheet: str | int) -> str:
    """Return the name of the sheet that the user gave by its name, or by its number from 1."""
    names = book.sheet_names
    name = str(sheet)
    if name not in names and name.isdecimal() and 1 <= int(name) <= len(names):
        name = names[int(name) - 1]
    if name not in names:
        raise DataError(
            f"There is no sheet {quote(sheet)}.{suggestion(name, names)} "
            f"The sheets are {quoted(names)}; give a name, or a number counting from 1."
        )
    grids = [about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    if name not in grids:
        raise DataError(f"The sheet {quote(name)} holds a chart or the like. Those with cells are {quoted(grids)}.")
    return name


def _table_end(cells: Sequence[Sequence[object]], row_numbers: Sequence[int]) -> tuple[int, list[Note]]:
    """Count the rows up to the table's last, with a warning for each lone cell far below it."""
    filled = [place for place, row in enumerate(cells) if row.count("") < len(row)]
    notes = []
    while len(filled) > 1 and row_numbers[filled[-1]] - row_numbers[filled[-2]] > _FAR:
        stray = [cell for cell in cells[filled[-1]] if cell != ""]
        if len(stray) > 1:
            break
        number = row_numbers[filled.pop()]
        message = f"Left out {quote(as_text(stray[0]))}, alone in row {number}, far below the table."
        notes.append(Note("stray_cell", message, warning=True))
    return filled[-1] + 1 if filled else 0, notes


def read_sheet(path: Path, sheet: str | int | None, header: int | None = None) -> Table:
    """Return the table in one sheet, with every cell as text. `header` is the number of header rows."""
    try:
        book, places = _opened(path)
        name, sheet_notes = _default_sheet(book) if sheet is None else (_given_sheet(book, sheet), [])
        cells = _sheet(book, name).to_python(skip_empty_area=False)
    except _DAMAGED as error:
        if path.name.startswith("~$"):
            raise DataError("It is the lock file that Excel keeps beside an open workbook. Leave it out.") from error
        if not (content := path.read_bytes()).startswith(b"PK"):  # a damaged .xlsx is still a zip
            check_format(path, content)
        raise DataError(f"It cannot be opened as a workbook ({error}). Save it again as .xlsx or CSV.") from error
    width = len(cells[0]) if cells else 0
    row_numbers, column_numbers = places.get(name, (range(1, len(cells) + 1), range(1, width + 1)))
    end, stray_notes = _table_end(cells, row_numbers)
    rows = [[as_text(cell) for cell in row] for row in cells[:end]]
    head = header_rows(rows[:SAMPLE_ROWS], header)
    grid = pd.DataFrame(rows, index=row_numbers[:end], dtype=object)
    grid.columns = [number - 1 for number in column_numbers[:width]]
    if header == 0:
        last_filled = max(j for j in grid.columns if any(grid[j]))
        numbered = headings([], last_filled + 1)
        names = [numbered[j] for j in grid.columns if j <= last_filled]
    else:
        names = headings(rows[head], width)
    table = from_grid(names, grid.iloc[head.stop :])
    return table.noted(*sheet_notes, *stray_notes, *titles_note(rows[: head.start]))
