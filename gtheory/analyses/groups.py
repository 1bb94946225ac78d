"""An analysis repeated for each value of a column."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, overload

import numpy as np
import pandas as pd

from gtheory.analyses.catalogue import BY_KIND, ByGroup
from gtheory.analyses.collection import Collection, KeyedView, Part, stack_tables
from gtheory.analyses.result import Result, analysis
from gtheory.core import limits, progress
from gtheory.core.errors import DataError, EstimationError, GTheoryError, Note, NothingToCompareError
from gtheory.core.options import Column, Conditions
from gtheory.core.questions import OpenQuestions
from gtheory.core.wording import quote
from gtheory.data.doubts import gathered
from gtheory.io.files import Data, load_table
from gtheory.io.table import encode
from gtheory.render.document import Block, Chart, Document, Heading, Paragraph, Section
from gtheory.render.methods import Method, of_groups
from gtheory.render.tables import TableView, stack

R = TypeVar("R", bound=Result)
_MOST_ROWS = 1000  # of a stacked table in a document


def _display(kind: str) -> ByGroup:
    return BY_KIND[kind].by_group if kind in BY_KIND else ByGroup()


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Collection):
    """Results of one kind, one for each value of a column. Their tables are stacked, with that column first."""

    _by: str

    _KIND = "gstudies"

    @property
    def _kind(self) -> str:
        return self._parts[0].result._kind

    def _each(self) -> dict[str, Any]:
        """Each value's result."""
        return {part.key[self._by]: part.result for part in self._parts}

    def _then(self, analyse: Callable[[Any], Result]) -> "Groups":
        """Run a further analysis on each value's result."""
        groups = _analyse_each(self._by, self._each().items(), analyse, self._paths)
        return replace(groups, _inputs={**self._inputs, **groups._inputs})

    def _table(self, name: str) -> pd.DataFrame:
        """In the main table a value with no row, as when no design meets a plan's goal, keeps a blank one."""
        if name != self._table_names()[0]:
            return super()._table(name)
        tables = [(part, part.result._table(name)) for part in self._parts]
        return stack_tables([(part, table if len(table) else table.reindex([0])) for part, table in tables])

    def _results(self) -> dict[str, pd.DataFrame]:
        return super()._results() | {self._table_names()[0]: self._main_table()}

    def _stacked_view(self, views: Sequence[KeyedView]) -> TableView:
        """One view of them all. A value with no row is named under the table."""
        if all(view.frame.empty for _, view in views):
            return stack(views)
        return stack([(key, replace(view, remarks=["No rows."]) if view.frame.empty else view) for key, view in views])

    def _exhibits(self, name: str) -> list[Block]:
        """A stacked table, cut short if it is long."""
        blocks: list[Block] = []
        for view in self._views(name):
            exhibits = view.head(_MOST_ROWS).exhibits()
            if len(view.frame) > _MOST_ROWS:
                whole = partial(self._table, name)
                exhibits = [replace(one, name=name, total_rows=len(view.frame), whole=whole) for one in exhibits]
            blocks += exhibits
        return blocks

    def _summary(self) -> list[Block]:
        """The summary that the results' class gives, or else their main table."""
        summary = self._parts[0].result._summary_by(self._by, self._each())
        return self._exhibits(self._table_names()[0]) if summary is None else summary

    def _pointer(self) -> Paragraph:
        return Paragraph(f"For the whole report and the charts of one {self._by}, give `where` in place of `by`.")

    def _section(self) -> Section:
        display = _display(self._kind)
        details = self._exhibits(display.table) if display.table else []
        context = [self._pointer()] if display.splits_rows else []
        return Section(self._title, self._summary(), details, context)

    def _whole_document(self) -> Document:
        if not _display(self._kind).is_in_full:
            return Document(self._title, [*self._summary(), self._pointer()], self.notes)
        blocks = list(self._summary())
        for part in self._parts:
            section = part.result._section()
            blocks += [Heading(part.heading(section.title)), *section.answer, *section.context, *section.details]
        return Document(self._title, blocks, self.notes)

    def _more_charts(self) -> list[Chart]:
        return []

    def _chart(self, name: str | None) -> Chart:
        if not _display(self._kind).is_in_full:
            raise GTheoryError(f"A chart is of one {self._by}. Choose it with `where`, in place of `by`.")
        return super()._chart(name)

    def _method(self) -> Method:
        """The methods of all the groups. What is not the same for all is said of each."""
        methods = {value: result._method() for value, result in self._each().items()}
        first, *others = methods.values()
        facts = {key: fact for key, fact in first.facts.items() if all(one.facts.get(key) == fact for one in others)}
        text = of_groups(self._by, methods)
        if _display(self._kind).splits_rows:
            text += f" Each {self._by} was analysed apart."
        return replace(first, text=text.strip(), facts=facts)


