"""Excel and ODS workbooks."""

from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from gtheory.errors import DataError
from gtheory.io.grid import SAMPLE_ROWS, from_grid, header_place, titles_note
from gtheory.io.table import Table, as_text
from gtheory.notes import Note
from gtheory.wording import quote, quoted, suggestion


def _choose(book: CalamineWorkbook, sheet: str | int | None) -> tuple[str, list[Note]]:
    names = book.sheet_names
    if sheet is None:
        used = [name for name in names if book.get_sheet_by_name(name).height] or names
        message = f"Read the sheet {quote(used[0])}, not {quoted(used[1:], 'or')}. Choose another with `sheet`."
        return used[0], [Note("other_sheets", message, warning=True)] if used[1:] else []
    if str(sheet) in names:
        return str(sheet), []
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1], []
    found = f"There is no sheet {quote(sheet)}.{suggestion(str(sheet), names)}"
    raise DataError(f"{found} The sheets are {quoted(names)}; give a name, or a number counting from 1.")


def read_sheet(path: Path, sheet: str | int | None) -> Table:
    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        name, notes = _choose(book, sheet)
        cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        if path.name.startswith("~$"):
            raise DataError("It is the lock file that Excel keeps beside an open workbook. Leave it out.") from error
        raise DataError(f"It cannot be opened as a workbook ({error}). Save it again as .xlsx or CSV.") from error
    rows = [[as_text(cell) for cell in row] for row in cells]
    start = header_place(rows[:SAMPLE_ROWS])
    grid = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
    return from_grid(rows[start], grid.iloc[start + 1 :]).noted(*notes, *titles_note(rows[:start]))
