"""Aligned plain text. On a terminal it wraps, and bars are drawn with block characters."""

import math
import textwrap

from rich.cells import cell_len

from gtheory.documents.document import Block, Bullets, Command, Document, Exhibit, Heading, Paragraph
from gtheory.wording import printable

_BAR = 20


def _bar(percent: float, fancy: bool, room: int) -> str:
    length = room * min(percent, 100) / 100 if math.isfinite(percent) and percent > 0 else 0.0
    return "█" * int(length) + " ▏▎▍▌▋▊▉"[int(length % 1 * 8)] if fancy else "#" * round(length)


def _wrap(text: str, width: int | None, first: str = "", rest: str = "") -> str:
    if width is None:
        return first + printable(text)
    return textwrap.fill(printable(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _table(table: Exhibit, width: int | None, fancy: bool) -> str:
    columns = []
    for column in table.columns:
        cells = [printable(cell) for cell in (column.header, *column.cells)]
        size = max(map(cell_len, cells))
        padding = [" " * (size - cell_len(cell)) for cell in cells]
        cells = [pad + cell if column.is_number else cell + pad for cell, pad in zip(cells, padding, strict=True)]
        columns.append([cells[0], "-" * size, *cells[1:]])
    lines = ["  ".join(cells) for cells in zip(*columns, strict=True)]
    room = _BAR if width is None else min(_BAR, width - len(lines[1]) - 2)
    if table.shares is not None and room >= 5:
        lines[2:] = [f"{line}  {_bar(share, fancy, room)}" for line, share in zip(lines[2:], table.shares, strict=True)]
    parts = [_wrap(table.caption, width), *(line.rstrip() for line in lines), _wrap(table.footnote, width)]
    return "\n".join(filter(None, parts))


def _block(block: Block, width: int | None, fancy: bool) -> str:
    match block:
        case Heading(text):
            return f"{printable(text)}\n{'-' * cell_len(printable(text))}"
        case Paragraph(text):
            return _wrap(text, width)
        case Bullets(points):
            return "\n".join(
                _wrap(point, width, "* ", "  ") + (f"\n{_wrap(detail, width, '  ', '  ')}" if detail else "")
                for point, detail in points
            )
        case Command(text):
            return f"    {printable(text)}"
        case Exhibit():
            return _table(block, width, fancy)
    return ""


def render_text(document: Document, width: int | None = None, fancy: bool = False) -> str:
    title = printable(document.title)
    parts = [
        f"{title}\n{'=' * min(cell_len(title), width or 100)}",
        *(_block(b, width, fancy) for b in document.all_blocks()),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