def each(result: Any) -> list[Any]:
    """The result of each group, or the one result where there are no groups."""
    return list(result._each().values()) if isinstance(result, Groups) else [result]


def _notes(by: str, parts: Sequence[Part]) -> tuple[Note, ...]:
    """The parts' notes. One that does not hold for every value names its own."""
    everywhere = set.intersection(*(set(part.result.notes) for part in parts))
    notes = [
        note if note in everywhere else replace(note, message=f"{by} {part.key[by]}: {note.message}")
        for part in parts
        for note in part.result.notes
    ]
    return tuple(dict.fromkeys(notes))


def _analyse_each(
    by: str, subjects: Iterable[tuple[str, Any]], analyse: Callable[[Any], Result], paths: tuple[str, ...]
) -> Groups:
    """Analyse each value's subject, which is its rows or an earlier result."""
    parts = []
    stops = []
    left_out = []
    for place, (value, subject) in enumerate(subjects, start=1):
        try:
            with progress.stage(f"{by} {quote(value)} (number {place:,})"):
                parts.append(Part(analyse(subject), {by: value}))
        except OpenQuestions as stop:
            stops.append((f"Where {by} is {quote(value)}", stop))
        except NothingToCompareError as reason:
            left_out.append(Note("group_left_out", f"{by} {value}: {reason}"))
        except (DataError, EstimationError) as error:
            if not stops:  # their answers may mend this too
                raise DataError(f"Where {by} is {quote(value)}: {error}") from error
    if stops:
        raise gathered(stops)
    if not parts:
        raise DataError(f"No {by} holds two things to compare. Leave out `by`.")
    first = parts[0].result
    title = _display(first._kind).title or first._section().title
    notes = (*left_out, *_notes(by, parts))
    return Groups(notes, f"{title} by {by}", parts, by, _inputs=first._inputs, _paths=paths)


@overload
def for_each(
    analyse: Callable[[Data], Result],
    data: Data,
    *,
    by: str,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
) -> Groups: ...


@overload
def for_each(
    analyse: Callable[[Data], R],
    data: Data,
    *,
    by: None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
) -> R: ...


@analysis
def for_each(
    analyse: Callable[[Data], R],
    data: Data,
    *,
    by: Column | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
) -> Groups | R:
    """Run an analysis on each value of a column, and stack the results' tables.

    Args:
        analyse: Takes one part of the data and returns its result.

    Returns:
        One result to render or save, whose tables begin with the column `by`. Without `by`, the analysis's own result.

    Example:
        >>> data = gt.load_example("pilot")
        >>> data["half"] = (data["item"].factorize()[0] % 2).astype(str)
        >>> halves = gt.for_each(lambda rows: gt.gstudy(rows, "item x coder", score="score"), data, by="half")
        >>> [row["half"] for row in halves.to_dict()["results"]["summary"]]
        ['0', '1']
    """
    table = load_table(data, where, exclude)
    if by is None:
        return analyse(table)
    codes, levels = encode(table.column(by))
    limits.check(len(levels), limits.BY_GROUPS, f"values of {by} to analyse apart", "Make it a facet instead.")
    if codes.min() < 0:
        raise DataError(f"{quote(by)} is blank in {table.rows(np.flatnonzero(codes < 0))}. Fill it in.")
    parts = ((str(level), table.take(np.flatnonzero(codes == code))) for code, level in enumerate(levels))
    return _analyse_each(by, parts, analyse, table.paths)
