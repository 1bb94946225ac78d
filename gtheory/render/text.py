"""Aligned plain text. On a terminal it wraps, and bars are drawn with block characters.

Widths are measured in the terminal's cells, of which a Chinese character takes two.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len, chop_cells

from gtheory.core.wording import printable
from gtheory.render.document import Block, Bullets, Column, Command, Document, Exhibit, Heading, Paragraph
from gtheory.render.paging import GAP, span, split_columns

if TYPE_CHECKING:
    from rich.console import Console

NARROWEST = 8  # columns; a narrower terminal is taken to have these
_LONGEST_BAR = 20
_SHORTEST_BAR = 5
_NARROWEST_TEXT = 16  # a column of words is not squeezed into fewer cells than this
_INDENT = " " * 4  # of a command
_CONTINUED = " " * 6  # of its further lines
_SHELL_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+"""


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console()


def wrap(text: str, width: int | None) -> list[str]:
    """Break text into lines between words, and inside a word that is longer than a line."""
    if width is None or cell_len(text) <= width:
        return [text]
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(text).wrap(_console(), width, overflow="fold")]


def abridge(text: str, most: int) -> str:
    """Take the middle out of text that is too wide. Long names often differ only at one end."""
    if cell_len(text) <= most:
        return text
    half = (most - 3) // 2
    start = chop_cells(text[:half], half)[0]
    end = chop_cells(text[::-1][:half], half)[0][::-1]
    return f"{start}...{end}"


def _split_word(word: str, line: str, width: int) -> list[str]:
    """Break a shell word that goes on from `line`. A quote is closed before each break, and opened again after it."""
    lines = []
    quote = ""
    for letter in re.findall(r"\\[^']|.", word):
        if letter != quote and cell_len(line + letter) + 3 > width:
            lines.append(f"{line}{quote}\\")
            line = quote
        line += letter
        if letter == quote:
            quote = ""
        elif not quote and letter in ("'", '"'):
            quote = letter
    return [*lines, line]


def command_lines(command: str, width: int | None) -> list[str]:
    """Indent and wrap a command so that a POSIX shell reads it as one line. A flag stays with its value if both fit."""
    if width is None or cell_len(_INDENT + command) <= width:
        return [_INDENT + command]
    has_room = width >= 24
    continued = _CONTINUED if has_room else ""
    words = []
    for group in re.findall(rf"--[\w-]+ (?!-){_SHELL_WORD}|{_SHELL_WORD}", command):
        fits = cell_len(continued + group) + 2 <= width
        words += [group] if fits else re.findall(_SHELL_WORD, group)
    lines = [_INDENT if has_room else ""]
    for place, word in enumerate(words):
        if place and cell_len(f"{lines[-1]} {word} \\") > width:
            lines[-1] += " \\"
            lines.append(continued)
        elif place:
            lines[-1] += " "
        if cell_len(f"{lines[-1]}{word} \\") <= width:
            lines[-1] += word
        else:
            lines += _split_word(word, lines.pop(), width)
    return lines


@dataclass(frozen=True)
class _MeasuredColumn:
    header: str
    cells: Sequence[str]
    is_number: bool
    natural: int  # the width at which nothing wraps
    snug: int  # the width at which only the heading does
    least: int  # the width at which its words wrap too; a number is never broken

    @classmethod
    def of(cls, column: Column) -> "_MeasuredColumn":
        header = printable(column.header)
        cells = [printable(cell) for cell in column.cells]
        body = max(map(cell_len, cells), default=1)
        word = min(max(map(cell_len, header.split()), default=1), 2 * _NARROWEST_TEXT)
        least = max(word, body if column.is_number else min(body, _NARROWEST_TEXT))
        return cls(header, cells, column.is_number, max(body, cell_len(header)), max(word, body), least)


def _widths(columns: Sequence[_MeasuredColumn], width: int | None) -> list[int]:
    """Narrow the columns until they fit. Headings wrap first, and then the widest words."""
    if width is None:
        return [column.natural for column in columns]
    widths = [min(column.natural, width) for column in columns]
    for floors in ([column.snug for column in columns], [column.least for column in columns]):
        while span(widths) > width:
            loose = [place for place, floor in enumerate(floors) if widths[place] > floor]
            if not loose:
                break
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _bar(percent: float, room: int, is_terminal: bool) -> str:
    length = room * min(percent, 100) / 100 if math.isfinite(percent) and percent > 0 else 0.0
    if not is_terminal:
        return "#" * round(length)
    return "█" * int(length) + " ▏▎▍▌▋▊▉"[int(length % 1 * 8)]


