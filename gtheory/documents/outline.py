"""A document as a first page and the parts that follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gtheory.documents.document import (
    WARNING,
    Block,
    Bullets,
    Chart,
    Document,
    Exhibit,
    Heading,
    first_warnings,
    opening,
)

_LONG = 6  # tables and charts, from which a document without a front is given one
_FIRST_WARNINGS = 3


@dataclass(frozen=True)
class Part:
    title: str
    blocks: list[Block] = field(default_factory=list)


def caption(block: Block) -> str:
    return block.caption if isinstance(block, Exhibit) else block.title if isinstance(block, Chart) else ""


def _parts(blocks: Sequence[Block], by_figure: bool) -> list[Part]:
    """Each starts at a heading or, `by_figure`, at a table or a chart too."""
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
    if any(point.startswith(WARNING) for block in first if isinstance(block, Bullets) for point, _ in block.points):
        return []
    return first_warnings(document.notes, _FIRST_WARNINGS)


def outline(document: Document) -> tuple[list[Block], list[Part]]:
    """A short document is all first page. A long one without a front opens with its answer and its warnings."""
    first, blocks = list(document.front), list(document.blocks)
    if document.is_brief or not (first or (opening(blocks) and sum(map(bool, map(caption, blocks))) >= _LONG)):
        return document.all_blocks(), []
    by_figure = sum(isinstance(block, Heading) for block in blocks) < 2
    if not first:
        size = len(opening(blocks))
        first = blocks[:size] + _warnings(document, blocks[:size])
        if by_figure and isinstance(blocks[size], Exhibit):  # the main table
            first, size = [*first, blocks[size]], size + 1
        blocks = blocks[size:]
    return first, _parts(blocks, by_figure) + _parts(replace(document, front=(), blocks=()).all_blocks(), False)
