"""Closing the gaps in .xlsx sheets. The reader sets aside memory for every cell up to the furthest, empty or not."""

import io
import re
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

Places = tuple[list[int], list[int]]  # the numbers, from 1, of the rows and of the columns that a sheet uses
_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"')
_PLACE = re.compile(rb' r="([A-Z]{0,3})(\d+)"')
_SPARE_CELLS = 200_000  # empty ones that are read rather than closed up; affects only speed


def _number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _letters(number: int) -> bytes:
    return _letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""


def _closed(xml: bytes) -> tuple[bytes, Places] | None:
    columns = sorted(map(_number, set(re.findall(rb' r="([A-Z]{1,3})\d', xml))))
    rows = sorted(set(map(int, re.findall(rb'row [^>]*?\br="(\d+)"', xml))))
    if not rows or not columns or rows[-1] * columns[-1] < 2 * len(rows) * len(columns) + _SPARE_CELLS:
        return None
    rows = sorted({*rows, *(int(row) for _, row in _CELL.findall(xml))})
    across = {b"": b""} | {_letters(old): _letters(new) for new, old in enumerate(columns, start=1)}
    down = {old: new for new, old in enumerate(rows, start=1)}
    xml = _PLACE.sub(lambda at: b' r="%s%d"' % (across[at[1]], down.get(int(at[2]), 1)), xml)
    return re.sub(rb"<(\w+:)?dimension [^>]*/>", b"", xml), (rows, columns)


def _sheet_names(book: ZipFile) -> dict[str, str]:
    """Each sheet's name, by the name of its file."""
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = ((sheet, link) for sheet in sheets for key, link in sheet.items() if key.endswith("}id"))
    return {f"xl/worksheets/{files.get(link)}": sheet.get("name", "") for sheet, link in ids}


def without_gaps(path: Path) -> tuple[io.BytesIO, dict[str, Places]]:
    """The workbook, and for each sheet that was closed up, where its rows and columns were."""
    content = path.read_bytes()
    if not is_zipfile(io.BytesIO(content)):
        return io.BytesIO(content), {}
    with ZipFile(io.BytesIO(content)) as book:
        parts = book.namelist()
        names = _sheet_names(book) if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(parts) else {}
        closed = {part: found for part in parts if part in names and (found := _closed(book.read(part)))}
        if not closed:
            return io.BytesIO(content), {}
        with ZipFile(stream := io.BytesIO(), "w") as copy:
            for part in parts:
                copy.writestr(part, closed[part][0] if part in closed else book.read(part))
    stream.seek(0)
    return stream, {names[part]: places for part, (_, places) in closed.items()}
