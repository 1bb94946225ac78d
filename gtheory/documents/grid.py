"""A table as aligned text. Where it is too wide its words wrap, and then its columns go on in a further table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len

from gtheory.documents.document import Column, Exhibit
from gtheory.documents.wrapping import wrap
from gtheory.wording import printable

_BAR, _GAP = 20, 2
_WORDS = 16  # words are not squeezed into fewer columns than this


@dataclass(frozen=True)
class _Measured:
    header: str
    cells: Sequence[str]
    is_number: bool
    natural: int  # the width at which nothing wraps
    snug: int  # at which only the heading does
    least: int  # a number is never broken


def _measured(column: Column) -> _Measured:
    header, cells = printable(column.header), [printable(cell) for cell in column.cells]
    body = max(map(cell_len, cells), default=1)
    word = min(max(map(cell_len, header.split()), default=1), 2 * _WORDS)
    least = max(word, body if column.is_number else min(body, _WORDS))
    return _Measured(header, cells, column.is_number, max(body, cell_len(header)), max(word, body), least)


def _span(sizes: Sequence[int]) -> int:
    return sum(sizes) + _GAP * (len(sizes) - 1)


def _sizes(columns: Sequence[_Measured], width: int | None) -> list[int]:
    """Headings wrap first, and then the widest words."""
    sizes = [column.natural for column in columns]
    if width is None:
        return sizes
    sizes = [min(size, width) for size in sizes]
    for floors in ([column.snug for column in columns], [column.least for column in columns]):
        while _span(sizes) > width and (loose := [k for k, floor in enumerate(floors) if sizes[k] > floor]):
            sizes[max(loose, key=sizes.__getitem__)] -= 1
    return sizes


def _bar(percent: float, fancy: bool, room: int) -> str:
    length = room * min(percent, 100) / 100 if math.isfinite(percent) and percent > 0 else 0.0
    return "█" * int(length) + " ▏▎▍▌▋▊▉"[int(length % 1 * 8)] if fancy else "#" * round(length)


def _cell(text: str, size: int) -> list[str]:
    """Its further lines are indented, so that they are not read as rows."""
    if cell_len(text) <= size:
        return [text]
    first, *rest = wrap(text, size - _GAP)
    return [first, *(" " * _GAP + line for line in rest)]


def _aligned(columns: Sequence[_Measured], shares: Sequence[float] | None, width: int | None, fancy: bool) -> list[str]:
    sizes = _sizes(columns, width)

    def line(cells: Sequence[str]) -> str:
        pads = (" " * (size - cell_len(cell)) for cell, size in zip(cells, sizes, strict=True))
        parts = zip(cells, pads, columns, strict=True)
        return (" " * _GAP).join(pad + cell if column.is_number else cell + pad for cell, pad, column in parts)

    headers = (wrap(column.header, size)[::-1] for column, size in zip(columns, sizes, strict=True))
    lines = [*map(line, zip_longest(*headers, fillvalue=""))][::-1] + [line(["-" * size for size in sizes])]
    room = _BAR if width is None else min(_BAR, width - _span(sizes) - _GAP)
    for place, row in enumerate(zip(*(column.cells for column in columns), strict=True)):
        first, *rest = map(line, zip_longest(*map(_cell, row, sizes), fillvalue=""))
        lines += [f"{first}  {_bar(shares[place], fancy, room)}" if shares is not None and room >= 5 else first, *rest]
    return [text.rstrip() for text in lines]


def _bands(columns: Sequence[_Measured], width: int) -> list[list[_Measured]]:
    """Groups of columns that fit. Each opens with the columns that name a row: the first, or as many as it takes."""
    keys, rest = list(columns[:1]), list(columns[1:])
    while rest[1:] and len(set(zip(*(key.cells for key in keys), strict=True))) < len(keys[0].cells):
        if _span([column.least for column in (*keys, rest[0])]) > min(width * 2 // 3, width - _widest(rest[1:])):
            break
        keys.append(rest.pop(0))
    bands = [list(keys)]
    for column in rest:
        if len(bands[-1]) > len(keys) and _span([each.least for each in (*bands[-1], column)]) > width:
            bands.append(list(keys))
        bands[-1].append(column)
    return bands


def _widest(columns: Sequence[_Measured]) -> int:
    return _GAP + max(column.least for column in columns)


def _records(columns: Sequence[_Measured], width: int) -> Iterator[str]:
    for place in range(len(columns[0].cells)):
        yield from [""] * bool(place)
        for column in columns:
            yield from wrap(f"{column.header}: {column.cells[place]}", width) if column.cells[place] else ()


def grid(table: Exhibit, width: int | None, fancy: bool) -> list[str]:
    """Its lines. At a width that no two columns fit, each cell has a line of its own."""
    if not (columns := [_measured(column) for column in table.columns]):
        return []
    bands = [columns] if width is None else _bands(columns, width)
    if width is not None and any(_span([column.least for column in band]) > width for band in bands):
        return list(_records(columns, width))
    lines = _aligned(bands[0], table.shares, width, fancy)
    for band in bands[1:]:
        lines += ["", *_aligned(band, None, width, fancy)]
    return lines
