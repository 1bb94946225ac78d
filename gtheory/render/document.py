"""A document that knows nothing of any format. All its strings are plain text, which each renderer escapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import pandas as pd

from gtheory.core.errors import Note
from gtheory.core.wording import count


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Gauge:
    """A verdict and its figure, for a format that can draw them. The block's own text says the same."""

    verdict: str  # or nothing, for a figure alone
    text: str  # what stands beside the verdict
    value: float | None = None  # None if there is no figure to hold against the usual marks
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_lead: bool = False
    gauges: Sequence[Gauge] = ()  # drawn below it


@dataclass(frozen=True)
class Bullets:
    """Each point is a statement and, perhaps, its details."""

    points: Sequence[tuple[str, str]]
    notes: Sequence[Note] = ()  # those that its first points give
    gauges: Sequence[Gauge] = ()  # drawn in place of its first statements

    @property
    def has_warnings(self) -> bool:
        return any(note.warning for note in self.notes)


@dataclass(frozen=True)
class References(Bullets):
    """A list of works. Each is also given in three parts, of which paper sets the second in italics."""

    works: Sequence[tuple[str, str, str]] = ()


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Column:
    header: str
    cells: Sequence[str]
    is_number: bool = True
    is_interval: bool = False  # of the estimate before it
    symbol: str = field(default="", kw_only=True)  # takes the header's place in a paper
    gauges: Sequence[Gauge | None] = ()  # drawn in place of the cells


@dataclass(frozen=True)
class Exhibit:
    caption: str
    columns: Sequence[Column]
    shares: Sequence[float] | None = None  # percentages, drawn as bars
    footnote: str = ""
    name: str = ""  # of the table that it shows, where a report may choose by it
    whole: Callable[[], pd.DataFrame] | None = field(default=None, compare=False)  # all rows, if some are left out
    shows_ends: bool = False  # its first and last rows matter most, and not the first alone
    keeps_last_row: bool = False  # the footnote speaks of its last row, which stays if the table is cut short
    total_rows: int = 0  # of the table `name`, which may have more than are shown

    @property
    def note(self) -> str:
        """The footnote and, if rows are left out, where to find them."""
        shown = len(self.columns[0].cells) if self.columns else 0
        if shown >= self.total_rows:
            return self.footnote
        return f'{self.footnote} {shown:,} of {self.total_rows:,} rows; the table "{self.name}" has them all.'.strip()

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    draw: Callable[[Any], None]  # on a matplotlib Axes
    height: float = 3.6  # inches
    finding: str = ""  # what it shows, for a reader who cannot see it
    is_aside: bool = False  # on a page it stands beside what follows it; it is never the main chart


Block = Heading | Paragraph | Bullets | Command | Exhibit | Chart


def note_list(notes: Sequence[Note], prefix: str = "") -> Bullets:
    """List notes. A warning is marked as one, and any other note opens with `prefix`."""
    return Bullets([(("Warning: " if note.warning else prefix) + note.message, "") for note in notes], notes)


def first_warnings(notes: Sequence[Note], most: int = 2) -> list[Block]:
    """List up to `most` warnings, and count the rest."""
    warnings = [note for note in notes if note.warning]
    if not warnings:
        return []
    shown = warnings[:most]
    points = list(note_list(shown).points)
    if more := len(warnings) - len(shown):
        points.append((f"The notes hold {count(more, 'more warning')}.", ""))
    return [Bullets(points, shown)]


def opening(blocks: Sequence[Block]) -> list[Block]:
    """The answer: the blocks before the first heading, table or chart."""
    return list(takewhile(lambda block: isinstance(block, Paragraph | Bullets | Command), blocks))


@dataclass(frozen=True)
class Section:
    """What one result has to say. A report puts all the answers first."""

    title: str
    answer: Sequence[Block]
    details: Sequence[Block]
    context: Sequence[Block] = ()


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
    notes: Sequence[Note] = ()
    closing: Sequence[Block] = ()
    front: Sequence[Block] = ()  # a first page that is the whole answer, with the warnings that bear on it
    is_brief: bool = False  # it has been cut to one page

    def all_blocks(self) -> list[Block]:
        notes: list[Block] = [Heading("Notes"), note_list(self.notes)] if self.notes else []
        return [*self.front, *self.blocks, *notes, *self.closing]
