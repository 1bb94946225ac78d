"""A document's first page: `brief` cuts the document to that page, and `outline` parts it from the rest.

A document that has no first page of its own gets as much as fits on one, the answers first.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from gtheory.core.wording import count, join
from gtheory.render.columns import with_rows
from gtheory.render.document import (
    Block,
    Bullets,
    Chart,
    Command,
    Document,
    Exhibit,
    Heading,
    Paragraph,
    first_warnings,
    note_list,
    opening,
)
from gtheory.render.text import NARROWEST, abridge, lines_of

LINES = 60
_SHEET = (100, 44)  # the columns and lines of text that a printed page holds with room to spare
_LINES_AN_INCH = 5
_FIRST_NOTES = 3
_FIRST_ROWS = 15
_FEWEST_ROWS = 3
_LONG = 6  # tables and charts, from which a document without a front is given one
_LONGEST = 100  # columns for a name, a cell or a title
_REST = '`detail="full"`'


def _size(block: Block) -> int:
    """Count the parts by which a block can be cut short: its points, rows or words."""
    match block:
        case Bullets(points):
            return len(points)
        case Exhibit(columns=[first, *_]):
            return max(len(first.cells), 1)
        case Paragraph(text):
            return text.count(" ") + 1
    return 1


def _cut(block: Block, size: int) -> Block:
    if size < _size(block):
        match block:
            case Bullets(points):
                return Bullets(points[:size], block.notes[:size], block.gauges[:size])
            case Exhibit():
                return with_rows(block, size)
            case Paragraph(text):
                return replace(block, text=" ".join([*text.split(" ")[:size], "..."]))
    return block


def _abridged(block: Block) -> Block:
    """Shorten the very long names in a block. A command stays whole, to be pasted."""

    def prose(text: str) -> str:
        return re.sub(rf"\S{{{_LONGEST // 2},}}", lambda run: abridge(run[0], _LONGEST), text)

    match block:
        case Heading(text):
            return Heading(abridge(text, _LONGEST))
        case Paragraph(text):
            return replace(block, text=prose(text))
        case Bullets(points):
            shorter = [(prose(point), prose(detail)) for point, detail in points]
            return block if shorter == list(points) else replace(block, points=shorter)
        case Exhibit():
            columns = [
                replace(
                    column, header=abridge(column.header, _LONGEST), cells=[abridge(c, _LONGEST) for c in column.cells]
                )
                for column in block.columns
            ]
            return block if columns == list(block.columns) else replace(block, columns=columns)
    return block


@dataclass
class _Page:
    """Blocks that are let in by importance, and stand in their own order."""

    blocks: Sequence[Block]
    width: int | None
    room: int  # lines
    is_printed: bool  # so that charts take room
    sizes: dict[int, int] = field(default_factory=dict)  # of the blocks let in, by place

    def height(self, block: Block) -> int:
        if isinstance(block, Chart):
            return round(_LINES_AN_INCH * block.height + 2) if self.is_printed else 0
        lines = lines_of(_abridged(block), self.width)
        return len(lines) + 1 if lines else 0

    def _lead_in(self, place: int) -> list[int]:
        """What cannot be left out above a block: its heading, and the words that bring in a command."""
        above = [k for k in range(place) if isinstance(self.blocks[k], Heading)][-1:]
        if place and isinstance(self.blocks[place], Command) and isinstance(self.blocks[place - 1], Paragraph):
            above.append(place - 1)
        return [k for k in above if k not in self.sizes]

    def take(self, place: int, most: int | None = None, fewest: int | None = None, headed: bool = True) -> bool:
        """Let in as much of a block as fits, from `fewest` to `most` parts. Say whether all of it is in."""
        block = self.blocks[place]
        had = self.sizes.get(place, 0)
        above = self._lead_in(place) if headed else []
        whole = _size(block)
        fewest = min(fewest or {Bullets: 1, Exhibit: _FEWEST_ROWS}.get(type(block), whole), whole)
        room = self.room - sum(self.height(self.blocks[k]) for k in above)
        room += self.height(_cut(block, had)) if had else 0
        most = min(most or whole, whole, whole if isinstance(block, Paragraph) else LINES)
        # A whole table may be shorter than one that is a row short and says so.
        sizes = range(max(fewest, had + 1), most + 1)
        if sizes and self.height(_cut(block, most)) > room:
            sizes = sizes[: bisect_right(sizes, room, key=lambda size: self.height(_cut(block, size)))]
        if sizes:
            self.room = room - self.height(_cut(block, sizes[-1]))
            self.sizes |= {place: sizes[-1], **{k: _size(self.blocks[k]) for k in above}}
        return self.sizes.get(place, 0) == whole

    def take_all(self, places: Iterable[int]) -> bool:
        """Let in these blocks in order, up to the first that does not fit. Say whether all are in."""
        return all(self.take(place) for place in places)

    def places(self, *kinds: type) -> list[int]:
        return [place for place, block in enumerate(self.blocks) if isinstance(block, kinds)]

    def is_whole(self, place: int) -> bool:
        return self.sizes.get(place, 0) == _size(self.blocks[place])

    def taken(self) -> list[Block]:
        return [_cut(self.blocks[place], self.sizes[place]) for place in sorted(self.sizes)]


def _is_warnings(block: Block) -> bool:
    return isinstance(block, Bullets) and block.has_warnings


def _answers(page: _Page, first: Sequence[int], warnings: Sequence[int]) -> bool:
    """Let in the first answer at any cost, then some warnings, the commands and the other answers. Say if all fit."""
    leads = [k for k, block in enumerate(page.blocks) if isinstance(block, Paragraph) and block.is_lead]
    for place in (leads or [k for k in first if isinstance(page.blocks[k], Paragraph)])[:1]:
        spare = 0
        if page.height(page.blocks[place]) > page.room:  # it will be cut, and must leave room for a warning
            spare = min(sum(page.height(_cut(page.blocks[k], 1)) for k in warnings), page.room // 3)
        page.room -= spare
        if not page.take(place):
            page.take(place, fewest=1, headed=False)
        page.room += spare
    for place in warnings:
        page.take(place, 1, headed=False)
    page.take_all(page.places(Command))
    for place in warnings:
        page.take(place, _FIRST_NOTES, headed=False)
    return page.take_all(leads) and page.take_all(first)


def _fill(page: _Page, is_front: bool) -> None:
    """Let blocks in by importance. Without a front, the last two are the warnings and the other notes."""
    warnings = [k for k in page.places(Bullets) if _is_warnings(page.blocks[k])]
    text = [k for k in page.places(Paragraph, Bullets, Command) if k not in warnings]
    if is_front:
        _answers(page, text, warnings)
        page.take_all(warnings)
        page.take_all(page.places(Exhibit))
        page.take_all(page.places(Chart))
        return
    end = len(page.blocks) - 2
    body = [k for k in page.places(Paragraph, Bullets, Command, Exhibit) if k < end]
    _answers(page, [k for k in body if k < len(opening(page.blocks[:end]))], [end])
    for place in page.places(Exhibit)[:1]:
        page.take(place, _FIRST_ROWS)
    page.take(end, headed=False)
    page.take(end + 1, _FIRST_NOTES, headed=False)
    page.take_all(page.places(Exhibit)[:1])
    page.take(end + 1, headed=False)
    if page.is_printed:
        page.take_all(page.places(Chart)[:1])
    page.take_all(body)


def _left_out(document: Document, page: _Page, has_charts: bool) -> list[str]:
    """Name what the page leaves out of the document. What stands behind a front may not have been made."""
    taken = page.taken()
    given = {note for block in taken if isinstance(block, Bullets) for note in block.notes}
    notes = [note for note in document.notes if note not in given]
    lost = [block for place, block in enumerate(page.blocks) if place not in page.sizes]
    numbers = {
        "warning": sum(note.warning for note in notes),
        "note": sum(not note.warning for note in notes),
        "command": sum(isinstance(block, Command) for block in lost),
        "table": sum(isinstance(block, Exhibit) for block in lost),
        "chart": sum(isinstance(block, Chart) for block in lost) if has_charts else 0,
    }
    parts = [count(number, noun) for noun, number in numbers.items() if number]
    if any(not page.is_whole(k) for k in page.places(Exhibit) if k in page.sizes):
        parts.append("some rows")
    prose = [k for k in page.places(Paragraph, Bullets) if document.front or k < len(page.blocks) - 2]
    is_abridged = any(_abridged(block) != block for block in taken)
    if is_abridged or not all(map(page.is_whole, prose)):
        parts.append("some text")
    if document.front:
        parts.append("the detailed results")
    if document.front or document.closing:
        parts.append("the methods")
    return parts


def _last_line(parts: Sequence[str], width: int | None) -> Paragraph:
    if width is not None and width < 30:
        parts = [*(part for part in parts if "warning" in part), "details"]
    return Paragraph(f"Left out: {join(parts)}. See {_REST}.")


def brief(document: Document, width: int | None) -> Document:
    """Cut a document to `LINES` of text, the last of which say what is left out. `width` is that of any terminal."""
    width = None if width is None else max(width, NARROWEST)
    is_printed = width is None and not document.front
    columns, lines = _SHEET if is_printed else (width, LINES)
    blocks = list(document.front)
    if not blocks:
        blocks = [block for block in document.blocks if not _is_warnings(block)]
        blocks.append(note_list([note for note in document.notes if note.warning]))
        blocks.append(note_list([note for note in document.notes if not note.warning], "Note: "))
    title = abridge(document.title, min(_LONGEST, 2 * (columns or _LONGEST)))
    spare = 0
    while True:  # until the last line fits in what is kept for it
        page = _Page(blocks, columns, lines - len(lines_of(Heading(title), columns)) - spare, is_printed)
        _fill(page, bool(document.front))
        parts = _left_out(document, page, has_charts=width is None)
        last = [_last_line(parts, width)] if parts else []
        if (needed := sum(map(page.height, last))) <= spare + page.room:
            break
        spare = max(needed, spare + 1)
    shown = [*map(_abridged, page.taken())]
    front, rest = (shown, []) if document.front else ([], shown)
    return replace(document, title=title, front=front, blocks=rest, notes=(), closing=last, is_brief=True)


@dataclass(frozen=True)
class Part:
    title: str
    blocks: list[Block] = field(default_factory=list)


def caption(block: Block) -> str:
    return block.caption if isinstance(block, Exhibit) else block.title if isinstance(block, Chart) else ""


def _parts(blocks: Sequence[Block], by_figure: bool) -> list[Part]:
    """Divide blocks into parts, each starting at a heading or, `by_figure`, at a table or a chart too."""
    parts = [Part("Details")]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(Part(block.text))
            continue
        if by_figure and caption(block):
            parts.append(Part(caption(block)))
        parts[-1].blocks.append(block)
    return [part for part in parts if part.blocks]


def _warnings(document: Document, first: Sequence[Block]) -> list[Block]:
    if any(map(_is_warnings, first)):
        return []
    return first_warnings(document.notes, _FIRST_NOTES)


def outline(document: Document) -> tuple[list[Block], list[Part]]:
    """A short document is all first page. A long one without a front opens with its answer and its warnings."""
    first = list(document.front)
    blocks = list(document.blocks)
    is_long = bool(opening(blocks)) and sum(bool(caption(block)) for block in blocks) >= _LONG
    if document.is_brief or not (first or is_long):
        return document.all_blocks(), []
    by_figure = sum(isinstance(block, Heading) for block in blocks) < 2
    if not first:
        size = len(opening(blocks))
        first = blocks[:size] + _warnings(document, blocks[:size])
        if by_figure:
            end = size + isinstance(blocks[size], Exhibit)  # the main table
        else:
            end = next(place for place, block in enumerate(blocks) if isinstance(block, Heading))
        first += blocks[size:end]
        blocks = blocks[end:]
    return first, _parts(blocks, by_figure) + _parts(replace(document, front=(), blocks=()).all_blocks(), False)
