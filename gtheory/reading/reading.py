"""The reading of a file: its form, each column's role with its reason, and the questions that remain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from gtheory.core.errors import Note
from gtheory.core.questions import Question
from gtheory.data.coding import Coding
from gtheory.io.selection import select
from gtheory.io.table import Table

OF_CODING = ("scale", "order", "missing", "merge", "empty", "reverse", "accept")
Form = Literal[
    "long ratings",
    "wide ratings",
    "rubric",
    "test-retest",
    "benchmark results",
    "preferences",
    "spans",
    "transcripts",
    "rates",
    "counts",
    "tagged corpus",
    "export",
]


@dataclass(frozen=True)
class ColumnRole:
    column: str  # as the file heads it
    role: str  # such as item, coder, label, score, facet or unused
    reason: str


@dataclass(frozen=True)
class Reading:
    """How a file is read, with the likeliest answer to each open question. Facets are columns of `table`."""

    form: Form | None  # None where no form explains the file; `notes` then say why
    table: Table  # the long table that `layout` gives, before any rows are chosen
    columns: tuple[ColumnRole, ...] = ()
    layout: Mapping[str, Any] = field(default_factory=dict)  # the options of `read` that make the file long
    values: Mapping[str, Any] = field(default_factory=dict)  # where, exclude, scale, order, missing and the like
    score: tuple[str, ...] = ()  # the column of labels or scores, or those of a rubric's criteria
    item: tuple[str, ...] = ()  # what together names the thing that a coder was given
    coder: str | None = None
    design: str | None = None
    object: tuple[str, ...] = ()  # what is measured; nothing for rates and counts
    within: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    by: str | None = None
    candidates: tuple[str, ...] = ()  # the coders who are models, to be tested against the others
    is_label: bool = False  # the answers are classes or sets, and not amounts
    analysis: str | None = None  # the analysis that the form calls for, where that is not a G-study or agreement alone
    options: Mapping[str, Any] = field(default_factory=dict)  # the further keywords of that analysis or the G-study
    nouns: Mapping[str, str] = field(default_factory=dict)  # what to call each facet in a sentence
    choices: tuple[Note, ...] = ()  # each choice that moves a figure, such as a fixed facet or rows left out
    notes: tuple[Note, ...] = ()
    questions: tuple[Question, ...] = ()

    @property
    def own_notes(self) -> list[Note]:
        """The notes that the reading adds to those of its table."""
        return [note for note in self.notes if note not in self.table.notes]

    def chosen_rows(self) -> Table:
        """The rows of `table` that the reading keeps."""
        return select(self.table, self.values.get("where"), self.values.get("exclude"))


def unread(table: Table, cause: str) -> Reading:
    """The reading of a table that no form explains, with the cause."""
    return Reading(None, table, notes=(Note("reading_problem", cause, warning=True),))


def coding_of(values: Mapping[str, Any]) -> Coding:
    """The coding of labels that these keywords give."""
    return Coding.checked(*map(values.get, OF_CODING))