def _cell_lines(text: str, width: int) -> list[str]:
    """Wrap a cell. Its further lines are indented, so that they are not read as rows."""
    if cell_len(text) <= width:
        return [text]
    first, *rest = wrap(text, width - GAP)
    return [first, *(" " * GAP + line for line in rest)]


def _aligned(columns: Sequence[_MeasuredColumn], shares: Sequence[float] | None, width: int | None) -> list[str]:
    widths = _widths(columns, width)

    def line(cells: Sequence[str]) -> str:
        padded = []
        for cell, size, column in zip(cells, widths, columns, strict=True):
            padding = " " * (size - cell_len(cell))
            padded.append(padding + cell if column.is_number else cell + padding)
        return (" " * GAP).join(padded)

    # Headings of unequal height stand on the rule, so they are lined up from their last lines.
    headers = (wrap(column.header, size)[::-1] for column, size in zip(columns, widths, strict=True))
    lines = [line(cells) for cells in zip_longest(*headers, fillvalue="")][::-1]
    lines.append(line(["-" * size for size in widths]))
    room = _LONGEST_BAR if width is None else min(_LONGEST_BAR, width - span(widths) - GAP)
    for place, row in enumerate(zip(*(column.cells for column in columns), strict=True)):
        first, *rest = map(line, zip_longest(*map(_cell_lines, row, widths), fillvalue=""))
        if shares is not None and room >= _SHORTEST_BAR:
            first += f"  {_bar(shares[place], room, width is not None)}"
        lines += [first, *rest]
    return [text.rstrip() for text in lines]


def _records(columns: Sequence[_MeasuredColumn], width: int) -> Iterator[str]:
    """Give each cell a line of its own, with a blank line between rows."""
    for place in range(len(columns[0].cells)):
        if place:
            yield ""
        for column in columns:
            if column.cells[place]:
                yield from wrap(f"{column.header}: {column.cells[place]}", width)


def grid(table: Exhibit, width: int | None) -> list[str]:
    """The lines of a table. Where it is too wide its words wrap, and then its columns go on in a further table."""
    columns = [_MeasuredColumn.of(column) for column in table.columns]
    if not columns:
        return []
    if width is None:
        return _aligned(columns, table.shares, width)
    least = [column.least for column in columns]
    panels = [[columns[place] for place in places] for places in split_columns(table.columns, least, width, width)]
    if any(span([column.least for column in panel]) > width for panel in panels):
        return list(_records(columns, width))
    lines = _aligned(panels[0], table.shares, width)
    for panel in panels[1:]:
        lines += ["", *_aligned(panel, None, width)]
    return lines


def _prose(text: str, width: int | None, mark: str = "") -> list[str]:
    """Wrap text, with `mark` before its first line and as much space before the others."""
    if not text:
        return []
    lines = wrap(printable(text), width and width - len(mark))
    return [(" " * len(mark) if place else mark) + line for place, line in enumerate(lines)]


def _underlined(text: str, rule: str, width: int | None) -> list[str]:
    lines = _prose(text, width)
    return [*lines, rule * min(max(map(cell_len, lines)), width or 100)] if lines else []


def lines_of(block: Block, width: int | None) -> list[str]:
    """The lines of one block. A chart has none."""
    match block:
        case Heading(text):
            return _underlined(text, "-", width)
        case Paragraph(text):
            return _prose(text, width)
        case Bullets(points):
            lines = []
            for point, detail in points:
                lines += _prose(point, width, "* ") + _prose(detail, width, "  ")
            return lines
        case Command(text):
            return command_lines(printable(text), width)
        case Exhibit():
            return [*_prose(block.caption, width), *grid(block, width), *_prose(block.note, width)]
    return []


def render_text(document: Document, width: int | None = None) -> str:
    width = None if width is None else max(width, NARROWEST)
    parts = [_underlined(document.title, "=", width)]
    parts += [lines_of(block, width) for block in document.all_blocks()]
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"
