"""Excel and ODS workbooks."""

import zlib
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gtheory.errors import DataError
from gtheory.io.grid import SAMPLE_ROWS, from_grid, header_rows, headings, titles_note
from gtheory.io.sparse import without_gaps
from gtheory.io.table import Table, as_text
from gtheory.notes import Note
from gtheory.wording import quote, quoted, suggestion

_FAR = 1_000  # empty rows, after which a lone cell is no part of the table; a convention


def _choose(book: CalamineWorkbook, sheet: str | int | None) -> tuple[str, list[Note]]:
    names = book.sheet_names
    grids = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        used = [about for about in grids if book.get_sheet_by_name(about.name).height]
        if not used:
            raise DataError("There is no table in it: every cell is empty.")
        chosen = next((about for about in used if about.visible == SheetVisibleEnum.Visible), used[0])
        others = quoted((about.name for about in used if about is not chosen), "or")
        hidden = [about.name for about in used if about.visible != SheetVisibleEnum.Visible]
        message = f"Read the sheet {quote(chosen.name)}, not {others}. Choose another with `sheet`."
        message += f" The workbook hides {quoted(hidden)}." if hidden else ""
        return chosen.name, [Note("other_sheets", message, warning=True)] if used[1:] else []
    is_number = str(sheet) not in names and str(sheet).isdecimal() and 1 <= int(sheet) <= len(names)
    name = names[int(sheet) - 1] if is_number else str(sheet)
    if name in (with_cells := [about.name for about in grids]):
        return name, []
    if name in names:
        raise DataError(
            f"The sheet {quote(name)} holds a chart or the like. Those with cells are {quoted(with_cells)}."
        )
    found = f"There is no sheet {quote(sheet)}.{suggestion(str(sheet), names)}"
    raise DataError(f"{found} The sheets are {quoted(names)}; give a name, or a number counting from 1.")


def read_sheet(path: Path, sheet: str | int | None, header: int | None = None) -> Table:
    try:
        stream, places = without_gaps(path)
        book = CalamineWorkbook.from_filelike(stream)
        name, notes = _choose(book, sheet)
        cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except (CalamineError, BadZipFile, ParseError, zlib.error) as error:
        if path.name.startswith("~$"):
            raise DataError("It is the lock file that Excel keeps beside an open workbook. Leave it out.") from error
        raise DataError(f"It cannot be opened as a workbook ({error}). Save it again as .xlsx or CSV.") from error
    numbers, columns = places.get(name, (range(1, len(cells) + 1), range(1, len(cells[0]) + 1 if cells else 0)))
    filled = [place for place, row in enumerate(cells) if row.count("") < len(row)]
    while len(filled) > 1 and numbers[filled[-1]] - numbers[filled[-2]] > _FAR:
        if len(stray := [cell for cell in cells[filled[-1]] if cell != ""]) > 1:
            break
        found = f"Left out {quote(as_text(stray[0]))}, alone in row {numbers[filled.pop()]}, far below the table."
        notes.append(Note("stray_cell", found, warning=True))
    rows = [[as_text(cell) for cell in row] for row in cells[: filled[-1] + 1 if filled else 0]]
    head = header_rows(rows[:SAMPLE_ROWS], header)
    grid = pd.DataFrame(rows, index=numbers[: len(rows)], dtype=object)
    grid.columns = [column - 1 for column in columns[: grid.shape[1]]]
    width = max((j + 1 for j in grid.columns if any(grid[j])), default=0) if header == 0 else 0
    names = headings(rows[head], width)
    names = [names[j] for j in grid.columns if j < width] if header == 0 else names
    return from_grid(names, grid.iloc[head.stop :]).noted(*notes, *titles_note(rows[: head.start]))
