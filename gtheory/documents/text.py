"""Aligned plain text. On a terminal it wraps, and bars are drawn with block characters."""

from rich.cells import cell_len

from gtheory.documents.document import Block, Bullets, Command, Document, Exhibit, Heading, Paragraph
from gtheory.documents.grid import grid
from gtheory.documents.wrapping import NARROWEST, command_lines, wrap
from gtheory.wording import printable


def _prose(text: str, width: int | None, mark: str = "") -> list[str]:
    lines = wrap(printable(text), width and width - len(mark)) if text else []
    return [(" " * len(mark) if place else mark) + line for place, line in enumerate(lines)]


def _underlined(text: str, rule: str, width: int | None) -> list[str]:
    lines = _prose(text, width)
    return [*lines, rule * min(max(map(cell_len, lines)), width or 100)] if lines else []


def lines_of(block: Block, width: int | None, fancy: bool = False) -> list[str]:
    match block:
        case Heading(text):
            return _underlined(text, "-", width)
        case Paragraph(text):
            return _prose(text, width)
        case Bullets(points):
            return [
                line for point, more in points for line in (*_prose(point, width, "* "), *_prose(more, width, "  "))
            ]
        case Command(text):
            return command_lines(printable(text), width)
        case Exhibit():
            return [*_prose(block.caption, width), *grid(block, width, fancy), *_prose(block.footnote, width)]
    return []


def render_text(document: Document, width: int | None = None, fancy: bool = False) -> str:
    width = None if width is None else max(width, NARROWEST)
    parts = [_underlined(document.title, "=", width), *(lines_of(b, width, fancy) for b in document.all_blocks())]
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"
